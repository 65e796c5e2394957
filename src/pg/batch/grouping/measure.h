// A measure is what a group keeps beside its keys: the state of an aggregate, or a carried column.
#pragma once

#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/rows/expression.h"
#include "pg/functions/accumulator.h"

extern "C" {
#include "lib/stringinfo.h"
}

namespace hll::pg {

// A group's memory. A measure's state lies at its offset.
using Group = char*;

// The methods that change a state are called in a memory context that holds only garbage, and they
// may reset it.
class Measure {
 public:
  virtual size_t state_size() const = 0;
  // Sets up a zeroed state, which is then copied to each new group, byte for byte.
  virtual void start(char* /*state*/, MemoryContext /*context*/) const {}

  // Adds each value, none of them NULL, to the group beside it. Returns how many it has added: all
  // unless the memory is spent, and at least one.
  virtual int add(const Group* groups, const Datum* values, int count, MemoryBudget memory) = 0;
  virtual void add_to_one(Group group, const Datum* values, int count, MemoryContext context) = 0;

  // If so, NULLs go to add_null(), in any order and perhaps more than once.
  virtual bool takes_nulls() { return false; }
  virtual void add_null(Group /*group*/) {}

  // Appends a state as bytes.
  virtual void write(Group group, StringInfo out) = 0;
  // Merges such bytes into a state, as if their rows came after its own.
  virtual void merge(Group group, Bytes written, MemoryContext context) = 0;

  // Whether release() would lower the context's size. Smaller blocks are only kept for reuse.
  virtual bool has_large_block(Group /*group*/) const { return false; }
  virtual void release(Group /*group*/) {}

  // No more rows will come, and the state is about to be merged many times.
  virtual void settle(Group /*group*/) {}

  // Several aggregates may share one state and differ in their final function, as sum and avg do.
  virtual NullableDatum result(Group group, FmgrInfo* final_function) = 0;

  // The scan starts over, perhaps with other parameters.
  virtual void restart() {}

  // For a measure that has files of its own. A worker cannot send those.
  virtual void keep_in_memory() {}
  virtual size_t disk_bytes() const { return 0; }

  size_t offset = 0;

 protected:
  template <typename State>
  State& state(Group group) const {
    Assert(sizeof(State) == state_size());
    void* place = group + offset;
    return *static_cast<State*>(place);
  }
};

// A measure, and the expression that gives its values.
struct FedMeasure {
  Measure* measure;
  Expression* values;  // Null for count(*).
};

FedMeasure sketch_measure(const Aggref* call, ExprContext* context);
Measure* integer_measure(const Aggref* call, Method method);
Measure* distinct_measure(const Aggref* call);
Measure* numeric_sum_measure(const Aggref* call);
// Runs the aggregate's own functions. Its values are argument_rows().
Measure* stock_measure(const Aggref* call);
// The value in the group's first row, NULL or not.
FedMeasure carried_measure(Expr* column, ExprContext* context);

}  // namespace hll::pg
