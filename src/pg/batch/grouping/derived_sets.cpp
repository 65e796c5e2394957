#include "pg/batch/grouping/derived_sets.h"
#include "pg/support/scratch.h"

extern "C" {
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
}

namespace hll::pg {
namespace {

// Small enough to stay in the cache.
constexpr int kBlockBytes = 8192;

// It gets only groups, so its fields are just its keys.
Layout with_set_key(const Layout& query) {
  Layout layout = query;
  layout.column_count = layout.field_count = ++layout.key_count;
  layout.keys = allocate<Key>(current_arena(), layout.key_count);
  layout.fields = allocate_zeroed<Field>(layout.key_count);
  new (std::copy_n(query.keys, query.key_count, layout.keys))
      Key(INT4OID, Int4EqualOperator, InvalidOid);
  for (int k = 0; k < layout.key_count; ++k) layout.fields[k] = {k, layout.keys[k].storage()};
  return layout;
}

}  // namespace

DerivedSets::DerivedSets(const Layout& layout, const List* sets, const List* sources,
                         size_t memory_limit)
    : sets_(sets),
      sources_(sources),
      grouper_(with_set_key(layout), memory_limit),
      states_(makeStringInfo()),
      block_(makeStringInfo()) {}

void DerivedSets::fill_keys(int set, const NullableDatum* all, NullableDatum* keys) const {
  const int mask = list_nth_int(sets_, set);
  for (int k = 0; k < query_keys(); ++k) {
    keys[k] = (mask >> k & 1) != 0 ? all[k] : NullableDatum{0, true};
  }
  keys[query_keys()] = {Int32GetDatum(set), false};
}

void DerivedSets::start() {
  const NullableDatum unused[kMostKeys] = {};
  NullableDatum keys[kMostKeys + 1];
  for (int set = 0; set < list_length(sets_); ++set) {
    if (!is_derived(set) || list_nth_int(sets_, set) != 0) continue;
    fill_keys(set, unused, keys);
    grouper_.add_group(keys);
  }
}

void DerivedSets::add(int source, Group group, const NullableDatum* keys) {
  const Layout& layout = grouper_.layout();
  resetStringInfo(states_);
  in_context(layout.garbage, [&] {
    for (int set = 0; set < list_length(sets_); ++set) {
      if (!is_derived(set) || list_nth_int(sources_, set) != source) continue;
      if (states_->len == 0) {
        for (int m = 0; m < layout.measure_count; ++m) layout.measures[m]->settle(group);
        append_states(layout, group, states_);
      }
      NullableDatum own_keys[kMostKeys + 1];
      fill_keys(set, keys, own_keys);
      write_group(layout, own_keys, bytes_of_chars(states_->data, states_->len), block_);
      if (block_->len >= kBlockBytes) flush();
    }
  });
  reset_if_large(layout.garbage);
}

void DerivedSets::flush() {
  grouper_.add_block(bytes_of_chars(block_->data, block_->len));
  resetStringInfo(block_);
}

Group DerivedSets::next_group(int* set, NullableDatum* keys) {
  if (block_->len > 0) flush();
  Group group = grouper_.next_group();
  while (group == nullptr && grouper_.next_pass()) group = grouper_.next_group();
  if (group == nullptr) return nullptr;
  NullableDatum own_keys[kMostKeys + 1];
  grouper_.get_keys(group, own_keys);
  std::copy_n(own_keys, query_keys(), keys);
  *set = DatumGetInt32(own_keys[query_keys()].value);
  return group;
}

void DerivedSets::clear() {
  grouper_.clear();
  resetStringInfo(block_);
}

}  // namespace hll::pg
