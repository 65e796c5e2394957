#include "pg/routing/scan_node.h"
#include "pg/routing/coverage.h"
#include "pg/routing/reads.h"
#include "pg/support/custom_scan.h"

extern "C" {
#include "access/table.h"
#include "access/tableam.h"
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

// The stored or the pending table.
struct PartReader {
  Relation table;
  TupleTableSlot* row;
  size_t next;
};

struct ScanNode {
  CustomScanState state;
  Route route;
  Oid time_type;
  List* values;  // Their ExprStates.
  MemoryContext context;

  // From the first row on:
  Coverage* coverage;
  List* constants;  // The values' results.
  PartReader parts[2];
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
    constants = NIL;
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
    coverage = create<Coverage>(Coverage::of(route.bound_to(constants)));
  }

  void start() {
    find_coverage();
    for (int i = 0; coverage->rollup != nullptr && i < 2; ++i) {
      const Description& description = coverage->rollup->description;
      parts[i].table =
          table_open(i == 0 ? description.stored : description.pending, AccessShareLock);
      parts[i].row = table_slot_create(parts[i].table, nullptr);
    }
    if (coverage->gap_plan == nullptr) return;
    gap_rows = tuplestore_begin_heap(false, false, work_mem);
    gap_row = MakeSingleTupleTableSlot(state.ss.ss_ScanTupleSlot->tts_tupleDescriptor,
                                       &TTSOpsMinimalTuple);
    DestReceiver* receiver = CreateDestReceiver(DestTuplestore);
    SetTuplestoreDestReceiverParams(receiver, gap_rows, context, false, nullptr, nullptr);
    run_plan(coverage->gap_plan, kCoverageText, receiver);
  }

  void stop() {
    for (PartReader& part : parts) {
      if (part.table != nullptr) {
        ExecDropSingleTupleTableSlot(part.row);
        table_close(part.table, NoLock);
      }
      part = {};
    }
    if (gap_rows != nullptr) {
      ExecDropSingleTupleTableSlot(gap_row);
      tuplestore_end(gap_rows);
    }
    gap_rows = nullptr;
    coverage = nullptr;
    MemoryContextReset(context);
  }

  NullableDatum column_in(TupleTableSlot* row, int column) const {
    if (is_parameter_column(column)) {
      const Const* constant = list_nth_node(Const, constants, parameter_in(column) - 1);
      return {constant->constvalue, constant->constisnull};
    }
    const int index = column == kTimeColumn ? coverage->rollup->shape.width() + kEarliest : column;
    NullableDatum value{};
    value.value = slot_getattr(row, index + 1, &value.isnull);
    return column == kTimeColumn ? value_of(DatumGetInt64(value.value), time_type) : value;
  }

  bool read_part(PartReader* part, const Places& places, TupleTableSlot* result) const {
    if (part->next == places.size()) return false;
    ItemPointerData place = places[part->next++];
    if (!table_tuple_fetch_row_version(part->table, &place, SnapshotAny, part->row)) {
      elog(ERROR, "could not fetch a row of \"%s\"", RelationGetRelationName(part->table));
    }
    for (int i = 0; i < list_length(route.columns); ++i) {
      const NullableDatum value = column_in(part->row, list_nth_int(route.columns, i));
      result->tts_values[i] = value.value;
      result->tts_isnull[i] = value.isnull;
    }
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
    const bool has_row = read_part(&parts[0], coverage->stored, result) ||
                         read_part(&parts[1], coverage->pending, result) || read_gap(result);
    return has_row ? ExecStoreVirtualTuple(result) : result;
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
    return IsA(part, SubPlan) ||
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
    ExplainPropertyUInteger("Rows From Roll-up", nullptr,
                            node.coverage->stored.size() + node.coverage->pending.size(), out);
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
    for (PartReader& part : node.parts) part.next = 0;
    if (node.gap_rows != nullptr) tuplestore_rescan(node.gap_rows);
  };
  methods.EndCustomScan = [](CustomScanState* state) { ScanNode::of(state).stop(); };
  methods.ExplainCustomScan = explain_scan;
  return methods;
}();

}  // namespace

const CustomScanMethods kRollupScanMethods{kScanName,
                                           create_scan_state<ScanNode, kScanExecMethods>};

}  // namespace hll::pg
