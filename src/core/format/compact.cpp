#include "core/format/compact.h"

#include <utility>

#include "core/format/rice.h"
#include "core/sketch/registers.h"

namespace hll::compact {
namespace {

constexpr size_t kBlock = 16384;
constexpr unsigned kTopBits = 6;
// For stores and loads of whole words at the end of a buffer.
constexpr size_t kSlack = 16;
constexpr size_t kMarksBytes = kBlock / 8 + rice::kSlack;

// How many of a branch's registers go to its lower side, and how many to its higher.
struct Split {
  size_t lower;
  size_t higher;

  size_t size() const { return lower + higher; }
  size_t groups() const { return (size() + 7) / 8; }
  bool lists_lower() const { return lower < higher; }

  // Between the registers of the rarer side. No low bits mean a bit for each register instead.
  rice::Gaps gaps() const {
    const size_t rare = std::min(lower, higher);
    unsigned bits = 0;
    while ((52 * rare << bits) < 25 * size() - 12 * rare) ++bits;
    return {rare, size(), bits};
  }
};

// The values that a block has, ranked with the commonest first. A branch is a range [first, end) of
// ranks.
struct Tree {
  uint8_t values[kLevels];
  uint32_t starts[kLevels + 1];  // How many registers have a lower rank.
  unsigned count = 0;

  explicit Tree(const Histogram& histogram) {
    const uint32_t* counts = histogram.counts;
    for (unsigned value = 0; value < kLevels; ++value) {
      if (counts[value] > 0) values[count++] = value;
    }
    std::sort(values, values + count, [=](uint8_t a, uint8_t b) {
      return counts[a] != counts[b] ? counts[a] > counts[b] : a < b;
    });
    starts[0] = 0;
    for (unsigned i = 0; i < count; ++i) starts[i + 1] = starts[i] + counts[values[i]];
  }

  // Where the higher side begins: as evenly as can be, and the earlier of two that tie.
  unsigned middle(unsigned first, unsigned end) const {
    unsigned i = first + 1;
    while (starts[i] + starts[i + 1] < starts[first] + starts[end]) ++i;
    return i;
  }

