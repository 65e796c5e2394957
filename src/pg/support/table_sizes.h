// Tables' sizes on disk.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// With its partitions and inheritance children, and without indexes.
int64 bytes_with_children(Oid table);

// Such as "12 MB".
const char* size_text(int64 bytes);

}  // namespace hll::pg
