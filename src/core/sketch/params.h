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
  uint8_t padding;

  static constexpr Params format1(unsigned log2m, unsigned regwidth, unsigned cutoff, bool sparse) {
    return {Hash::kCaller,
            static_cast<uint8_t>(log2m),
            static_cast<uint8_t>(regwidth),
            static_cast<uint8_t>(cutoff),
            cutoff == kAutoCutoff,
            sparse,
            Fold::kCapped,
            0};
  }

  static constexpr Params format2(Hash hash, unsigned log2m) {
    return {hash, static_cast<uint8_t>(log2m), 6, kAutoCutoff, true, true, family_of(hash).fold, 0};
  }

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
  return std::memcmp(&a, &b, offsetof(Params, padding)) < 0;
}

// Items that two sketches share would count twice if their hashes differed.
inline Status same_hash(const Params& a, const Params& b) {
  return a.hash == b.hash ? Status{}
                          : fail(Fault::kDifferentHashes, static_cast<unsigned>(a.hash),
                                 static_cast<unsigned>(b.hash));
}

// The lower of each parameter. Commutative and associative, and it never raises the list limit, so
// a union does not depend on the order of its inputs. The hashes must be the same.
Params coarsest(const Params& a, const Params& b);

}  // namespace hll
