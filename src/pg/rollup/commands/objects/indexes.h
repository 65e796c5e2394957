// The indexes that users have added to a roll-up's stored table. This needs SPI, and
// fix_settings().
//
// A group can have several stored rows, and a refresh adds its new rows before it deletes the old
// ones. So an index that is unique, or serves an exclusion constraint, is *too strict*.
#pragma once

#include "pg/rollup/commands/objects/parts.h"

namespace hll::pg {

// Describes the table's indexes, for restore_indexes(). `shape` is that of its groups.
List* indexes_of(Oid stored, const Shape& shape);

// Makes them again on the table that now has that one's name, with their names, options, comments
// and tablespaces. A NOTICE names each that cannot be kept. Then it adds those of the maker's own
// that are missing.
void restore_indexes(Oid stored, const List* indexes, const PartMaker& maker);

bool has_too_strict_index(Oid stored, const Shape& shape);

// Turns each such index or constraint into an ordinary index of the same name, with a WARNING.
void loosen_indexes(Oid stored, const Shape& shape);

}  // namespace hll::pg
