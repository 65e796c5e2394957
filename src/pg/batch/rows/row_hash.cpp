#include "core/hash/value_hash.h"

#include "pg/batch/rows/compiler.h"
#include "pg/batch/rows/row_hash.h"
#include "pg/support/nodes.h"
#include "pg/values/value_hasher.h"

namespace hll::pg {
namespace {

class RowHash final : public Expression {
 public:
  RowHash(const List* fields, ExprContext* context)
      : count_(list_length(fields)),
        fields_(allocate_zeroed<Field>(count_)),
        context_(CurrentMemoryContext) {
    for (int i = 0; i < count_; ++i) {
      auto* source = static_cast<Expr*>(list_nth(fields, i));
      fields_[i] = {as_node(source), compile(source, context), nullptr};
    }
  }

  Vector evaluate(Batch& batch, Rows rows) override {
    const HashChain start(ValueClass::kRow);
    for (const int row : rows) new (&chains_[row]) HashChain(start);
    for (int i = 0; i < count_; ++i) {
      Field& field = fields_[i];
      const Vector values = field.values->evaluate(batch, rows);
      rows = rows.before(batch.count);
      // A type that cannot be hashed is an error only once there is a row.
      if (field.hasher == nullptr) {
        field.hasher =
            ValueHasher::make(exprType(field.source), exprCollation(field.source), context_);
      }
      for (const int row : rows) {
        chains_[row].add(values.is_null(row) ? hash_null() : (*field.hasher)(values.values[row]));
      }
    }
    for (const int row : rows) result_[row] = UInt64GetDatum(chains_[row].hash());
    return {result_, nullptr};
  }

 private:
  struct Field {
    Node* source;
    Expression* values;
    ValueHasher* hasher;
  };

  int count_;
  Field* fields_;
  MemoryContext context_;
  HashChain* chains_ = allocate<HashChain>(current_arena(), kBatchRows);
  Datum result_[kBatchRows];
};

}  // namespace

Expression* row_hash_for(const RowExpr* row, ExprContext* context) {
  return create<RowHash>(row->args, context);
}

}  // namespace hll::pg
