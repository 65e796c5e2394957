// What EXPLAIN shows of the batch node.
#include "pg/batch/node/node_state.h"
#include "pg/support/nodes.h"

extern "C" {
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif
#include "utils/ruleutils.h"
}

namespace hll::pg {
namespace {

void explain_keys(CustomScanState* state, List* ancestors, ExplainState* out) {
  const GroupingPlan& plan = NodeState::of(state).plan.grouping;
  CustomScan* scan = castNode(CustomScan, state->ss.ps.plan);
  List* context = set_deparse_context_plan(out->deparse_cxt, &scan->scan.plan, ancestors);
  List* keys = NIL;
  for (int k = 0; k < list_length(plan.keys); ++k) {
    Expr* key = list_nth_node(TargetEntry, scan->custom_scan_tlist, k)->expr;
    keys = lappend(keys, deparse_expression(as_node(key), context, out->verbose, true));
  }
  if (keys != NIL) ExplainPropertyList("Group Key", keys, out);
  if (plan.sets != NIL) {
    ExplainPropertyInteger("Grouping Sets", nullptr, list_length(plan.sets), out);
  }
}

}  // namespace

void explain_batch_node(CustomScanState* state, List* ancestors, ExplainState* out) {
  const NodeState& node = NodeState::of(state);
  const bool is_partial = node.plan.stage == Stage::kPartial;
  if (!is_partial) explain_keys(state, ancestors, out);
  if (node.source != nullptr) {
    ExplainPropertyText("Reads", node.source->reads_pages() ? "pages" : "rows", out);
  }
  if (!out->analyze) return;
  // The workers' figures do not reach this process.
  const char* whose = is_partial ? "Leader's " : "";
  const auto show = [&](const char* name, const char* unit, int64 value) {
    ExplainPropertyInteger(psprintf("%s%s", whose, name), unit, value, out);
  };
  if (node.source != nullptr) show("Input Rows", nullptr, node.input_rows);
  if (!is_partial) show("Groups", nullptr, node.groups);
  show("Peak Memory Usage", "kB", (node.aggregation->groups().peak_memory() + 1023) / 1024);
  show("Disk Usage", "kB", (node.aggregation->groups().disk_bytes() + 1023) / 1024);
}

}  // namespace hll::pg
