// PostgreSQL applies the policies of a view's owner to the tables in it, and those of the current
// role to a table that a query names itself. The same must hold for a roll-up. So each call in its
// view gets one more argument, which SQL cannot pass: the role that the view is read as. For a
// cursor that is the one which declared it, whoever fetches.
//
// The planner's hook adds it. A connection's first statement has passed that hook before it loads
// this library, and so has the body of an inlined function. There the role is looked up later.
#include "pg/planner/rollup_views.h"
#include "pg/rollup/read/policies.h"
#include "pg/support/catalog.h"
#include "pg/support/exempt_calls.h"
#include "pg/support/function_scans.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "parser/parse_relation.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

planner_hook_type planner_after_views = nullptr;
set_rel_pathlist_hook_type paths_before_views = nullptr;

// A relation that a query reads, and the role whose rights count for that.
struct Access {
  Oid relation;
  Oid role;
};

// Its relation is InvalidOid if the entry needs no rights.
Access access_by([[maybe_unused]] const Query* query, RangeTblEntry* entry) {
#if PG_VERSION_NUM >= 160000
  if (entry->perminfoindex == 0) return {};
  return {entry->relid, getRTEPermissionInfo(query->rteperminfos, entry)->checkAsUser};
#else
  return entry->requiredPerms == 0 ? Access{} : Access{entry->relid, entry->checkAsUser};
#endif
}

// For the entry of a subquery, which may be a view's.
Access access_to_view([[maybe_unused]] const Query* query, RangeTblEntry* entry) {
#if PG_VERSION_NUM >= 160000
  return access_by(query, entry);
#else
  // The rewriter moves the view's rights to the first entry within it.
  const List* inner = entry->subquery->rtable;
  return inner == NIL ? Access{} : access_by(entry->subquery, linitial_node(RangeTblEntry, inner));
#endif
}

Oid description_in(const FuncExpr* call) {
  return regclass_in(static_cast<Node*>(linitial(call->args)));
}

bool has_role(const FuncExpr* call) {
  return list_length(call->args) > get_func_nargs(call->funcid);
}

Oid role_in(const FuncExpr* call) {
  return has_role(call) ? DatumGetObjectId(llast_node(Const, call->args)->constvalue) : InvalidOid;
}

// InvalidOid stands for the current role. The plan then depends on that: see plan_is_open().
void add_role(FuncExpr* call, Oid role) {
  if (!OidIsValid(role)) role = GetUserId();
  call->args = lappend(list_copy(call->args), makeConst(OIDOID, -1, InvalidOid, sizeof(Oid),
                                                        ObjectIdGetDatum(role), false, true));
}

bool may_be_protected(const Rollup& rollup) {
  return rollup.definition == nullptr || has_row_security(rollup.source);
}

// Null unless that is the query of a roll-up's view.
const Rollup* rollup_with_view(const Query* query, Oid view) {
  // After a change of query, the view may only cast the columns of its usual query.
  if (!query->hasSubLinks && query->rtable != NIL &&
      llast_node(RangeTblEntry, query->rtable)->rtekind == RTE_SUBQUERY) {
    query = llast_node(RangeTblEntry, query->rtable)->subquery;
  }
  Oid description = InvalidOid;
  walk(query->hasSubLinks ? query->jointree->quals : nullptr, [&](Node* node) {
    if (is_own_call(node, "hll_rollup_is_open")) {
      description = description_in(castNode(FuncExpr, node));
    }
    return IsA(node, BoolExpr);
  });
  const Rollup* rollup = OidIsValid(description) ? Rollup::try_open(description) : nullptr;
  return rollup != nullptr && rollup->view == view ? rollup : nullptr;
}

void add_roles_to_views(Query* level) {
  foreach_ptr (RangeTblEntry, entry, level->rtable) {
    if (entry->rtekind != RTE_SUBQUERY) continue;
    const Access access = access_to_view(level, entry);
    const Rollup* rollup =
        OidIsValid(access.relation) ? rollup_with_view(entry->subquery, access.relation) : nullptr;
    if (rollup == nullptr || !may_be_protected(*rollup)) continue;
    walk_query(entry->subquery, [&](Node* node) {
      for (const char* name : {"hll_rollup_is_open", "hll_rollup_rows", "hll_rollup_keeps"}) {
        if (is_own_call(node, name) && !has_role(castNode(FuncExpr, node))) {
          add_role(castNode(FuncExpr, node), access.role);
        }
      }
    });
  }
}

[[noreturn]] void reject_two_roles(const Rollup& rollup) {
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
          errmsg("cannot read roll-up \"%s\" under the policies of two roles here", rollup.name),
          errdetail("The statement joins it with a view of it, and is either the connection's "
                    "first or the body of an inlined function."),
          errhint("Put one of the two in a subquery with OFFSET 0."));
}

// For a call in the view that the hook has not seen. The view's entry is in the nearest level that
// has one, but the planner has forgotten which it is.
Oid role_around(const PlannerInfo* root, const Rollup& rollup) {
  List* roles = NIL;
  for (; root != nullptr && roles == NIL; root = root->parent_root) {
    foreach_ptr (RangeTblEntry, entry, root->parse == nullptr ? NIL : root->parse->rtable) {
      const Access access = access_by(root->parse, entry);
      if (access.relation != rollup.view) continue;
      roles = list_append_unique_oid(roles, access.role == GetUserId() ? InvalidOid : access.role);
    }
  }
  foreach_oid (role, roles) {
    if (list_length(roles) > 1 && is_restricted(rollup, role)) reject_two_roles(rollup);
  }
  return roles == NIL ? InvalidOid : linitial_oid(roles);
}

