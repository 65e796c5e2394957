// The measure that runs one of PostgreSQL's aggregates by its own functions.
#include "pg/batch/grouping/aggregate_caller.h"
#include "pg/batch/grouping/aggregate_catalog.h"
#include "pg/batch/grouping/datum_measure.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/tlist.h"
}

namespace hll::pg {
namespace {

class StockAggregate final : public DatumMeasure {
 public:
  explicit StockAggregate(const Aggref* call)
      : DatumMeasure(call->aggtranstype), collation_(call->inputcollid) {
    const AggregateEntry entry = AggregateEntry::of(call->aggfnoid);
    fmgr_info(entry.transition, &transition_);
    fmgr_info(entry.combine, &combine_);
    // A polymorphic function asks for its arguments' types.
    List* arguments =
        lcons(makeNullConst(call->aggtranstype, -1, collation_), get_tlist_exprs(call->args, true));
    transition_.fn_expr = as_node(makeFuncExpr(entry.transition, call->aggtranstype, arguments,
                                               InvalidOid, collation_, COERCE_EXPLICIT_CALL));
    if (call->aggtranstype == INTERNALOID) {
      fmgr_info(entry.serialize, &serialize_);
      fmgr_info(entry.deserialize, &deserialize_);
    }
    if (entry.initial_value != nullptr) {
      Oid input = InvalidOid;
      Oid parameter = InvalidOid;
      getTypeInputInfo(call->aggtranstype, &input, &parameter);
      initial_ = {OidInputFunctionCall(input, entry.initial_value, parameter, -1), false};
    }
  }

  void write(Group group, StringInfo out) override {
    const DatumState& current = state<DatumState>(group);
    if (!current.has_value) return;
    if (OidIsValid(serialize_.fn_oid)) {
      write_datum(caller_.call(&serialize_, collation_, current.nullable()), {-1, false}, out);
    } else {
      write_datum(current.nullable(), storage_, out);
    }
  }

  void merge(Group group, Bytes written, MemoryContext context) override {
    if (written.size == 0) return;
    NullableDatum other = read_datum(written);
    if (OidIsValid(deserialize_.fn_oid)) other = caller_.call(&deserialize_, collation_, other);
    advance(&combine_, state<DatumState>(group), &other, context);
  }

  NullableDatum result(Group group, FmgrInfo* final_function) override {
    const DatumState& current = state<DatumState>(group);
    const NullableDatum last = current.has_row ? current.nullable() : initial_;
    if (!OidIsValid(final_function->fn_oid) || (last.isnull && final_function->fn_strict)) {
      return last;
    }
    return caller_.call(final_function, collation_, last);
  }

 private:
  // As in PostgreSQL, a strict function's first value becomes the state without a call.
  void advance(FmgrInfo* function, DatumState& current, const NullableDatum* row,
               MemoryContext context) {
    caller_.set_group_memory(context);
    replace(current,
            current.has_value || !function->fn_strict
                ? caller_.call(function, collation_, current.nullable(), row)
                : row[0],
            context);
  }

  void add_row(DatumState& current, const NullableDatum* row, MemoryContext context) override {
    if (unlikely(!current.has_row)) replace(current, initial_, context);
    advance(&transition_, current, row, context);
  }

  Oid collation_;
  AggregateCaller caller_;
  NullableDatum initial_{0, true};
  FmgrInfo transition_{};
  FmgrInfo combine_{};
  FmgrInfo serialize_{};
  FmgrInfo deserialize_{};
};

}  // namespace

Measure* stock_measure(const Aggref* call) { return create<StockAggregate>(call); }

}  // namespace hll::pg
