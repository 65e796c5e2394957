#include <algorithm>

#include "pg/rollup/refresh/unchanged_rows.h"
#include "pg/support/catalog.h"

extern "C" {
#include "access/table.h"
#include "access/tableam.h"
#include "common/hashfn.h"
#include "utils/datum.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {

UnchangedRows::UnchangedRows(const Rollup& rollup, const Places& replaced)
    : shape_(rollup.shape),
      stored_(table_open(rollup.description.stored, AccessShareLock)),
      slot_(table_slot_create(stored_, nullptr)),
      rows_(
          static_cast<OldRow*>(palloc_extended(replaced.size() * sizeof(OldRow), MCXT_ALLOC_HUGE))),
      count_(replaced.size()) {
  for (size_t i = 0; i < count_; ++i) {
    CHECK_FOR_INTERRUPTS();
    rows_[i] = {hash_of(fetch(replaced[i])), false, replaced[i]};
  }
  std::sort(rows_, rows_ + count_,
            [](const OldRow& a, const OldRow& b) { return a.hash < b.hash; });
}

// A stored row's stamp is a serial number, which only keeps the origin index unique.
bool UnchangedRows::is_compared(int column) const { return column != shape_.width() + kStamp; }

const TupleTableSlot& UnchangedRows::fetch(ItemPointerData place) {
  if (!table_tuple_fetch_row_version(stored_, &place, GetActiveSnapshot(), slot_)) {
    elog(ERROR, "could not fetch a row of \"%s\"", RelationGetRelationName(stored_));
  }
  slot_getallattrs(slot_);
  return *slot_;
}

// Only the keys are hashed. They set nearly all rows apart, and sketches are slow to hash.
uint32 UnchangedRows::hash_of(const TupleTableSlot& row) const {
  uint32 hash = 0;
  for (int i = 0; i < shape_.width(); ++i) {
    if (!shape_.column(i).is_key()) continue;
    const FormData_pg_attribute* form = TupleDescAttr(RelationGetDescr(stored_), i);
    hash = hash_combine(
        murmurhash32(hash),
        row.tts_isnull[i] ? 0 : datum_image_hash(row.tts_values[i], form->attbyval, form->attlen));
  }
  return hash;
}

bool UnchangedRows::is_same(const TupleTableSlot& a, const TupleTableSlot& b) const {
  for (int i = 0; i < width_without_dropped_end(RelationGetDescr(stored_)); ++i) {
    if (!is_compared(i) || (a.tts_isnull[i] && b.tts_isnull[i])) continue;
    const FormData_pg_attribute* form = TupleDescAttr(RelationGetDescr(stored_), i);
    if (a.tts_isnull[i] || b.tts_isnull[i] ||
        !datum_image_eq(a.tts_values[i], b.tts_values[i], form->attbyval, form->attlen)) {
      return false;
    }
  }
  return true;
}

bool UnchangedRows::keep_twin_of(const TupleTableSlot& row) {
  const uint32 hash = hash_of(row);
  OldRow* const end = rows_ + count_;
  OldRow* old =
      std::partition_point(rows_, end, [=](const OldRow& each) { return each.hash < hash; });
  for (; old != end && old->hash == hash; ++old) {
    if (old->stays || !is_same(fetch(old->place), row)) continue;
    old->stays = true;
    return true;
  }
  return false;
}

Places UnchangedRows::finish() {
  ExecDropSingleTupleTableSlot(slot_);
  table_close(stored_, NoLock);
  Places leaving;
  for (size_t i = 0; i < count_; ++i) {
    if (!rows_[i].stays) leaving.add(rows_[i].place);
  }
  leaving.sort();
  return leaving;
}

}  // namespace hll::pg
