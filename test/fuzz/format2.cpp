#include "fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hll::test::check_stored(data, size, 2);
  return 0;
}
