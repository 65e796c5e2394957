#include "core/format/state_codec.h"
#include "fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hll::Arena arena;
  hll::Sketch state(&arena);
  if (hll::state_codec::decode({data, size}, &state).ok()) hll::test::check_view(state.view());
  return 0;
}
