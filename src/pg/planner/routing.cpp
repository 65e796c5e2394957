// The hooks of routing. Each level that aggregates a roll-up's source gets one more path, after the
// planner has made its own. So the statement that loads this library is routed too, although it has
// passed planner_hook by then.
#include <utility>

#include "pg/planner/routing.h"
#include "pg/routing/costs.h"
#include "pg/routing/fences.h"
#include "pg/routing/reasons.h"
#include "pg/routing/routed_node.h"
#include "pg/routing/router.h"
#include "pg/routing/scan_node.h"
#include "pg/routing/scan_paths.h"
#include "pg/routing/sources.h"
#include "pg/support/settings.h"

extern "C" {
#include "access/parallel.h"
#include "commands/defrem.h"
#include "common/hashfn.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "tcop/pquery.h"
}

namespace hll::pg {
namespace {

bool enable_rollups = true;
planner_hook_type planner_after_routing = nullptr;
create_upper_paths_hook_type upper_paths_before_routing = nullptr;
set_rel_pathlist_hook_type next_paths_hook = nullptr;

// The routing of the statement being planned. Null for the one that loads this library.
StatementRouting* current_statement = nullptr;

// The variable has that value during the step, and its old one afterwards, also after an error.
template <typename T, typename Step>
void with_variable(T* variable, T value, Step step) {
  const T outer = std::exchange(*variable, value);
  PG_TRY();
  step();
  PG_CATCH();
  *variable = outer;
  PG_RE_THROW();
  PG_END_TRY();
  *variable = outer;
}

// A roll-up's upkeep must read the table itself.
bool may_route(const StatementRouting* statement = nullptr) {
  if (statement != nullptr && statement->is_study) return true;
  return enable_rollups && !InSecurityRestrictedOperation() && !IsParallelWorker();
}

bool is_explained_verbosely() {
  Node* utility = ActivePortal == nullptr || list_length(ActivePortal->stmts) != 1
                      ? nullptr
                      : linitial_node(PlannedStmt, ActivePortal->stmts)->utilityStmt;
  foreach_ptr (DefElem, option,
               utility != nullptr && IsA(utility, ExplainStmt)
                   ? castNode(ExplainStmt, utility)->options
                   : NIL) {
    if (strcmp(option->defname, "verbose") == 0) return defGetBoolean(option);
  }
  return false;
}

void tell_of_passing_over(const List* reasons) {
  foreach_ptr (Node, reason, reasons)
    ereport(NOTICE, errmsg("roll-up passed over: %s", strVal(reason)));
}

// The statements that were routed for some values of their parameters, by the hash of their text.
// One that is forgotten only keeps its plain generic plan.
class RoutedStatements {
 public:
  void add(const char* text) {
    const uint32 hash = hash_of(text);
    hashes_[hash % kSlots] = hash;
  }
  bool has(const char* text) const {
    const uint32 hash = hash_of(text);
    return hashes_[hash % kSlots] == hash;
  }

 private:
  static constexpr int kSlots = 1024;

  static uint32 hash_of(const char* text) {
    return text == nullptr ? 0 : ::hash_bytes(reinterpret_cast<const uint8*>(text), strlen(text));
  }

  uint32 hashes_[kSlots] = {};
} routed_statements;

class StatementPlanning {
 public:
  StatementPlanning(const char* text, int options, ParamListInfo parameters)
      : text_(text), options_(options), parameters_(parameters) {}

  PlannedStmt* of(Query* query) const {
    const OpenedStatement opened = may_route() && query->commandType == CMD_SELECT
                                       ? OpenedStatement::of(query, parameters_)
                                       : OpenedStatement{};
    Attempt best = attempt(query, false);
    if (opened.query != nullptr && (best.cost() >= kLeastRouteCost || best.routing.wants_reasons)) {
      best = better_of(best, attempt(opened.query, opened.had_conditions));
    }
    if (best.routing.wants_reasons) tell_of_passing_over(best.routing.reasons);
    if (best.routing.has_routed && parameters_ != nullptr) routed_statements.add(text_);
    return best.plan;
  }

  StatementRouting study_of(Query* query) const {
    const OpenedStatement opened = OpenedStatement::of(query, nullptr);
    StatementRouting study{};
    study.is_study = study.may_get_wide_range = true;
    study.has_lost_guards = opened.had_conditions;
    return attempt(opened.query != nullptr ? opened.query : query, study).routing;
  }

