#include <utility>

#include "pg/batch/grouping/grouper.h"
#include "pg/support/scratch.h"

extern "C" {
#include "executor/executor.h"
}

namespace hll::pg {
namespace {

// The groups that one batch admits get their first values afterwards, which can take this much.
constexpr size_t kLeastRoomToGrow = 384 * 1024;

}  // namespace

Grouper::Grouper(const Layout& layout, size_t memory_limit)
    : layout_(layout),
      context_(CurrentMemoryContext),
      table_(layout.keys, layout.key_count, layout.state_bytes, memory_limit) {
  for (int m = 0; m < layout.measure_count; ++m) {
    layout.measures[m]->start(table_.blank() + layout.measures[m]->offset, table_.context());
  }
  set_memory_limit(memory_limit);
}

void Grouper::set_memory_limit(size_t limit) {
  limit_ = limit;
  spill_.set_memory_limit(limit);
}

void Grouper::get_keys(Group group, NullableDatum* keys) const {
  for (int k = 0; k < layout_.key_count; ++k) keys[k] = table_.key(group, k);
}

// Returns how many rows have no group.
int Grouper::find_groups(const Batch& batch, bool may_admit, Group* groups) {
  Assert(!has_ended_pass_);
  Vector keys[kMostKeys + 1];
  for (int k = 0; k < layout_.key_count; ++k) keys[k] = batch.columns[layout_.fields[k].column];
  const KeyTable::Room room{may_admit && admits_groups_ ? limit_ : 0, most_groups_};
  const int strays =
      table_.find(keys, batch.count, can_spill() ? room : KeyTable::kUnlimited, groups);
  if (strays > 0) std::replace(groups, groups + batch.count, table_.blank(), Group{});
  return strays;
}

// Returns the position of the first row that it has not dealt with.
int Grouper::add_values(Measure* measure, const MeasureArgument::Values& input,
                        const Group* groups) {
  const Vector vector = input.vector;
  Rows rows = input.rows;
  uint16 positions[kBatchRows];
  if (vector.nulls != nullptr) {
    const int offered = rows.count > 0 && measure->takes_nulls() ? rows.count : 0;
    for (int i = 0; i < offered; ++i) {
      const int row = rows.positions[i];
      if (vector.nulls[row]) measure->add_null(groups[row]);
    }
    rows = without_nulls(vector, rows, positions);
  }
  if (rows.count == 0) return input.end;

  VectorBuffer buffer;
  const Datum* values = packed({vector.values, nullptr}, rows, &buffer).values;
  if (table_.were_all_equal()) {
    measure->add_to_one(groups[0], values, rows.count, table_.context());
    return input.end;
  }
  Group chosen[kBatchRows];
  if (!rows.is_prefix()) {
    for (int i = 0; i < rows.count; ++i) chosen[i] = groups[rows.positions[i]];
    groups = chosen;
  }
  const int added = measure->add(groups, values, rows.count, growth_budget());
  Assert(added > 0);
  return added == rows.count ? input.end : rows.positions[added];
}

// Stops where the groups have grown past their budget.
Grouper::Progress Grouper::add_to_measures(const Batch& batch, Rows rows, const Group* groups,
                                           const uint16* next_measures) {
  uint16 positions[kBatchRows];
  for (int m = 0; m < layout_.measure_count; ++m) {
    Rows left = rows;
    if (next_measures != nullptr) {
      left = rows.where(positions, [=](int row) { return next_measures[row] <= m; });
    }
    while (left.count > 0) {
      const int end =
          add_values(layout_.measures[m], layout_.arguments[m].evaluate(batch, left), groups);
      reset_if_large(layout_.garbage);
      left = left.from(end);
      if (left.count > 0 && growth_budget().is_spent()) return {m, end};
    }
  }
  return {layout_.measure_count, 0};
}

// If memory runs out in the middle of the batch, some groups are spilled, and what is left of the
// batch needs its groups again. It gets no new ones: they could be spilled over and over.
void Grouper::add_rows(const Batch& batch, const uint16* next_measures) {
  const int done = layout_.measure_count;
  const auto next_measure = [&](int row) { return next_measures ? next_measures[row] : 0; };
  Group groups[kBatchRows];
  uint16 positions[kBatchRows];
  uint16 reached[kBatchRows];
  for (bool is_first_try = true;; is_first_try = false) {
    const bool has_strays = find_groups(batch, is_first_try, groups) > 0;
    Rows rows = Rows::first(batch.count);
    if (has_strays) {
      for (const int row : rows) {
        if (groups[row] != nullptr || next_measure(row) == done) continue;
        spill_.add(table_.hash_of_row(row),
                   [&](StringInfo out) { write_row(layout_, batch, row, next_measure(row), out); });
      }
      rows = rows.where(positions, [&](int row) { return groups[row] != nullptr; });
    }
    if (is_first_try && can_spill()) {
      absorbed_bytes_ += rows.count * typical_row_bytes(layout_, batch);
    }

    const Progress progress = add_to_measures(batch, rows, groups, next_measures);
    keep_within_limit(is_first_try && has_strays);
    if (progress.measure == done) return;
    for (int row = 0; row < batch.count; ++row) {
      const int after = progress.measure + int{row < progress.row};
      reached[row] = groups[row] == nullptr ? done : std::max(next_measure(row), after);
    }
    next_measures = reached;
  }
}

void Grouper::add_rows(const Batch& batch) {
  in_context(layout_.garbage, [&] { add_rows(batch, nullptr); });
  reset_if_large(layout_.garbage);
}

void Grouper::add_groups(const Batch& keys) {
  Group groups[kBatchRows];
  for (int row = 0; row < keys.count;) {
    const bool is_first_try = row == 0;
    const bool has_strays = find_groups(keys, is_first_try, groups) > 0;
    do {
      const Bytes record = reader_->record(row);
      Group group = groups[row];
      if (group != nullptr) {
        merge_states(layout_, group, reader_->states(row), table_.context());
        absorbed_bytes_ += record.size;
      } else {
        spill_.add(table_.hash_of_row(row), [&](StringInfo out) {
          appendBinaryStringInfoNT(out, reinterpret_cast<const char*>(record.data),
                                   static_cast<int>(record.size));
        });
      }
      reset_if_large(layout_.garbage);
    } while (++row < keys.count && !growth_budget().is_spent());
    keep_within_limit(is_first_try && has_strays);
  }
}

void Grouper::add_block(Bytes block) {
  if (reader_ == nullptr) in_context(context_, [&] { reader_ = create<RecordReader>(layout_); });
  reader_->open(block);
  in_context(layout_.garbage, [&] {
    for (Batch batch = reader_->read(); batch.count > 0; batch = reader_->read()) {
      CHECK_FOR_INTERRUPTS();
      if (reader_->has_groups()) {
        add_groups(batch);
      } else {
        add_rows(batch, reader_->next_measures());
      }
      reset_if_large(layout_.garbage);
    }
  });
}

void Grouper::add_group(const NullableDatum* keys) {
  Vector columns[kMostKeys + 1] = {};
  for (int k = 0; k < layout_.key_count; ++k) columns[k] = {&keys[k].value, &keys[k].isnull};
  Group group = nullptr;
  table_.find(columns, 1, KeyTable::kUnlimited, &group);
}

// Groups may grow by half the limit before any is spilled. Spilling cannot shrink a single one.
MemoryBudget Grouper::growth_budget() const {
  const size_t most = limit_ + std::max(limit_ / 2, kLeastRoomToGrow);
  return {table_.context(), table_.size() > 1 && can_spill() ? most : SIZE_MAX};
}

void Grouper::note_memory() { peak_memory_ = std::max(peak_memory_, memory()); }

void Grouper::keep_within_limit(bool has_refused_groups) {
  if (likely(table_.memory() <= limit_ && !has_refused_groups)) return;
  note_memory();
  if (!can_spill()) return;
  if (admits_groups_ && absorbed_bytes_ > table_.memory() && !layout_.is_order_sensitive &&
      table_.size() > 1 && table_.size() < most_groups_) {
    spill_all_groups();
    return;
  }
  // A group that has been refused once must not be made later, or it would lack those rows.
  admits_groups_ = false;
  if (!growth_budget().is_spent()) return;
  const size_t groups = table_.size();
  evict_large_groups();
  bool saved_disk = written_bytes_ <= absorbed_bytes_;
  // If that did not pay, the other groups go while they are still small.
  if (table_.size() > 1 && (table_.memory() > limit_ || !saved_disk)) {
    saved_disk = spill_all_groups();
  }
  Assert(!growth_budget().is_spent());
  // These groups outgrew their rows. Later passes admit fewer, so that they spill rows instead.
  if (!saved_disk) most_groups_ = std::max<size_t>(groups / 4, 1);
}

void Grouper::spill_group(Group group) {
  CHECK_FOR_INTERRUPTS();
  NullableDatum keys[kMostKeys + 1];
  get_keys(group, keys);
  written_bytes_ += spill_.add(table_.hash_of(group),
                               [&](StringInfo out) { write_group(layout_, keys, group, out); });
  reset_if_large(layout_.garbage);
}

void Grouper::evict_large_groups() {
  Assert(!admits_groups_);
  for (KeyTable::Handle each = table_.first();
       each != 0 && table_.memory() > limit_ && table_.size() > 1; each = table_.after(each)) {
    Group group = table_.at(each);
    const auto is_large = [=](const Measure* measure) { return measure->has_large_block(group); };
    if (std::none_of(layout_.measures, layout_.measures + layout_.measure_count, is_large)) {
      continue;
    }
    spill_group(group);
    layout_.release_states(group);
    table_.evict(group);
  }
}

// Returns whether the groups took no more on disk than their input would have.
bool Grouper::spill_all_groups() {
  for (KeyTable::Handle each = table_.first(); each != 0; each = table_.after(each)) {
    spill_group(table_.at(each));
  }
  note_memory();
  table_.clear();
  is_incomplete_ = true;
  const bool saved_disk = written_bytes_ <= absorbed_bytes_;
  // Filling the table again pays only if that shrank the data. It also gives a group two partial
  // sums, and adding those would change the order in which floats are added.
  admits_groups_ = saved_disk && !layout_.is_order_sensitive;
  absorbed_bytes_ = written_bytes_ = 0;
  return saved_disk;
}

void Grouper::start_pass() {
  free_groups();
  admits_groups_ = true;
  is_incomplete_ = has_ended_pass_ = false;
  absorbed_bytes_ = written_bytes_ = 0;
}

void Grouper::end_pass() {
  note_memory();
  if (table_.size() >= most_groups_ && table_.memory() <= limit_ / 2) most_groups_ *= 2;
  if (is_incomplete_) in_context(layout_.garbage, [&] { spill_all_groups(); });
  has_ended_pass_ = true;
  rewind();
}

Group Grouper::next_group() {
  if (!has_ended_pass_) end_pass();
  return next_ == 0 ? nullptr : table_.at(std::exchange(next_, table_.after(next_)));
}

void Grouper::free_groups() {
  table_.clear();
  next_ = 0;
}

bool Grouper::next_pass() {
  Assert(has_ended_pass_ && next_ == 0);
  if (!spill_.next_pass()) return false;
  // Between two fetches from a cursor, settings may have changed.
  ReScanExprContext(layout_.expressions);
  start_pass();
  for (Bytes block{}; spill_.read(&block);) add_block(block);
  end_pass();
  return true;
}

void Grouper::clear() {
  start_pass();
  spill_.clear();
  most_groups_ = SIZE_MAX;
}

}  // namespace hll::pg
