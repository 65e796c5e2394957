#include "core/interop/trino.h"

#include "core/hash/murmur.h"

namespace hll::trino {
namespace {

using foreign::reversed;

enum Layout : uint8_t { kOldDense = 1, kSparse = 2, kDense = 3 };

constexpr size_t kSparseHeaderBytes = 4;
constexpr size_t kDenseHeaderBytes = 3;
constexpr unsigned kHighestNibble = 15;

uint32_t load_16(const uint8_t* from) { return from[0] | from[1] << 8U; }

uint8_t* store_16(uint8_t* to, size_t number) {
  to[0] = static_cast<uint8_t>(number);
  to[1] = static_cast<uint8_t>(number >> 8U);
  return to + 2;
}

Status check_size(Bytes bytes, size_t size) {
  if (bytes.size < size) return fail(Fault::kCutShort, bytes.size, size);
  return bytes.size == size ? Status{} : fail(Fault::kLength, bytes.size - 2, size - 2);
}

Status read_sparse(Bytes bytes, const Params& params, Sketch* result) {
  const size_t count = load_16(bytes.data + 2);
  HLL_TRY(check_size(bytes, kSparseHeaderBytes + 4 * count));
  HLL_TRY(result->admit(params));
  uint32_t previous = 0;
  for (size_t i = 0; i < count; ++i) {
    const Register entry =
        Token::unpack(load_le<uint32_t>(bytes.data + kSparseHeaderBytes + 4 * i));
    const unsigned highest = params.family().highest_value - 1;
    if (entry.value > highest) return fail(Fault::kValue, entry.value, highest);
    if (i > 0 && entry.index <= previous) return fail(Fault::kOrder, i);
    previous = entry.index;
    // Any hash with that index and that many zeros gives the same token.
    const uint64_t first_one =
        entry.value < highest ? uint64_t{1} << (kTokenLog2m + entry.value) : 0;
    result->add(reversed(entry.index, kTokenLog2m) | first_one);
  }
  return {};
}

Status read_dense(Bytes bytes, const Params& params, Sketch* result) {
  const size_t count = params.registers();
  const size_t nibbles_end = kDenseHeaderBytes + count / 2;
  if (bytes.size < nibbles_end + 2) return fail(Fault::kCutShort, bytes.size, nibbles_end + 2);
  const bool is_old = bytes.data[0] == kOldDense;
  const size_t indexes = is_old ? nibbles_end : nibbles_end + 2;
  size_t overflows = is_old ? 1 : load_16(bytes.data + nibbles_end);
  const size_t excesses = indexes + 2 * overflows;
  HLL_TRY(check_size(bytes, excesses + overflows));
  if (is_old && (load_16(bytes.data + indexes) >= 0x8000 || bytes.data[excesses] == 0)) {
    overflows = 0;
  }
  const unsigned baseline = bytes.data[2];
  if (baseline > params.max_value()) return fail(Fault::kBase, baseline, params.max_value());

  return foreign::import_registers(params, result, [&](uint8_t* registers) {
    for (uint32_t pair = 0; pair < count / 2; ++pair) {
      const unsigned nibbles = bytes.data[kDenseHeaderBytes + pair];
      const uint32_t even = reversed(2 * pair, params.log2m);
      registers[even] = baseline + (nibbles >> 4U);
      registers[even + count / 2] = baseline + (nibbles & 15U);
    }
    for (size_t i = 0; i < overflows; ++i) {
      const uint32_t index = load_16(bytes.data + indexes + 2 * i);
      uint8_t& value = registers[reversed(index, params.log2m)];
      if (index >= count || value != baseline + kHighestNibble) return fail(Fault::kOrder, i);
      value = std::min(value + bytes.data[excesses + i], UINT8_MAX);
    }
    return Status{};
  });
}

// Writes a list's tokens as ascending entries, with only the highest of each index. Returns how
// many there are.
size_t sorted_entries(const View& list, uint32_t* entries) {
  for (size_t i = 0; i < list.count; ++i) {
    const Register token = Token::unpack(Token::key(list.body.data + i * sizeof(Token::Word)));
    entries[i] = Token::pack({reversed(token.index, kTokenLog2m), token.value - 1});
  }
  std::sort(entries, entries + list.count);
  size_t kept = 0;
  for (size_t i = 0; i < list.count; ++i) {
    if (i + 1 == list.count ||
        Token::unpack(entries[i + 1]).index != Token::unpack(entries[i]).index) {
      entries[kept++] = entries[i];
    }
  }
  return kept;
}

// Our lists are shorter than the m / 8 entries that the engines keep sparse.
void write_sparse(const View& list, Output* output) {
  auto* entries = allocate<uint32_t>(output->arena, list.count);
  const size_t count = sorted_entries(list, entries);
  uint8_t* out = output->reserve(kSparseHeaderBytes + 4 * count);
  *out++ = kSparse;
  *out++ = list.params.log2m;
  out = store_16(out, count);
  for (size_t i = 0; i < count; ++i) store_le(out + 4 * i, entries[i]);
  host::release(entries);
}

void write_dense(const uint8_t* registers, const Params& params, Output* output) {
  const size_t count = params.registers();
  const unsigned baseline = *std::min_element(registers, registers + count);
  const size_t overflows = std::count_if(registers, registers + count, [=](uint8_t value) {
    return value > baseline + kHighestNibble;
  });
  uint8_t* out = output->reserve(kDenseHeaderBytes + count / 2 + 2 + 3 * overflows);
  *out++ = kDense;
  *out++ = params.log2m;
  *out++ = baseline;
  uint8_t* indexes = store_16(out + count / 2, overflows);
  uint8_t* excesses = indexes + 2 * overflows;
  for (uint32_t i = 0; i < count; ++i) {
    const unsigned height = registers[reversed(i, params.log2m)] - baseline;
    const unsigned nibble = std::min(height, kHighestNibble);
    out[i / 2] = i % 2 == 0 ? nibble << 4U : out[i / 2] | nibble;
    if (height == nibble) continue;
    indexes = store_16(indexes, i);
    *excesses++ = height - nibble;
  }
}

}  // namespace

uint64_t digest(Bytes value) { return reversed(Murmur3::of_bytes(value, 0)); }

bool has_header(Bytes bytes) {
  return bytes.size >= kSparseHeaderBytes && bytes.data[0] >= kOldDense &&
         bytes.data[0] <= kDense && kLog2m.has(bytes.data[1]);
}

Status decode(Bytes bytes, Sketch* result) {
  if (bytes.size < kSparseHeaderBytes) {
    return fail(Fault::kTooShort, bytes.size, kSparseHeaderBytes);
  }
  const uint8_t layout = bytes.data[0];
  if (layout < kOldDense || layout > kDense) return fail(Fault::kEncoding, layout);
  HLL_TRY(kLog2m.check(bytes.data[1]));
  const Params params = Params::format2(Hash::kTrino, bytes.data[1]);
  return (layout == kSparse ? read_sparse : read_dense)(bytes, params, result);
}

Status encode(const View& view, Output* output) {
  if (view.kind == Kind::kRegisters) {
    return foreign::export_registers(view, view.params, output, write_dense);
  }
  write_sparse(view, output);
  return {};
}

}  // namespace hll::trino
