#include "pg/batch/grouping/datum_measure.h"
#include "pg/batch/rows/compiler.h"
#include "pg/support/nodes.h"
#include "pg/support/scratch.h"
#include "pg/support/string_info.h"

extern "C" {
#include "utils/datum.h"
}

namespace hll::pg {
namespace {

class ArgumentRows final : public Expression {
 public:
  ArgumentRows(List* arguments, bool is_strict)
      : arguments_(arguments),
        is_strict_(is_strict),
        datums_(allocate<NullableDatum>(current_arena(), kBatchRows * list_length(arguments))) {
    for (int row = 0; row < kBatchRows; ++row) {
      pointers_[row] = PointerGetDatum(datums_ + row * list_length(arguments));
    }
  }

  Vector evaluate(Batch& batch, Rows rows) override {
    bool may_have_nulls = false;
    const int width = list_length(arguments_);
    NullableDatum* first = datums_;
    std::fill_n(has_null_, batch.count, false);
    foreach_ptr (Expression, argument, arguments_) {
      const Vector values = argument->evaluate(batch, rows);
      rows = rows.before(batch.count);
      rows.for_each([=](int row) {
        first[row * width] = {values.values[row], values.is_null(row)};
        has_null_[row] |= values.is_null(row);
      });
      may_have_nulls |= values.nulls != nullptr;
      ++first;
    }
    return {pointers_, is_strict_ && may_have_nulls ? has_null_ : nullptr};
  }

 private:
  List* arguments_;
  bool is_strict_;
  NullableDatum* datums_;
  bool has_null_[kBatchRows];
  Datum pointers_[kBatchRows];
};

// With inheritance, rows that share a primary key can differ. All of a group's carried columns must
// then come from one of them.
class CarriedColumn final : public DatumMeasure {
 public:
  using DatumMeasure::DatumMeasure;

  void write(Group group, StringInfo out) override {
    const DatumState& current = state<DatumState>(group);
    if (current.has_row) write_datum(current.nullable(), storage_, out);
  }
  void merge(Group group, Bytes written, MemoryContext context) override {
    if (written.size == 0) return;
    const NullableDatum other = read_datum(written);
    add_row(state<DatumState>(group), &other, context);
  }
  NullableDatum result(Group group, FmgrInfo* /*final_function*/) override {
    return state<DatumState>(group).nullable();
  }

 private:
  void add_row(DatumState& current, const NullableDatum* row, MemoryContext context) override {
    if (!current.has_row) replace(current, *row, context);
  }
};

const NullableDatum* row_at(Datum pointer) {
  return reinterpret_cast<const NullableDatum*>(DatumGetPointer(pointer));
}

}  // namespace

int DatumMeasure::add(const Group* groups, const Datum* values, int count, MemoryBudget memory) {
  for (int i = 0; i < count; ++i) {
    add_row(state<DatumState>(groups[i]), row_at(values[i]), memory.context);
    reset_if_large(CurrentMemoryContext);
    if (memory.is_spent()) return i + 1;
  }
  return count;
}

void DatumMeasure::add_to_one(Group group, const Datum* values, int count, MemoryContext context) {
  for (int i = 0; i < count; ++i) {
    add_row(state<DatumState>(group), row_at(values[i]), context);
    reset_if_large(CurrentMemoryContext);
  }
}

void DatumMeasure::replace(DatumState& current, NullableDatum next, MemoryContext context) const {
  if (!storage_.by_value && (!current.has_value || next.isnull || next.value != current.value)) {
    if (!next.isnull) {
      in_context(context, [&] { next.value = datumCopy(next.value, false, storage_.length); });
    }
    if (current.has_value) pfree(DatumGetPointer(current.value));
  }
  current = {next.value, !next.isnull, true};
}

void DatumMeasure::write_datum(NullableDatum datum, Storage storage, StringInfo out) {
  const auto [value, is_null] = datum;
  char* place = reinterpret_cast<char*>(
      extend(out, datumEstimateSpace(value, is_null, storage.by_value, storage.length)));
  datumSerialize(value, is_null, storage.by_value, storage.length, &place);
}

NullableDatum DatumMeasure::read_datum(Bytes written) {
  char* start = reinterpret_cast<char*>(const_cast<uint8_t*>(written.data));
  NullableDatum datum{};
  datum.value = datumRestore(&start, &datum.isnull);
  return datum;
}

Expression* argument_rows(const List* arguments, bool is_strict, ExprContext* context) {
  return create<ArgumentRows>(compile_each(arguments, context), is_strict);
}

FedMeasure carried_measure(Expr* column, ExprContext* context) {
  return {create<CarriedColumn>(exprType(as_node(column))),
          argument_rows(lappend(NIL, column), false, context)};
}

}  // namespace hll::pg
