#include "core/interop/redis.h"

#include "fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hll::test::check_foreign({data, size}, hll::redis::decode, hll::redis::encode);
  return 0;
}
