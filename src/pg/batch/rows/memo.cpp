#include <utility>

#include "pg/batch/rows/cache.h"
#include "pg/batch/rows/inspection.h"
#include "pg/batch/rows/key_table.h"
#include "pg/batch/rows/memo.h"

extern "C" {
#include "catalog/pg_type.h"
}

namespace hll::pg {
namespace {

constexpr int kMostInputs = 4;

class Memo final : public Cache {
 public:
  Memo(Expr* operation, const List* inputs, Expression* uncached, ExprContext* context)
      : Cache(operation, uncached, context), inputs_(inputs) {}

 private:
  struct Known {
    Datum value;
    bool is_null;
    bool is_computed;  // Or about to be, in this batch.
  };

  // After this many rows it judges whether inputs repeat often enough.
  static constexpr int kTrialRows = 4096;

  void start() override {
    table_ = create<KeyTable>(Key::for_images_of(inputs_), list_length(inputs_),
                              sizeof(Datum) + 2 * sizeof(bool), size_t{1024} * work_mem);
    gathered_ = allocate<VectorBuffer>(current_arena(), list_length(inputs_));
    rows_ = computed_rows_ = 0;
    has_nulls_ = false;
  }

  Known* known_in(KeyTable::Entry entry) const {
    return entry == table_->blank() ? nullptr : reinterpret_cast<Known*>(entry);
  }

  // While the table grows, few repeats are to be expected.
  bool has_failed_trial() {
    if (rows_ < kTrialRows) return false;
    const bool has_failed = (rows_ - computed_rows_) * (room() > 0 ? 32 : 3) < rows_;
    rows_ = computed_rows_ = 0;
    return has_failed;
  }

  // Later rows may be different, so it tries again, but ever more rarely.
  Vector give_up(Batch& batch, Rows rows) {
    pause(pause_rows_ *= 4);
    return uncached_->evaluate(batch, rows.before(batch.count));
  }

  Vector look_up(Batch& batch, Rows rows) override {
    if (has_failed_trial()) return give_up(batch, rows);
    Vector keys[kMostInputs];
    for (int k = 0; k < list_length(inputs_); ++k) {
      keys[k] = packed(batch.columns[k], rows, gathered_ + k);
    }
    KeyTable::Entry entries[kBatchRows];
    const size_t known = table_->size();
    const int strays =
        table_->find(keys, rows.count, {table_->memory() + room(), SIZE_MAX}, entries);
    rows_ += rows.count;
    if ((strays > 0 || table_->size() > known) && !compute_new(batch, rows, entries)) {
      return give_up(batch, rows);
    }
    const KeyTable::Entry* next = entries;
    rows.for_each([&](int row) {
      const Known* entry = known_in(*next++);
      if (unlikely(entry == nullptr)) return;
      result_.values[row] = entry->value;
      result_.nulls[row] = entry->is_null;
    });
    return result_.vector(has_nulls_);
  }

  // Computes the first row of each new entry, and the rows that have none. False if the table is of
  // no use, since results are large.
  bool compute_new(Batch& batch, Rows rows, const KeyTable::Entry* entries) {
    uint16 positions[kBatchRows];
    Known* made[kBatchRows];
    int count = 0;
    for (int i = 0; i < rows.count; ++i) {
      Known* entry = known_in(entries[i]);
      if (entry != nullptr && std::exchange(entry->is_computed, true)) continue;
      made[count] = entry;
      positions[count++] = rows.positions[i];
    }
    computed_rows_ += count;
    has_nulls_ |= compute(batch, {positions, count});
    for (int i = 0; i < count; ++i) {
      if (made[i] == nullptr) continue;
      NullableDatum result{result_.values[positions[i]], result_.nulls[positions[i]]};
      if (positions[i] >= batch.count || !keep(&result)) return false;
      made[i]->value = result.value;
      made[i]->is_null = result.isnull;
    }
    return true;
  }

  const List* inputs_;
  KeyTable* table_ = nullptr;
  VectorBuffer* gathered_ = nullptr;
  bool has_nulls_ = false;
  int rows_ = 0;
  int computed_rows_ = 0;
  int64 pause_rows_ = 4 * kTrialRows;
};

// Arithmetic, and comparing numbers.
bool is_as_fast_as_look_up(Expr* operation, const List* inputs) {
  const auto is_number = [](Node* value) {
    const Oid type = exprType(value);
    return type == BOOLOID || type == INT2OID || type == INT4OID || type == INT8OID ||
           type == FLOAT4OID || type == FLOAT8OID;
  };
  foreach_ptr (Node, input, inputs) {
    if (!is_number(input)) return false;
  }
  return is_number(as_node(operation)) && (IsA(operation, OpExpr) || IsA(operation, FuncExpr)) &&
         !calls_users_function(as_node(operation));
}

}  // namespace

Expression* with_memo(Expr* operation, const List* inputs, Expression* uncached,
                      ExprContext* context) {
  if (list_length(inputs) > kMostInputs || is_as_fast_as_look_up(operation, inputs)) {
    return uncached;
  }
  return create<Memo>(operation, inputs, uncached, context);
}

}  // namespace hll::pg
