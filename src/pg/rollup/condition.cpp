#include "pg/rollup/condition.h"
#include "pg/support/spi.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

[[noreturn]] void reject(const char* text, const char* detail) {
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("invalid condition for a rebuild: %s", text), errdetail("%s", detail),
          errhint("Write what would follow WHERE, as in 'day >= ''2026-01-31'''."));
}

}  // namespace

Node* condition_on_keys(const char* text, Oid view, const Definition& definition) {
  if (text[strspn(text, " \t\r\n")] == '\0') {
    reject(text, "It is empty. For all groups, pass NULL.");
  }
  // Only the tree of the condition is kept, so no text can reach the statements that run.
  const Query* query = analyze_select(psprintf("SELECT FROM %s WHERE %s", sql_name(view), text));
  if (query->setOperations != nullptr || query->groupClause != NIL || query->groupingSets != NIL ||
      query->havingQual != nullptr || query->sortClause != NIL || query->limitCount != nullptr ||
      query->limitOffset != nullptr || query->rowMarks != NIL) {
    reject(text, "It is more than one expression.");
  }
  Node* condition = query->jointree->quals;
  if (contain_volatile_functions(condition)) reject(text, "It calls a volatile function.");

  foreach_ptr (Var, column, pull_vars_of_level(condition, 0)) {
    const int position = column->varattno;
    if (position <= 0 || position > definition.width() ||
        !definition.column(position - 1).is_key()) {
      reject(text, "It may use only the roll-up's keys.");
    }
  }
  return condition;
}

}  // namespace hll::pg
