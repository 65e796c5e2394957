#include "core/interop/redis.h"

#include "core/hash/murmur.h"

namespace hll::redis {
namespace {

constexpr uint8_t kMagic[] = {'H', 'Y', 'L', 'L'};
constexpr size_t kHeaderBytes = 16;
constexpr uint8_t kDense = 0;
constexpr uint8_t kSparse = 1;
constexpr size_t kRegisters = size_t{1} << kParams.log2m;
constexpr size_t kDenseBytes = kRegisters * 6 / 8;
constexpr unsigned kMostInRun = 32;
// The default of Redis's hll-sparse-max-bytes.
constexpr size_t kMostSparseBytes = 3000 - kHeaderBytes;

Status read_dense(Bytes body, uint8_t* registers) {
  if (body.size != kDenseBytes) return fail(Fault::kLength, body.size, kDenseBytes);
  foreign::unpack_six_bits(body.data, kRegisters, registers);
  return {};
}

Status read_sparse(Bytes body, uint8_t* registers) {
  size_t covered = 0;
  for (size_t i = 0; i < body.size; ++i) {
    const unsigned code = body.data[i];
    size_t run = low_bits(code, 6) + 1;
    uint8_t value = 0;
    if (code >= 0x80) {
      run = low_bits(code, 2) + 1;
      value = low_bits(code >> 2U, 5) + 1;
    } else if (code >= 0x40) {
      if (++i == body.size) return fail(Fault::kLength, body.size, body.size + 1);
      run = (low_bits(code, 6) << 8U | body.data[i]) + 1;
    }
    if (covered + run > kRegisters) return fail(Fault::kRedisRuns, covered + run, kRegisters);
    std::fill_n(registers + covered, run, value);
    covered += run;
  }
  return covered == kRegisters ? Status{} : fail(Fault::kRedisRuns, covered, kRegisters);
}

size_t write_dense(const uint8_t* registers, uint8_t* body) {
  for (size_t i = 0; i < kRegisters; i += 4) {
    uint32_t group = 0;
    for (size_t k = 0; k < 4; ++k) group |= uint32_t{registers[i + k]} << 6 * k;
    for (size_t k = 0; k < 3; ++k) *body++ = static_cast<uint8_t>(group >> 8 * k);
  }
  return kDenseBytes;
}

// Returns 0 where Redis itself would turn dense.
size_t write_sparse(const uint8_t* registers, uint8_t* body) {
  size_t size = 0;
  for (size_t i = 0; i < kRegisters;) {
    const unsigned value = registers[i];
    const size_t longest = std::min(kRegisters - i, value == 0 ? kRegisters : 4);
    size_t extra = 0;
    while (extra + 1 < longest && registers[i + extra + 1] == value) ++extra;
    if (value == 0 && extra >= 64) body[size++] = 0x40U | extra >> 8U;
    body[size++] = static_cast<uint8_t>(value == 0 ? extra : 0x80U | (value - 1) << 2U | extra);
    if (value > kMostInRun || size > kMostSparseBytes) return 0;
    i += extra + 1;
  }
  return size;
}

void write_value(const uint8_t* registers, const Params& /*params*/, Output* output) {
  uint8_t* header = output->reserve(kHeaderBytes + kDenseBytes);
  size_t size = write_sparse(registers, header + kHeaderBytes);
  std::fill_n(std::copy_n(kMagic, sizeof kMagic, header), kHeaderBytes - sizeof kMagic, 0);
  header[4] = size == 0 ? kDense : kSparse;
  header[15] = 0x80;
  if (size == 0) size = write_dense(registers, header + kHeaderBytes);
  output->size = kHeaderBytes + size;
}

}  // namespace

uint64_t hash_element(Bytes element) { return murmur64a(element, 0xadc83b19); }

bool has_header(Bytes value) {
  return value.size >= sizeof kMagic && std::equal(kMagic, kMagic + sizeof kMagic, value.data);
}

Status decode(Bytes value, Sketch* result) {
  if (value.size < kHeaderBytes) return fail(Fault::kTooShort, value.size, kHeaderBytes);
  if (!has_header(value)) return fail(Fault::kRedisMagic);
  const uint8_t encoding = value.data[4];
  if (encoding != kDense && encoding != kSparse) return fail(Fault::kEncoding, encoding);
  return foreign::import_registers(kParams, result, [&](uint8_t* registers) {
    return (encoding == kDense ? read_dense : read_sparse)(value.from(kHeaderBytes), registers);
  });
}

Status encode(const View& view, Output* output) {
  return foreign::export_registers(view, kParams, output, write_value);
}

}  // namespace hll::redis
