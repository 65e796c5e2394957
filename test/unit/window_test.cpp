#include <deque>
#include <optional>

#include "core/window.h"
#include "unit/testing.h"

namespace hll::test {
namespace {

// Drives a Window as the executor does, starting over when pop() fails. No bytes stand for NULL.
class Frame {
 public:
  explicit Frame(size_t memory_limit) : memory_limit_(memory_limit) { restart(); }

  void push(const Stored& row) {
    rows_.push_back(row);
    feed(row);
  }
  void pop() {
    rows_.pop_front();
    bool popped = false;
    require(window_->pop(&popped));
    if (!popped) restart();
  }
  Stored total() const {
    Arena scratch;
    Sketch result(&scratch);
    require(window_->total(&result));
    return result.kind() == Kind::kAbsent ? Stored{} : store(result);
  }
  Stored recomputed() const {
    std::vector<Stored> present;
    std::copy_if(rows_.begin(), rows_.end(), std::back_inserter(present),
                 [](const Stored& row) { return !row.empty(); });
    return present.empty() ? Stored{} : unite(present);
  }
  size_t size() const { return rows_.size(); }
  size_t memory() const { return arena_->bytes_in_use(); }
  int restarts() const { return starts_ - 1; }

 private:
  void feed(const Stored& row) { require(window_->push(row.empty() ? View{} : view_of(row))); }
  void restart() {
    arena_.emplace();
    window_.emplace(&*arena_, memory_limit_);
    for (const Stored& row : rows_) feed(row);
    ++starts_;
  }

  size_t memory_limit_;
  std::deque<Stored> rows_;
  std::optional<Arena> arena_;
  std::optional<Window> window_;
  int starts_ = 0;
};

TEST(Window, EqualsThePlainUnionWithinItsMemory) {
  Random random(10);
  for (const size_t limit : {0, 6000, 1 << 20}) {
    for (const bool format1 : {false, true}) {
      Frame frame(limit);
      for (int step = 0; step < 2000; ++step) {
        if (frame.size() > random() % 40) {
          frame.pop();
        } else {
          const unsigned log2m = random() % 10 == 0 ? 6 : 9;
          const Params params = format1 ? caller(log2m, 4 + random() % 2) : xxh3(log2m);
          const size_t items = random() % 8 == 0 ? random() % 300 : random() % 4;
          frame.push(random() % 5 == 0 ? Stored{} : build(params, random_hashes(random, items)));
        }
        ASSERT_EQ(frame.total(), frame.recomputed()) << step;
        // Beside the slots there are two unions and a ring of at least eight.
        ASSERT_LE(frame.memory(), limit + 2048);
      }
      EXPECT_EQ(frame.restarts() == 0, limit == 1 << 20);
    }
  }
}

}  // namespace
}  // namespace hll::test
