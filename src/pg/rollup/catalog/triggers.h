// A roll-up's three triggers on its source, and on each of its inheritance children.
#pragma once

#include "pg/rollup/query/definition.h"

namespace hll::pg {

// InvalidOid unless the clause, which may be null, is one of ours.
Oid description_in_when_clause(const char* clause);
// The descriptions that a locked table's triggers name.
List* descriptions_on(Oid table);

// The rest needs SPI, and fix_settings().

// Replaces those that are there, which blocks only writers. Others are named after `name`.
void install_triggers(const char* name, const Definition& definition, Oid description, Oid view);
void install_triggers_on(Oid table, const char* name, Oid description, Oid view);
void enable_triggers_always(Oid description, Oid table);
// Wherever they are, and whoever owns that table, but not on `except_on`. The beacon goes too.
void drop_triggers(Oid description, Oid except_on = InvalidOid);

}  // namespace hll::pg
