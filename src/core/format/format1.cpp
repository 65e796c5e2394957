#include "core/format/format1.h"

namespace hll::format1 {
namespace {

unsigned entry_bits(const Params& params) { return params.log2m + params.regwidth; }
size_t dense_bytes(const Params& params) { return params.registers() * params.regwidth / 8; }
size_t sparse_bytes(const Params& params, size_t entries) {
  return (entries * entry_bits(params) + 7) / 8;
}

uint8_t* start(const Params& params, Encoding encoding, size_t body_bytes, Output* output) {
  uint8_t* header = output->reserve(kHeaderBytes + body_bytes);
  header[0] = 0x10U | static_cast<unsigned>(encoding);
  header[1] = (params.regwidth - 1U) << 5U | params.log2m;
  header[2] = (params.sparse ? 0x40U : 0U) | params.cutoff();
  return header + kHeaderBytes;
}

// Entries narrower than a byte can leave padding that reads as one more entry, (0, 0). Taking the
// maximum makes that harmless.
Status decode_sparse(uint8_t* registers, const View& view) {
  const unsigned bits = entry_bits(view.params);
  const unsigned regwidth = view.params.regwidth;
  const Bytes body = view.body;
  const auto apply = [=](uint64_t entry) {
    raise_register(registers,
                   {static_cast<uint32_t>(entry >> regwidth), low_bits(entry, regwidth)});
  };
  const size_t count = view.count;
  size_t i = 0;
  // The default parameters make whole 16-bit words.
  for (; bits == 16 && i < count; ++i) apply(body.data[2 * i] << 8U | body.data[2 * i + 1]);
  for (; i < count; ++i) {
    const size_t position = i * bits;
    const Bytes rest = body.from(position / 8);
    const uint64_t window = rest.size >= 8 ? load_be<uint64_t>(rest.data)
                                           : byte_swap(load_le_partial(rest.data, rest.size));
    apply(window << (position % 8) >> (64 - bits));
  }
  return {};
}

Status decode_dense(uint8_t* registers, const View& view) {
  const size_t count = view.params.registers();
  kernels_for(count).merge_packed(registers, view.body.data, count, view.params.regwidth);
  return {};
}

void write_entries(uint8_t* out, const View& sketch) {
  const unsigned bits = entry_bits(sketch.params);
  const unsigned regwidth = sketch.params.regwidth;
  uint64_t pending = 0;
  unsigned pending_bits = 0;
  for_each_filled(sketch.body, [&](Register entry) {
    pending = pending << bits | entry.index << regwidth | entry.value;
    for (pending_bits += bits; pending_bits >= 8; pending_bits -= 8) {
      *out++ = static_cast<uint8_t>(pending >> (pending_bits - 8));
    }
  });
  if (pending_bits > 0) *out = static_cast<uint8_t>(pending << (8 - pending_bits));
}

}  // namespace

Status parse(Bytes stored, StoredView* view) {
  if (stored.size < kHeaderBytes) return fail(Fault::kTooShort, stored.size, kHeaderBytes);
  const unsigned encoding = stored.data[0] & 0x0fU;
  const unsigned log2m = stored.data[1] & 0x1fU;
  const unsigned cutoff = stored.data[2] & 0x3fU;
  if (!valid_log2m(log2m)) return fail(Fault::kLog2m, log2m);
  if (!valid_cutoff(cutoff)) return fail(Fault::kCutoff, cutoff);

  const Params params =
      Params::format1(log2m, (stored.data[1] >> 5U) + 1, cutoff, (stored.data[2] & 0x40U) != 0);
  const Bytes body = stored.from(kHeaderBytes);
  view->encoding = static_cast<Encoding>(encoding);
  View& content = *view;
  size_t expected = 0;
  switch (view->encoding) {
    case Encoding::kUndefined: content = View::of_nothing(params, Kind::kUndefined); break;
    case Encoding::kEmpty: content = View::of_nothing(params, Kind::kEmpty); break;
    case Encoding::kList: {
      content = View::of_items(params, body, true);
      expected = view->count * params.item_bytes();
      const size_t ordered = first_disorder(params, body.data, view->count);
      if (ordered != view->count) return fail(Fault::kOrder, ordered);
      break;
    }
    case Encoding::kSparse:
      content = View::of_encoded(params, body, body.size * 8 / entry_bits(params), decode_sparse);
      expected = sparse_bytes(params, view->count);
      break;
    case Encoding::kDense:
      content = View::of_encoded(params, body, 0, decode_dense);
      expected = dense_bytes(params);
      break;
    default: return fail(Fault::kEncoding, encoding);
  }
  return body.size == expected ? Status{} : fail(Fault::kLength, body.size, expected);
}

void encode(const View& sketch, Output* output, int max_sparse) {
  const Params& params = sketch.params;
  if (sketch.kind != Kind::kRegisters) {
    uint8_t* body = start(params, plain_encoding(sketch.kind), sketch.body.size, output);
    std::copy_n(sketch.body.data, sketch.body.size, body);
    return;
  }
  const size_t count = params.registers();
  const Kernels& kernels = kernels_for(count);
  if (params.sparse) {
    const size_t filled = kernels.count_filled(sketch.body.data, count);
    if (max_sparse == kSmallerEncoding ? filled * entry_bits(params) < count * params.regwidth
                                       : filled <= static_cast<size_t>(max_sparse)) {
      write_entries(start(params, Encoding::kSparse, sparse_bytes(params, filled), output), sketch);
      return;
    }
  }
  uint8_t* body = start(params, Encoding::kDense, dense_bytes(params), output);
  kernels.pack(body, sketch.body.data, count, params.regwidth);
}

}  // namespace hll::format1
