#include "core/interop/bigquery.h"

#include <cmath>

#include "core/estimate/estimate.h"
#include "core/hash/fingerprint2011.h"
#include "core/interop/protobuf.h"

namespace hll::bigquery {
namespace {

using foreign::reversed;

enum Field : uint8_t { kKind = 1, kAdded = 2, kVersion = 3, kValueType = 4, kState = 112 };
enum StateField : uint8_t { kEntryCount = 2, kPrecision, kSparsePrecision, kDense, kSparse };

constexpr unsigned kOurVersion = 2;
constexpr unsigned kMostSparseLog2m = 25;
// More than all the fields but the registers or entries take.
constexpr size_t kMostOverhead = 64;

struct ValueType {
  unsigned code;
  Hash hash;
};
constexpr ValueType kValueTypes[] = {{0, Hash::kBigQueryUntyped},
                                     {7, Hash::kBigQueryInt32},
                                     {8, Hash::kBigQueryInteger},
                                     {11, Hash::kBigQueryString}};

const ValueType* type_with(Hash hash) {
  return std::find_if(std::begin(kValueTypes), std::end(kValueTypes),
                      [=](const ValueType& type) { return type.hash == hash; });
}

struct Entries {
  unsigned log2m;
  unsigned sparse_log2m;

  unsigned extra_bits() const { return sparse_log2m - log2m; }
  uint32_t flag() const { return 1U << std::max(sparse_log2m, log2m + Token::kValueBits); }

  uint32_t of_token(Register token) const {
    const Register folded = fold_register(token, kTokenLog2m, sparse_log2m);
    const uint32_t top = reversed(folded.index, sparse_log2m);
    if (low_bits(top, extra_bits()) != 0) return top;
    return flag() + Token::pack({top >> extra_bits(), folded.value});
  }

