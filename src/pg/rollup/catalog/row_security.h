// Whom the source's row-level security restricts.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

bool has_row_security(Oid table);

// Whether the source's policies apply to the role, or did before the roll-up lost the source.
// InvalidOid stands for the current role.
bool is_subject_to_policies(const Rollup& rollup, Oid role);

}  // namespace hll::pg
