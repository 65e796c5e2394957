// Prints, as CSV, each estimator's bias and error and each format's size against the true count.
#include <cmath>
#include <cstdio>

#include "core/hash/value_hash.h"
#include "core/interop/redis.h"
#include "core/kernels/kernels.h"
#include "support/sketches.h"

namespace hll::test {
namespace {

constexpr int kTrials = 3000;
constexpr int kEstimators = 4;
// Above this, treating the count as Poisson adds under 0.004 points of error.
constexpr double kMostHashed = 1.5e6;

struct Point {
  double count;
  double errors[kEstimators];
  double squares[kEstimators];
};

std::vector<Point> points() {
  std::vector<Point> all;
  // Closer together where the estimators change over.
  for (int step = 0; step <= 480; step += step >= 120 && step < 204 ? 1 : 12) {
    all.push_back({std::round(std::pow(10, step / 40.0)), {}, {}});
  }
  return all;
}

void record(Point* point, const Summary& ours, const Summary& registers) {
  for (int i = 0; i < kEstimators; ++i) {
    const double error =
        estimate(i == 0 ? ours : registers, static_cast<Estimator>(i)) / point->count - 1;
    point->errors[i] += error;
    point->squares[i] += error * error;
  }
}

// The other estimators are measured on plain registers, as they were published.
void run_trial(Random& random, std::vector<Point>* all) {
  Arena arena;
  Sketch sketch(&arena, xxh3());
  int64_t added = 0;
  for (Point& point : *all) {
    if (point.count > kMostHashed) {
      const Summary drawn = draw_summary(random, xxh3(), point.count);
      record(&point, drawn, drawn);
      continue;
    }
    // The hashes are real ones, of consecutive integers from a random start.
    static uint64_t next = random();
    for (; added < std::llround(point.count); ++added) sketch.add(hash_integer(next++));
    Sketch registers(&arena, xxh3());
    registers.promote();
    require(registers.absorb(sketch.view()));
    record(&point, Summary::of(sketch, &arena), Summary::of(registers, &arena));
    registers.clear();
  }
}

size_t redis_bytes(Random& random, double count) {
  Arena arena;
  Output output{&arena};
  const Stored stored = simulate(random, redis::kParams, count);
  require(redis::encode(view_of(stored), &output));
  return output.size;
}

}  // namespace
}  // namespace hll::test

int main() {
  using namespace hll::test;
  hll::active_kernels = hll::fastest_kernels();
  Random random(1);
  std::vector<Point> all = points();
  for (int trial = 0; trial < kTrials; ++trial) run_trial(random, &all);

  std::puts(
      "count,improved bias,improved rmse,classic bias,classic rmse,linear_counting bias,"
      "linear_counting rmse,loglog bias,loglog rmse,format 2,compact,format 1,redis");
  for (const Point& point : all) {
    std::printf("%.0f", point.count);
    for (int i = 0; i < kEstimators; ++i) {
      std::printf(",%g,%g", 100 * point.errors[i] / kTrials,
                  100 * std::sqrt(point.squares[i] / kTrials));
    }
    const Stored plain = simulate(random, xxh3(), point.count);
    std::printf(",%zu,%zu,%zu,%zu\n", plain.size(), compacted(plain).size(),
                simulate(random, caller(14, 5), point.count).size(),
                redis_bytes(random, point.count));
  }
}
