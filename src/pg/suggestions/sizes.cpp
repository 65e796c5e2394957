#include <algorithm>
#include <cmath>

#include "core/estimate/sampled.h"

#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/suggestions/sizes.h"
#include "pg/support/catalog.h"

extern "C" {
#include "port/pg_bitutils.h"
}

namespace hll::pg {
namespace {

// These were measured on filled roll-ups. An empty one has a page or two in each of its relations.
constexpr double kEmptyRollupBytes = 100'000;
// The row's header and bookkeeping, and its entries in the indexes.
constexpr double kGroupBytes = 190;
// A count, sum or extreme. Most measures have one or two of those beside them, and a header.
constexpr double kNumberBytes = 8;
constexpr double kMeasureBytes = 3 * kNumberBytes;

// As docs/format.md has them.
constexpr double kOffsetBytes = 2;
constexpr double kBitmapBytes = 8192;
constexpr double kSketchItemBytes = 4;
constexpr double kRegisterBytes = 0.44;

uint64 combined(uint64 hash, uint32 other) {
  hash = (hash ^ other) * kGoldenRatio;
  return hash ^ (hash >> 29U);
}

// Few large rows fit in a page, so much of it stays empty.
double with_unused_space(double bytes, double rows) {
  const double row = bytes / std::max(rows, 1.0);
  return bytes * (row > BLCKSZ / 4.0 && row < BLCKSZ ? 1.3 : 1.04);
}

double bytes_of_full_sketch(const Aggref* call) {
  Params params = Params::format2(Hash::kXxh3, kDefaultLog2m);
  find_built_params(call, &params);
  return std::ldexp(kRegisterBytes, params.log2m);
}

}  // namespace

Sizer::Sizer(const Sample& sample, const Terms& terms)
    : sample_(sample),
      terms_(terms),
      groups_(allocate_zeroed<uint64>(sample.rows + 1)),
      cell_count_(pg_nextpower2_64(sample.rows + sample.rows / 2 + 1)) {
  cells_ = static_cast<Cell*>(palloc_extended(cell_count_ * sizeof(Cell), MCXT_ALLOC_HUGE));
}

// Estimates the table's distinct hashes. A row whose hash is 0 is left out.
template <typename HashOf>
double Sizer::count_distinct(HashOf hash_of) {
  CHECK_FOR_INTERRUPTS();
  std::fill_n(cells_, cell_count_, Cell{});
  // How many cells have at least 1, 2, 3 and 4 rows.
  constexpr uint32 kCounted = 4;
  int reached[kCounted + 1] = {};
  for (int row = 0; row < sample_.rows; ++row) {
    const uint64 hash = hash_of(row);
    if (hash == 0) continue;
    const auto mark = static_cast<uint32>(hash >> 32U);
    size_t place = hash & (cell_count_ - 1);
    while (cells_[place].rows > 0 && cells_[place].hash != mark) {
      place = (place + 1) & (cell_count_ - 1);
    }
    cells_[place].hash = mark;
    ++reached[std::min(cells_[place].rows++, kCounted)];
  }
  const auto exactly = [&](int rows) {
    return static_cast<double>(reached[rows - 1] - reached[rows]);
  };
  return distinct_in_table({exactly(1), exactly(2), exactly(3), static_cast<double>(reached[0])},
                           sample_.share);
}

double Sizer::bytes_in_cells(double for_each_event, double most) const {
  const double for_each_row = for_each_event / sample_.share;
  // A cell with one sampled row stands for many small ones, and not for one large one.
  const auto full = static_cast<uint32>(std::clamp(most / for_each_row, 2.0, 1e9));
  uint64 rows_of_small_cells = 0;
  uint64 full_cells = 0;
  for (size_t i = 0; i < cell_count_; ++i) {
    full_cells += uint64{cells_[i].rows > full};
    rows_of_small_cells += cells_[i].rows > full ? 0 : cells_[i].rows;
  }
  return static_cast<double>(rows_of_small_cells) * for_each_row +
         static_cast<double>(full_cells) * most;
}

void Sizer::hash_groups(const Bitmapset* terms) {
  std::fill_n(groups_, sample_.rows, 1);
  foreach_ptr (Term, term, terms_.in_order(terms)) {
    if (term->kind == Term::kMeasure) continue;
    const uint32* hashes = sample_.columns[term->number].hashes;
    for (int row = 0; row < sample_.rows; ++row) groups_[row] = combined(groups_[row], hashes[row]);
  }
}

double Sizer::bytes_of_measure(const Term& measure, RollupSize* size) {
  const Aggref* call = aggregate_in(measure.expression);
  const bool is_set = call->aggdistinct != NIL || is_exact_set(call);
  const SampledColumn& values = sample_.columns[measure.number];
  const auto rows = static_cast<double>(
      sample_.rows - std::count(values.hashes, values.hashes + sample_.rows, kNullHash));
  if (rows == 0 || !(is_set || known_aggregate(call)->is_sketch())) return 0;

  // The cells are the pairs of a group and one of `parts`, or else the groups.
  const auto count_by = [&](const uint32* parts) {
    return count_distinct([&](int row) -> uint64 {
      if (values.hashes[row] == kNullHash) return 0;
      return combined(groups_[row], parts == nullptr ? 0 : parts[row]);
    });
  };
  const double members = count_by(values.hashes);
  const double new_for_each_event = members * sample_.share / rows;
  if (!is_set) {
    const double sketches = count_by(nullptr);
    const bool merges = is_own_function(call->aggfnoid, "hll_union_agg");
    const double item = merges ? values.bytes / rows : kSketchItemBytes;
    const double full = bytes_of_full_sketch(call);
    return std::min(bytes_in_cells(item * new_for_each_event, full), sketches * full);
  }
  size->members = std::max(size->members, members);
  if (values.chunks == nullptr) return members * values.bytes / rows;

  // Where most members have a chunk to themselves, the chunks are far apart and take more bytes.
  const double chunks = count_by(values.chunks);
  const double header =
      2.5 + 4 * chunks / members * std::min(values.bytes / rows / sizeof(int64), 1.0);
  return chunks * header + std::min(bytes_in_cells(kOffsetBytes * new_for_each_event, kBitmapBytes),
                                    chunks * kBitmapBytes);
}

RollupSize Sizer::size_of(const Bitmapset* terms, double most_bytes) {
  hash_groups(terms);
  RollupSize size{count_distinct([&](int row) { return groups_[row] | uint64{1} << 63U; }), 0, 0};
  const List* columns = terms_.in_order(terms);
  double bytes = size.groups * kGroupBytes;
  foreach_ptr (Term, term, columns) {
    const double width = sample_.columns[term->number].bytes / std::max(sample_.rows, 1);
    bytes += size.groups * (term->kind == Term::kMeasure ? kMeasureBytes : width);
  }
  foreach_ptr (Term, term, columns) {
    if (term->kind == Term::kMeasure && bytes <= most_bytes) {
      bytes += bytes_of_measure(*term, &size);
    }
  }
  size.bytes = kEmptyRollupBytes + with_unused_space(bytes, size.groups);
  return size;
}

}  // namespace hll::pg
