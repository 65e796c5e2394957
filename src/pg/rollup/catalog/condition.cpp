#include "pg/rollup/catalog/condition.h"
#include "pg/rollup/catalog/group_row.h"
#include "pg/support/spi.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
}

namespace hll::pg {
namespace {

[[noreturn]] void reject(const char* text, const char* detail) {
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("invalid condition for a rebuild: %s", text), errdetail("%s", detail),
          errhint("Write what would follow WHERE, as in 'day >= ''2026-01-31'''."));
}

}  // namespace

GroupChoice::GroupChoice(const char* text, const Rollup& rollup)
    : zone_(pstrdup(GetConfigOption("TimeZone", false, false))) {
  if (text[strspn(text, " \t\r\n")] == '\0') {
    reject(text, "It is empty. For all groups, pass NULL.");
  }
  // Only the tree of the condition is kept, so no text can reach the statements that run.
  const Query* query =
      analyze_select(psprintf("SELECT FROM %s WHERE %s", sql_name(rollup.view), text));
  if (query->setOperations != nullptr || query->groupClause != NIL || query->groupingSets != NIL ||
      query->havingQual != nullptr || query->sortClause != NIL || query->limitCount != nullptr ||
      query->limitOffset != nullptr || query->rowMarks != NIL) {
    reject(text, "It is more than one expression.");
  }
  Node* condition = query->jointree->quals;
  if (contain_volatile_functions(condition)) reject(text, "It calls a volatile function.");

  foreach_ptr (Var, column, pull_vars_of_level(condition, 0)) {
    const int position = column->varattno;
    if (position <= 0 || !rollup.shape.column(position - 1).is_key()) {
      reject(text, "It may use only the roll-up's keys.");
    }
  }
  with_fixed_settings([&] {
    condition_ =
        deparse_expression(condition, deparse_context_for("rollup", rollup.view), true, true);
  });
}

const char* GroupChoice::rows_sql(const Rollup& rollup, Oid table) const {
  // The condition has the view's names for the keys, which could be any of ours.
  const char* keys = rollup.shape.list([&](const ShapeColumn& column, int position) {
    return column.is_key()
               ? psprintf("c%d AS %s", position, sql_name_of_column(rollup.view, position))
               : nullptr;
  });
  return psprintf(
      "(SELECT part.ctid AS place, ROW(rollup.*) AS keys, part.kind, part.%s AS events, "
      "part.earliest, part.latest FROM %s, LATERAL (SELECT %s) rollup WHERE %s) chosen",
      rollup.shape.events_sql(), aliased_sql(sql_name(table), rollup.shape), keys,
      is_all() ? "true" : condition_);
}

}  // namespace hll::pg
