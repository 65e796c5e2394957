// The measure of an exact distinct count: of values, or of the members of a roll-up's sets.
#include "core/exact/stored_set.h"

#include "pg/batch/grouping/distinct_state.h"
#include "pg/batch/grouping/measure.h"
#include "pg/values/member_type.h"
#include "pg/values/set_members.h"

extern "C" {
#include "executor/nodeHash.h"
#include "nodes/nodeFuncs.h"
}

namespace hll::pg {
namespace {

bool add_stored_set(SetPart& members, Datum stored) {
  const View set = set_in(stored);
  if (!set.has_content()) return false;
  stored_set::Sections sections{};
  check(stored_set::parse(set.body, &sections));
  for (const stored_set::Section& section : sections) {
    if (members.kind() != MemberKind::kNone && members.kind() != section.kind) {
      ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
              errmsg("cannot count sets of several types as those of one roll-up"),
              errhint("Use hll_count(hll_union_agg(sets))."));
    }
    check(stored_set::add_section(section, &members));
  }
  return true;
}

class DistinctMeasure final : public Measure {
 public:
  // Without a type, its values are stored sets. One group may take as much as a Grouper lets all.
  explicit DistinctMeasure(std::optional<MemberType> type)
      : type_(type), all_files_(std::min(get_hash_memory_limit() / 2 * 3, kMostMemberBytes)) {}

  size_t state_size() const override { return sizeof(DistinctState); }
  void start(char* state, MemoryContext context) const override {
    new (state) DistinctState(arena_of(context));
  }

  int add(const Group* groups, const Datum* values, int count, MemoryBudget memory) override {
    return with_adder([&, offset = offset](auto add_value) {
      for (int i = 0; i < count; ++i) {
        auto& group = *reinterpret_cast<DistinctState*>(groups[i] + offset);
        if (likely(!add_value(group.members, values[i]))) continue;
        group.keep_within_limit(&all_files_);
        if (memory.is_spent()) return i + 1;
      }
      return count;
    });
  }
  void add_to_one(Group one, const Datum* values, int count, MemoryContext /*context*/) override {
    auto& group = state<DistinctState>(one);
    with_adder([&](auto add_value) {
      for (int i = 0; i < count; ++i) {
        if (unlikely(add_value(group.members, values[i]))) group.keep_within_limit(&all_files_);
      }
      return count;
    });
  }

  void write(Group group, StringInfo out) override { state<DistinctState>(group).write(out); }
  void merge(Group group, Bytes written, MemoryContext /*context*/) override {
    state<DistinctState>(group).merge(written, &all_files_);
  }

  bool has_large_block(Group group) const override {
    return state<DistinctState>(group).members.entries().size > ALLOCSET_SEPARATE_THRESHOLD;
  }
  void release(Group group) override { state<DistinctState>(group).members.clear(); }

  NullableDatum result(Group group, FmgrInfo* /*final_function*/) override {
    return {Int64GetDatum(state<DistinctState>(group).count(&all_files_)), false};
  }

  void restart() override { all_files_.clear(); }
  void keep_in_memory() override { all_files_.lift_limit(); }
  size_t disk_bytes() const override { return all_files_.disk_bytes(); }

 private:
  template <typename User>
  int with_adder(User use) const {
    return type_ ? type_->with_adder(use) : use(add_stored_set);
  }

  std::optional<MemberType> type_;
  MemberFiles all_files_;
};

}  // namespace

Measure* distinct_measure(const Aggref* call) {
  const std::optional<MemberType> type = counted_type_of(call);
  return create<DistinctMeasure>(type ? std::optional(type->for_counting()) : std::nullopt);
}

}  // namespace hll::pg
