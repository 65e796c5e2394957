// The base of the measures whose state is a Datum.
#pragma once

#include "pg/batch/grouping/measure.h"

namespace hll::pg {

struct DatumState {
  Datum value;
  bool has_value;
  bool has_row;  // Since a row can leave the value NULL.

  NullableDatum nullable() const { return {value, !has_value}; }
};

// Each value that it is given points to a row of NullableDatums, as argument_rows() makes them. So
// it sees the NULLs in their order.
class DatumMeasure : public Measure {
 public:
  explicit DatumMeasure(Oid state_type) : storage_(Storage::of(state_type)) {}

  size_t state_size() const override { return sizeof(DatumState); }
  int add(const Group* groups, const Datum* values, int count, MemoryBudget memory) override;
  void add_to_one(Group group, const Datum* values, int count, MemoryContext context) override;

 protected:
  virtual void add_row(DatumState& current, const NullableDatum* row, MemoryContext context) = 0;

  void replace(DatumState& current, NullableDatum next, MemoryContext context) const;
  static void write_datum(NullableDatum datum, Storage storage, StringInfo out);
  static NullableDatum read_datum(Bytes written);

  Storage storage_;
};

// If `is_strict`, a row that has a NULL is NULL itself, and so is left out.
Expression* argument_rows(const List* arguments, bool is_strict, ExprContext* context);

}  // namespace hll::pg
