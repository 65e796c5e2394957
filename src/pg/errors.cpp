#include "pg/errors.h"

namespace hll::pg {
namespace {

struct Message {
  int sqlstate;
  const char* primary;
  const char* detail;
  const char* hint;
};

const char* damage_detail(Status status) {
  const auto say = [&](const char* format) {
    return psprintf(format, static_cast<unsigned>(status.found), status.expected);
  };
  switch (status.fault) {
    case Fault::kTooShort: return say("It has %u bytes, but the header alone takes %u.");
    case Fault::kFormat: return say("Its format is %u, not 1 or 2.");
    case Fault::kEncoding: return say("Its encoding %u is unknown.");
    case Fault::kHashId: return say("Its hash id %u is unknown.");
    case Fault::kLog2m: return say("Its log2m is %u, not between 4 and 24.");
    case Fault::kCutoff: return say("Its cutoff code is %u, not 0 to 18 or 63.");
    case Fault::kBase: return say("Its base is %u, but at most %u is allowed.");
    case Fault::kLength: return say("Its body has %u bytes, not %u.");
    case Fault::kEntryCount: return say("It has %u entries, not 1 to %u.");
    case Fault::kOrder: return say("Its entry %u, counting from 0, is repeated or out of place.");
    case Fault::kValue:
      return say("It holds the value %u, which is out of range; the highest is %u.");
    case Fault::kExceptions: return say("Its registers do not call for its %u exceptions.");
    case Fault::kRedisMagic: return "It does not start with \"HYLL\".";
    case Fault::kRedisRuns: return say("Its runs cover %u registers, not %u.");
    default: return "Its registers are not in their canonical encoding.";
  }
}

Message damage_message(Status status, Source source) {
  const char* detail = damage_detail(status);
  switch (source) {
    case Source::kStored:
      return {ERRCODE_DATA_CORRUPTED, "hll value is damaged", detail,
              "Cast it to bytea to see its bytes."};
    case Source::kRedis:
      return {ERRCODE_INVALID_BINARY_REPRESENTATION, "invalid Redis HyperLogLog value", detail,
              "Pass the exact bytes that GET returns for a key that PFADD made."};
    default:
      return {source == Source::kText ? ERRCODE_INVALID_TEXT_REPRESENTATION
                                      : ERRCODE_INVALID_BINARY_REPRESENTATION,
              "invalid hll value", detail,
              "Pass the whole bytes of a sketch. To make one from a value, use hll_of."};
  }
}

// A Params::precision() in its two parts.
struct Precision {
  unsigned log2m;
  unsigned regwidth;

  static Precision of(uint64_t packed) {
    return {static_cast<unsigned>(packed >> 8U), static_cast<unsigned>(packed & 0xffU)};
  }
  Precision coarsest(Precision other) const {
    return {std::min(log2m, other.log2m), std::min(regwidth, other.regwidth)};
  }
  const char* type_name() const {
    return regwidth == 0 ? psprintf("hll(%u)", log2m) : psprintf("hll(%u,%u)", log2m, regwidth);
  }
};

const char* builder_of(Hash hash) {
  if (hash == Hash::kCaller) return "hll_add_agg or hll_add";
  return hash == Hash::kXxh3 ? "hll_agg or hll_of" : "Redis or hll_redis_agg";
}

Message message_for(Status status, Source source) {
  const auto found_hash = static_cast<Hash>(status.found);
  const auto other_hash = static_cast<Hash>(status.expected);
  const Precision found = Precision::of(status.found);
  const Precision other = Precision::of(status.expected);
  switch (status.fault) {
    case Fault::kDifferentHashes:
      return {ERRCODE_INVALID_PARAMETER_VALUE,
              psprintf("cannot combine sketches made with different hashes: %s and %s",
                       hash_name(found_hash), hash_name(other_hash)),
              psprintf("One comes from %s, the other from %s. Items in both would count twice.",
                       builder_of(found_hash), builder_of(other_hash)),
              "Build both with the same functions, or keep them in separate columns."};
    case Fault::kDifferentPrecision:
      return {ERRCODE_INVALID_PARAMETER_VALUE,
              psprintf("cannot combine sketches of different precision: %s and %s",
                       found.type_name(), other.type_name()),
              "One of them would lose precision for good.",
              psprintf("To accept that, cast with ::%s, or use hll_union_agg.",
                       found.coarsest(other).type_name())};
    case Fault::kTooCoarse:
      return {ERRCODE_INVALID_PARAMETER_VALUE,
              psprintf("cannot convert a sketch of precision %s to %s", found.type_name(),
                       other.type_name()),
              "Registers can only be folded down to a lower precision.",
              psprintf("Use the type %s, or build the sketch with the higher precision.",
                       found.coarsest(other).type_name())};
    case Fault::kNotRedis:
      return {ERRCODE_INVALID_PARAMETER_VALUE,
              psprintf("cannot export a sketch with hash %s and log2m %u to Redis",
                       hash_name(found_hash), status.expected),
              "Redis reads only sketches with its own hash and log2m 14.",
              "Build the sketch with hll_redis_agg or hll_from_redis, and do not fold it."};
    case Fault::kSaturated:
      return {ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, "sketch is saturated",
              "Its count is beyond what its registers, or a bigint, can hold.",
              "Build it with a larger regwidth. hll_bounds gives a lower bound."};
    default: return damage_message(status, source);
  }
}

}  // namespace

const char* hash_name(Hash hash) {
  if (hash == Hash::kCaller) return "caller";
  return hash == Hash::kXxh3 ? "xxh3" : "redis";
}

void report(Status status, Source source, Node* soft_context) {
  const Message message = message_for(status, source);
  errsave(soft_context, errcode(message.sqlstate), errmsg("%s", message.primary),
          errdetail("%s", message.detail), errhint("%s", message.hint));
}

void raise_error(Status status, Source source) {
  report(status, source, nullptr);
  pg_unreachable();
}

}  // namespace hll::pg
