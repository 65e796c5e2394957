#include "pg/routing/scan_paths.h"
#include "pg/routing/estimate.h"
#include "pg/routing/level.h"
#include "pg/routing/narrowing.h"
#include "pg/routing/reads.h"
#include "pg/routing/scan_node.h"
#include "pg/support/catalog.h"
#include "pg/support/function_scans.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/joininfo.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
}

namespace hll::pg {
namespace {

// The function's arguments are the route, its description, and the values.
constexpr int kFirstValue = 2;

Oid scan_function() { return own_function("hll_rollup_scan", {INTERNALOID, ANYOID}); }

class PathMaker {
 public:
  PathMaker(PlannerInfo* root, RelOptInfo* relation, const FuncExpr* call)
      : root_(root),
        relation_(relation),
        route_(Route::unpacked(castNode(List, stringToNode(TextDatumGetCString(
                                                  linitial_node(Const, call->args)->constvalue))))),
        values_(list_copy_tail(call->args, kFirstValue)),
        rollup_(Rollup::open(route_.description)) {}

  void add_paths() const {
    root_->glob->relationOids = lappend_oid(root_->glob->relationOids, route_.description);
    relation_->pathlist = NIL;
    const bool suffices = add_path_for(joined_to(nullptr));
    relation_->rows = relation_->tuples = static_cast<Path*>(linitial(relation_->pathlist))->rows;
    for (int i = 1; !suffices && i < root_->simple_rel_array_size; ++i) {
      RelOptInfo* other = root_->simple_rel_array[i];
      if (other == nullptr || other == relation_ || other->reloptkind != RELOPT_BASEREL ||
          bms_is_member(i, relation_->lateral_relids) ||
          !have_relevant_joinclause(root_, relation_, other)) {
        continue;
      }
      ParamPathInfo* join = joined_to(other->relids);
      if (join->ppi_clauses != NIL) add_path_for(join);
    }
  }

 private:
  // Null for a scan that runs once.
  ParamPathInfo* joined_to(const Bitmapset* tables) const {
    return get_baserel_parampathinfo(root_, relation_,
                                     bms_union(relation_->lateral_relids, tables));
  }

  // Whether it runs many times, with the same conditions on keys each time.
  bool scans_windows(const Route& route, const List* values) const {
    const Bitmapset* outer_parameters = outer_parameters_of(root_);
    const auto has_varying_value = [&](List* expressions) {
      return has_node(as_node(expressions), [&](Node* node) {
        return IsA(node, Param) &&
               varies(static_cast<Node*>(list_nth(values, castNode(Param, node)->paramid - 1)),
                      outer_parameters);
      });
    };
    return has_varying_value(route.bounds) && !has_varying_value(route.group_conditions);
  }

  // The plain plan may look up a few events for each row of another table. A scan that lacks that
  // join's condition would read far more of them as soon as a change put its periods in doubt.
  // Returns what it would cost then, or 0 if the plain plan costs about as much.
  Cost cost_of_missing_join(const Route& route) const {
    const bool is_joined = relation_->joininfo != NIL || relation_->has_eclass_joins;
    if (!is_joined || !route.looks_up_events) return 0;
    const Cost worst = cost_of_only_gaps(route);
    // Gaps that are grouped by a set's members cost several times a batched plan of the same
    // events.
    const double margin = route.lists_members() ? 4 : 1.25;
    return worst > margin * route.cost_without ? worst : 0;
  }

  // `join` is null for a scan that runs once. Returns false if the path lacks a join's condition.
  bool add_path_for(ParamPathInfo* join) const {
    const auto [route, values] =
        NarrowedRoute::of(route_, values_, relation_, join == nullptr ? NIL : join->ppi_clauses);
    const Route known = route.bound_to(known_values(values, root_->glob->boundParams));
    RouteEstimate estimate = RouteEstimate::of(rollup_, known);
    if (scans_windows(route, values)) estimate = estimate.of_one_window(rollup_, known);
    const Cost risk = cost_of_missing_join(known);

    Path* path = function_scan_path(relation_, kRollupScanMethods, route.packed(), values);
    path->param_info = join;
    path->rows = clamp_row_est(estimate.rows);
    // All the coverage is worked out, and the gaps are read, before the first row.
    path->startup_cost = path->total_cost = estimate.cost + risk;
    add_path(relation_, path);
    return risk == 0;
  }

  PlannerInfo* root_;
  RelOptInfo* relation_;
  Route route_;
  List* values_;
  const Rollup& rollup_;
};

}  // namespace

RangeTblEntry* scan_entry(const Route& route, List* values, List* column_names, const char* name) {
  Const* packed = makeConst(TEXTOID, -1, InvalidOid, -1,
                            CStringGetTextDatum(nodeToString(route.packed())), false, false);
  Const* description = makeConst(REGCLASSOID, -1, InvalidOid, sizeof(Oid),
                                 ObjectIdGetDatum(route.description), false, true);
  FuncExpr* call =
      makeFuncExpr(scan_function(), RECORDOID, lcons(packed, lcons(description, values)),
                   InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
  call->funcretset = true;
  RangeTblFunction* function = makeNode(RangeTblFunction);
  function->funcexpr = as_node(call);
  function->funccolcount = list_length(column_names);
  function->funccolnames = column_names;
  for (int i = 0; i < function->funccolcount; ++i) {
    Node* value = list_nth_int(route.columns, i) < 0
                      ? as_node(route.time)
                      : static_cast<Node*>(list_nth(route.outputs, i));
    function->funccoltypes = lappend_oid(function->funccoltypes, exprType(value));
    function->funccoltypmods = lappend_int(function->funccoltypmods, exprTypmod(value));
    function->funccolcollations = lappend_oid(function->funccolcollations, exprCollation(value));
  }
  RangeTblEntry* entry = makeNode(RangeTblEntry);
  entry->rtekind = RTE_FUNCTION;
  entry->functions = lappend(NIL, function);
  entry->eref = makeAlias(name, copy_of(column_names));
  entry->inFromCl = true;
  return entry;
}

bool reads_rollup(const PlannerInfo* root) {
  bool found = false;
  foreach_ptr (RangeTblEntry, entry, root->parse->rtable) {
    found |= own_call_in(entry, "hll_rollup_scan") != nullptr;
  }
  return found;
}

// No SQL can call the function, since it takes the type internal. So no route can be forged.
void set_scan_paths(PlannerInfo* root, RelOptInfo* relation, const RangeTblEntry* entry) {
  const FuncExpr* call = own_call_in(entry, "hll_rollup_scan");
  if (call != nullptr && !IS_DUMMY_REL(relation)) PathMaker(root, relation, call).add_paths();
}

HLL_FUNCTION(hll_rollup_scan) {
  fcinfo->isnull = true;
  elog(ERROR, "a planner hook has discarded the path of a roll-up");
}

}  // namespace hll::pg
