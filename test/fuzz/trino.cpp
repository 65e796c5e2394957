#include "core/interop/trino.h"

#include "fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hll::test::check_foreign({data, size}, hll::trino::decode, hll::trino::encode);
  return 0;
}
