#include "pg/routing/scan_node.h"
#include "pg/batch/scan/batching_scan.h"
#include "pg/rollup/catalog/scans.h"
#include "pg/routing/member_rows.h"
#include "pg/routing/reads.h"
#include "pg/routing/reuse.h"
#include "pg/support/custom_scan.h"
#include "pg/support/scratch.h"

extern "C" {
#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif
#include "executor/executor.h"
#include "executor/tstoreReceiver.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

constexpr const char* kScanName = "HllRollupScan";

struct ScanNode {
  BatchingScan scan;
  Route route;
  Oid time_type;
  List* values;  // Their ExprStates.
  Reuse* reuse;
  MemoryContext context;   // For one run.
  PieceReader* reader;     // Null until a run needs it.
  RowBuffer* single_rows;  // For the merged rows, and those of the gaps.
  MemberRows* members;     // Null unless the route lists a set.

  // From a run's first row on:
  Coverage* coverage;
  List* merged_rows;
  int next_merged_row;
  List* pieces;
  Tuplestorestate* gap_rows;
  TupleTableSlot* gap_row;

  static ScanNode& of(void* state) { return *static_cast<ScanNode*>(state); }
  EState* query() const { return scan.state.ss.ps.state; }
  TupleDesc shape() const { return scan.state.ss.ss_ScanTupleSlot->tts_tupleDescriptor; }

  template <typename Step>
  void in_query(Step step) {
    PushActiveSnapshot(query()->es_snapshot);
    in_context(context, step);
    PopActiveSnapshot();
  }

  void find_coverage() {
    List* constants = NIL;
    foreach_ptr (ExprState, value, values) {
      const Oid type = exprType(as_node(value->expr));
      bool is_null = false;
      const Datum result = ExecEvalExpr(value, scan.state.ss.ps.ps_ExprContext, &is_null);
      const int16 length = get_typlen(type);
      const Datum whole =
          is_null || length != -1 ? result : PointerGetDatum(PG_DETOAST_DATUM(result));
      constants =
          lappend(constants, makeConst(type, exprTypmod(as_node(value->expr)),
                                       exprCollation(as_node(value->expr)), length,
                                       is_null ? 0 : datumCopy(whole, get_typbyval(type), length),
                                       is_null, get_typbyval(type)));
    }
    const Route bound = route.bound_to(constants);
    const TimeSpan range = range_within(bound.bounds);
    coverage = create<Coverage>(Coverage::of(bound, range, reuse->timeline_for(bound, range)));
  }

  void find_rows() {
    const Timeline& timeline = *coverage->timeline;
    if (reader == nullptr) {
      count_scan(timeline.rollup->description);
      in_context(query()->es_query_cxt,
                 [&] { reader = create<PieceReader>(route, *timeline.rollup); });
    }
    List* clusters = coverage->clusters;
    if (MergedRows* merged = members == nullptr ? reuse->merged_rows(route, shape()) : nullptr) {
      clusters = NIL;
      merged_rows = merged->rows_for(*coverage, *reader, &clusters);
    }
    pieces = timeline.pieces_of(clusters);
    reader->start(timeline, pieces);
  }

  void start() {
    find_coverage();
    if (coverage->clusters != NIL) find_rows();
    if (coverage->gap_plan == nullptr) return;
    gap_rows = tuplestore_begin_heap(false, false, work_mem);
    gap_row = MakeSingleTupleTableSlot(shape(), &TTSOpsMinimalTuple);
    DestReceiver* receiver = CreateDestReceiver(DestTuplestore);
    SetTuplestoreDestReceiverParams(receiver, gap_rows, context, false, nullptr, nullptr);
    run_plan(coverage->gap_plan, kCoverageText, receiver);
  }

  void stop() {
    if (gap_rows != nullptr) {
      ExecDropSingleTupleTableSlot(gap_row);
      tuplestore_end(gap_rows);
    }
    if (reader != nullptr) reader->stop();
    gap_rows = nullptr;
    coverage = nullptr;
    merged_rows = pieces = NIL;
    MemoryContextReset(context);
  }

  void rescan() {
    if (scan.state.ss.ps.chgParam != nullptr) stop();
    scan.batch = {};
    if (members != nullptr) members->start({});
    scan.next_row = next_merged_row = 0;
    if (pieces != NIL) reader->start(*coverage->timeline, pieces);
    if (gap_rows != nullptr) tuplestore_rescan(gap_rows);
  }

  bool next_from_rollup(Batch* batch) const {
    if (members == nullptr) return reader->next(batch);
    for (Batch rows{}; !members->next(batch); members->start(rows)) {
      if (!reader->next(&rows)) return false;
    }
    return true;
  }

  bool next_batch(Batch* batch) {
    if (unlikely(coverage == nullptr)) in_query([&] { start(); });
    if (pieces != NIL && next_from_rollup(batch)) return true;
    single_rows->clear();
    bool has_room = true;
    while (has_room && next_merged_row < list_length(merged_rows)) {
      const auto& row = *static_cast<MergedRow*>(list_nth(merged_rows, next_merged_row++));
      has_room = single_rows->add(row.values, row.nulls);
    }
    while (has_room && gap_rows != nullptr &&
           tuplestore_gettupleslot(gap_rows, true, false, gap_row)) {
      slot_getallattrs(gap_row);
      has_room = single_rows->add(gap_row->tts_values, gap_row->tts_isnull);
    }
    if (single_rows->batch().count == 0) return false;
    *batch = single_rows->batch();
    return true;
  }
};

const char* text_of_gap(TimeSpan gap, Oid type) {
  const auto text = [=](Time time) { return time == kNullTime ? "NULL" : time_text(time, type); };
  if (gap.is_all()) return "all";
  return gap.earliest == gap.latest ? text(gap.earliest)
                                    : psprintf("%s to %s", text(gap.earliest), text(gap.latest));
}

// EXPLAIN alone must not run a subquery, and may have no values for the parameters.
bool can_evaluate_values(const ScanNode& node) {
  const auto is_unavailable = [&](Node* part) {
    return IsA(part, Var) ||
           (IsA(part, Param) && (castNode(Param, part)->paramkind != PARAM_EXTERN ||
                                 node.query()->es_param_list_info == nullptr));
  };
  return !has_node(as_node(castNode(CustomScan, node.scan.state.ss.ps.plan)->custom_exprs),
                   is_unavailable);
}

// The coverage tells of the times of any of the source's rows. A view that the query reads through
// may show less, so the current role must have the right to read them all by itself.
bool may_see_coverage(const Route& route) {
  const Oid role = GetUserId();
  const bool may_read_times =
      pg_class_aclcheck(route.source, role, ACL_SELECT) == ACLCHECK_OK ||
      (route.time != nullptr &&
       pg_attribute_aclcheck(route.source, route.time->varattno, role, ACL_SELECT) == ACLCHECK_OK);
  return may_read_times && check_enable_rls(route.source, InvalidOid, true) != RLS_ENABLED;
}

void explain_scan(CustomScanState* state, List* /*ancestors*/, ExplainState* out) {
  ScanNode& node = ScanNode::of(state);
  const Rollup* rollup = Rollup::try_open(node.route.description);
  if (rollup != nullptr) ExplainPropertyText("Roll-up", rollup->name, out);
  if (rollup != nullptr && node.route.lists_members()) {
    const int set = list_nth_int(node.route.columns, kMemberPosition);
    ExplainPropertyText("Members Of", rollup->shape.measure_name(set), out);
  }
  const bool shows_coverage = may_see_coverage(node.route);
  if (shows_coverage && node.coverage == nullptr && !out->analyze && can_evaluate_values(node)) {
    node.in_query([&] { node.find_coverage(); });
  }
  if (shows_coverage && node.coverage != nullptr) {
    ExplainPropertyInteger("Rows From Roll-up", nullptr, node.coverage->rows, out);
    List* ranges = NIL;
    for (const TimeSpan gap : node.coverage->gaps) {
      ranges = lappend(ranges, pstrdup(text_of_gap(gap, node.time_type)));
    }
    ExplainPropertyList("Ranges From Table",
                        ranges == NIL && out->format == EXPLAIN_FORMAT_TEXT
                            ? lappend(NIL, pstrdup("none"))
                            : ranges,
                        out);
  }
  if (!out->verbose || node.route.passed_over == NIL) return;
  List* reasons = NIL;
  foreach_ptr (Node, reason, node.route.passed_over) reasons = lappend(reasons, strVal(reason));
  ExplainPropertyList("Passed Over", reasons, out);
}

constexpr CustomExecMethods kScanExecMethods = [] {
  CustomExecMethods methods{};
  methods.CustomName = kScanName;
  methods.BeginCustomScan = [](CustomScanState* state, EState* /*query*/, int /*flags*/) {
    ScanNode& node = ScanNode::of(state);
    const CustomScan* plan = castNode(CustomScan, state->ss.ps.plan);
    node.route = Route::unpacked(plan->custom_private);
    node.time_type = node.route.time == nullptr ? DATEOID : getBaseType(node.route.time->vartype);
    node.values = ExecInitExprList(plan->custom_exprs, &state->ss.ps);
    node.reuse = create<Reuse>();
    node.context = HLL_NEW_CONTEXT("hll roll-up scan");
    node.single_rows = create<RowBuffer>(node.shape());
    if (node.route.lists_members()) node.members = create<MemberRows>(node.shape());
    node.scan.next_batch = [](BatchingScan* scan, Batch* batch) {
      bool found = false;
      in_context(scan->state.ss.ps.state->es_query_cxt,
                 [&] { found = ScanNode::of(scan).next_batch(batch); });
      return found;
    };
  };
  methods.ExecCustomScan = next_row_of_batching_scan;
  methods.ReScanCustomScan = [](CustomScanState* state) { ScanNode::of(state).rescan(); };
  methods.EndCustomScan = [](CustomScanState* state) {
    ScanNode& node = ScanNode::of(state);
    node.stop();
    if (node.reader != nullptr) node.reader->close();
  };
  methods.ExplainCustomScan = explain_scan;
  return methods;
}();

}  // namespace

const CustomScanMethods kRollupScanMethods{kScanName,
                                           create_scan_state<ScanNode, kScanExecMethods>};

}  // namespace hll::pg
