#include <utility>

#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/batch/rows/inspection.h"
#include "pg/functions/typmod.h"
#include "pg/rollup/query/definition.h"
#include "pg/rollup/query/refusals.h"
#include "pg/support/catalog.h"
#include "pg/support/neighbours.h"
#include "pg/support/nodes.h"
#include "pg/support/settings.h"
#include "pg/support/spi.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_func.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
}

namespace hll::pg {
namespace {

QueryColumn column_of(const TargetEntry* output, const Query* query) {
  foreach_ptr (SortGroupClause, clause, query->groupClause) {
    if (clause->tleSortGroupRef != output->ressortgroupref) continue;
    check_key(output, clause);
    return {output->expr, nullptr, clause->eqop};
  }
  Aggref* aggregate = aggregate_in(output->expr);
  check_measure(output, aggregate);
  return {output->expr, aggregate, InvalidOid};
}

ColumnRole role_of(const Aggref* call) {
  const KnownAggregate* known = known_aggregate(call);
  if (known->method == Method::kExactCount) return ColumnRole::kDistinctCount;
  ColumnRole role = ColumnRole::kCount;
  if (known->method != Method::kCount) find_role_merged_by(known->merged_by, &role);
  return role;
}

class DefinitionBuilder {
 public:
  explicit DefinitionBuilder(Definition* definition) : definition_(*definition) {}

  void add_users_column(const QueryColumn& column, const char* name) {
    ColumnRole role = column.is_key() ? ColumnRole::kKey : role_of(column.aggregate);
    if (column.is_key() && definition_.time == nullptr) {
      definition_.time = column_rounded_by(column.expression);
      if (definition_.time != nullptr) role = ColumnRole::kTimeKey;
    }
    add(column, role, name);
  }

  // The count of events, and the helpers of sums, averages and sketches.
  void finish(bool counts_sketched_values) {
    const int users_columns = list_length(shape_);
    Aggref* events = make_aggregate(F_COUNT_, NIL);
    add({&events->xpr, events, InvalidOid}, ColumnRole::kEvents, kEventsColumn);
    for (int i = 0; i < users_columns; ++i) {
      auto* column = static_cast<ShapeColumn*>(list_nth(shape_, i));
      if (column->role != ColumnRole::kSum && !column->is_derived()) continue;
      const Aggref* call = definition_.column(i).aggregate;
      Expr* value = linitial_node(TargetEntry, call->args)->expr;
      column->count_column = add_helper(make_aggregate(F_COUNT_ANY, lappend(NIL, value)), call, i);
      if (column->role == ColumnRole::kSum) continue;
      const bool is_average = column->role == ColumnRole::kAverage;
      column->sum_column =
          add_helper(is_average ? call_of_built_in("sum", value) : as_exact_set(call), call, i);
    }
    for (int i = 0; counts_sketched_values && i < users_columns; ++i) add_count_of_sketched(i);
    foreach_ptr (ShapeColumn, column, shape_) definition_.shape.add(*column);
  }

 private:
  void add(const QueryColumn& column, ColumnRole role, const char* name) {
    Node* value = as_node(column.expression);
    definition_.columns = lappend(definition_.columns, create<QueryColumn>(column));
    shape_ =
        lappend(shape_, create<ShapeColumn>(ShapeColumn{role, 0, 0, name, exprType(value),
                                                        exprTypmod(value), exprCollation(value)}));
  }

  // A sketch does not show whether some events had NULL, which queries may ask.
  void add_count_of_sketched(int index) {
    const Aggref* call = definition_.column(index).aggregate;
    if (call == nullptr || !is_named(call->aggfnoid, {"hll_agg", "hll_exact_agg"})) return;
    Expr* value = linitial_node(TargetEntry, call->args)->expr;
    add_helper(make_aggregate(F_COUNT_ANY, lappend(NIL, value)), call, index);
  }

  // Returns its position.
  int add_helper(Aggref* helper, const Aggref* of_call, int of_index) {
    helper->aggfilter = of_call->aggfilter;
    add({&helper->xpr, helper, InvalidOid}, role_of(helper),
        psprintf("hll_%s_%d", is_exact_set(helper) ? "set" : get_func_name(helper->aggfnoid),
                 of_index + 1));
    return list_length(shape_);
  }