// Null unless the value is the result of a subquery, planned or not.
const Query* subquery_behind(const PlannerInfo* root, Node* value) {
  if (IsA(value, SubLink)) return castNode(Query, castNode(SubLink, value)->subselect);
  if (!IsA(value, Param) || castNode(Param, value)->paramkind != PARAM_EXEC) return nullptr;
  for (; root != nullptr; root = root->parent_root) {
    foreach_ptr (SubPlan, plan, root->init_plans) {
      if (list_member_int(plan->setParam, castNode(Param, value)->paramid)) {
        return list_nth_node(PlannerInfo, root->glob->subroots, plan->plan_id - 1)->parse;
      }
    }
  }
  return nullptr;
}

// Anyone can write such a call beside the view. Only in a view of the owner's is the secret read
// with the owner's rights.
bool is_in_view(const PlannerInfo* root, const FuncExpr* call, const Rollup& rollup) {
  const Query* secret = subquery_behind(root, static_cast<Node*>(lsecond(call->args)));
  if (secret == nullptr || list_length(secret->rtable) != 1) return false;
  const Access access = access_by(secret, linitial_node(RangeTblEntry, secret->rtable));
  return access.relation == rollup.description.state && access.role == rollup.description.owner;
}

void add_missing_role(const PlannerInfo* root, FuncExpr* call, const Rollup& rollup) {
  if (!has_role(call) && may_be_protected(rollup)) add_role(call, role_around(root, rollup));
}

Node* exempt_or_same(FuncExpr* call) {
  Node* exempt = exempt_call(call);
  return exempt != nullptr ? exempt : as_node(call);
}

// A restricted reader's plan must not have the stored table at all: the planner would try the
// reader's operators on the values in its statistics. Without row-level security the plan needs no
// test, since it is made again when the source changes.
Node* plan_is_open(const PlannerInfo* root, FuncExpr* call, const Rollup& rollup) {
  PlannerGlobal* plan = root->glob;
  if (OidIsValid(rollup.source)) {
    plan->relationOids = lappend_oid(plan->relationOids, rollup.source);
  }
  if (!may_be_protected(rollup)) return makeBoolConst(true, false);
  plan->dependsOnRole = true;
  add_missing_role(root, call, rollup);
  return is_restricted(rollup, role_in(call)) ? makeBoolConst(false, false) : exempt_or_same(call);
}

Node* simplify(const PlannerInfo* root, const FuncExpr* given) {
  if (is_named(given->funcid, {"hll_rollup_capture"})) return exempt_call(given);
  if (root == nullptr || root->glob == nullptr || !OidIsValid(description_in(given))) {
    return nullptr;
  }
  const Rollup& rollup = Rollup::open(description_in(given));
  FuncExpr* call = copy_of(given);
  if (is_named(call->funcid, {"hll_rollup_is_open"})) return plan_is_open(root, call, rollup);
  if (!is_in_view(root, call, rollup)) return nullptr;
  add_missing_role(root, call, rollup);
  return exempt_or_same(call);
}

// The arguments of hll_rollup_rows are simplified before the view has its place in the query, and
// so without the role. Its last says whether the plan also reads the stored table.
void plan_rows(PlannerInfo* root, RelOptInfo* relation, Index position, RangeTblEntry* entry) {
  if (paths_before_views != nullptr) paths_before_views(root, relation, position, entry);
  FuncExpr* call = own_call_in(entry, "hll_rollup_rows");
  if (call == nullptr || !OidIsValid(description_in(call)) || IS_DUMMY_REL(relation)) return;
  const Rollup& rollup = Rollup::open(description_in(call));
  if (!is_in_view(root, call, rollup)) return;
  add_missing_role(root, call, rollup);
  lthird(call->args) = makeBoolConst(!is_restricted(rollup, role_in(call)), false);
  exempt_function_scan(relation, call);
}

PlannedStmt* plan_with_roles(Query* query, const char* text, int options,
                             ParamListInfo parameters) {
  for_each_level(query, add_roles_to_views);
  return planner_after_views(query, text, options, parameters);
}

}  // namespace

void init_rollup_views() {
  init_exempt_calls();
  planner_after_views = planner_hook != nullptr ? planner_hook : standard_planner;
  planner_hook = plan_with_roles;
  paths_before_views = set_rel_pathlist_hook;
  set_rel_pathlist_hook = plan_rows;
}

// For hll_rollup_capture, and for hll_rollup_is_open and hll_rollup_keeps, which are nearly always
// true.
HLL_FUNCTION(hll_rollup_support) {
  auto* request = reinterpret_cast<Node*>(PG_GETARG_POINTER(0));
  if (IsA(request, SupportRequestSimplify)) {
    const auto* wanted = castNode(SupportRequestSimplify, request);
    PG_RETURN_POINTER(simplify(wanted->root, wanted->fcall));
  }
  if (!IsA(request, SupportRequestSelectivity)) PG_RETURN_POINTER(nullptr);
  castNode(SupportRequestSelectivity, request)->selectivity = 1;
  PG_RETURN_POINTER(request);
}

}  // namespace hll::pg
