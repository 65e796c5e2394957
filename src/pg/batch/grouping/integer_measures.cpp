// count, and sum, avg, min and max of integers and times. bool_and and bool_or are the min and
// max of booleans.
#include "pg/batch/grouping/measure.h"
#include "pg/batch/grouping/wide_sum.h"
#include "pg/support/nodes.h"

extern "C" {
#include "common/int128.h"
#include "utils/fmgroids.h"
}

namespace hll::pg {
namespace {

struct Count {
  int64 count;

  void add(int64 /*value*/) { ++count; }
  void merge(const Count& other) { count += other.count; }
  NullableDatum result(Oid /*final*/) const { return {Int64GetDatum(count), false}; }
};

// As wide as PostgreSQL's own sum of bigints.
struct Sum {
  INT128 sum;
  int64 count;

  void add(int64 value) {
    int128_add_int64(&sum, value);
    ++count;
  }
  void merge(const Sum& other) {
    sum += other.sum;
    count += other.count;
  }

  NullableDatum result(Oid final) const {
    if (count == 0) return {0, true};
    // The sums of the shorter integers are bigints, and have no final function.
    if (!OidIsValid(final)) return {Int64GetDatum(int128_to_int64(sum)), false};
    if (final == F_NUMERIC_POLY_SUM) return {numeric_of_wide(sum), false};
    return {DirectFunctionCall2(numeric_div, numeric_of_wide(sum), numeric_of(count)), false};
  }
};

template <bool kHighest>
struct Extreme {
  int64 value;
  int64 found;

  void add(int64 other) {
    value = found == 0 ? other : (kHighest ? std::max(value, other) : std::min(value, other));
    found = 1;
  }
  void merge(const Extreme& other) {
    if (other.found != 0) add(other.value);
  }
  NullableDatum result(Oid /*final*/) const { return {Int64GetDatum(value), found == 0}; }
};

template <typename State>
class IntegerMeasure final : public Measure {
 public:
  static_assert(alignof(State) <= MAXIMUM_ALIGNOF);

  explicit IntegerMeasure(int length) : length_(length) {}

  size_t state_size() const override { return sizeof(State); }

  int add(const Group* groups, const Datum* values, int count, MemoryBudget /*memory*/) override {
    const int length = length_;
    const size_t at = offset;
    for (int i = 0; i < count; ++i) {
      reinterpret_cast<State*>(groups[i] + at)->add(widened(values[i], length));
    }
    return count;
  }

  void add_to_one(Group group, const Datum* values, int count, MemoryContext /*context*/) override {
    State total = state<State>(group);
    for (int i = 0; i < count; ++i) total.add(widened(values[i], length_));
    state<State>(group) = total;
  }

  void write(Group group, StringInfo out) override {
    appendBinaryStringInfoNT(out, group + offset, sizeof(State));
  }
  void merge(Group group, Bytes written, MemoryContext /*context*/) override {
    state<State>(group).merge(load_native<State>(written.data));
  }
  NullableDatum result(Group group, FmgrInfo* final_function) override {
    return state<State>(group).result(final_function->fn_oid);
  }

 private:
  int length_;
};

}  // namespace

Measure* integer_measure(const Aggref* call, Method method) {
  if (method == Method::kCount) return create<IntegerMeasure<Count>>(int{sizeof(Datum)});
  const int length = get_typlen(exprType(as_node(linitial_node(TargetEntry, call->args)->expr)));
  if (method == Method::kIntegerSum) return create<IntegerMeasure<Sum>>(length);
  if (method == Method::kIntegerMin) return create<IntegerMeasure<Extreme<false>>>(length);
  Assert(method == Method::kIntegerMax);
  return create<IntegerMeasure<Extreme<true>>>(length);
}

}  // namespace hll::pg
