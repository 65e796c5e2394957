#include "pg/routing/scan_node.h"
#include "pg/routing/reads.h"
#include "pg/routing/reuse.h"
#include "pg/support/custom_scan.h"
#include "pg/support/scratch.h"
#include "pg/support/sorted_lists.h"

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
  CustomScanState state;
  Route route;
  Oid time_type;
  List* values;  // Their ExprStates.
  Reuse* reuse;
  MemoryContext context;  // For one run.
  PieceReader* reader;    // Null until a run needs it.

  // From a run's first row on:
  Coverage* coverage;
  List* merged_rows;
  List* pieces;
  int next;  // Counts through those two.
  Tuplestorestate* gap_rows;
  TupleTableSlot* gap_row;

  static ScanNode& of(void* state) { return *static_cast<ScanNode*>(state); }
  EState* query() const { return state.ss.ps.state; }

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
      const Datum result = ExecEvalExpr(value, state.ss.ps.ps_ExprContext, &is_null);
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
      in_context(query()->es_query_cxt,
                 [&] { reader = create<PieceReader>(route, *timeline.rollup); });
    }
    List* clusters = coverage->clusters;
    if (MergedRows* merged =
            reuse->merged_rows(route, state.ss.ss_ScanTupleSlot->tts_tupleDescriptor)) {
      clusters = NIL;
      merged_rows = merged->rows_for(*coverage, *reader, &clusters);
    }
    foreach_int (number, clusters) {
      const Cluster& cluster = timeline.cluster(number);
      for (int i = cluster.first_piece; i < cluster.end_piece; ++i) {
        pieces = lappend(pieces, const_cast<Piece*>(&timeline.piece(i)));
      }
    }
    sort_by_id<Piece>(pieces, [](const Piece& piece) {
      return std::pair{piece.is_pending, ItemPointerGetBlockNumber(&piece.place)};
    });
  }

  void start() {
    find_coverage();
    if (coverage->clusters != NIL) find_rows();
    if (coverage->gap_plan == nullptr) return;
    gap_rows = tuplestore_begin_heap(false, false, work_mem);
    gap_row = MakeSingleTupleTableSlot(state.ss.ss_ScanTupleSlot->tts_tupleDescriptor,
                                       &TTSOpsMinimalTuple);
    DestReceiver* receiver = CreateDestReceiver(DestTuplestore);
    SetTuplestoreDestReceiverParams(receiver, gap_rows, context, false, nullptr, nullptr);
    run_plan(coverage->gap_plan, kCoverageText, receiver);
  }

  void stop() {
    if (gap_rows != nullptr) {
      ExecDropSingleTupleTableSlot(gap_row);
      tuplestore_end(gap_rows);
    }
    gap_rows = nullptr;
    coverage = nullptr;
    merged_rows = pieces = NIL;
    MemoryContextReset(context);
  }

  bool read_rollup(TupleTableSlot* result) {
    const int merged = list_length(merged_rows);
    if (next == merged + list_length(pieces)) return false;
    if (next < merged) {
      const auto& row = *static_cast<MergedRow*>(list_nth(merged_rows, next));
      std::copy_n(row.values, list_length(route.columns), result->tts_values);
      std::copy_n(row.nulls, list_length(route.columns), result->tts_isnull);
    } else {
      reader->read(*static_cast<Piece*>(list_nth(pieces, next - merged)), result->tts_values,
                   result->tts_isnull);
    }
    ++next;
    return true;
  }

  bool read_gap(TupleTableSlot* result) const {
    if (gap_rows == nullptr || !tuplestore_gettupleslot(gap_rows, true, false, gap_row)) {
      return false;
    }
    slot_getallattrs(gap_row);
    std::copy_n(gap_row->tts_values, gap_row->tts_nvalid, result->tts_values);
    std::copy_n(gap_row->tts_isnull, gap_row->tts_nvalid, result->tts_isnull);
    return true;
  }

  TupleTableSlot* next_row() {
    if (unlikely(coverage == nullptr)) in_query([&] { start(); });
    TupleTableSlot* result = ExecClearTuple(state.ss.ss_ScanTupleSlot);
    return read_rollup(result) || read_gap(result) ? ExecStoreVirtualTuple(result) : result;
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
  return !has_node(as_node(castNode(CustomScan, node.state.ss.ps.plan)->custom_exprs),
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
  };
  methods.ExecCustomScan = [](CustomScanState* state) {
    return ExecScan(
        &state->ss, [](ScanState* scan) { return ScanNode::of(scan).next_row(); },
        [](ScanState* /*scan*/, TupleTableSlot* /*row*/) { return true; });
  };
  methods.ReScanCustomScan = [](CustomScanState* state) {
    ScanNode& node = ScanNode::of(state);
    if (state->ss.ps.chgParam != nullptr) node.stop();
    node.next = 0;
    if (node.gap_rows != nullptr) tuplestore_rescan(node.gap_rows);
  };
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
