#include "fuzz/checks.h"

#include <cstdio>
#include <cstdlib>
#include <optional>

#include "core/estimate/overlap.h"
#include "core/kernels/kernels.h"
#include "core/sketch/combine.h"

namespace hll::test {
namespace {

// Millions of registers take most of a second here, so only some lengths get that far.
bool is_too_slow(const Params& params, Bytes bytes) {
  return params.log2m > kDefaultLog2m && bytes.size % 256 != 252;
}

// Nothing for dense registers that turn out to be damaged.
std::optional<Stored> rewritten(const View& view) {
  Arena arena;
  Sketch sketch(&arena);
  if (!sketch.merge(view).ok() || sketch.kind() == Kind::kAbsent) return std::nullopt;
  return store(sketch);
}

void check_counts(const Stored& stored, const Stored& other) {
  const Summary summary = summary_of(stored);
  for (int estimator = 0; estimator < 4; ++estimator) {
    expect(estimate(summary, static_cast<Estimator>(estimator)) >= 0, "a count is a number");
  }
  const Interval interval = bounds(summary, 0.95);
  expect(0 <= interval.lower && interval.lower <= interval.upper, "bounds are ordered");

  Arena arena;
  Overlap result{};
  const Status status = overlap(view_of(stored), view_of(other), 0.95, &arena, &result);
  expect(status.ok() || status.fault == Fault::kSaturated || status.fault == Fault::kNarrowedTooFar,
         "an overlap is found");
  expect(result.only_a >= 0 && result.only_b >= 0 && result.shared >= 0, "an overlap is a number");
  expect(result.shared_bounds.lower <= result.shared && result.shared <= result.shared_bounds.upper,
         "an overlap lies within its bounds");
}

}  // namespace

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "it does not hold that %s\n", what);
  std::abort();
}

void check_view(const View& view) {
  if (is_too_slow(view.params, view.body)) return;

  active_kernels = &kScalarKernels;
  const std::optional<Stored> canonical = rewritten(view);
  for (const Kernels* kernels : kAllKernels) {
    if (kernels == &kScalarKernels || !kernels->supported()) continue;
    active_kernels = kernels;
    expect(rewritten(view) == canonical, "kernel sets agree");
  }
  if (!canonical) return;

  const Stored& stored = *canonical;
  Arena arena;
  StoredView again;
  require(validate(bytes_of(stored), &arena, &again));
  expect(unite({stored, stored}) == stored, "a sketch round-trips");
  if (again.kind == Kind::kUndefined) return;

  // A set has no precision, and meets sketches of any.
  const Params params = again.kind == Kind::kSet ? xxh3() : again.params;
  Random random(stored.size());
  Hashes hashes = random_hashes(random, 40);
  // Where a digest is a token, its value must not be 0.
  for (uint64_t& hash : hashes) hash |= params.fold == Fold::kKeepValue ? 1 : 0;
  const Stored other = build(params, hashes);
  expect(unite({stored, other}) == unite({other, stored}), "union is commutative");
  check_counts(stored, other);

  Params coarse = params;
  coarse.log2m = kMinLog2m;
  Sketch folded(&arena);
  require(convert(again, coarse, &folded));
  check_counts(stored, store(folded));
}

void check_foreign(Bytes bytes, Status (*decode)(Bytes, Sketch*),
                   Status (*encode)(const View&, Output*)) {
  Arena arena;
  Sketch imported(&arena);
  if (!decode(bytes, &imported).ok() || is_too_slow(imported.params(), bytes)) return;
  const Stored stored = store(imported);
  check_view(view_of(stored));

  Output exported{&arena};
  Sketch again(&arena);
  require(encode(view_of(stored), &exported));
  require(decode(exported.bytes(), &again));
  expect(registers_of(store(again)) == registers_of(stored), "an export round-trips");
  const View view = view_of(stored);
  if (view.params.has_prefixes() && view.body.size < view.params.registers() / 8) {
    expect(store(again) == stored, "an export keeps its prefixes");
  }
}

void check_stored(const uint8_t* data, size_t size, unsigned format) {
  Stored stored(data, data + size);
  if (size > 0) stored[0] = format << 4U | low_bits(stored[0], 4);
  StoredView view;
  if (!parse(bytes_of(stored), &view).ok()) return;
  check_view(view);

  Arena arena;
  if (format == 2 && view.params.log2m <= kDefaultLog2m) {
    std::optional<Stored> canonical = rewritten(view);
    if (canonical && view.encoding == Encoding::kCompact) canonical = compacted(*canonical);
    expect(validate(bytes_of(stored), &arena, &view).ok() == (canonical == stored),
           "format 2 accepts exactly its canonical bytes");
  }
}

}  // namespace hll::test
