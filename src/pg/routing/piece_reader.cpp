#include "pg/routing/piece_reader.h"
#include "pg/rollup/catalog/group_row.h"

extern "C" {
#include "access/table.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

Vector as_times_of_type(Vector times, int count, Oid type, VectorBuffer* into) {
  bool has_nulls = false;
  for (int row = 0; row < count; ++row) {
    const NullableDatum time = value_of(DatumGetInt64(times.values[row]), type);
    into->values[row] = time.value;
    has_nulls |= into->nulls[row] = time.isnull;
  }
  return into->vector(has_nulls);
}

}  // namespace

PieceReader::PieceReader(const Route& route, const Rollup& rollup)
    : columns_(route.columns),
      time_type_(rollup.definition->time_type()),
      results_(allocate_zeroed<Vector>(list_length(route.columns))) {
  foreach_int (column, columns_) {
    const int time = rollup.shape.width() + (column == kEarliestTimeColumn ? kEarliest : kLatest);
    numbers_ = lappend_int(numbers_, (column >= 0 ? column : time) + 1);
  }
  parts_[0] = open(rollup.description.stored);
  parts_[1] = open(rollup.description.pending);
}

PieceReader::Part PieceReader::open(Oid table) const {
  Part part{table_open(table, AccessShareLock), nullptr, nullptr, nullptr};
  if (part.table->rd_tableam == GetHeapamTableAmRoutine()) {
    part.deformer = create<Deformer>(RelationGetDescr(part.table), numbers_);
  } else {
    part.row = table_slot_create(part.table, nullptr);
    part.rows = create<RowBuffer>(RelationGetDescr(part.table), numbers_);
  }
  return part;
}

void PieceReader::close() {
  stop();
  for (const Part& part : parts_) {
    if (part.row != nullptr) ExecDropSingleTupleTableSlot(part.row);
    table_close(part.table, NoLock);
  }
}

void PieceReader::start(const Timeline& timeline, const List* pieces) {
  stop();
  timeline_ = &timeline;
  pieces_ = pieces;
}

void PieceReader::stop() {
  pinned_.release();
  pieces_ = NIL;
  piece_ = row_ = next_tuple_ = 0;
}

const ItemPointerData* PieceReader::next_place(const Part& part) const {
  const bool has_next = piece_ < list_length(pieces_) && &parts_[int{piece().is_pending}] == &part;
  return has_next ? &timeline_->place(piece().first_row + row_) : nullptr;
}

void PieceReader::advance() {
  if (++row_ < piece().rows) return;
  ++piece_;
  row_ = 0;
}

// The timeline's snapshot sees these rows, so they keep their places.
void PieceReader::pin_pages(const Part& part) {
  for (const ItemPointerData* place = next_place(part); place != nullptr && pinned_.wants_page();) {
    const BlockNumber block = ItemPointerGetBlockNumberNoCheck(place);
    const Buffer buffer = ReadBuffer(part.table, block);
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    pinned_.add_page(buffer, [&](auto add) {
      do {
        add(ItemPointerGetOffsetNumberNoCheck(place));
        advance();
        place = next_place(part);
      } while (place != nullptr && ItemPointerGetBlockNumberNoCheck(place) == block);
    });
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
  }
}

Batch PieceReader::deform_tuples(const Part& part) {
  if (pinned_.count == 0) pin_pages(part);
  const int started = std::min(size_.rows(), pinned_.count - next_tuple_);
  Batch tuples = part.deformer->start(pinned_.tuples + next_tuple_, nullptr, started);
  part.deformer->deform_rest(tuples, Rows::first(started));
  size_.learn(started, tuples.count);
  next_tuple_ += tuples.count;
  return tuples;
}

Batch PieceReader::fetch_rows(const Part& part) {
  part.rows->clear();
  for (bool has_room = true; has_room && next_place(part) != nullptr; advance()) {
    ItemPointerData place = *next_place(part);
    if (!table_tuple_fetch_row_version(part.table, &place, SnapshotAny, part.row)) {
      elog(ERROR, "could not fetch a row of \"%s\"", RelationGetRelationName(part.table));
    }
    slot_getsomeattrs(part.row, part.rows->last_column());
    has_room = part.rows->add(part.row->tts_values, part.row->tts_isnull);
  }
  return part.rows->batch();
}

bool PieceReader::next(Batch* batch) {
  CHECK_FOR_INTERRUPTS();
  if (next_tuple_ == pinned_.count) {
    pinned_.release();
    next_tuple_ = 0;
    if (piece_ == list_length(pieces_)) return false;
    part_ = &parts_[int{piece().is_pending}];
  }
  const Batch rows = part_->deformer != nullptr ? deform_tuples(*part_) : fetch_rows(*part_);
  for (int i = 0; i < list_length(columns_); ++i) {
    const int column = list_nth_int(columns_, i);
    results_[i] = rows.columns[list_nth_int(numbers_, i) - 1];
    if (column >= 0) continue;
    results_[i] = as_times_of_type(results_[i], rows.count, time_type_,
                                   &times_[int{column == kLatestTimeColumn}]);
  }
  *batch = {results_, rows.count};
  return true;
}

}  // namespace hll::pg
