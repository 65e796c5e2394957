#include "pg/rollup/capture/capture.h"
#include "pg/batch/rows/inspection.h"

extern "C" {
#include "catalog/pg_operator.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
}

namespace hll::pg {
namespace {

// The tag and the hash are extra input columns; varno 2 keeps them apart from the source's Vars.
Var* tag_column() { return makeVar(2, 1, INT4OID, -1, InvalidOid, 0); }
Var* hash_column() { return makeVar(2, 2, INT4OID, -1, InvalidOid, 0); }

NullableDatum with_type_modifier(const QueryColumn& column, NullableDatum sketch) {
  if (!column.is_cast() || sketch.isnull) return sketch;
  return {
      OidFunctionCall3(castNode(FuncExpr, column.expression)->funcid, sketch.value,
                       Int32GetDatum(exprTypmod(as_node(column.expression))), BoolGetDatum(true)),
      false};
}

}  // namespace

Capture::Capture(Definition& definition, Owner owner, const char* name, bool has_checksums)
    : definition_(definition),
      owner_(owner),
      name_(name),
      has_checksums_(has_checksums),
      columns_(list_concat(lappend(list_copy(definition.source_columns), tag_column()),
                           has_checksums ? lappend(NIL, hash_column()) : NIL)),
      context_(CurrentMemoryContext),
      scratch_(HLL_NEW_CONTEXT("hll captured rows")),
      rows_(ExecTypeFromExprList(columns_)) {
  foreach_ptr (QueryColumn, column, definition.columns) key_count_ += int{column->is_key()};
}

void Capture::explain_place(void* capture) {
  errcontext("running the query of roll-up \"%s\" on changed rows",
             static_cast<Capture*>(capture)->name_);
}

// A result has the keys, the tag, the measures that are not derived, the earliest and latest time,
// and the checksum.
GroupingPlan* Capture::plan() const {
  GroupingPlan wanted{};
  wanted.has_group_by = true;
  for (int i = 0; i < definition_.shape.width(); ++i) {
    const QueryColumn& column = definition_.column(i);
    if (column.is_key()) {
      wanted.keys = lappend(wanted.keys, expression_planner(column.expression));
      wanted.equalities = lappend_oid(wanted.equalities, column.equality);
    } else if (!definition_.shape.column(i).is_derived()) {
      wanted.add_aggregate(column.aggregate);
    }
  }
  if (separates_tags()) {
    wanted.keys = lappend(wanted.keys, tag_column());
    wanted.equalities = lappend_oid(wanted.equalities, Int4EqualOperator);
  }
  for (const char* extreme : {"min", "max"}) {
    if (definition_.time != nullptr) {
      wanted.add_aggregate(call_of_built_in(extreme, &definition_.time->xpr));
    }
  }
  if (has_checksums_) wanted.add_aggregate(call_of_built_in("sum", &hash_column()->xpr));
  wanted.conditions = make_ands_implicit(
      definition_.condition == nullptr ? nullptr : expression_planner(definition_.condition));

  GroupingPlan bound{};
  if (!wanted.bind_to_columns(columns_, &bound)) {
    ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
            errmsg("the query of roll-up \"%s\" calls a volatile function", name_),
            errhint("Declare its functions IMMUTABLE again."));
  }
  GroupingPlan* kept = nullptr;
  in_context(GetMemoryChunkContext(&definition_),
             [&] { kept = create<GroupingPlan>(GroupingPlan::unpacked(copy_of(bound.packed()))); });
  return kept;
}

void Capture::start() {
  if (definition_.capture_plan == nullptr) definition_.capture_plan = plan();
  const GroupingPlan& grouping = *definition_.capture_plan;
  aggregation_ = create<Aggregation>(grouping, CreateStandaloneExprContext());
  const int width = list_length(grouping.keys) + list_length(grouping.aggregates);
  results_ = allocate_zeroed<Datum>(width);
  result_nulls_ = allocate_zeroed<bool>(width);
}

void Capture::group_buffered_rows() {
  if (rows_.batch().count > 0) aggregation_->add(rows_.batch());
  rows_.clear();
  has_large_sets_ = aggregation_->groups().may_have_large_set() && definition_.may_hold_sets();
}

void Capture::add(Datum* values, bool* nulls, int32 tag, std::optional<int32> hash) {
  const int first_extra = list_length(columns_) - 1 - int{has_checksums_};
  values[first_extra] = Int32GetDatum(last_tag_ = tag);
  nulls[first_extra] = false;
  values[first_extra + 1] = Int32GetDatum(hash.value_or(0));
  nulls[first_extra + 1] = !hash.has_value();
  if (!rows_.add(values, nulls)) as_owner([&] { group_buffered_rows(); });
}

bool Capture::next_group(GroupRow* row, int32* tag) {
  CHECK_FOR_INTERRUPTS();
  if (!aggregation_->next_row(results_, result_nulls_)) return false;
  const auto take = [&](int& next) {
    const NullableDatum result{results_[next], result_nulls_[next]};
    ++next;
    return result;
  };
  int key = 0;
  int measure = key_count_ + int{separates_tags()};
  for (int i = 0; i < definition_.shape.width(); ++i) {
    const QueryColumn& column = definition_.column(i);
    if (definition_.shape.column(i).is_derived()) {
      row->set_column(i, {0, true});
    } else {
      row->set_column(i, column.is_key() ? take(key) : with_type_modifier(column, take(measure)));
    }
  }
  *tag = separates_tags() ? DatumGetInt32(take(key).value) : last_tag_;
  TimeSpan span{kNullTime, kNullTime};
  if (definition_.time != nullptr) {
    span.earliest = time_of(take(measure), definition_.time_type());
    span.latest = time_of(take(measure), definition_.time_type());
  }
  row->set_span(span);
  row->set(kChecksum, has_checksums_ ? take(measure) : NullableDatum{0, true});
  return true;
}

}  // namespace hll::pg