 private:
  struct Attempt {
    PlannedStmt* plan;
    StatementRouting routing;

    Cost cost() const { return plan->planTree->total_cost; }
  };

  Attempt attempt(Query* query, bool has_lost_guards) const {
    StatementRouting routing{};
    routing.may_get_wide_range = parameters_ == nullptr && routed_statements.has(text_);
    routing.has_lost_guards = has_lost_guards;
    routing.wants_reasons = is_explained_verbosely();
    return attempt(query, routing);
  }

  Attempt attempt(Query* query, const StatementRouting& routing) const {
    Attempt result{nullptr, routing};
    with_variable(&current_statement, &result.routing, [&] {
      result.plan = planner_after_routing(query, text_, options_, parameters_);
    });
    result.plan->planTree->total_cost = std::max(result.cost(), result.routing.cost_of_wide_range);
    return result;
  }

  // The reasons from behind the fences are the ones that tell what is missing.
  static Attempt better_of(Attempt written, const Attempt& opened) {
    const bool is_unsafe = opened.routing.has_lost_guards && opened.routing.needs_guards;
    if (opened.routing.has_routed && !is_unsafe && opened.cost() < written.cost()) return opened;
    written.plan->transientPlan |= opened.plan->transientPlan;
    written.routing.reasons = opened.routing.reasons;
    if (!opened.routing.has_routed) return written;
    const char* reason = is_unsafe ? kFenceMayGuard : "reading the table once costs less";
    written.routing.reasons = lappend(written.routing.reasons, reason_for(kAnyRollup, reason));
    return written;
  }

  const char* text_;
  int options_;
  ParamListInfo parameters_;
};

PlannedStmt* plan_with_rollups(Query* query, const char* text, int options,
                               ParamListInfo parameters) {
  return StatementPlanning(text, options, parameters).of(query);
}

void add_routed_path(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input,
                     RelOptInfo* summary, void* extra) {
  if (upper_paths_before_routing != nullptr) {
    upper_paths_before_routing(root, stage, input, summary, extra);
  }
  if (!may_route(current_statement) || summary->reloptkind != RELOPT_UPPER_REL) return;
  StatementRouting alone{};
  alone.wants_reasons = current_statement == nullptr && is_explained_verbosely();
  StatementRouting* statement = current_statement != nullptr ? current_statement : &alone;
  const Query* level = root->parse;
  if (stage == UPPERREL_FINAL) {
    inspect_level(root, statement);
  } else if (stage == UPPERREL_GROUP_AGG && !IS_DUMMY_REL(input)) {
    route_level(root, input, summary, level->groupClause, statement);
  } else if (stage == UPPERREL_DISTINCT && has_only_distinct(root) && !IS_DUMMY_REL(input)) {
    route_level(root, input, summary, level->distinctClause, statement);
  }
  if (alone.wants_reasons) tell_of_passing_over(alone.reasons);
}

void add_scan_path(PlannerInfo* root, RelOptInfo* relation, Index position, RangeTblEntry* entry) {
  if (next_paths_hook != nullptr) next_paths_hook(root, relation, position, entry);
  set_scan_paths(root, relation, entry);
}

}  // namespace

StatementRouting study_statement(Query* statement, const char* text, Oid table) {
  StatementRouting study{};
  with_variable(&studied_table, table, [&] {
    study = StatementPlanning(text, CURSOR_OPT_PARALLEL_OK, nullptr).study_of(statement);
  });
  return study;
}

void init_routing() {
  define_planner_switch<&enable_rollups>(
      "hll.enable_rollups", "Enables the planner's use of roll-ups for queries on their sources.");
  RegisterCustomScanMethods(&kRollupScanMethods);
  register_routed_node();
  // The statement that loads the library has missed planner_hook, and must not keep that plan.
  ResetPlanCache();
  planner_after_routing = planner_hook != nullptr ? planner_hook : standard_planner;
  planner_hook = plan_with_rollups;
  upper_paths_before_routing = std::exchange(create_upper_paths_hook, add_routed_path);
  next_paths_hook = std::exchange(set_rel_pathlist_hook, add_scan_path);
}

}  // namespace hll::pg
