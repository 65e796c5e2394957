#include "pg/batch/rows/in_lists.h"
#include "pg/batch/rows/inspection.h"
#include "pg/batch/rows/key_table.h"

extern "C" {
#include "utils/array.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

class InList final : public Expression {
 public:
  InList(const ScalarArrayOpExpr* test, Oid equality, ArrayType* list, Expression* row_by_row)
      : row_by_row_(row_by_row),
        tested_(exprType(static_cast<Node*>(linitial(test->args))), equality, test->inputcollid),
        listed_(ARR_ELEMTYPE(list), equality, test->inputcollid),
        table_(&listed_, 1, 0, ALLOCSET_DEFAULT_MAXSIZE),
        if_found_(test->useOr) {
    ArrayIterator elements = array_create_iterator(list, 0, nullptr);
    for (NullableDatum element{}; array_iterate(elements, &element.value, &element.isnull);) {
      CHECK_FOR_INTERRUPTS();
      has_null_ |= element.isnull;
      const Vector key{&element.value, nullptr};
      KeyTable::Entry entry = nullptr;
      if (element.isnull) continue;
      table_.find(&key, 1, KeyTable::kUnlimited, &entry);
      is_short_ = is_short_ && count_ < kMostInShort && !listed_.reduce(key, 1, words_);
      if (is_short_) short_list_[count_++] = {words_[0], words_[kBatchRows]};
    }
    is_short_ = is_short_ && count_ > 0;
    if (is_short_) std::fill(short_list_ + count_, std::end(short_list_), short_list_[0]);
  }

  Vector evaluate(Batch& batch, Rows rows) override {
    const Vector column = batch.columns[0];
    VectorBuffer buffer;
    const Vector keys = packed(column, rows, &buffer);
    // PostgreSQL can mostly decide on a TOASTed text by its length, without fetching it.
    for (int i = 0; tested_.storage().length == -1 && i < rows.count; ++i) {
      if (!keys.is_null(i) && unlikely(is_toasted(keys.values[i]))) {
        return row_by_row_->evaluate(batch, rows);
      }
    }
    bool found[kBatchRows];
    if (is_short_) {
      compare_each(keys, rows.count, found);
    } else {
      look_up(keys, rows.count, found);
    }
    const bool* next = found;
    rows.for_each([&, if_found = if_found_](int row) {
      result_.nulls[row] = !*next;
      result_.values[row] = BoolGetDatum(*next++ == if_found);
    });
    return {result_.values, has_null_ ? result_.nulls : column.nulls};
  }

 private:
  static constexpr int kMostInShort = 4;

  void look_up(Vector keys, int count, bool* found) {
    KeyTable::Entry entries[kBatchRows];
    table_.find_by(&tested_, &keys, count, KeyTable::kClosed, entries);
    for (int i = 0; i < count; ++i) found[i] = table_.handle_of_row(i) != 0;
  }

  void compare_each(Vector keys, int count, bool* found) {
    tested_.reduce(keys, count, words_);
    for (int i = 0; i < count; ++i) {
      const auto is_equal = [&](int n) {
        return ((words_[i] ^ short_list_[n][0]) | (words_[kBatchRows + i] ^ short_list_[n][1])) ==
               0;
      };
      found[i] = is_equal(0) + is_equal(1) + is_equal(2) + is_equal(3) > 0 && !keys.is_null(i);
    }
  }

  Expression* row_by_row_;
  Key tested_;
  Key listed_;
  KeyTable table_;
  bool if_found_;
  bool has_null_ = false;
  // A few values whose words are no hashes. The first is repeated to fill the list.
  bool is_short_ = true;
  int count_ = 0;
  std::array<uint64, 2> short_list_[kMostInShort];
  uint64 words_[2 * kBatchRows] = {};
  VectorBuffer result_;
};

}  // namespace

Expression* in_list_for(Expr* operation, Expression* row_by_row) {
  if (!IsA(operation, ScalarArrayOpExpr) || calls_users_function(as_node(operation))) {
    return nullptr;
  }
  const ScalarArrayOpExpr* test = castNode(ScalarArrayOpExpr, operation);
  if (!IsA(lsecond(test->args), Const) || lsecond_node(Const, test->args)->constisnull) {
    return nullptr;
  }
  ArrayType* list = DatumGetArrayTypeP(lsecond_node(Const, test->args)->constvalue);
  const Oid equality = test->useOr ? test->opno : get_negator(test->opno);
  const bool fits = ARR_NDIM(list) > 0 && OidIsValid(equality) &&
                    Key::can_match(equality, exprType(static_cast<Node*>(linitial(test->args))),
                                   ARR_ELEMTYPE(list));
  return fits ? create<InList>(test, equality, list, row_by_row) : nullptr;
}

}  // namespace hll::pg
