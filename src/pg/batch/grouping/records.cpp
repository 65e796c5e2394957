#include "pg/batch/grouping/records.h"
#include "pg/support/string_info.h"

namespace hll::pg {
namespace {

constexpr uint16 kGroup = PG_UINT16_MAX;
enum Flag : uint8_t { kPacked, kAligned, kNull };

constexpr size_t kMeasureOffset = sizeof(uint32);
constexpr size_t kFlagsOffset = kMeasureOffset + sizeof(uint16);

uint8_t* at(StringInfo out, int offset) { return reinterpret_cast<uint8_t*>(out->data + offset); }

void align(StringInfo out) { extend(out, MAXALIGN(out->len) - out->len); }

class RecordWriter {
 public:
  RecordWriter(uint16 next_measure, int values, StringInfo out) : out_(out), start_(out->len) {
    Assert(start_ % MAXIMUM_ALIGNOF == 0);
    store_native(extend(out, kFlagsOffset + values) + kMeasureOffset, next_measure);
  }

  void add(NullableDatum value, Storage storage) {
    const Flag flag = value.isnull ? kNull : append(value.value, storage);
    at(out_, start_)[kFlagsOffset + values_++] = flag;
  }

  void add_keys(const Layout& layout, const NullableDatum* keys) {
    for (int k = 0; k < layout.key_count; ++k) add(keys[k], layout.fields[k].storage);
  }

  void finish() {
    align(out_);
    store_native<uint32>(at(out_, start_), out_->len - start_);
  }

 private:
  Flag append(Datum value, Storage storage) {
    if (storage.by_value) {
      store_le<uint64>(extend(out_, sizeof(uint64)), value);
      out_->len -= static_cast<int>(sizeof(uint64)) - storage.length;
      return kPacked;
    }
    const char* data = DatumGetPointer(storage.length == -1 ? flattened(value) : value);
    const Flag flag = storage.length == -1 && VARATT_IS_1B(data) ? kPacked : kAligned;
    if (flag == kAligned) align(out_);
    const size_t size = storage.size_of(PointerGetDatum(data));
    std::memcpy(extend(out_, size), data, size);
    return flag;
  }

  StringInfo out_;
  int start_;
  int values_ = 0;
};

uint16 next_measure_of(Bytes record) { return load_native<uint16>(record.data + kMeasureOffset); }

}  // namespace

void write_row(const Layout& layout, const Batch& batch, int row, int next_measure,
               StringInfo out) {
  Assert(next_measure < layout.measure_count && next_measure < kGroup);
  RecordWriter record(next_measure, layout.field_count, out);
  for (int i = 0; i < layout.field_count; ++i) {
    const Vector& column = batch.columns[layout.fields[i].column];
    record.add({column.values[row], column.is_null(row)}, layout.fields[i].storage);
  }
  record.finish();
}

size_t typical_row_bytes(const Layout& layout, const Batch& batch) {
  size_t bytes = kFlagsOffset + layout.field_count;
  for (int i = 0; i < layout.field_count; ++i) {
    const Field field = layout.fields[i];
    const Vector& column = batch.columns[field.column];
    const auto size_in = [&](int row) {
      return column.is_null(row) ? 0 : field.storage.size_of(column.values[row]);
    };
    bytes += std::min(size_in(0), size_in(batch.count - 1));
  }
  return MAXALIGN(bytes);
}

void append_states(const Layout& layout, Group group, StringInfo out) {
  for (int m = 0; m < layout.measure_count; ++m) {
    extend(out, sizeof(uint32));
    const int start = out->len;
    layout.measures[m]->write(group, out);
    store_native<uint32>(at(out, start) - sizeof(uint32), out->len - start);
  }
}

void merge_states(const Layout& layout, Group group, Bytes states, MemoryContext context) {
  for (int m = 0; m < layout.measure_count; ++m) {
    const size_t size = load_native<uint32>(states.data);
    Assert(sizeof(uint32) + size <= states.size);
    layout.measures[m]->merge(group, {states.data + sizeof(uint32), size}, context);
    states = states.from(sizeof(uint32) + size);
  }
  Assert(states.size < MAXIMUM_ALIGNOF);
}

void write_group(const Layout& layout, const NullableDatum* keys, Group group, StringInfo out) {
  RecordWriter record(kGroup, layout.key_count, out);
  record.add_keys(layout, keys);
  append_states(layout, group, out);
  record.finish();
}

void write_group(const Layout& layout, const NullableDatum* keys, Bytes states, StringInfo out) {
  RecordWriter record(kGroup, layout.key_count, out);
  record.add_keys(layout, keys);
  std::memcpy(extend(out, states.size), states.data, states.size);
  record.finish();
}

RecordReader::RecordReader(const Layout& layout)
    : layout_(layout),
      buffers_(allocate<VectorBuffer>(current_arena(), layout.field_count)),
      columns_(allocate_zeroed<Vector>(layout.column_count)) {}

void RecordReader::open(Bytes block) {
  Assert(reinterpret_cast<uintptr_t>(block.data) % MAXIMUM_ALIGNOF == 0);
  rest_ = block;
}

Batch RecordReader::read() {
  if (rest_.size == 0) return {columns_, 0};
  has_groups_ = next_measure_of(rest_) == kGroup;
  has_begun_rows_ = false;
  const int value_count = has_groups_ ? layout_.key_count : layout_.field_count;
  bool has_nulls = false;
  size_t detoasted_bytes = 0;

  int row = 0;
  for (; row < kBatchRows && detoasted_bytes <= kColumnBytes && rest_.size > 0 &&
         (next_measure_of(rest_) == kGroup) == has_groups_;
       ++row) {
    const Bytes record{rest_.data, load_native<uint32>(rest_.data)};
    Assert(record.size <= rest_.size);
    next_measures_[row] = next_measure_of(record);
    has_begun_rows_ |= next_measures_[row] > 0;
    const uint8_t* next = record.data + kFlagsOffset + value_count;
    for (int i = 0; i < value_count; ++i) {
      const uint8_t flag = record.data[kFlagsOffset + i];
      has_nulls |= buffers_[i].nulls[row] = flag == kNull;
      if (flag == kNull) continue;
      const Storage storage = layout_.fields[i].storage;
      if (storage.by_value) {
        buffers_[i].values[row] = widened(load_le_partial(next, storage.length), storage.length);
        next += storage.length;
        continue;
      }
      if (flag == kAligned) next = record.data + MAXALIGN(next - record.data);
      const Datum value = buffers_[i].values[row] = PointerGetDatum(next);
      detoasted_bytes += storage.detoasted_size_of(value);
      next += storage.size_of(value);
    }
    records_[row] = record;
    states_[row] = record.from(next - record.data);
    rest_ = rest_.from(record.size);
  }
  for (int i = 0; i < value_count; ++i) {
    columns_[layout_.fields[i].column] = buffers_[i].vector(has_nulls);
  }
  return {columns_, row};
}

}  // namespace hll::pg
