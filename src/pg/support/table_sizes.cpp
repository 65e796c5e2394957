#include "pg/support/table_sizes.h"

extern "C" {
#include "catalog/pg_inherits.h"
}

namespace hll::pg {

int64 bytes_with_children(Oid table) {
  int64 bytes = 0;
  foreach_oid (each, find_all_inheritors(table, AccessShareLock, nullptr)) {
    bytes += DatumGetInt64(DirectFunctionCall1(pg_table_size, ObjectIdGetDatum(each)));
  }
  return bytes;
}

const char* size_text(int64 bytes) {
  return TextDatumGetCString(DirectFunctionCall1(pg_size_pretty, Int64GetDatum(bytes)));
}

}  // namespace hll::pg
