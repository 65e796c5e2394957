// Sketches as plain values, for tests, fuzzers and simulations.
#pragma once

#include <random>
#include <string_view>
#include <vector>

#include "core/estimate/estimate.h"
#include "core/format/codec.h"
#include "core/interop/redis.h"
#include "support/host.h"

namespace hll::test {

using Stored = std::vector<uint8_t>;
using Hashes = std::vector<uint64_t>;
using Random = std::mt19937_64;

constexpr Params xxh3(unsigned log2m = kDefaultLog2m) {
  return Params::format2(Hash::kXxh3, log2m);
}
constexpr Params caller(unsigned log2m = 11, unsigned regwidth = 5, unsigned cutoff = kAutoCutoff,
                        bool sparse = true) {
  return Params::format1(log2m, regwidth, cutoff, sparse);
}

// Ends the program on a fault.
void require(Status status);

inline Bytes bytes_of(const Stored& stored) { return {stored.data(), stored.size()}; }
Stored copy_of(const Output& output);
Stored from_hex(std::string_view hex);
// Valid as long as `stored` is.
View view_of(const Stored& stored);

Stored store(Sketch& sketch);
Hashes random_hashes(Random& random, size_t count);
void add_random(Sketch* sketch, Random& random, int64_t count);
Stored build(const Params& params, const Hashes& hashes);
Stored from_registers(const Params& params, const Stored& registers);
Stored compacted(const Stored& stored);
Stored registers_of(const Stored& stored);
Stored unite(const std::vector<Stored>& parts);
Summary summary_of(const Stored& stored);

// A sketch of exactly `count` random items, in time that does not grow with large counts.
Stored simulate(Random& random, const Params& params, double count);

// The same, much faster, for counts so large that they may be taken as Poisson: that adds an error
// of 1 / sqrt(count).
Summary draw_summary(Random& random, const Params& params, double count);

}  // namespace hll::test
