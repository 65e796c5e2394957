// While a source has row-level security, the tables of its roll-ups have it too, and show nothing
// to those whom it restricts. They cannot simply always have it: pg_dump would then fail for a role
// with pg_read_all_data.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// Whether the table has row-level security because its source has had it.
bool has_mirrored_row_security(Oid table);

// Row-level security that the table's owner has enabled stays. This needs SPI, as that owner.
void mirror_row_security(Oid table, bool is_wanted);

// PostgreSQL does not tell an unloaded library that a source has got row-level security. Until the
// tables have it too, this hook refuses to read them. It also refuses the writes of all but their
// owner.
void init_part_security();

}  // namespace hll::pg
