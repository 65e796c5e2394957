// Shares that no single measure gives, but that follow from counts: those of a value that is the
// same for some of a row's events, and of a CASE or COALESCE that treats a row's events
// differently.
#pragma once

#include "pg/routing/translation.h"

namespace hll::pg {

// As Rewriter::share_of(), for an aggregate that skips NULL.
Expr* derive_share(const Aggref* call, ColumnRole role, Translation* translation);

// How many of a row's events meet the conditions. It is never NULL. Null if that cannot be had.
Expr* events_that_meet(List* conditions, Translation* translation);
// Whether that count is above zero.
Expr* is_positive(Expr* count);

}  // namespace hll::pg
