#include "pg/rollup/commands/tiers.h"
#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/rows/inspection.h"
#include "pg/rollup/commands/arguments.h"
#include "pg/rollup/commands/upgrade/release_3_1.h"
#include "pg/rollup/query/refusals.h"
#include "pg/rollup/query/rewriter.h"
#include "pg/support/catalog.h"

extern "C" {
#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// Upkeep deletes and inserts their rows, which another roll-up would count again and again.
void refuse_part_as_source(Oid source) {
  if (!is_release_3_1_table(source) && Rollup::with_table(source) == nullptr) return;
  refuse("another roll-up's table as its source",
         "Those rows are rewritten at each refresh, and are not events.",
         "Read that roll-up's view instead, which makes this one a tier of it.");
}

// Null unless the query reads one roll-up and nothing else.
RangeTblEntry* rollup_read_by(const Query* query) {
  const List* from = query->jointree->fromlist;
  if (list_length(from) != 1 || !IsA(linitial(from), RangeTblRef)) return nullptr;
  RangeTblEntry* entry = rt_fetch(linitial_node(RangeTblRef, from)->rtindex, query->rtable);
  return entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_VIEW && is_rollup(entry->relid)
             ? entry
             : nullptr;
}

// Turns a query of the finer roll-up's view into one of its source. Here the view's key columns are
// what gets replaced, by their expressions.
class Composition final : Rewriter {
 public:
  Composition(const Rollup& finer, int table)
      : Rewriter(table), finer_(finer), definition_(*finer.definition) {}

  void apply(Query* query, RangeTblEntry* entry) {
    entry->relid = definition_.source;
    entry->relkind = get_rel_relkind(definition_.source);
    entry->inh = definition_.has_children;
    check_clauses(query);
    expand_grouped_outputs(query);
    foreach_ptr (TargetEntry, output, query->targetList) output->expr = output_for(output->expr);
    query->jointree->quals =
        make_and_qual(copy_of(as_node(definition_.condition)), of_keys(query->jointree->quals));
  }

 private:
  // The position of the finer roll-up's measure that a value is, or -1.
  int measure_in(Node* value) const {
    value = strip_implicit_coercions(value);
    const int index = IsA(value, Var) ? castNode(Var, value)->varattno - 1 : -1;
    return index >= 0 && !definition_.column(index).is_key() ? index : -1;
  }

  Node* column_for(Node* node) override {
    if (!IsA(node, Var)) return nullptr;
    const QueryColumn& column = definition_.column(castNode(Var, node)->varattno - 1);
    return column.is_key() ? copy_of(as_node(column.expression)) : nullptr;
  }

  void miss(const Var* var) override {
    refuse(psprintf("the measure \"%s\" of \"%s\" in a key, condition or expression",
                    get_attname(finer_.view, var->varattno, false), finer_.name),
           "Its value changes with each new event.",
           "Use only that roll-up's keys there, and merge each measure by itself.");
  }

  Node* of_keys(Node* expression) {
    check_expressions(expression);
    return rewritten(expression);
  }

  Expr* output_for(Expr* output) {
    // The sum of counts is a count again, so a cast back to bigint has nothing to do.
    if (IsA(output, FuncExpr) && castNode(FuncExpr, output)->funcformat == COERCE_EXPLICIT_CAST &&
        exprType(as_node(output)) == INT8OID &&
        IsA(linitial(castNode(FuncExpr, output)->args), Aggref)) {
      Expr* merged = output_for(static_cast<Expr*>(linitial(castNode(FuncExpr, output)->args)));
      if (exprType(as_node(merged)) == INT8OID) return merged;
      linitial(castNode(FuncExpr, output)->args) = merged;
      return output;
    }
    if (!contain_agg_clause(as_node(output))) {
      return reinterpret_cast<Expr*>(of_keys(as_node(output)));
    }
    Aggref* call = aggregate_in(output);
    if (call == nullptr) return output;
    Expr* merged = merged_measure_for(call);
    if (&call->xpr == output) return merged;
    linitial(castNode(FuncExpr, output)->args) = aggregate_in(merged);
    return output;
  }

  Expr* merged_measure_for(Aggref* call) {
    const KnownAggregate* known = known_aggregate(call);
    ColumnRole merges = ColumnRole::kCount;
    if (counted_type_of(call)) return reinterpret_cast<Expr*>(of_keys(as_node(call)));
    if (known == nullptr || !known->fits_rollup() || call->aggdistinct != NIL ||
        call->aggorder != NIL) {
      return &call->xpr;
    }
    if (known->method != Method::kCount) find_role_merged_by(known->merged_by, &merges);
    const int index =
        call->args == NIL ? -1 : measure_in(as_node(linitial_node(TargetEntry, call->args)->expr));
    // These do not depend on how often a value comes.
    if (index < 0 && merges >= ColumnRole::kMin) {
      return reinterpret_cast<Expr*>(of_keys(as_node(call)));
    }

    const ColumnRole role = index < 0 ? ColumnRole::kKey : definition_.shape.column(index).role;
    const bool is_merge =
        merges == ColumnRole::kSum
            ? role == ColumnRole::kCount || role == ColumnRole::kSum
            : merges >= ColumnRole::kMin && role == merges &&
                  (role != ColumnRole::kSketch || is_named(call->aggfnoid, {"hll_union_agg"}));
    if (!is_merge) {
      refuse(
          psprintf("this %s over the rows of \"%s\"", get_func_name(call->aggfnoid), finer_.name),
          "Its result would depend on how that roll-up groups the events.",
          "Merge a count or sum with sum, a sketch with hll_union_agg, and min, max, bool_and or "
          "bool_or with itself. "
          "For an average, keep a sum and a count, and for a distinct count, hll_exact_agg.");
    }
    Expr* measure = copy_of(definition_.column(index).expression);
    Aggref* inner = aggregate_in(measure);
    inner->aggfilter = reinterpret_cast<Expr*>(
        make_and_qual(as_node(inner->aggfilter), of_keys(as_node(call->aggfilter))));
    return measure;
  }

  const Rollup& finer_;
  const Definition& definition_;
};

}  // namespace

UsersQuery UsersQuery::of_text(const char* text) {
  Query* query = analyze_select(text);
  const Rollup* finer = nullptr;
  if (RangeTblEntry* entry = rollup_read_by(query)) {
    finer = &Rollup::open(locked_description_of(entry->relid));
    if (const char* reason = finer->why_detached()) {
      refuse(psprintf("\"%s\" as its source", finer->name), reason,
             "Take that one's source up again first, with hll_alter_rollup.");
    }
    Composition(*finer, linitial_node(RangeTblRef, query->jointree->fromlist)->rtindex)
        .apply(query, entry);
  }
  Definition* definition = Definition::of_users_query(query);
  refuse_part_as_source(definition->source);
  return {definition, finer};
}

}  // namespace hll::pg
