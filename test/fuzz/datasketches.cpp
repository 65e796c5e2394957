#include "core/interop/datasketches.h"

#include "fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hll::test::check_foreign({data, size}, hll::datasketches::decode, hll::datasketches::encode);
  return 0;
}
