// The tables that can have statistics, and who may do what with them.
#pragma once

#include "pg/statistics/columns.h"

namespace hll::pg {

// Refuses NULL.
Oid table_argument(FunctionCallInfo fcinfo, int position);

// Refuses what cannot have statistics.
Relation open_table(Oid table, LOCKMODE lock);

// By ANALYZE's own rule.
bool may_analyze(Relation table);

// Whether the current role has SELECT on the columns, and whether it would see every row.
bool may_select(Oid table, const Columns& columns);
bool sees_all_rows(Oid table);

}  // namespace hll::pg
