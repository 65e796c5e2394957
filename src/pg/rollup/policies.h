// The source's row-level security, carried over to a roll-up's readers.
#pragma once

#include "pg/rollup/rollup.h"

extern "C" {
#include "tcop/dest.h"
}

namespace hll::pg {

bool has_row_security(Oid table);

// In these, `role` is the one that the roll-up is read as, such as the owner of a view over it, or
// InvalidOid for the current role.

// Whether the source's policies apply to the role, or did before the roll-up lost the source.
bool is_subject_to_policies(const Rollup& rollup, Oid role);
// Whether the role may not simply see all groups of the view.
bool is_restricted(const Rollup& rollup, Oid role);

// Gives the groups that the role may see, with the view's columns. Fails if the policies cannot be
// applied to groups.
void read_permitted_groups(const Rollup& rollup, Oid role, DestReceiver* receiver);

// Whether that function is reading the view, and so needs all of it.
bool is_read_for_policies(Oid description);

}  // namespace hll::pg
