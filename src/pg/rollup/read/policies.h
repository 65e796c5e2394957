// The source's row-level security, carried over to a roll-up's readers.
#pragma once

#include "pg/rollup/catalog/row_security.h"

extern "C" {
#include "tcop/dest.h"
}

namespace hll::pg {

// In these, `role` is the one that the roll-up is read as, such as the owner of a view over it, or
// InvalidOid for the current role.

// Whether the role may not simply see all groups of the view.
bool is_restricted(const Rollup& rollup, Oid role);

// Gives the groups that the role may see, with the view's columns. Fails if the policies cannot be
// applied to groups.
void read_permitted_groups(const Rollup& rollup, Oid role, DestReceiver* receiver);

// Whether that function is reading the view, and so needs all of it.
bool is_read_for_policies(Oid description);

}  // namespace hll::pg
