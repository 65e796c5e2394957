// It reads a document where it lies, and leaves whatever is unusual to PostgreSQL's function.
#include "pg/batch/rows/json_fields.h"
#include "pg/values/stored_json.h"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
}

namespace hll::pg {
namespace {

class JsonField final : public Expression {
 public:
  JsonField(const Call& call, const Bytes* path, int depth, bool gives_text)
      : row_by_row_(call.row_by_row), path_(path), depth_(depth), gives_text_(gives_text) {}

  Vector evaluate(Batch& batch, Rows rows) override {
    const Vector documents = batch.columns[0];
    free_ = copies_ + sizeof(uint64);
    has_nulls_ = false;
    uint16 positions[kBatchRows];
    const Rows unusual = rows.where(positions, [&](int row) {
      if (documents.is_null(row)) return !give_null(row);
      return !give(StoredJson::of(documents.values[row]).at(path_, depth_), row);
    });
    if (unusual.count == 0) return result_.vector(has_nulls_);
    const Vector computed = row_by_row_->evaluate(batch, unusual);
    result_.take(computed, unusual.before(batch.count));
    return result_.vector(true);
  }

 private:
  // These return whether the row has its result.
  bool give(StoredJson value, int row) {
    if (value.type == StoredJson::kAbsent) return give_null(row);
    if (!gives_text_) return value.type == JENTRY_ISCONTAINER && give_copy(value.bytes, row);
    char digits[MAXINT8LEN + 1];
    int64 whole = 0;
    switch (value.type) {
      case JENTRY_ISSTRING: return give_copy(value.bytes, row);
      case JENTRY_ISNULL: return give_null(row);
      case JENTRY_ISBOOL_TRUE: return give_copy(bytes_of_chars("true", 4), row);
      case JENTRY_ISBOOL_FALSE: return give_copy(bytes_of_chars("false", 5), row);
      case JENTRY_ISNUMERIC:
        return value.find_integer(&whole) &&
               give_copy(bytes_of_chars(digits, pg_lltoa(whole, digits)), row);
      default: return false;
    }
  }

  bool give_null(int row) { return has_nulls_ = result_.nulls[row] = true; }

  bool give_copy(Bytes bytes, int row) {
    const size_t size = VARHDRSZ + bytes.size;
    if (size > static_cast<size_t>(std::end(copies_) - free_)) return false;
    SET_VARSIZE(free_, size);
    std::memcpy(free_ + VARHDRSZ, bytes.data, bytes.size);
    result_.values[row] = PointerGetDatum(free_);
    result_.nulls[row] = false;
    free_ += INTALIGN(size);
    return true;
  }

  Expression* row_by_row_;
  const Bytes* path_;
  int depth_;
  bool gives_text_;
  bool has_nulls_ = false;
  VectorBuffer result_;
  char* free_ = nullptr;
  alignas(uint64) char copies_[128 * kBatchRows];
};

}  // namespace

Expression* json_field_for(const Call& call) {
  const bool has_name =
      call.function == F_JSONB_OBJECT_FIELD || call.function == F_JSONB_OBJECT_FIELD_TEXT;
  const bool has_path =
      call.function == F_JSONB_EXTRACT_PATH || call.function == F_JSONB_EXTRACT_PATH_TEXT;
  if ((!has_name && !has_path) || call.constant(1) == nullptr) return nullptr;
  Datum name = call.constant(1)->constvalue;
  Datum* names = &name;
  int depth = 1;
  if (has_path) {
    ArrayType* array = DatumGetArrayTypeP(name);
    if (array_contains_nulls(array) || ARR_NDIM(array) == 0) return nullptr;
    deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &names, nullptr, &depth);
  }
  auto* path = allocate_zeroed<Bytes>(depth);
  std::transform(names, names + depth, path, [](Datum each) { return bytes_of(each); });
  return create<JsonField>(call, path, depth, get_func_rettype(call.function) == TEXTOID);
}

}  // namespace hll::pg
