// How rows go into sketches, for whoever has the rows: an aggregate call, a window or a scan.
//
// One accumulator serves any number of groups, each of which is a plain Sketch. So users can pair
// any transition function with any final function, as they do with postgresql-hll's.
#pragma once

#include "core/sketch/sketch.h"

#include "pg/support/datum.h"
#include "pg/values/member_type.h"
#include "pg/values/value_hasher.h"

namespace hll::pg {

// The memory that groups share, and how much of it they may take.
struct MemoryBudget {
  MemoryContext context;
  size_t limit;

  bool is_spent() const { return context->mem_allocated > limit; }
};

class Accumulator {
 public:
  // Of values, which the hasher digests as the parameters' family asks.
  static Accumulator of_values(ValueHasher* hasher, const Params& params) {
    return {Input::kValues, params, hasher};
  }
  // Of hll_hashvals, with format 1 parameters.
  static Accumulator of_hashes(const Params& params) { return {Input::kHashes, params, nullptr}; }
  // Of values, into an exact set.
  static Accumulator of_members(const MemberType* type) {
    Accumulator accumulator{Input::kMembers, Params::of_sets(), nullptr};
    accumulator.member_type_ = type;
    return accumulator;
  }
  // Of stored sketches.
  static Accumulator of_sketches() { return {Input::kSketches, {}, nullptr}; }
  // Of another system's bytes, which then need not be stored on the way.
  using Importer = void (*)(Bytes bytes, Sketch* result);
  static Accumulator of_imports(Importer importer) {
    Accumulator accumulator = of_sketches();
    accumulator.importer_ = importer;
    return accumulator;
  }

  // A copy with which a group of only NULLs gives an empty sketch, not NULL, as of_hashes() does.
  Accumulator counting_null_as_empty() const {
    Accumulator changed = *this;
    changed.skips_null_ = false;
    return changed;
  }
  bool skips_null() const { return skips_null_; }

  Status add(Sketch* group, Datum value) const {
    if (input_ == Input::kSketches) return add_stored(group, bytes_of(value));
    if (input_ == Input::kMembers) return add_members(group, &value, 1);
    if (unlikely(!group->is_ready_for(params_))) HLL_TRY(prepare(group));
    group->add(digest(value));
    return {};
  }
  Status add_null(Sketch* group) const { return group->merge(null_view()); }

  // Adds each value to the group beside it. Returns how many: it stops once the memory is spent.
  size_t add_many(Sketch* const* groups, const Datum* values, size_t count,
                  MemoryBudget memory) const;
  void add_many(Sketch* group, const Datum* values, size_t count) const;

  // One row as a sketch by itself, which may use `item` for its bytes.
  View view(NullableDatum value, uint64_t* item) const;
  // Meaningless if takes_sketches(), since each sketch brings its own.
  const Params& params() const { return params_; }
  bool takes_sketches() const { return input_ == Input::kSketches; }
  bool fixes_log2m() const { return input_ == Input::kValues; }

 private:
  enum class Input : uint8_t { kValues, kHashes, kMembers, kSketches };

  Accumulator(Input input, const Params& params, ValueHasher* hasher)
      : input_(input), skips_null_(input != Input::kHashes), params_(params), hasher_(hasher) {}

  uint64_t digest(Datum value) const {
    return input_ == Input::kHashes ? DatumGetInt64(value) : (*hasher_)(value);
  }
  void digest_many(const Datum* values, size_t count, uint64_t* digests) const;
  View null_view() const { return skips_null() ? View{} : View::of_nothing(params_, Kind::kEmpty); }
  Status prepare(Sketch* group) const;

  // hll_union_agg(hll_of(x)) is how distributed queries build sketches, so it has a short cut.
  Status add_stored(Sketch* group, Bytes stored) const {
    if (importer_ != nullptr) return merge_imported(importer_, group, stored);
    const uint8_t* item =
        is_estimate(group->kind()) ? format2::singleton_item(stored, group->params()) : nullptr;
    if (item == nullptr) return merge_stored(group, stored);
    group->add_item(item);
    return {};
  }
  Status add_members(Sketch* group, const Datum* values, size_t count) const;
  static Status merge_stored(Sketch* group, Bytes stored);
  static Status merge_imported(Importer importer, Sketch* group, Bytes bytes);

  Input input_;
  bool skips_null_;
  Params params_;
  ValueHasher* hasher_;
  Importer importer_ = nullptr;
  const MemberType* member_type_ = nullptr;
};

}  // namespace hll::pg
