#include "core/interop/bigquery.h"

#include "fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hll::test::check_foreign({data, size}, hll::bigquery::decode, hll::bigquery::encode);
  return 0;
}
