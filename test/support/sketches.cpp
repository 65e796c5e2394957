#include "support/sketches.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace hll::test {

void require(Status status) {
  if (status.ok()) return;
  std::fprintf(stderr, "unexpected fault %d\n", static_cast<int>(status.fault));
  std::abort();
}

Stored copy_of(const Output& output) {
  return {output.bytes().data, output.bytes().data + output.size};
}

Stored from_hex(std::string_view hex) {
  std::string digits(hex);
  digits.erase(std::remove(digits.begin(), digits.end(), ' '), digits.end());
  Stored bytes(digits.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = std::stoul(digits.substr(2 * i, 2), nullptr, 16);
  }
  return bytes;
}

View view_of(const Stored& stored) {
  StoredView view;
  require(parse(bytes_of(stored), &view));
  return view;
}

Stored store(Sketch& sketch) {
  Arena arena;
  Output output{&arena};
  encode(sketch, &output);
  return copy_of(output);
}

Hashes random_hashes(Random& random, size_t count) {
  Hashes hashes(count);
  for (uint64_t& hash : hashes) hash = random();
  return hashes;
}

void add_random(Sketch* sketch, Random& random, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sketch->add(random());
}

Stored build(const Params& params, const Hashes& hashes) {
  Arena arena;
  Sketch sketch(&arena, params);
  for (const uint64_t hash : hashes) sketch.add(hash);
  return store(sketch);
}

Stored from_registers(const Params& params, const Stored& registers) {
  Arena arena;
  Sketch sketch(&arena);
  require(sketch.merge(View::of_registers(params, registers.data())));
  return store(sketch);
}

Stored compacted(const Stored& stored) {
  Arena arena;
  Sketch sketch(&arena);
  Output output{&arena};
  require(sketch.merge(view_of(stored)));
  encode_compactly(sketch, &output);
  return copy_of(output);
}

Stored registers_of(const Stored& stored) {
  Arena arena;
  Sketch sketch(&arena);
  require(sketch.merge(view_of(stored)));
  sketch.promote();
  return {sketch.registers(), sketch.registers() + sketch.params().registers()};
}

Stored unite(const std::vector<Stored>& parts) {
  Arena arena;
  Sketch sketch(&arena);
  for (const Stored& part : parts) require(sketch.merge(view_of(part)));
  return store(sketch);
}

Summary summary_of(const Stored& stored) {
  Arena arena;
  Summary summary;
  require(summarize(view_of(stored), &arena, &summary));
  return summary;
}

// Half of all items have value 1, half the rest 2, and so on. A value with over twelve items a
// register is given to all: the chance that one misses it and every higher value is e^-24.
Stored simulate(Random& random, const Params& params, double count) {
  const size_t m = params.registers();
  if (count <= static_cast<double>(std::max(m, 2 * params.list_limit()))) {
    return build(params, random_hashes(random, std::llround(count)));
  }
  Stored registers(m);
  const unsigned top = params.last_exact_value() + 1;
  int64_t left = std::llround(count);
  for (unsigned value = 1; left > 0; ++value) {
    const int64_t here =
        value == top ? left : std::binomial_distribution<int64_t>(left, 0.5)(random);
    left -= here;
    if (here > static_cast<int64_t>(12 * m)) {
      std::fill(registers.begin(), registers.end(), value);
      continue;
    }
    for (int64_t i = 0; i < here; i += 2) {
      const uint64_t indexes = random();
      registers[low_bits(indexes, params.log2m)] = value;
      if (i + 1 < here) registers[low_bits(indexes >> 32U, params.log2m)] = value;
    }
  }
  return from_registers(params, registers);
}

// Going down from the top: of the registers that are at most k, a share is exactly k.
Summary draw_summary(Random& random, const Params& params, double count) {
  Summary summary{params, false, 0, {}};
  const int q = static_cast<int>(params.last_exact_value());
  auto left = static_cast<uint32_t>(params.registers());
  const double load = count / left;
  for (int k = q + 1; k > 0 && left > 0; --k) {
    const double share = -std::expm1(-std::ldexp(load, -std::min(k, q)));
    left -= summary.histogram.counts[k] = std::binomial_distribution<uint32_t>(left, share)(random);
  }
  summary.histogram.counts[0] = left;
  return summary;
}

}  // namespace hll::test
