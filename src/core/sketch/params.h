// The parameters of a sketch, and how they combine.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/base/status.h"
#include "core/kernels/kernels.h"
#include "core/sketch/families.h"

namespace hll {

constexpr unsigned kMinLog2m = 4;
constexpr unsigned kMaxLog2m = 24;
constexpr unsigned kDefaultLog2m = 14;
// A token is the register that a hash would set at this log2m.
constexpr unsigned kTokenLog2m = 26;

// BigQuery's prefixes are this much longer than its indexes, up to the longest.
constexpr unsigned kUsualExtraBits = 5;
constexpr unsigned kLongestPrefix = 25;

// Format 1 cutoff codes: 0 allows no list, and k a list of 2^(k-1) items.
constexpr unsigned kMaxCutoff = 18;
constexpr unsigned kAutoCutoff = 63;

constexpr bool valid_log2m(int64_t log2m) { return log2m >= kMinLog2m && log2m <= kMaxLog2m; }
constexpr bool valid_cutoff(unsigned code) { return code <= kMaxCutoff || code == kAutoCutoff; }

// For any code but kAutoCutoff.
constexpr uint64_t cutoff_items(unsigned code) { return (uint64_t{1} << code) / 2; }

// What decides how large a count can be told, and how well. Format 2's regwidth is no choice, and
// shows as 0.
struct Precision {
  uint8_t log2m;
  uint8_t regwidth;

  // As a number for a Status, and back.
  unsigned code() const { return log2m << 8U | regwidth; }
  static Precision of_code(uint64_t code) {
    return {static_cast<uint8_t>(code >> 8U), static_cast<uint8_t>(code)};
  }

  Precision coarsest(Precision other) const {
    return {std::min(log2m, other.log2m), std::min(regwidth, other.regwidth)};
  }
  Precision finest(Precision other) const {
    return {std::max(log2m, other.log2m), std::max(regwidth, other.regwidth)};
  }
  bool operator==(Precision other) const { return code() == other.code(); }
  bool operator!=(Precision other) const { return code() != other.code(); }
};

// What a list knows of each hash: a token, or only a prefix of one (see prefixes.h).
struct Detail {
  // By how many bits a prefix is longer than an index, where kLongestPrefix allows.
  uint8_t extra_bits : 6;
  uint8_t has_prefixes : 1;
  // Whether finer items have been cut down to these prefixes.
  uint8_t is_mixed : 1;
};

struct Params {
  Hash hash;
  uint8_t log2m;
  uint8_t regwidth;
  // A union can be under a fixed and an automatic list limit at once. Which is lower depends on
  // the final precision, so both are kept until the sketch is written.
  uint8_t fixed_cutoff;  // kAutoCutoff: none
  bool auto_cutoff;
  bool sparse;
  Fold fold;  // The family's, at hand for each row.
  Detail detail;

  static constexpr Params format1(unsigned log2m, unsigned regwidth, unsigned cutoff, bool sparse) {
    return {Hash::kCaller,
            static_cast<uint8_t>(log2m),
            static_cast<uint8_t>(regwidth),
            static_cast<uint8_t>(cutoff),
            cutoff == kAutoCutoff,
            sparse,
            Fold::kCapped,
            {}};
  }

  static constexpr Params format2(Hash hash, unsigned log2m) {
    const Fold fold = family_of(hash).fold;
    return {hash, static_cast<uint8_t>(log2m), 6, kAutoCutoff, true, true, fold, {}};
  }

  // An exact set has no precision. It merges with the sketches that hll_agg makes.
  static constexpr Params of_sets() { return format2(Hash::kXxh3, 0); }
  bool is_exact() const { return log2m == 0; }

  // For a list of prefixes with this many bits, from log2m to kLongestPrefix.
  Params with_prefixes(unsigned bits, bool is_mixed = false) const;
  bool has_prefixes() const { return detail.has_prefixes != 0; }
  unsigned prefix_bits() const {
    return std::min<unsigned>(log2m + detail.extra_bits, kLongestPrefix);
  }

  // The code is the detail as byte 3 of a stored list. It is 0 for tokens, which set_detail_code()
  // does not take.
  uint8_t detail_code() const;
  Status set_detail_code(unsigned code);

  const HashFamily& family() const { return family_of(hash); }
  unsigned format() const { return fold == Fold::kCapped ? 1 : 2; }
  size_t registers() const { return size_t{1} << log2m; }
  size_t item_bytes() const { return format() == 1 ? 8 : 4; }
  unsigned max_value() const {
    if (fold == Fold::kCapped) return (1U << regwidth) - 1;
    return family().highest_value + (fold == Fold::kIndexToValue ? kTokenLog2m - log2m : 0);
  }

  // The estimators' q: a register above it says only "at least this much".
  unsigned last_exact_value() const {
    return format() == 1 ? std::min(max_value() - 1, 64U - log2m) : max_value() - 1;
  }

  Precision precision() const { return {log2m, format() == 1 ? regwidth : uint8_t{0}}; }

  // The most distinct items that are stored as a list.
  size_t list_limit() const;

  // The format 1 code of that limit.
  unsigned cutoff() const;
};

inline bool operator==(const Params& a, const Params& b) {
  return std::memcmp(&a, &b, sizeof a) == 0;
}

// An arbitrary but fixed order.
inline bool operator<(const Params& a, const Params& b) {
  return std::memcmp(&a, &b, sizeof a) < 0;
}

// The hash of a union, as `a` sees it. A BigQuery sketch that names no type takes the other's.
inline Hash hash_beside(const Params& a, const Params& b) {
  return a.hash == Hash::kBigQueryUntyped && b.family().is_bigquery ? b.hash : a.hash;
}

// Items that two sketches share would count twice if their hashes differed.
inline Status same_hash(const Params& a, const Params& b) {
  return hash_beside(a, b) == hash_beside(b, a)
             ? Status{}
             : fail(Fault::kDifferentHashes, static_cast<unsigned>(a.hash),
                    static_cast<unsigned>(b.hash));
}

// The lower of each parameter. Commutative and associative, and it never lets a full list grow, so
// a union does not depend on the order of its inputs. They must pass same_hash().
Params coarsest(const Params& a, const Params& b);

}  // namespace hll
