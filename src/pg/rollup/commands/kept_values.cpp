#include "pg/rollup/commands/kept_values.h"

#include "pg/functions/typmod.h"
#include "pg/rollup/query/rewriter.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace hll::pg {

void keep_sets_from_statistics(const Definition& definition, const Description& description) {
  for (int i = 0; i < definition.shape.width(); ++i) {
    if (!definition.may_hold_sets(i)) continue;
    for (const Oid table : {description.stored, description.pending}) {
      execute(psprintf("ALTER TABLE %s ALTER %s SET STATISTICS 0", sql_name(table),
                       sql_name_of_column(table, i + 1)));
    }
  }
}

void tell_of_kept_values(const Rollup& rollup) {
  const Definition& definition = *rollup.definition;
  const char* names = rollup.shape.list([&](const ShapeColumn& /*column*/, int position) {
    const int index = position - 1;
    const bool has_sets =
        definition.is_set(index) ||
        (definition.may_hold_sets(index) &&
         exprTypmod(as_node(value_in(definition.column(index).aggregate))) == kExactTypmod);
    return has_sets ? quote_identifier(rollup.shape.measure_name(index)) : nullptr;
  });
  if (names[0] == '\0') return;
  const bool has_history = rollup.options().keeps_history;
  ereport(
      NOTICE, errmsg("roll-up \"%s\" keeps the values themselves for %s", rollup.name, names),
      has_history ? errdetail("They stay in its history after their rows have been deleted.") : 0,
      has_history ? errhint("hll_erase_from_rollup takes given values out of that history.") : 0);
}

}  // namespace hll::pg
