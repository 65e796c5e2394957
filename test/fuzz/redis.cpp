#include "core/interop/redis.h"

#include "fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hll;
  Arena arena;
  Sketch imported(&arena);
  if (!redis::decode({data, size}, &imported).ok()) return 0;
  test::check_view(imported.view());

  const test::Stored stored = test::store(imported);
  Output exported{&arena};
  Sketch again(&arena);
  test::require(redis::encode(test::view_of(stored), &exported));
  test::require(redis::decode(exported.bytes(), &again));
  test::expect(test::store(again) == stored, "a Redis value round-trips");
  return 0;
}
