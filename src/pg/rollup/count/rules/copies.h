// A transaction can move rows by copying them to another leaf, and then truncating or dropping
// their own. No trigger sees that removal, so nothing says which transaction it was part of.
#pragma once

#include "pg/rollup/count/rules/period.h"

namespace hll::pg {

// Finds each transaction that has inserted at least half as many events as are missing, at their
// times and in leaves that have not changed. Those entries lose their role, and join their groups'
// `unseen.brought`, so that they are judged after the loss. Returns whether there are any.
bool set_copies_apart(Period* period);

}  // namespace hll::pg
