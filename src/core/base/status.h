// Errors as values. The host turns them into messages.
#pragma once

#include <cstdint>

namespace hll {

// Each comment names what Status::found and Status::expected hold.
enum class Fault : uint8_t {
  kNone,

  // Damaged bytes.
  kTooShort,       // bytes, header bytes
  kFormat,         // format number
  kEncoding,       // encoding number
  kHashId,         // hash id
  kLog2m,          // log2m
  kCutoff,         // cutoff code
  kBase,           // base, highest base
  kLength,         // body bytes, body bytes
  kEntryCount,     // entries, most entries
  kOrder,          // position
  kEntryCutShort,  // position
  kValue,          // register value, highest value
  kExceptions,     // exceptions stored
  kBranch,         // register value
  kNotCanonical,   //
  kLostBackslash,  //
  kRedisMagic,     //
  kRedisRuns,      // registers covered, registers
  kForeignLog2m,   // log2m, lowest << 8 | highest
  kHeaderByte,     // value, position
  kCutShort,       // bytes, bytes needed
  kClaimedCount,   // entries, entries claimed
  kField,          // protobuf field
  kValueType,      // BigQuery's code
  kMemberKind,     // a set's kind of member

  // Sound sketches that do not suit the operation.
  kDifferentHashes,     // Hash, Hash
  kDifferentPrecision,  // Precision, Precision
  kTooCoarse,           // Precision of the sketch, of the target
  kNarrowedTooFar,      // Precision of the finest input, of the union
  kVaryingLog2m,        // log2m, log2m
  kNotCompactable,      //
  kSaturated,           //
  kNotASet,             //
  kSetTooLarge,         //
};

struct [[nodiscard]] Status {
  Fault fault = Fault::kNone;
  uint32_t expected = 0;
  uint64_t found = 0;

  bool ok() const { return fault == Fault::kNone; }
};

inline Status fail(Fault fault, uint64_t found = 0, uint64_t expected = 0) {
  return {fault, static_cast<uint32_t>(expected), found};
}

}  // namespace hll

#define HLL_TRY(expression)                       \
  do {                                            \
    const ::hll::Status hll_tried = (expression); \
    if (!hll_tried.ok()) return hll_tried;        \
  } while (false)
