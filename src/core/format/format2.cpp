#include "core/format/format2.h"

#include "core/exact/stored_set.h"
#include "core/format/compact.h"
#include "core/format/prefix_list.h"

namespace hll::format2 {
namespace {

constexpr size_t kEntryBytes = sizeof(Token::Word);

size_t planes_bytes(const Params& params) { return kPlanes * params.registers() / 8; }
size_t sparse_limit(const Params& params) { return planes_bytes(params) / kEntryBytes; }
unsigned highest_base(const Params& params) { return params.max_value() - (kEscape - 1); }

Register entry_at(const uint8_t* entries, size_t i) {
  return Token::unpack(Token::key(entries + i * kEntryBytes));
}

// Tokens and sparse entries are both registers, at different precisions. Only tokens may share an
// index.
Status check_entries(Bytes body, unsigned log2m, unsigned max_value, unsigned ignored_bits) {
  const uint8_t* entries = body.data;
  const size_t count = body.size / kEntryBytes;
  const auto bad_value = [=](size_t i) { return entry_at(entries, i).value - 1 >= max_value; };
  const auto bad_order = [=](size_t i) {
    return Token::key(entries + i * kEntryBytes) >> ignored_bits <=
           Token::key(entries + (i - 1) * kEntryBytes) >> ignored_bits;
  };

  // No early exit, so that the compiler can vectorize the usual case.
  unsigned faults = bad_value(0);
  for (size_t i = 1; i < count; ++i) faults |= unsigned{bad_value(i)} | unsigned{bad_order(i)};
  for (size_t i = 0; faults != 0 && i < count; ++i) {
    if (bad_value(i)) return fail(Fault::kValue, entry_at(entries, i).value, max_value);
    if (i > 0 && bad_order(i)) return fail(Fault::kOrder, i);
  }
  const size_t last = count - 1;
  return entry_at(entries, last).index >> log2m == 0 ? Status{} : fail(Fault::kOrder, last);
}

Status decode_sparse(uint8_t* registers, const View& view) {
  for (size_t i = 0; i < view.count; ++i) raise_register(registers, entry_at(view.body.data, i));
  return {};
}

// The view's body starts with the base.
Status decode_dense(uint8_t* registers, const View& view) {
  const Bytes planes = view.body.from(1);
  const Bytes exceptions = planes.from(planes_bytes(view.params));
  HLL_TRY(check_values(exceptions, view.params));
  const size_t count = view.params.registers();
  return kernels_for(count).merge_planes(registers, planes.data, count, view.body.data[0],
                                         exceptions)
             ? Status{}
             : fail(Fault::kExceptions, exceptions.size);
}

Status parse_entries(const Params& params, Bytes body, bool list, View* view) {
  const size_t limit = list ? params.list_limit() : sparse_limit(params);
  const size_t count = body.size / kEntryBytes;
  if (body.size % kEntryBytes != 0) return fail(Fault::kLength, body.size, count * kEntryBytes);
  if (count == 0 || count > limit) return fail(Fault::kEntryCount, count, limit);
  if (list) {
    *view = View::of_items(params, body, true);
    return check_entries(body, kTokenLog2m, params.family().highest_value, 0);
  }
  *view = View::of_encoded(params, body, count, decode_sparse);
  return check_entries(body, params.log2m, params.max_value(), Token::kValueBits);
}

uint8_t* start(const Params& params, Encoding encoding, unsigned base, size_t body_bytes,
               Output* output) {
  uint8_t* header = output->reserve(kHeaderBytes + body_bytes);
  store_le(header, header_word(params, encoding, base));
  return header + kHeaderBytes;
}

void encode_dense(const View& sketch, const Histogram& histogram, Output* output) {
  const Params& params = sketch.params;
  // The lowest base whose window covers the most registers.
  unsigned base = 0;
  size_t most = 0;
  size_t covered = 0;
  for (unsigned value = 0; value < kEscape - 1; ++value) covered += histogram.counts[value];
  for (unsigned candidate = 0; candidate <= highest_base(params); ++candidate) {
    covered += histogram.counts[candidate + kEscape - 1];
    if (covered > most) {
      most = covered;
      base = candidate;
    }
    covered -= histogram.counts[candidate];
  }
  const size_t count = params.registers();
  uint8_t* body =
      start(params, Encoding::kDense, base, planes_bytes(params) + count - most, output);
  kernels_for(count).split_planes(body, sketch.body.data, count, base);
}

Status parse_set(Bytes stored, StoredView* view) {
  for (size_t i = 1; i < kHeaderBytes; ++i) {
    if (stored.data[i] != (header_word(Params::of_sets(), Encoding::kSet, 0) >> 8 * i & 0xffU)) {
      return fail(Fault::kHeaderByte, stored.data[i], i);
    }
  }
  stored_set::Sections sections{};
  HLL_TRY(stored_set::parse(stored.from(kHeaderBytes), &sections));
  *view = {View::of_set(stored.from(kHeaderBytes), sections.members(), Representation::kStoredSet),
           Encoding::kSet};
  return {};
}

}  // namespace

Status parse(Bytes stored, StoredView* view) {
  if (stored.size < kHeaderBytes) return fail(Fault::kTooShort, stored.size, kHeaderBytes);
  const auto encoding = static_cast<Encoding>(stored.data[0] & 0x0fU);
  if (encoding == Encoding::kSet) return parse_set(stored, view);
  const auto hash = static_cast<Hash>(stored.data[1]);
  const unsigned log2m = stored.data[2];
  const uint8_t base = stored.data[3];
  if (hash == Hash::kCaller || !is_hash_id(stored.data[1])) {
    return fail(Fault::kHashId, stored.data[1]);
  }
  if (!valid_log2m(log2m)) return fail(Fault::kLog2m, log2m);

  Params params = Params::format2(hash, log2m);
  const Bytes body = stored.from(kHeaderBytes);
  view->encoding = encoding;
  if (encoding == Encoding::kList && base != 0 && params.family().is_bigquery) {
    HLL_TRY(params.set_detail_code(base));
    return prefix_list::parse(params, body, view);
  }
  const unsigned most_base = encoding == Encoding::kDense ? highest_base(params) : 0;
  if (base > most_base) return fail(Fault::kBase, base, most_base);
  View& content = *view;
  switch (encoding) {
    case Encoding::kEmpty:
      content = View::of_nothing(params, Kind::kEmpty);
      return body.size == 0 ? Status{} : fail(Fault::kLength, body.size, 0);
    case Encoding::kList:
    case Encoding::kSparse: return parse_entries(params, body, encoding == Encoding::kList, view);
    case Encoding::kDense:
      content = View::of_encoded(params, stored.from(kHeaderBytes - 1), 0, decode_dense);
      return body.size >= planes_bytes(params)
                 ? Status{}
                 : fail(Fault::kLength, body.size, planes_bytes(params));
    case Encoding::kCompact:
      content = View::of_encoded(params, body, 0, compact::decode);
      return {};
    default: return fail(Fault::kEncoding, static_cast<unsigned>(encoding));
  }
}

void encode_set(ExactSet& set, Output* output) {
  stored_set::encode(set, kHeaderBytes, output);
  store_le(output->block + output->prefix,
           output->size > kHeaderBytes
               ? header_word(Params::of_sets(), Encoding::kSet, 0)
               : header_word(Params::format2(Hash::kXxh3, kDefaultLog2m), Encoding::kEmpty, 0));
}

void encode(const View& sketch, Output* output) {
  const Params& params = sketch.params;
  if (sketch.kind == Kind::kList && params.has_prefixes()) {
    uint8_t* body = start(params, Encoding::kList, params.detail_code(),
                          sketch.count * prefix_list::kMostBytesEach, output);
    output->size = kHeaderBytes + prefix_list::encode(sketch, body);
    return;
  }
  if (sketch.kind != Kind::kRegisters) {
    uint8_t* body = start(params, plain_encoding(sketch.kind), 0, sketch.body.size, output);
    std::copy_n(sketch.body.data, sketch.body.size, body);
    return;
  }
  const Histogram histogram = Histogram::of(sketch.body.data, sketch.body.size);
  const size_t filled = params.registers() - histogram.counts[0];
  if (filled > sparse_limit(params)) {
    encode_dense(sketch, histogram, output);
    return;
  }
  const Encoding encoding = filled == 0 ? Encoding::kEmpty : Encoding::kSparse;
  uint8_t* out = start(params, encoding, 0, filled * kEntryBytes, output);
  for_each_filled(sketch.body, [&](Register entry) {
    store_le(out, Token::pack(entry));
    out += kEntryBytes;
  });
}

void encode_compactly(const View& sketch, Output* output) {
  encode(sketch, output);
  const size_t plain = output->size - kHeaderBytes;
  auto* body = allocate<uint8_t>(output->arena, plain + 8);
  std::memset(body, 0, plain + 8);
  const size_t size = compact::encode(sketch.body, body, plain, output->arena);
  if (size < plain) {
    uint8_t* header = output->block + output->prefix;
    store_le(header, header_word(sketch.params, Encoding::kCompact, 0));
    std::memcpy(header + kHeaderBytes, body, size);
    output->size = kHeaderBytes + size;
  }
  host::release(body);
}

}  // namespace hll::format2