  // Its value is 0 if there is no such entry.
  Register register_of(uint64_t entry) const {
    if (entry >= flag()) {
      const Register flagged = Token::unpack(static_cast<uint32_t>(entry - flag()));
      if ((entry - flag()) >> (log2m + Token::kValueBits) != 0 || flagged.value == 0) return {};
      return {reversed(flagged.index, log2m), flagged.value + extra_bits()};
    }
    if (entry >> sparse_log2m != 0 || low_bits(entry, extra_bits()) == 0) return {};
    return fold_register({reversed(static_cast<uint32_t>(entry), sparse_log2m), 0}, sparse_log2m,
                         log2m);
  }
};

Status read_entries(Bytes differences, Entries entries, uint64_t claimed, uint8_t* registers) {
  uint64_t entry = 0;
  size_t count = 0;
  for (; differences.size > 0; ++count) {
    uint64_t step = 0;
    if (!protobuf::read_varint(&differences, &step)) return fail(Fault::kField, kSparse);
    entry += step;
    const Register update = entries.register_of(entry);
    if (step == 0 || step > UINT32_MAX || update.value == 0) return fail(Fault::kOrder, count);
    raise_register(registers, update);
  }
  return count == claimed ? Status{} : fail(Fault::kClaimedCount, count, claimed);
}

Status read_state(Bytes state, Hash hash, Sketch* result) {
  uint64_t numbers[kSparse + 1] = {};
  Bytes contents[kSparse + 1] = {};
  HLL_TRY(protobuf::read_fields(state, [&](uint64_t field, uint64_t number, Bytes content) {
    if (field > kSparse) return;
    numbers[field] = number;
    contents[field] = content;
  }));
  // ZetaSketch goes lower than BigQuery.
  HLL_TRY((foreign::Log2mRange{kMinLog2m, kLog2m.highest}.check(numbers[kPrecision])));
  const Params params = Params::format2(hash, numbers[kPrecision]);
  const Bytes dense = contents[kDense];
  if (dense.size > 0) {
    if (dense.size != params.registers()) {
      return fail(Fault::kLength, dense.size, params.registers());
    }
    return foreign::import_registers(params, result, [&](uint8_t* registers) {
      for (uint32_t i = 0; i < dense.size; ++i) {
        registers[i] = dense.data[reversed(i, params.log2m)];
      }
      return Status{};
    });
  }
  if (contents[kSparse].size == 0 && numbers[kEntryCount] == 0) return result->admit(params);
  const uint64_t sparse_log2m = numbers[kSparsePrecision];
  if (sparse_log2m < params.log2m || sparse_log2m > kMostSparseLog2m) {
    return fail(Fault::kField, kSparsePrecision);
  }
  return foreign::import_registers(params, result, [&](uint8_t* registers) {
    return read_entries(contents[kSparse], {params.log2m, static_cast<unsigned>(sparse_log2m)},
                        numbers[kEntryCount], registers);
  });
}

// The usual sparse log2m: with another, some merges are refused.
Entries entries_for(const Params& params) {
  return {params.log2m, std::min(params.log2m + 5U, kMostSparseLog2m)};
}

void write_message(const Summary& summary, size_t entry_count, StateField field, Bytes content,
                   Output* output) {
  const Params& params = summary.params;
  uint8_t buffer[kMostOverhead];
  protobuf::Writer state{buffer};
  if (entry_count > 0) state.number(kEntryCount, entry_count);
  state.number(kPrecision, params.log2m);
  state.number(kSparsePrecision, entries_for(params).sparse_log2m);
  state.begin_bytes(field, content.size);

  protobuf::Writer message{output->reserve(kMostOverhead + content.size)};
  message.number(kKind, kState);
  // We do not know how many repeats there were.
  message.number(kAdded, std::llround(std::min(estimate(summary), 0x1p62)));
  message.number(kVersion, kOurVersion);
  if (is_own_hash(params.hash) && params.hash != Hash::kBigQueryUntyped) {
    message.number(kValueType, type_with(params.hash)->code);
  }
  message.begin_bytes(kState, state.size + content.size);
  message.append(state.bytes());
  message.append(content);
  output->size = message.size;
}

void write_sparse(const View& list, Output* output) {
  const Entries layout = entries_for(list.params);
  auto* entries = allocate<uint32_t>(output->arena, list.count);
  const size_t count = foreign::sorted_entries(
      list, entries, [=](Register token) { return layout.of_token(token); },
      [=](uint32_t next, uint32_t entry) {
        return next == entry ||
               (entry >= layout.flag() && Token::unpack(next).index == Token::unpack(entry).index);
      });
  protobuf::Writer differences{allocate<uint8_t>(output->arena, count * protobuf::kLongestVarint)};
  for (size_t i = 0; i < count; ++i) differences.varint(entries[i] - (i == 0 ? 0 : entries[i - 1]));
  write_message({list.params, true, list.count, {}}, count, kSparse, differences.bytes(), output);
  host::release(differences.first);
  host::release(entries);
}

void write_dense(const uint8_t* registers, const Params& params, Output* output) {
  const size_t count = params.registers();
  auto* theirs = allocate<uint8_t>(output->arena, count);
  for (uint32_t i = 0; i < count; ++i) theirs[i] = registers[reversed(i, params.log2m)];
  write_message({params, false, 0, Histogram::of(registers, count)}, 0, kDense, {theirs, count},
                output);
  host::release(theirs);
}

}  // namespace

uint64_t digest(Bytes value) { return reversed(Fingerprint2011::of_bytes(value)); }

bool is_own_hash(Hash hash) { return type_with(hash) != std::end(kValueTypes); }

bool has_header(Bytes bytes) {
  return bytes.size >= 2 && bytes.data[0] == kKind << 3U && bytes.data[1] == kState;
}

Status decode(Bytes bytes, Sketch* result) {
  uint64_t numbers[kValueType + 1] = {};
  Bytes state{};
  HLL_TRY(protobuf::read_fields(bytes, [&](uint64_t field, uint64_t number, Bytes content) {
    if (field <= kValueType) numbers[field] = number;
    if (field == kState) state = content;
  }));
  if (numbers[kKind] != kState) return fail(Fault::kField, kKind);
  if (numbers[kVersion] != kOurVersion) return fail(Fault::kField, kVersion);
  if (state.size == 0) return fail(Fault::kField, kState);
  for (const ValueType& type : kValueTypes) {
    if (type.code == numbers[kValueType]) return read_state(state, type.hash, result);
  }
  return fail(Fault::kValueType, numbers[kValueType]);
}

Status encode(const View& view, Output* output) {
  if (view.kind == Kind::kRegisters) {
    return foreign::export_registers(view, view.params, output, write_dense);
  }
  write_sparse(view, output);
  return {};
}

}  // namespace hll::bigquery
