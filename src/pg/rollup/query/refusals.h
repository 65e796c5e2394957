// What a roll-up's query may not hold. Each error gives the reason and the way out.
#pragma once

#include "pg/rollup/query/shape.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace hll::pg {

[[noreturn]] void refuse(const char* what, const char* reason, const char* way_out);

// Returns the position of the one table in the range table.
int check_clauses(const Query* query);
void check_key(const TargetEntry* output, const SortGroupClause* clause);
// `aggregate` is null if the output is not one.
void check_measure(const TargetEntry* output, const Aggref* aggregate);
void check_expressions(Node* expressions);

// These are only for a query that a user has just given, and not for one from a roll-up's view.
void require_ownership_of_source(Oid table);
void check_source(Oid table, Node* expressions);
void check_immutable(Node* expressions);
void check_names(const Shape& shape);
// For a measure that casts its aggregate to a type modifier.
void check_cast(Aggref* aggregate, int32 type_modifier);

}  // namespace hll::pg
