#include <deque>

#include "core/sketch/window.h"
#include "unit/testing.h"

namespace hll::test {
namespace {

// A Window beside the rows that it holds. No bytes stand for NULL.
class Frame {
 public:
  explicit Frame(size_t memory_limit) : window_(&arena_, memory_limit) {}

  void push(const Stored& row) {
    rows_.push_back(row);
    require(window_.push(row.empty() ? View{} : view_of(row)));
  }
  void pop() {
    rows_.pop_front();
    window_.pop();
  }
  Stored total() const {
    Arena scratch;
    Sketch result(&scratch);
    require(window_.total(&result));
    return result.kind() == Kind::kAbsent ? Stored{} : store(result);
  }
  Stored recomputed() const {
    std::vector<Stored> present;
    std::copy_if(rows_.begin(), rows_.end(), std::back_inserter(present),
                 [](const Stored& row) { return !row.empty(); });
    return present.empty() ? Stored{} : unite(present);
  }
  size_t size() const { return rows_.size(); }
  size_t memory() const { return arena_.bytes_in_use(); }

 private:
  Arena arena_;
  Window window_;
  std::deque<Stored> rows_;
};

TEST(Window, EqualsThePlainUnion) {
  Random random(10);
  // Drawn from a pool, so that rows share items.
  const Hashes pool = random_hashes(random, 2000);
  for (const size_t limit : {0, 6000, 1 << 20}) {
    for (int variant = 0; variant < 6; ++variant) {
      Frame frame(limit);
      const size_t longest = variant < 3 ? 40 : 150;
      for (int step = 0; step < 1500; ++step) {
        if (frame.size() > random() % longest) {
          frame.pop();
        } else {
          const unsigned log2m = random() % 30 == 0 ? 6 : 9;
          const Params choices[] = {xxh3(log2m), Params::format2(Hash::kRedis, log2m),
                                    caller(log2m, 4 + (random() % 9 > 0))};
          Hashes hashes(random() % 12 == 0 ? random() % 300 : random() % 4);
          for (uint64_t& hash : hashes) hash = pool[random() % (step % 500 < 250 ? 50 : 2000)];
          frame.push(random() % 5 == 0 ? Stored{} : build(choices[variant % 3], hashes));
        }
        ASSERT_EQ(frame.total(), frame.recomputed()) << variant << ", step " << step;
      }
      while (frame.size() > 0) frame.pop();
      EXPECT_EQ(frame.memory(), 0U);
    }
  }
}

TEST(Window, StaysWithinTwiceItsLimitForAnyLength) {
  constexpr size_t kLimit = 64 << 10;
  Random random(11);
  for (const Params& params : {xxh3(10), caller(10, 5, 11)}) {
    for (const double items : {1, 100, 5000}) {
      Frame frame(kLimit);
      for (int step = 0; step < 12000; ++step) {
        if (step < 6000) frame.push(simulate(random, params, items));
        if (step >= 6000) frame.pop();
        if (step % 50 != 0) continue;
        ASSERT_LE(frame.memory(), 2 * kLimit) << items << " items, step " << step;
        if (step % 3000 != 0) continue;
        ASSERT_EQ(frame.total(), frame.recomputed());
      }
    }
  }
}

TEST(Window, CanBeCancelledWhileItRebuilds) {
  Frame frame(SIZE_MAX);
  for (uint64_t row = 0; row < 500; ++row) frame.push(build(xxh3(), {row}));
  const size_t before = polls;
  frame.pop();
  EXPECT_GE(polls - before, 499U);
}

}  // namespace
}  // namespace hll::test