  Definition& definition_;
  List* shape_ = NIL;
};

// Takes the query over, up to that many of its columns.
Definition* of_query(Query* query, int columns, bool counts_sketched_values) {
  const int source = check_clauses(query);
  expand_grouped_outputs(query);
  ChangeVarNodes(as_node(query->targetList), source, 1, 0);
  ChangeVarNodes(query->jointree->quals, source, 1, 0);
  auto* definition = create<Definition>(Definition{});
  definition->source = list_nth_node(RangeTblEntry, query->rtable, source - 1)->relid;
  definition->has_children = list_nth_node(RangeTblEntry, query->rtable, source - 1)->inh;
  definition->condition = as_expr(query->jointree->quals);
  DefinitionBuilder builder(definition);
  for (int i = 0; i < columns; ++i) {
    const TargetEntry* output = list_nth_node(TargetEntry, query->targetList, i);
    builder.add_users_column(column_of(output, query), output->resname);
  }
  builder.finish(counts_sketched_values);
  check_expressions(definition->expressions());
  definition->source_columns = vars_in(definition->expressions());
  return definition;
}

// Null unless it is a view with a GROUP BY and room for a key, the events and a link.
Query* grouping_query_of(Oid view) {
  Relation relation = try_relation_open(view, AccessShareLock);
  if (relation == nullptr) return nullptr;
  Query* query =
      relation->rd_rel->relkind == RELKIND_VIEW ? copy_of(get_view_query(relation)) : nullptr;
  relation_close(relation, AccessShareLock);
  return query != nullptr && query->groupClause != NIL && list_length(query->targetList) >= 3
             ? query
             : nullptr;
}

Oid link_in(const Query* query) {
  return regclass_in(as_node(llast_node(TargetEntry, query->targetList)->expr));
}

const char* name_in(Oid relation, int position, const char* without_relation) {
  return quote_identifier(OidIsValid(relation) ? get_attname(relation, position, false)
                                               : without_relation);
}

// An exact set that is cast to a sketch's type is that sketch, which needs no set to be built.
void build_sketch_directly(const QueryColumn& column) {
  const int32 modifier = exprTypmod(as_node(column.expression));
  Aggref* call = column.aggregate;
  if (!is_exact_set(call) || !column.is_cast() || modifier == kExactTypmod) return;
  Params sketch{};
  check(target_of_typmod(modifier, Params::format2(Hash::kXxh3, kMaxLog2m), &sketch));
  Const* log2m = makeConst(INT4OID, -1, InvalidOid, 4, Int32GetDatum(sketch.log2m), false, true);
  call->aggfnoid = own_function("hll_agg", {ANYOID, INT4OID});
  call->args = lappend(call->args, makeTargetEntry(&log2m->xpr, 2, nullptr, false));
  call->aggargtypes = lappend_oid(call->aggargtypes, INT4OID);
}

// Left to the settings, one writer's session could coarsen the whole history.
void spell_out_parameters(Aggref* call) {
  if (!is_named(call->aggfnoid, {"hll_add_agg"})) return;
  const Oid hashval = linitial_oid(call->aggargtypes);
  call->aggfnoid = own_function("hll_add_agg", {hashval, INT4OID, INT4OID, INT8OID, INT4OID});
  const Format1Options& defaults = format1_defaults;
  const int values[] = {defaults.log2m, defaults.regwidth, defaults.expthresh, defaults.sparseon};
  for (int i = list_length(call->args) - 1; i < kOptionCount; ++i) {
    Const* value =
        i == 2 ? makeConst(INT8OID, -1, InvalidOid, 8, Int64GetDatum(values[i]), false, true)
               : makeConst(INT4OID, -1, InvalidOid, 4, Int32GetDatum(values[i]), false, true);
    call->args = lappend(call->args, makeTargetEntry(&value->xpr, i + 2, nullptr, false));
    call->aggargtypes = lappend_oid(call->aggargtypes, value->consttype);
  }
}

}  // namespace

bool is_exact_set(const Aggref* call) { return is_own_function(call->aggfnoid, "hll_exact_agg"); }

Aggref* as_exact_set(const Aggref* call) {
  const Oid function = own_function("hll_exact_agg", {ANYOID});
  if (!OidIsValid(function)) return nullptr;
  Aggref* set =
      make_aggregate(function, lappend(NIL, copy_of(linitial_node(TargetEntry, call->args)->expr)));
  set->inputcollid = call->inputcollid;
  set->aggfilter = call->aggfilter;
  return set;
}

bool Definition::is_set(int index) const {
  const QueryColumn& measure = column(index);
  return !measure.is_key() && is_exact_set(measure.aggregate) &&
         (!measure.is_cast() || shape.column(index).type_modifier == kExactTypmod);
}

bool Definition::may_hold_sets(int index) const {
  const QueryColumn& measure = column(index);
  return is_set(index) ||
         (!measure.is_key() && is_own_function(measure.aggregate->aggfnoid, "hll_union_agg") &&
          (!measure.is_cast() || shape.column(index).type_modifier == kExactTypmod));
}

bool Definition::may_hold_sets() const {
  for (int i = 0; i < shape.width(); ++i) {
    if (may_hold_sets(i)) return true;
  }
  return false;
}

Expr* Definition::partial_expression(int index) const {
  if (!is_set(index)) return column(index).expression;
  Aggref* call = copy_of(column(index).aggregate);
  call->aggfnoid = own_function("hll_rollup_set", {ANYOID});
  return &call->xpr;
}

Aggref* aggregate_in(Expr* output) {
  Node* argument = IsA(output, FuncExpr) && exprIsLengthCoercion(as_node(output), nullptr)
                       ? static_cast<Node*>(linitial(castNode(FuncExpr, output)->args))
                       : nullptr;
  if (argument != nullptr && IsA(argument, Aggref) &&
      is_sketch_aggregate(castNode(Aggref, argument)->aggfnoid)) {
    return castNode(Aggref, argument);
  }
  return IsA(output, Aggref) ? castNode(Aggref, output) : nullptr;
}

void expand_grouped_outputs([[maybe_unused]] Query* query) {
#if PG_VERSION_NUM >= 180000
  query->targetList =
      castNode(List, flatten_group_exprs(nullptr, query, as_node(query->targetList)));
#endif
}

Aggref* call_of_built_in(const char* name, Expr* argument) {
  const Oid type = getBaseType(exprType(as_node(argument)));
  if (type != exprType(as_node(argument))) {
    argument = &makeRelabelType(argument, type, -1, InvalidOid, COERCE_IMPLICIT_CAST)->xpr;
  }
  List* qualified =
      lappend(lappend(NIL, makeString(pstrdup("pg_catalog"))), makeString(pstrdup(name)));
  return make_aggregate(LookupFuncName(qualified, 1, &type, false), lappend(NIL, argument));
}

Definition* Definition::of_users_query(Query* query) {
  require_ownership_of_source(rt_fetch(check_clauses(query), query->rtable)->relid);
  return of_anyones_query(query);
}

Definition* Definition::of_anyones_query(Query* query) {
  Definition* definition = of_query(query, list_length(query->targetList), true);
  check_source(definition->source, definition->expressions());
  check_names(definition->shape);
  check_immutable(definition->expressions());
  foreach_ptr (QueryColumn, column, definition->columns) {
    if (column->is_key()) continue;
    build_sketch_directly(*column);
    spell_out_parameters(column->aggregate);
    if (column->is_cast()) check_cast(column->aggregate, exprTypmod(as_node(column->expression)));
  }
  return definition;
}

// Its owner can replace the view, so its clauses, keys and measures are checked again.
Definition* Definition::of_view(Oid view, Oid link, bool counts_sketched_values) {
  Query* query = grouping_query_of(view);
  if (query == nullptr || link_in(query) != link) return nullptr;
  const bool has_limit = std::exchange(query->limitCount, nullptr) != nullptr;
  Definition* definition =
      of_query(query, list_length(query->targetList) - 2, counts_sketched_values);
  definition->is_view_empty = has_limit;
  return definition;
}

Oid Definition::link_of(Oid view) {
  const Query* query = grouping_query_of(view);
  return query == nullptr ? InvalidOid : link_in(query);
}

const char* Definition::outputs_sql(int count, Oid names_from) const {
  return shape.list([&](const ShapeColumn& each, int position) -> const char* {
    if (position > count) return nullptr;
    return psprintf("%s AS %s", sql_of(column(position - 1).expression),
                    name_in(names_from, position, each.name));
  });
}

const char* Definition::view_sql(Oid link, Oid replaced_view) const {
  const int count = shape.events_index() + 1;
  return psprintf("SELECT %s, %s AS %s %s GROUP BY %s LIMIT 0", outputs_sql(count, replaced_view),
                  regclass_sql(link), name_in(replaced_view, count + 1, kLinkColumn),
                  rows_sql(false), key_positions_sql());
}

const char* Definition::users_sql(Oid view) const {
  // The query's view has WHERE true in the place of none.
  const bool has_condition = make_ands_implicit(condition) != NIL;
  return psprintf("SELECT %s %s%s GROUP BY %s", outputs_sql(shape.events_index(), view), from_sql(),
                  has_condition ? psprintf(" WHERE %s", sql_of(condition)) : "",
                  key_positions_sql());
}

List* Definition::tables() const {
  return has_children ? find_all_inheritors(source, NoLock, nullptr) : lappend_oid(NIL, source);
}

bool Definition::has_local_rows() const {
  bool has_remote_rows = false;
  foreach_oid (table, tables()) {
    if (is_remote(table)) {
      has_remote_rows = true;
    } else if (get_rel_relkind(table) == RELKIND_RELATION) {
      return !is_remote(source);
    }
  }
  return !has_remote_rows;
}

Node* Definition::expressions() const {
  List* all = condition == nullptr ? NIL : lappend(NIL, condition);
  foreach_ptr (QueryColumn, each, columns) all = lappend(all, each->expression);
  return as_node(all);
}

Oid Definition::time_type() const { return time == nullptr ? DATEOID : getBaseType(time->vartype); }

AttrNumber Definition::time_column_in(Oid child) const {
  return time == nullptr ? InvalidAttrNumber
                         : get_attnum(child, get_attname(source, time->varattno, false));
}

const char* Definition::from_sql() const {
  return psprintf("FROM %s%s source", has_children ? "" : "ONLY ", sql_name(source));
}

const char* Definition::sql_of(void* expression) const {
  return deparse_expression(static_cast<Node*>(expression), deparse_context_for("source", source),
                            true, true);
}

const char* Definition::rows_sql(bool gets_range) const {
  const char* filter = condition == nullptr ? "true" : sql_of(condition);
  if (gets_range && misleads_pruning(condition, time)) filter = psprintf("(%s) IS TRUE", filter);
  return psprintf("%s WHERE %s", from_sql(), filter);
}

const char* Definition::leaf_rows_sql(Oid leaf) const {
  return psprintf("FROM %s%s source WHERE %s",
                  has_subclass(leaf) && !is_distributed(leaf) ? "ONLY " : "", sql_name(leaf),
                  condition == nullptr ? "true" : sql_of(condition));
}

const char* Definition::count_sql(Oid table, const char* rows, bool by_leaf) const {
  const char* outputs = shape.list([&](const ShapeColumn& each, int position) {
    return each.is_derived() ? "NULL" : sql_of(partial_expression(position - 1));
  });
  const char* from = OidIsValid(table) ? leaf_rows_sql(table) : rows_sql(true);
  const bool is_grouped = by_leaf && !OidIsValid(table);
  const char* leaf =
      is_grouped ? "source.tableoid" : psprintf("'%u'", by_leaf ? table : InvalidOid);
  const char* moment = time == nullptr ? "NULL::date" : sql_of(time);
  return psprintf("SELECT %s, min(%s), max(%s), %s::oid %s AND %s GROUP BY %s%s", outputs, moment,
                  moment, leaf, from, rows, key_positions_sql(),
                  is_grouped ? ", source.tableoid" : "");
}

const char* Definition::period_at_sql(Time at) const {
  return psprintf("(SELECT (%s)::%s FROM (SELECT %s) source(%s))", sql_of(time_key()),
                  format_type_be(shape.period_type()), time_sql(at, time_type()),
                  sql_name_of_column(source, time->varattno));
}

const char* Definition::key_positions_sql() const {
  return shape.list([](const ShapeColumn& each, int position) {
    return each.is_key() ? psprintf("%d", position) : nullptr;
  });
}

}  // namespace hll::pg
