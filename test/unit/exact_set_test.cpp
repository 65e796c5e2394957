// Exact sets, against the standard library's.
#include <algorithm>

#include "core/estimate/exact_overlap.h"
#include "core/exact/stored_set.h"
#include "core/sketch/combine.h"
#include "support/sets.h"
#include "unit/testing.h"

namespace hll::test {
namespace {

// Its integers are crowded, spread over a few chunks, or anywhere, and so take each form.
Members random_members(Random& random) {
  Members members;
  constexpr size_t kSizes[] = {0, 1, 5, 399, 401, 3000, 9000};
  const auto any_size = [&] { return kSizes[random() % std::size(kSizes)]; };
  for (const uint64_t range : {uint64_t{20000}, uint64_t{400000}, UINT64_MAX}) {
    for (size_t left = any_size(); left > 0; --left) {
      members.integers.insert(static_cast<int64_t>(random() % range - 10000));
    }
  }
  for (size_t left = any_size() / 3; left > 0; --left) {
    std::string id = std::to_string(random() % 4000);
    members.texts.insert(std::string(random() % 3 * 70, 'x') + id);
    id.resize(kUuidBytes, '\xfe');
    members.uuids.insert(id);
  }
  return members;
}

template <typename Operation>
Members combined(const Members& a, const Members& b, Operation operation) {
  Members result;
  const auto combine = [&](auto kind) {
    operation((a.*kind).begin(), (a.*kind).end(), (b.*kind).begin(), (b.*kind).end(),
              std::inserter(result.*kind, (result.*kind).end()));
  };
  combine(&Members::integers);
  combine(&Members::uuids);
  combine(&Members::texts);
  return result;
}

Stored retained(const Stored& from, const Stored& other, bool keeps_shared) {
  Arena arena;
  Sketch left(&arena);
  Sketch right(&arena);
  require(left.merge(view_of(from)));
  require(right.merge(view_of(other)));
  left.as_set().retain(right.as_set(), keeps_shared);
  return store(left);
}

TEST(ExactSet, OperationsGiveTheCanonicalBytesOfTheirResults) {
  Random random(1);
  for (int round = 0; round < 20; ++round) {
    const Members a = random_members(random);
    const Members b = random_members(random);
    const Stored first = set_of(a);
    const Stored second = set_of(b);
    ASSERT_EQ(fault_of(first), Fault::kNone);
    ASSERT_TRUE(members_of(first) == a);
    EXPECT_EQ(estimate(summary_of(first)), a.size());

    const Stored both = set_of(combined(a, b, [](auto... all) { std::set_union(all...); }));
    EXPECT_TRUE(unite({first, second}) == both && unite({second, first, second}) == both);
    EXPECT_TRUE(retained(first, second, true) ==
                set_of(combined(a, b, [](auto... all) { std::set_intersection(all...); })));
    EXPECT_TRUE(retained(first, second, false) ==
                set_of(combined(a, b, [](auto... all) { std::set_difference(all...); })));
  }
}

TEST(ExactSet, RepeatsAndOrderLeaveNoTrace) {
  Random random(2);
  for (const uint64_t range : {300, 5000, 200000, 50000000}) {
    Members members;
    Arena arena;
    Sketch sketch(&arena);
    for (int i = 0; i < 30000; ++i) {
      const auto id = static_cast<int64_t>(random() % range);
      members.integers.insert(id);
      sketch.as_set().part(MemberKind::kInteger).add_integer(id);
    }
    EXPECT_EQ(sketch.as_set().count(), members.size());
    EXPECT_TRUE(store(sketch) == set_of(members));
  }
}

TEST(ExactSet, SlicesAreDisjointAndComplete) {
  Random random(3);
  for (int round = 0; round < 10; ++round) {
    const Members members = random_members(random);
    const Stored whole = set_of(members);
    if (members.size() == 0) continue;
    std::vector<Stored> slices;
    size_t count = 0;
    for (uint32_t number = 0; number < 3; ++number) {
      Arena arena;
      Sketch slice(&arena);
      require(stored_set::add_all(view_of(whole).body, &slice.as_set(), {number, 3}));
      count += slice.as_set().count();
      slices.push_back(store(slice));
      EXPECT_LT(slice.as_set().count(), std::max<size_t>(members.size(), 9001));
    }
    EXPECT_EQ(count, members.size());
    EXPECT_TRUE(unite(slices) == whole);
  }
}

TEST(ExactSet, BecomesTheSketchOfItsMembers) {
  Random random(4);
  for (int round = 0; round < 10; ++round) {
    const Members members{random_members(random).integers, {}, {}};
    Hashes hashes{hash_integer(-1)};
    for (const int64_t id : members.integers) hashes.push_back(hash_integer(id));
    const Stored sketch = build(xxh3(12), {hash_integer(-1)});
    EXPECT_TRUE(unite({set_of(members), sketch}) == build(xxh3(12), hashes));
    EXPECT_TRUE(unite({sketch, set_of(members)}) == build(xxh3(12), hashes));
  }
}

TEST(ExactSet, OtherSpellingsAreRefused) {
  const auto fault = [](const std::string& body) { return fault_of(from_hex("26010000" + body)); };
  EXPECT_EQ(fault("010200000006000000000101000200"), Fault::kNone);
  EXPECT_EQ(fault("010200000006000000000102000100"), Fault::kNotCanonical);  // Out of order.
  EXPECT_EQ(fault("010200000006000000000101000100"), Fault::kNotCanonical);  // A repeat.
  EXPECT_EQ(fault("010300000006000000000101000200"), Fault::kClaimedCount);
  EXPECT_EQ(fault("010200000006000000000201000200"), Fault::kEntryCutShort);
  EXPECT_EQ(fault("010200000007000000000101000200"), Fault::kCutShort);
  EXPECT_EQ(fault("040200000006000000000101000200"), Fault::kMemberKind);
  EXPECT_EQ(fault(""), Fault::kCutShort);
}

}  // namespace
}  // namespace hll::test
