// sum and avg of numerics. Ordinary values are added as 128-bit multiples of 10^-16, straight from
// their stored digits. PostgreSQL's own sum takes the others.
#include "pg/batch/grouping/measure.h"
#include "pg/batch/grouping/wide_sum.h"
#include "pg/values/stored_numeric.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace hll::pg {
namespace {

class NumericSum final : public Measure {
 public:
  explicit NumericSum(const Aggref* call) : others_(stock_measure(call)) {
    fmgr_info(F_NUMERIC_SUM, &sum_of_others_);
  }

  size_t state_size() const override { return sizeof(Sum) + others_->state_size(); }

  int add(const Group* groups, const Datum* values, int count, MemoryBudget memory) override {
    for (int i = 0; i < count; ++i) {
      if (unlikely(!add_ordinary(groups[i], values[i]))) {
        add_other(groups[i], values[i], memory.context);
        if (memory.is_spent()) return i + 1;
      }
    }
    return count;
  }

  void add_to_one(Group group, const Datum* values, int count, MemoryContext context) override {
    for (int i = 0; i < count; ++i) {
      if (unlikely(!add_ordinary(group, values[i]))) add_other(group, values[i], context);
    }
  }

  void write(Group group, StringInfo out) override {
    appendBinaryStringInfoNT(out, group + offset, sizeof(Sum));
    others_->write(state_of_others(group), out);
  }

  void merge(Group group, Bytes written, MemoryContext context) override {
    const Sum other = load_native<Sum>(written.data);
    Sum& sum = sum_of(group);
    sum.count += other.count;
    if (!sum.add(other.units, other.scale)) add_other(group, other.total(), context);
    others_->merge(state_of_others(group), written.from(sizeof(Sum)), context);
  }

  NullableDatum result(Group group, FmgrInfo* final_function) override {
    const Sum& sum = sum_of(group);
    if (sum.count == 0) return {0, true};
    const NullableDatum others = others_->result(state_of_others(group), &sum_of_others_);
    const Datum total =
        others.isnull ? sum.total() : DirectFunctionCall2(numeric_add, sum.total(), others.value);
    if (final_function->fn_oid == F_NUMERIC_SUM) return {total, false};
    return {DirectFunctionCall2(numeric_div, total, numeric_of(sum.count)), false};
  }

 private:
  struct Sum {
    int128 units;
    int64 count;  // Of the other values too.
    int scale;    // The most decimals that any has shown.

    // False if it would come near to overflowing, and then nothing is added.
    bool add(int128 more, int its_scale) {
      const int128 next = units + more;
      if (unlikely(static_cast<uint64>((next >> 125) + 1) > 1)) return false;
      units = next;
      scale = std::max(scale, its_scale);
      return true;
    }
    Datum total() const {
      const Datum unit =
          NumericGetDatum(int64_div_fast_to_numeric(1, StoredNumeric::kDecimalsOfUnit));
      const Datum exact = DirectFunctionCall2(numeric_mul, numeric_of_wide(units), unit);
      return DirectFunctionCall2(numeric_round, exact, Int32GetDatum(scale));
    }
  };

  // NOLINTNEXTLINE(readability-non-const-parameter): the caller adds to it.
  Sum& sum_of(Group group) const { return *reinterpret_cast<Sum*>(group + offset); }
  Group state_of_others(Group group) const { return group + offset + sizeof(Sum); }

  pg_attribute_always_inline bool add_ordinary(Group group, Datum value) const {
    // Before 15, round() gives no more decimals than 2,000.
    constexpr int kMostScale = 1000;
    const StoredNumeric number = StoredNumeric::of(bytes_of(value));
    Sum& sum = sum_of(group);
    ++sum.count;
    int128 units = 0;
    return number.find_units(&units) && number.scale <= kMostScale && sum.add(units, number.scale);
  }

  void add_other(Group group, Datum value, MemoryContext context) const {
    const NullableDatum argument{value, false};
    const Datum row = PointerGetDatum(&argument);
    others_->add_to_one(state_of_others(group), &row, 1, context);
  }

  Measure* others_;
  FmgrInfo sum_of_others_{};
};

}  // namespace

Measure* numeric_sum_measure(const Aggref* call) { return create<NumericSum>(call); }

}  // namespace hll::pg
