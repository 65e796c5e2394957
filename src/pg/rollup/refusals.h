// What a roll-up's query may not hold. Each error gives the reason and the way out.
#pragma once

#include "pg/rollup/definition.h"

namespace hll::pg {

// Returns the position of the one table in the range table.
int check_clauses(const Query* query);
void check_key(const TargetEntry* output, const SortGroupClause* clause);
// `aggregate` is null if the output is not one.
void check_measure(const TargetEntry* output, const Aggref* aggregate);
void check_expressions(Node* expressions);
void check_immutable(Node* expressions);

// Only when the roll-up is created.
void check_source(const Definition& definition);
void check_names(const Definition& definition);
void check_cast(const RollupColumn& measure);

}  // namespace hll::pg
