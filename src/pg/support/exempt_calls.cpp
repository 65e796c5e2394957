// An extension can bring its own code into an expression as a type's subscripting, for which no
// right is checked. So f(a, b) becomes a value of the type hll_rollup_call with the subscripts
// [f][a][b]. SQL cannot write such an expression.
#include "pg/support/exempt_calls.h"
#include "pg/support/catalog.h"
#include "pg/support/custom_scan.h"
#include "pg/support/function_scans.h"

extern "C" {
#include "catalog/pg_type.h"
#include "executor/execExpr.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/subscripting.h"
#include "optimizer/pathnode.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// The function, and then its arguments.
List* parts_of(const FuncExpr* call) {
  return lcons(makeConst(REGPROCOID, -1, InvalidOid, sizeof(Oid), ObjectIdGetDatum(call->funcid),
                         false, true),
               list_copy(call->args));
}

FunctionCallInfo prepare_call(const List* parts) {
  const Oid function = DatumGetObjectId(linitial_node(Const, parts)->constvalue);
  List* arguments = list_copy_tail(parts, 1);
  auto* code = allocate_zeroed<FmgrInfo>();
  fmgr_info(function, code);
  fmgr_info_set_expr(as_node(call_of(function, arguments)), code);
  auto* call =
      static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(list_length(arguments))));
  InitFunctionCallInfoData(*call, code, list_length(arguments), InvalidOid, nullptr, nullptr);
  return call;
}

void call_with_subscripts(ExprState* /*expression*/, ExprEvalStep* step, ExprContext* /*context*/) {
  const SubscriptingRefState* subscripts = step->d.sbsref.state;
  auto* call = static_cast<FunctionCallInfo>(subscripts->workspace);
  for (int i = 0; i < call->nargs; ++i) {
    call->args[i] = {subscripts->upperindex[i + 1], subscripts->upperindexnull[i + 1]};
  }
  call->isnull = false;
  *step->resvalue = FunctionCallInvoke(call);
  *step->resnull = call->isnull;
}

constexpr SubscriptRoutines kCallRoutines = [] {
  SubscriptRoutines routines{};
  routines.transform = [](SubscriptingRef* /*reference*/, List* /*subscripts*/,
                          ParseState* /*parser*/, bool /*is_slice*/, bool /*is_assignment*/) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("cannot subscript type hll_rollup_call, which is only for the extension's use"));
  };
  routines.exec_setup = [](const SubscriptingRef* reference, SubscriptingRefState* state,
                           SubscriptExecSteps* steps) {
    state->workspace = prepare_call(reference->refupperindexpr);
    steps->sbs_fetch = call_with_subscripts;
  };
  return routines;
}();

struct ExemptScan {
  CustomScanState state;
  List* parts;  // Their ExprStates.
  FunctionCallInfo call;
  Tuplestorestate* rows;
  TupleTableSlot* row;

  static ExemptScan& of(void* state) { return *static_cast<ExemptScan*>(state); }

  void call_function() {
    ExprContext* context = state.ss.ps.ps_ExprContext;
    ReturnSetInfo* result = makeNode(ReturnSetInfo);
    result->econtext = context;
    result->expectedDesc = row->tts_tupleDescriptor;
    result->allowedModes = SFRM_Materialize;
    call->resultinfo = as_node(result);
    for (int i = 0; i < call->nargs; ++i) {
      call->args[i].value =
          ExecEvalExpr(list_nth_node(ExprState, parts, i + 1), context, &call->args[i].isnull);
    }
    FunctionCallInvoke(call);
    rows = result->setResult;
  }

  TupleTableSlot* next_row() {
    if (rows == nullptr) call_function();
    TupleTableSlot* result = state.ss.ss_ScanTupleSlot;
    return tuplestore_gettupleslot(rows, true, false, row) ? ExecCopySlot(result, row)
                                                           : ExecClearTuple(result);
  }
};

constexpr const char* kExemptScanName = "HllRollupRows";

constexpr CustomExecMethods kExemptExecMethods = [] {
  CustomExecMethods methods{};
  methods.CustomName = kExemptScanName;
  methods.BeginCustomScan = [](CustomScanState* state, EState* query, int /*flags*/) {
    ExemptScan& scan = ExemptScan::of(state);
    List* parts = castNode(CustomScan, state->ss.ps.plan)->custom_exprs;
    scan.parts = ExecInitExprList(parts, &state->ss.ps);
    scan.call = prepare_call(parts);
    scan.row = ExecInitExtraTupleSlot(query, state->ss.ss_ScanTupleSlot->tts_tupleDescriptor,
                                      &TTSOpsMinimalTuple);
  };
  methods.ExecCustomScan = [](CustomScanState* state) {
    return ExecScan(
        &state->ss, [](ScanState* scan) { return ExemptScan::of(scan).next_row(); },
        [](ScanState* /*scan*/, TupleTableSlot* /*row*/) { return true; });
  };
  // The arguments are the same throughout a statement, and so are the rows.
  methods.ReScanCustomScan = [](CustomScanState* state) {
    if (Tuplestorestate* rows = ExemptScan::of(state).rows) tuplestore_rescan(rows);
  };
  methods.EndCustomScan = [](CustomScanState* state) {
    if (Tuplestorestate* rows = ExemptScan::of(state).rows) tuplestore_end(rows);
  };
  return methods;
}();

constexpr CustomScanMethods kExemptScanMethods{kExemptScanName,
                                               create_scan_state<ExemptScan, kExemptExecMethods>};

}  // namespace

Node* exempt_call(const FuncExpr* call) {
  if (has_execute_right(ACL_ID_PUBLIC, call->funcid)) return nullptr;
  // The catalog of 3.2 lacks the type.
  const Oid input = own_function("hll_rollup_call_in", {CSTRINGOID});
  if (!OidIsValid(input)) return nullptr;
  SubscriptingRef* reference = makeNode(SubscriptingRef);
  reference->refcontainertype = get_func_rettype(input);
  reference->refrestype = call->funcresulttype;
  reference->reftypmod = -1;
  reference->refupperindexpr = parts_of(call);
  // The value is not used. This one keeps the planner from folding the call into a constant, and
  // from handing it to a parallel worker.
  Expr* value =
      &makeFuncExpr(F_PG_BACKEND_PID, INT4OID, NIL, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL)
           ->xpr;
  reference->refexpr =
      &makeRelabelType(value, reference->refcontainertype, -1, InvalidOid, COERCE_EXPLICIT_CAST)
           ->xpr;
  return as_node(reference);
}

void exempt_function_scan(RelOptInfo* relation, const FuncExpr* call) {
  if (has_execute_right(ACL_ID_PUBLIC, call->funcid)) return;
  const auto* usual = static_cast<const Path*>(linitial(relation->pathlist));
  Path* path = function_scan_path(relation, kExemptScanMethods, NIL, parts_of(call));
  path->param_info = usual->param_info;
  path->rows = usual->rows;
  path->startup_cost = usual->startup_cost;
  path->total_cost = usual->total_cost;
  relation->pathlist = NIL;
  add_path(relation, path);
}

void init_exempt_calls() { RegisterCustomScanMethods(&kExemptScanMethods); }

HLL_FUNCTION(hll_rollup_call_handler) {
  fcinfo->isnull = false;
  PG_RETURN_POINTER(&kCallRoutines);
}

}  // namespace hll::pg