  Split split(unsigned first, unsigned middle, unsigned end) const {
    return {starts[middle] - starts[first], starts[end] - starts[middle]};
  }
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

// Visits the gap before each register of the rarer side. `marks` has a bit for each higher one.
template <typename Visitor>
void for_each_gap(const uint8_t* marks, Split split, Visitor visit) {
  size_t next = 0;
  for (size_t first = 0; first < split.size(); first += 64) {
    auto word = load_le<uint64_t>(marks + first / 8);
    if (split.lists_lower()) word = ~word;
    if (split.size() - first < 64) word &= low_mask(split.size() - first);
    for (; word != 0; word &= word - 1) {
      const size_t position = first + __builtin_ctzll(word);
      visit(position - std::exchange(next, position + 1));
    }
  }
}

// The gaps' low bits come before all their high parts, so that a reader finds each by itself.
void write_marks(BitWriter* out, const uint8_t* marks, Split split) {
  const unsigned bits = split.gaps().low_bits;
  if (bits > 0) {
    for_each_gap(marks, split, [=](size_t gap) { out->write(gap & low_mask(bits), bits); });
    for_each_gap(marks, split, [=](size_t gap) { out->write_unary(gap >> bits); });
    return;
  }
  for (size_t first = 0; first < split.size(); first += kMostBitsAtOnce) {
    const unsigned count = std::min<size_t>(kMostBitsAtOnce, split.size() - first);
    out->write(load_le<uint64_t>(marks + first / 8) & low_mask(count), count);
  }
}

bool read_marks(BitReader* in, Split split, uint8_t* marks) {
  const rice::Gaps gaps = split.gaps();
  const size_t groups = split.groups();
  if (gaps.low_bits == 0) {
    for (size_t first = 0; first < split.size(); first += kMostBitsAtOnce) {
      store_le(marks + first / 8,
               in->read(std::min<size_t>(kMostBitsAtOnce, split.size() - first)));
    }
  } else if (!rice::read_marks(in, gaps, marks)) {
    return false;
  } else if (split.lists_lower()) {
    for (size_t i = 0; i < groups; ++i) marks[i] = ~marks[i];
  }
  marks[groups - 1] &= 0xffU >> (8 * groups - split.size());
  return true;
}

// The encoder's working memory.
struct Workspace {
  // The ranks of a branch's registers lie together, from the tree's start for its first rank.
  uint8_t ranks[kBlock + kSlack];
  uint8_t sides[2][kBlock + kSlack];
  // For each branch, by its middle.
  uint8_t marks[kLevels][kMarksBytes];
};

void write_branch(BitWriter* out, const Tree& tree, unsigned first, unsigned end, Workspace* work) {
  if (end - first == 1) return;
  const unsigned middle = tree.middle(first, end);
  const Split split = tree.split(first, middle, end);
  uint8_t* ranks = work->ranks + tree.starts[first];
  active_kernels->partition(ranks, split.groups(), middle, work->marks[middle], work->sides[0],
                            work->sides[1]);
  std::memcpy(ranks, work->sides[0], split.lower);
  std::memcpy(ranks + split.lower, work->sides[1], split.higher);
  write_branch(out, tree, first, middle, work);
  write_branch(out, tree, middle, end, work);
  write_marks(out, work->marks[middle], split);
}

void write_block(BitWriter* out, const uint8_t* registers, size_t count, Workspace* work) {
  const Histogram histogram = Histogram::of(registers, count);
  const Tree tree(histogram);
  const auto [lowest, highest] = std::minmax_element(tree.values, tree.values + tree.count);
  out->write(*highest, kTopBits);
  for (unsigned value = *highest; value > 0 && value >= *lowest; --value) {
    write_count(out, histogram.counts[value]);
  }
  uint8_t rank_of[kLevels];
  for (unsigned i = 0; i < tree.count; ++i) rank_of[tree.values[i]] = i;
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i) work->ranks[i] = rank_of[registers[i]];
  std::fill_n(work->ranks + count, kSlack, 0);
  write_branch(out, tree, 0, tree.count, work);
}

Status read_histogram(BitReader* in, size_t count, unsigned max_value, Histogram* histogram) {
  unsigned value = in->read(kTopBits);
  if (value > max_value) return fail(Fault::kValue, value, max_value);
  for (size_t left = count; left > 0; left -= histogram->counts[value--]) {
    histogram->counts[value] = value == 0 ? left : read_count(in);
    if (histogram->counts[value] > left) return fail(Fault::kBranch, value);
  }
  return {};
}

// Puts the branch's registers in its part of `out`. It overwrites the same part of `spare`, and a
// little more of both, so the lower side must come first.
Status read_branch(BitReader* in, const Tree& tree, unsigned first, unsigned end, uint8_t* out,
                   uint8_t* spare, uint8_t* marks) {
  const size_t start = tree.starts[first];
  if (end - first == 1) {
    std::memset(out + start, tree.values[first], tree.starts[end] - start);
    return {};
  }
  const unsigned middle = tree.middle(first, end);
  HLL_TRY(read_branch(in, tree, first, middle, spare, out, marks));
  HLL_TRY(read_branch(in, tree, middle, end, spare, out, marks));
  const Split split = tree.split(first, middle, end);
  const bool fits = read_marks(in, split, marks) &&
                    active_kernels->interleave(out + start, marks, split.groups(), spare + start,
                                               spare + tree.starts[middle]) == split.higher;
  return fits ? Status{} : fail(Fault::kBranch, tree.values[middle]);
}

Status read_block(BitReader* in, uint8_t* registers, size_t count, unsigned max_value) {
  Histogram histogram{};
  HLL_TRY(read_histogram(in, count, max_value, &histogram));
  const Tree tree(histogram);
  // Damaged marks can make a side run on for another block.
  uint8_t buffers[3 * (kBlock + kSlack)];
  uint8_t* values = buffers;
  uint8_t* spare = buffers + kBlock + kSlack;
  uint8_t marks[kMarksBytes];

  const Split filled{histogram.counts[0], count - histogram.counts[0]};
  if (filled.higher > 0 && filled.lower > filled.higher &&
      filled.gaps().low_bits > rice::kMostBitsByTable) {
    // Most registers are empty, and need not be touched.
    HLL_TRY(read_branch(in, tree, 1, tree.count, values, spare, marks));
    const auto raise = [registers, higher = values + filled.lower](size_t i, size_t position) {
      raise_register(registers, {static_cast<uint32_t>(position), higher[i]});
    };
    return rice::read_positions(in, filled.gaps(), raise) ? Status{}
                                                          : fail(Fault::kBranch, tree.values[1]);
  }
  HLL_TRY(read_branch(in, tree, 0, tree.count, values, spare, marks));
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
  auto* work = allocate<Workspace>(scratch, 1);
  for (size_t first = 0; first < registers.size; first += kBlock) {
    write_block(&out, registers.data + first, std::min(registers.size, kBlock), work);
  }
  host::release(work);
  return out.bytes_written();
}

}  // namespace hll::compact
