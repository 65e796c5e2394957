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
    case Fault::kLostBackslash: return "It is one raw byte, and then text.";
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

const char* type_name(Precision precision) {
  return precision.regwidth == 0 ? psprintf("hll(%d)", precision.log2m)
                                 : psprintf("hll(%d,%d)", precision.log2m, precision.regwidth);
}

const char* builder_call(Precision precision) {
  return precision.regwidth == 0
             ? psprintf("hll_agg(x, %d)", precision.log2m)
             : psprintf("hll_add_agg(hash, %d, %d)", precision.log2m, precision.regwidth);
}

const char* builder_of(Hash hash) {
  if (hash == Hash::kCaller) return "hll_add_agg or hll_add";
  return hash == Hash::kXxh3 ? "hll_agg or hll_of" : "Redis or hll_redis_agg";
}

Message message_for(Status status, Source source) {
  const auto found_hash = static_cast<Hash>(status.found);
  const auto other_hash = static_cast<Hash>(status.expected);
  const Precision found = Precision::of_code(status.found);
  const Precision other = Precision::of_code(status.expected);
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
                       type_name(found), type_name(other)),
              "One of them would lose precision for good.",
              psprintf("To accept that, cast with ::%s, or use hll_union_agg.",
                       type_name(found.coarsest(other)))};
    case Fault::kTooCoarse:
      return {ERRCODE_INVALID_PARAMETER_VALUE,
              psprintf("cannot convert a sketch of precision %s to %s", type_name(found),
                       type_name(other)),
              "Registers can only be folded down to a lower precision.",
              psprintf("Use the type %s, or build the sketch with the higher precision, as in %s.",
                       type_name(found.coarsest(other)), builder_call(other))};
    case Fault::kNarrowedTooFar:
      return {
          ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
          psprintf("union of sketches of precision %s is too large for %s", type_name(found),
                   type_name(other)),
          psprintf("Another input lowers the precision to log2m %d and regwidth %d, where every "
                   "register is at its highest value.",
                   other.log2m, other.regwidth),
          "Leave out the sketches with the lower hll_regwidth or hll_log2m. One that is still "
          "a list can be cast to the higher precision."};
    case Fault::kVaryingLog2m: reject_varying_log2m(status, nullptr);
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

void reject_varying_log2m(Status status, const char* arguments) {
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("log2m must be the same for all rows of a group"),
          errdetail("It is both %d and %d.", static_cast<int>(status.found), status.expected),
          errhint("The second argument is the precision. To count pairs, write them as one row, in "
                  "parentheses of their own: hll_count_distinct(%s).",
                  arguments == nullptr ? "(a, b)" : arguments));
}

void report(Status status, Source source, Node* soft_context, const char* hint) {
  Message message = message_for(status, source);
  if (hint != nullptr) message.hint = hint;
  errsave(soft_context, errcode(message.sqlstate), errmsg("%s", message.primary),
          errdetail("%s", message.detail), errhint("%s", message.hint));
}

void raise_error(Status status, Source source) {
  report(status, source, nullptr);
  pg_unreachable();
}

}  // namespace hll::pg
