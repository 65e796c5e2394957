// A restricted reader's query never scans the stored table, where a function of its own could look
// at rows before a policy had. The view is read by a query of ours, with the policies as its
// conditions.
#include "pg/rollup/read/policies.h"
#include "pg/rollup/query/rewriter.h"
#include "pg/support/spi.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "rewrite/rowsecurity.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

Oid being_read_for_policies = InvalidOid;

[[noreturn]] void deny(const Rollup& rollup, const char* reason) {
  ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
          errmsg("row-level security cannot be applied to roll-up \"%s\"", rollup.name),
          errdetail("%s", reason),
          errhint("To publish all its groups, its owner can call hll_alter_rollup with "
                  "row_security => false."));
}

// Turns an expression of the source's columns into one of the view's.
class ViewColumns final : public Rewriter {
 public:
  explicit ViewColumns(const Definition& definition) : Rewriter(1), definition_(definition) {}

 private:
  Node* column_for(Node* node) override {
    for (int i = 0; i < definition_.shape.events_index(); ++i) {
      const ShapeColumn& column = definition_.shape.column(i);
      if (column.is_key() && is_key(node, definition_.column(i).expression, column)) {
        return var_for(i + 1, column);
      }
    }
    return nullptr;
  }

  const Definition& definition_;
};

List* policies_on_keys(const Rollup& rollup, Oid role, bool* has_subqueries) {
  Query* query = rollup.owners_query(psprintf("SELECT FROM %s", sql_name(rollup.source)));
  check_rights_as(query, role);
  List* conditions = NIL;
  List* checks = NIL;
  bool applies = false;
  get_row_security_policies(query, linitial_node(RangeTblEntry, query->rtable), 1, &conditions,
                            &checks, &applies, has_subqueries);
  if (list_length(conditions) == 1 && IsA(linitial(conditions), Const) &&
      !DatumGetBool(linitial_node(Const, conditions)->constvalue)) {
    deny(rollup, "No policy of its source lets you see any row.");
  }
  if (conditions == NIL) return NIL;
  conditions = castNode(List, ViewColumns(*rollup.definition).rewritten(as_node(conditions)));
  if (conditions == NIL) {
    deny(rollup,
         "A policy of its source needs a column that is not one of its keys, or a key whose equal "
         "values can differ.");
  }
  return conditions;
}

}  // namespace

bool is_restricted(const Rollup& rollup, Oid role) {
  return rollup.options().row_security && !is_read_for_policies(rollup.description.id) &&
         is_subject_to_policies(rollup, role);
}

void read_permitted_groups(const Rollup& rollup, Oid role, DestReceiver* receiver) {
  Query* query = rollup.owners_query(psprintf("TABLE %s", sql_name(rollup.view)));
  if (is_restricted(rollup, role)) {
    if (rollup.definition == nullptr) {
      deny(rollup, "It has lost the source that protected it, so only its owner may read it.");
    }
    query->jointree->quals =
        as_node(make_ands_explicit(policies_on_keys(rollup, role, &query->hasSubLinks)));
    AcquireRewriteLocks(query, true, false);
  }
  const Oid outer = being_read_for_policies;
  being_read_for_policies = rollup.description.id;
  PG_TRY();
  {
    constexpr const char* kText = "<hll's read of a roll-up under its source's policies>";
    run_plan(pg_plan_query(linitial_node(Query, QueryRewrite(query)), kText, 0, nullptr), kText,
             receiver);
  }
  PG_FINALLY();
  being_read_for_policies = outer;
  PG_END_TRY();
}

bool is_read_for_policies(Oid description) { return description == being_read_for_policies; }

}  // namespace hll::pg
