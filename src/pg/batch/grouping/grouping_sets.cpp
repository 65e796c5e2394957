#include "pg/batch/grouping/grouping_sets.h"
#include "core/exact/stored_set.h"
#include "pg/support/scratch.h"

extern "C" {
#include "executor/nodeHash.h"
}

namespace hll::pg {
namespace {

// A worker sends each block as one row. A block starts with the number of its base.
constexpr int kSentBlockBytes = 30000;
using BlockHeader = uint64;

Layout layout_of_set(const Layout& query, int key_mask, const List* argument_fields) {
  Layout layout = query;
  layout.keys = allocate<Key>(current_arena(), query.key_count);
  layout.fields = allocate_zeroed<Field>(query.key_count + list_length(argument_fields));
  layout.key_count = 0;
  for (int k = 0; k < query.key_count; ++k) {
    if ((key_mask >> k & 1) == 0) continue;
    layout.keys[layout.key_count] = query.keys[k];
    layout.fields[layout.key_count++] = query.fields[k];
  }
  layout.field_count = layout.key_count;
  foreach_ptr (Field, field, argument_fields) {
    const auto is_same = [=](const Field& key) { return key.column == field->column; };
    if (std::none_of(layout.fields, layout.fields + layout.key_count, is_same)) {
      layout.fields[layout.field_count++] = *field;
    }
  }
  return layout;
}

}  // namespace

GroupingSets::GroupingSets(const GroupingPlan& plan, const Layout& layout,
                           const List* argument_fields)
    : key_count_(layout.key_count),
      has_group_without_rows_(!plan.has_group_by || plan.sets != NIL),
      memory_limit_(get_hash_memory_limit()),
      bases_(allocate_zeroed<Base>(std::max(list_length(plan.sets), 1))),
      part_columns_(allocate_zeroed<Vector>(layout.column_count)) {
  const auto add_base = [&](int set, int key_mask) {
    const Layout own = layout_of_set(layout, key_mask, argument_fields);
    bases_[base_count_++] = {set, key_mask, create<Grouper>(own, memory_limit_)};
  };
  if (plan.sets == NIL) add_base(0, (1 << key_count_) - 1);
  const List* sources = plan.source_sets();
  for (int set = 0; set < list_length(plan.sets); ++set) {
    if (list_nth_int(sources, set) == set) add_base(set, list_nth_int(plan.sets, set));
  }
  if (base_count_ < list_length(plan.sets)) {
    derived_ = create<DerivedSets>(layout, plan.sets, sources, memory_limit_ / 2);
  }
}

size_t GroupingSets::bases_memory() const {
  size_t bytes = 0;
  for (int i = 0; i < base_count_; ++i) bytes += bases_[i].grouper->memory();
  return bytes;
}

// A base may take what the others have left, and at least half of an even share.
void GroupingSets::share_memory_with(Grouper* base) {
  if (base_count_ == 1) return;
  const size_t total = bases_memory();
  peak_memory_ = std::max(peak_memory_, total);
  const size_t left = memory_limit_ - std::min(total - base->memory(), memory_limit_);
  base->set_memory_limit(std::max(left, memory_limit_ / (2 * base_count_)));
}

// The derived sets get a quarter of the limit on top, and what the bases give up as their groups
// are merged. A base that has spilled will need its memory again.
void GroupingSets::share_memory_with_derived() {
  const size_t held = bases_memory();
  peak_memory_ = std::max(peak_memory_, held + derived_->grouper().memory());
  const bool has_spilled = std::any_of(
      bases_, bases_ + base_count_, [](const Base& base) { return base.grouper->has_spilled(); });
  const size_t reserved = has_spilled ? memory_limit_ : std::min(held, memory_limit_);
  derived_->grouper().set_memory_limit(memory_limit_ + memory_limit_ / 4 - reserved);
}

// Several bases share each evaluation of an argument. Large values let only a part of the batch be
// evaluated at a time, so all bases take one part before the next is evaluated.
void GroupingSets::add_rows(const Batch& batch) {
  if (base_count_ == 1) return bases_[0].grouper->add_rows(batch);
  const Layout& layout = bases_[0].grouper->layout();
  for (int first = 0; first < batch.count;) {
    for (int c = 0; c < layout.column_count; ++c) part_columns_[c] = batch.columns[c].from(first);
    const int started = std::min(part_size_.rows(), batch.count - first);
    Batch part{part_columns_, started};
    in_context(layout.garbage, [&] {
      for (int m = 0; m < layout.measure_count; ++m) part.count = layout.arguments[m].share(part);
    });
    part_size_.learn(started, part.count);
    for (int i = 0; i < base_count_; ++i) {
      share_memory_with(bases_[i].grouper);
      bases_[i].grouper->add_rows(part);
    }
    for (int m = 0; m < layout.measure_count; ++m) layout.arguments[m].stop_sharing();
    first += part.count;
  }
}

void GroupingSets::add_block(Bytes block) {
  const auto base = load_native<BlockHeader>(block.data);
  Assert(base < static_cast<BlockHeader>(base_count_));
  share_memory_with(bases_[base].grouper);
  bases_[base].grouper->add_block(block.from(sizeof base));
}

void GroupingSets::start_results() {
  has_started_results_ = true;
  for (int i = 0; i < base_count_ && has_group_without_rows_; ++i) {
    if (bases_[i].key_mask == 0) bases_[i].grouper->add_group(nullptr);
  }
  if (derived_ != nullptr) derived_->start();
}

// The groups that are in memory go first, so that the passes over spill files get all of it.
bool GroupingSets::move_to_next_pass() {
  if (can_rewind()) return false;
  bases_[current_].grouper->free_groups();
  for (current_ = 0; current_ < base_count_; ++current_) {
    if (!bases_[current_].grouper->has_ended_pass()) return true;
  }
  for (current_ = 0; current_ < base_count_; ++current_) {
    bases_[current_].grouper->set_memory_limit(memory_limit_);
    if (bases_[current_].grouper->next_pass()) return true;
  }
  return false;
}

void GroupingSets::get_keys(Group group, NullableDatum* keys) const {
  NullableDatum own[kMostKeys];
  bases_[current_].grouper->get_keys(group, own);
  for (int k = 0, next = 0; k < key_count_; ++k) {
    keys[k] = (bases_[current_].key_mask >> k & 1) != 0 ? own[next++] : NullableDatum{0, true};
  }
}

Group GroupingSets::next_group(int* set, NullableDatum* keys) {
  if (!has_started_results_) start_results();
  while (current_ < base_count_) {
    const Base& base = bases_[current_];
    if (derived_ != nullptr && last_group_ != nullptr) {
      base.grouper->layout().release_states(last_group_);
    }
    last_group_ = base.grouper->next_group();
    if (last_group_ == nullptr) {
      if (move_to_next_pass()) continue;
      break;
    }
    *set = base.set;
    get_keys(last_group_, keys);
    if (derived_ != nullptr) {
      share_memory_with_derived();
      derived_->add(base.set, last_group_, keys);
    }
    return last_group_;
  }
  if (derived_ == nullptr) return nullptr;
  derived_->grouper().set_memory_limit(memory_limit_);
  return derived_->next_group(set, keys);
}

bool GroupingSets::next_block(StringInfo block) {
  while (current_ < base_count_) {
    Grouper* base = bases_[current_].grouper;
    const BlockHeader header = current_;
    resetStringInfo(block);
    appendBinaryStringInfoNT(block, reinterpret_cast<const char*>(&header), sizeof header);
    while (Group group = block->len < kSentBlockBytes ? base->next_group() : nullptr) {
      NullableDatum keys[kMostKeys];
      base->get_keys(group, keys);
      write_group(base->layout(), keys, group, block);
    }
    if (block->len > static_cast<int>(sizeof header)) return true;
    if (!move_to_next_pass()) break;
  }
  return false;
}

void GroupingSets::keep_in_memory() {
  for (int i = 0; i < base_count_; ++i) bases_[i].grouper->keep_in_memory();
  const Layout& layout = bases_[0].grouper->layout();
  for (int m = 0; m < layout.measure_count; ++m) layout.measures[m]->keep_in_memory();
}

bool GroupingSets::can_rewind() const {
  return base_count_ == 1 && derived_ == nullptr && !bases_[0].grouper->has_spilled();
}

void GroupingSets::rewind() {
  Assert(can_rewind());
  bases_[0].grouper->rewind();
}

void GroupingSets::clear() {
  disk_bytes_at_clear_ = disk_bytes();
  for (int i = 0; i < base_count_; ++i) bases_[i].grouper->clear();
  if (derived_ != nullptr) derived_->clear();
  has_started_results_ = false;
  current_ = 0;
  last_group_ = nullptr;
}

size_t GroupingSets::peak_memory() const {
  size_t peak = derived_ == nullptr ? 0 : derived_->grouper().peak_memory();
  for (int i = 0; i < base_count_; ++i) peak = std::max(peak, bases_[i].grouper->peak_memory());
  return std::max(peak, peak_memory_);
}

bool GroupingSets::may_have_large_set() const {
  return bases_memory() + disk_bytes() - disk_bytes_at_clear_ > stored_set::kPartBytes;
}

size_t GroupingSets::disk_bytes() const {
  size_t bytes = derived_ == nullptr ? 0 : derived_->grouper().disk_bytes();
  for (int i = 0; i < base_count_; ++i) bytes += bases_[i].grouper->disk_bytes();
  const Layout& layout = bases_[0].grouper->layout();
  for (int m = 0; m < layout.measure_count; ++m) bytes += layout.measures[m]->disk_bytes();
  return bytes;
}

}  // namespace hll::pg
