#include "core/format/compact.h"

#include <utility>

#include "core/format/rice.h"
#include "core/sketch/registers.h"

namespace hll::compact {
namespace {

constexpr size_t kBlock = 16384;
constexpr unsigned kTopBits = 6;
constexpr unsigned kLeastBitsForRuns = 6;
// For stores and loads of whole words at the end of a buffer.
constexpr size_t kSlack = 16;
constexpr size_t kMarksBytes = kBlock / 8 + rice::kSlack;

// Of the registers that reach a level, how many stay at it, and how many rise above it.
struct Level {
  size_t staying;
  size_t rising;

  size_t size() const { return staying + rising; }
  size_t rare() const { return std::min(staying, rising); }
  bool lists_staying() const { return staying <= rising; }

  // The bits of each gap that are written plainly. 0 means a bit for each register instead.
  unsigned rice_bits() const {
    unsigned bits = 0;
    while ((52 * rare() << bits) < 25 * size() - 12 * rare()) ++bits;
    return bits;
  }
  rice::Gaps gaps() const { return {rare(), size(), rice_bits()}; }
  bool rises_seldom() const { return !lists_staying() && rice_bits() > rice::kMostBitsByTable; }
};

// Elias's gamma code of the count plus one.
void write_count(BitWriter* out, size_t count) {
  const unsigned bits = 63 - __builtin_clzll(count + 1);
  out->write_unary(bits);
  out->write((count + 1) & low_mask(bits), bits);
}

size_t read_count(BitReader* in) {
  const unsigned bits = __builtin_ctzll(in->peek() | 2 * kBlock);
  in->position += bits + 1;
  return (uint64_t{1} << bits | in->read(bits)) - 1;
}

// Visits the gap before each of the rarer registers. `marks` has a bit for each that stays.
template <typename Visitor>
void for_each_gap(const uint8_t* marks, Level level, Visitor visit) {
  size_t next = 0;
  for (size_t first = 0; first < level.size(); first += 64) {
    auto word = load_le<uint64_t>(marks + first / 8);
    if (!level.lists_staying()) word = ~word;
    if (level.size() - first < 64) word &= low_mask(level.size() - first);
    for (; word != 0; word &= word - 1) {
      const size_t position = first + __builtin_ctzll(word);
      visit(position - std::exchange(next, position + 1));
    }
  }
}

// The gaps' low bits come before all their high parts, so that a reader finds each by itself.
void write_level(BitWriter* out, const uint8_t* marks, Level level) {
  const unsigned bits = level.rice_bits();
  if (bits > 0) {
    for_each_gap(marks, level, [=](size_t gap) { out->write(gap & low_mask(bits), bits); });
    for_each_gap(marks, level, [=](size_t gap) { out->write_unary(gap >> bits); });
    return;
  }
  for (size_t first = 0; first < level.size(); first += kMostBitsAtOnce) {
    const unsigned count = std::min<size_t>(kMostBitsAtOnce, level.size() - first);
    out->write(load_le<uint64_t>(marks + first / 8) & low_mask(count), count);
  }
}

// Marks the values that are `level`, and leaves only the others.
void peel_level(uint8_t* values, size_t count, unsigned level, uint8_t* marks) {
  for (size_t first = 0, kept = 0; first < count; first += 64) {
    uint64_t word = 0;
    for (size_t i = 0, end = std::min<size_t>(64, count - first); i < end; ++i) {
      const uint8_t value = values[first + i];
      word |= uint64_t{value == level} << i;
      values[kept] = value;
      kept += value != level;
    }
    store_le(marks + first / 8, word);
  }
}

// `marks` has kMarksBytes for each level.
void write_block(BitWriter* out, const uint8_t* registers, size_t count, uint8_t* marks) {
  const Histogram histogram = Histogram::of(registers, count);
  uint8_t values[kBlock];
  std::memcpy(values, registers, count);
  unsigned top = 0;
  for (size_t left = count; left > histogram.counts[top]; left -= histogram.counts[top++]) {
    if (histogram.counts[top] > 0) peel_level(values, left, top, marks + top * kMarksBytes);
  }
  out->write(top, kTopBits);
  for (size_t rising = 0, value = top; rising < count; rising += histogram.counts[value--]) {
    const Level level{histogram.counts[value], rising};
    if (value > 0) write_count(out, level.staying);
    if (level.rare() > 0) write_level(out, marks + value * kMarksBytes, level);
  }
}

// Puts the level's registers in `out`, given those that rise above it.
bool read_level(BitReader* in, Level level, uint8_t value, const uint8_t* rising, uint8_t* out) {
  const rice::Gaps gaps = level.gaps();
  if (level.rises_seldom()) {
    std::memset(out, value, level.size());
    return rice::read_positions(in, gaps,
                                [=](size_t i, size_t position) { out[position] = rising[i]; });
  }
  if (gaps.low_bits >= kLeastBitsForRuns) {
    // Seldom does one stay, so the runs between are copied whole.
    size_t done = 0;
    const bool fits = rice::read_positions(in, gaps, [&](size_t i, size_t position) {
      std::memcpy(out + done, rising + done - i, position - done);
      out[position] = value;
      done = position + 1;
    });
    if (fits) std::memcpy(out + done, rising + done - level.staying, level.size() - done);
    return fits;
  }
  const size_t groups = (level.size() + 7) / 8;
  uint8_t marks[kMarksBytes];
  if (gaps.low_bits == 0) {
    for (size_t first = 0; first < level.size(); first += kMostBitsAtOnce) {
      store_le(marks + first / 8,
               in->read(std::min<size_t>(kMostBitsAtOnce, level.size() - first)));
    }
  } else if (!rice::read_marks(in, gaps, marks)) {
    return false;
  } else if (!level.lists_staying()) {
    for (size_t i = 0; i < groups; ++i) marks[i] = ~marks[i];
  }
  const size_t padding = 8 * groups - level.size();
  marks[groups - 1] &= 0xffU >> padding;
  return active_kernels->interleave(out, marks, groups, value, rising) == level.rising + padding;
}

Status read_block(BitReader* in, uint8_t* registers, size_t count, unsigned max_value) {
  unsigned value = in->read(kTopBits);
  if (value > max_value) return fail(Fault::kValue, value, max_value);
  uint8_t buffers[2][kBlock + kSlack];
  uint8_t* values = buffers[0];
  uint8_t* spare = buffers[1];
  for (size_t rising = 0; rising < count; --value) {
    const Level level{value == 0 ? count - rising : read_count(in), rising};
    if (level.size() > count) return fail(Fault::kLevel, value);
    if (rising == 0) {
      std::memset(values, static_cast<int>(value), level.staying);
    } else if (value == 0 && level.rises_seldom()) {
      // Most registers are empty, and need not be touched.
      return rice::read_positions(
                 in, level.gaps(),
                 [=](size_t i, size_t position) {
                   raise_register(registers, {static_cast<uint32_t>(position), values[i]});
                 })
                 ? Status{}
                 : fail(Fault::kLevel, value);
    } else if (level.staying > 0) {
      if (!read_level(in, level, value, values, spare)) return fail(Fault::kLevel, value);
      std::swap(values, spare);
    }
    rising = level.size();
  }
  kernels_for(count).merge_bytes(registers, values, count);
  return {};
}

}  // namespace

Status decode(uint8_t* registers, const View& view) {
  BitReader in{view.body};
  const size_t count = view.params.registers();
  for (size_t first = 0; first < count; first += kBlock) {
    HLL_TRY(read_block(&in, registers + first, std::min(count, kBlock), view.params.max_value()));
  }
  return in.bytes_read() == view.body.size ? Status{}
                                           : fail(Fault::kLength, view.body.size, in.bytes_read());
}

size_t encode(Bytes registers, uint8_t* body, size_t capacity, Arena* scratch) {
  BitWriter out{};
  out.buffer = body;
  out.capacity = capacity;
  auto* marks = allocate<uint8_t>(scratch, kLevels * kMarksBytes);
  for (size_t first = 0; first < registers.size; first += kBlock) {
    write_block(&out, registers.data + first, std::min(registers.size, kBlock), marks);
  }
  host::release(marks);
  return out.bytes_written();
}

}  // namespace hll::compact
