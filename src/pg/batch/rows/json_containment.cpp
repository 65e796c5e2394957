#include "pg/batch/rows/json_containment.h"
#include "pg/values/stored_json.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace hll::pg {
namespace {

constexpr int kMostDepth = 8;

struct Leaf {
  Bytes path[kMostDepth];
  int depth;
  StoredJson value;
};

class JsonContainment final : public Expression {
 public:
  JsonContainment(Expression* row_by_row, List* leaves)
      : row_by_row_(row_by_row), leaves_(leaves) {}

  Vector evaluate(Batch& batch, Rows rows) override {
    const Vector documents = batch.columns[0];
    uint16 positions[kBatchRows];
    const Rows unusual = without_nulls(documents, rows, positions).where(positions, [&](int row) {
      return !decide(StoredJson::of(documents.values[row]), &result_.values[row]);
    });
    if (unusual.count > 0) result_.take(row_by_row_->evaluate(batch, unusual), unusual);
    return {result_.values, documents.nulls};
  }

 private:
  bool decide(StoredJson document, Datum* result) const {
    bool has_all = true;
    foreach_ptr (Leaf, leaf, leaves_) {
      const StoredJson found = document.at(leaf->path, leaf->depth);
      if (found.type == StoredJson::kUnusual) return false;
      if (found.type == JENTRY_ISNUMERIC && leaf->value.type == JENTRY_ISNUMERIC) {
        int64 own = 0;
        int64 wanted = 0;
        if (!found.find_integer(&own) || !leaf->value.find_integer(&wanted)) return false;
        has_all &= own == wanted;
      } else {
        has_all &= found.type == leaf->value.type && are_same_bytes(found.bytes, leaf->value.bytes);
      }
    }
    *result = BoolGetDatum(has_all);
    return true;
  }

  Expression* row_by_row_;
  List* leaves_;
  VectorBuffer result_;
};

// NIL if it has an array or an empty object, whose containment follows other rules.
List* leaves_of(Jsonb* document) {
  List* leaves = NIL;
  Leaf leaf{};
  JsonbValue part;
  JsonbIterator* parts = JsonbIteratorInit(&document->root);
  for (JsonbIteratorToken token; (token = JsonbIteratorNext(&parts, &part, false)) != WJB_DONE;) {
    if (token == WJB_BEGIN_ARRAY) return NIL;
    if (token == WJB_BEGIN_OBJECT && (part.val.object.nPairs == 0 || ++leaf.depth > kMostDepth)) {
      return NIL;
    }
    if (token == WJB_END_OBJECT) --leaf.depth;
    if (token == WJB_KEY) {
      leaf.path[leaf.depth - 1] = bytes_of_chars(part.val.string.val, part.val.string.len);
    }
    if (token != WJB_VALUE) continue;
    leaf.value = StoredJson::of(PointerGetDatum(document)).at(leaf.path, leaf.depth);
    if (leaf.value.type == StoredJson::kUnusual) return NIL;
    leaves = lappend(leaves, create<Leaf>(leaf));
  }
  return leaves;
}

}  // namespace

Expression* json_containment_for(const Call& call) {
  if (call.function != F_JSONB_CONTAINS || call.constant(1) == nullptr) return nullptr;
  List* leaves = leaves_of(DatumGetJsonbP(call.constant(1)->constvalue));
  return leaves == NIL ? nullptr : create<JsonContainment>(call.row_by_row, leaves);
}

}  // namespace hll::pg
