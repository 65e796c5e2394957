#include "core/state_codec.h"
#include "fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hll::View view;
  if (hll::state_codec::parse({data, size}, &view).ok()) hll::test::check_view(view);
  return 0;
}
