#include "core/exact/stored_set.h"

#include "pg/support/errors.h"

namespace hll::pg {

int errdetail_damage(Status status) {
  const auto found = static_cast<unsigned>(status.found);
  const unsigned expected = status.expected;
  switch (status.fault) {
    case Fault::kTooShort:
      return errdetail("It has %u bytes, but the header alone takes %u.", found, expected);
    case Fault::kFormat: return errdetail("Its format is %u, not 1 or 2.", found);
    case Fault::kEncoding: return errdetail("Its encoding %u is unknown.", found);
    case Fault::kHashId: return errdetail("Its hash id %u is unknown.", found);
    case Fault::kLog2m: return errdetail("Its log2m is %u, not between 4 and 24.", found);
    case Fault::kCutoff: return errdetail("Its cutoff code is %u, not 0 to 18 or 63.", found);
    case Fault::kBase:
      return errdetail("Its base is %u, but at most %u is allowed.", found, expected);
    case Fault::kLength: return errdetail("Its body has %u bytes, not %u.", found, expected);
    case Fault::kEntryCount: return errdetail("It has %u entries, not 1 to %u.", found, expected);
    case Fault::kOrder:
      return errdetail("Its entry %u, counting from 0, is repeated or out of place.", found);
    case Fault::kEntryCutShort:
      return errdetail("Its entry %u, counting from 0, is cut short.", found);
    case Fault::kValue:
      return errdetail("It holds the value %u, which is out of range; the highest is %u.", found,
                       expected);
    case Fault::kExceptions:
      return errdetail("Its registers do not call for its %u exceptions.", found);
    case Fault::kBranch: return errdetail("Its registers of value %u do not fit.", found);
    case Fault::kLostBackslash: return errdetail("It is one raw byte, and then text.");
    case Fault::kRedisMagic: return errdetail("It does not start with \"HYLL\".");
    case Fault::kRedisRuns:
      return errdetail("Its runs cover %u registers, not %u.", found, expected);
    case Fault::kForeignLog2m:
      return errdetail("Its log2m is %u, not between %u and %u.", found, expected >> 8U,
                       expected & 0xffU);
    case Fault::kHeaderByte:
      return errdetail("Its byte %u, counting from 0, cannot be %u.", expected, found);
    case Fault::kCutShort:
      return errdetail("It has %u bytes, but its header calls for %u.", found, expected);
    case Fault::kClaimedCount:
      return errdetail("It has %u entries, but claims %u.", found, expected);
    case Fault::kField:
      return errdetail("Its protobuf field %u is missing, cut short or out of range.", found);
    case Fault::kValueType:
      return errdetail(
          "Its values have the type %u. Only sketches of integers, strings and bytes can be read.",
          found);
    case Fault::kMemberKind:
      return errdetail("Its kind of member %u is unknown or out of place.", found);
    default: return errdetail("Its content is not in its canonical encoding.");
  }
}

namespace {

void report_damage(Status status, Source source, Node* soft_context, const char* hint) {
  if (source == Source::kStored) {
    errsave(soft_context, errcode(ERRCODE_DATA_CORRUPTED), errmsg("hll value is damaged"),
            errdetail_damage(status), errhint("Cast it to bytea to see its bytes."));
  } else {
    errsave(
        soft_context,
        errcode(source == Source::kText ? ERRCODE_INVALID_TEXT_REPRESENTATION
                                        : ERRCODE_INVALID_BINARY_REPRESENTATION),
        errmsg("invalid hll value"), errdetail_damage(status),
        hint != nullptr
            ? errhint("%s", hint)
            : errhint("Pass the whole bytes of a sketch. To make one from a value, use hll_of."));
  }
}

const char* type_name(Precision precision) {
  return precision.regwidth == 0 ? psprintf("hll(%d)", precision.log2m)
                                 : psprintf("hll(%d,%d)", precision.log2m, precision.regwidth);
}

void report_too_coarse(Precision sketch, Precision target, Node* soft_context) {
  const char* wanted = target.regwidth == 0
                           ? psprintf("log2m %d", target.log2m)
                           : psprintf("log2m %d and regwidth %d", target.log2m, target.regwidth);
  errsave(
      soft_context, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
      errmsg("cannot convert a sketch of precision %s to %s", type_name(sketch), type_name(target)),
      errdetail("Registers can only be folded down to a lower precision."),
      errhint("Use the type %s, or pass %s to the function that builds the sketch.",
              type_name(sketch.coarsest(target)), wanted));
}

void report_not_compactable(Node* soft_context) {
  errsave(soft_context, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("cannot store a format 1 sketch compactly"),
          errdetail("Format 1 is postgresql-hll's, which has no compact encoding, and whose hashes "
                    "format 2 does not have."),
          errhint("Keep it in a column that is not compact. For new sketches use hll_agg, and "
                  "hll_of(NULL) for an empty one."));
}

void report_not_a_set(Node* soft_context) {
  errsave(soft_context, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("a sketch cannot stand for an exact set"),
          errdetail("A sketch does not have the values that it was made from."),
          errhint("Build it with hll_exact_agg."));
}

void report_set_too_large(Node* soft_context) {
  errsave(soft_context, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
          errmsg("an exact set cannot be larger than %zu MB", stored_set::kMostBytes >> 20U),
          errhint("Group by one more column, or use the sketch hll_agg. count(DISTINCT) has no "
                  "such limit."));
}

[[noreturn]] void reject_hashes(const HashFamily& a, const HashFamily& b) {
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("cannot combine sketches made with different hashes: %s and %s", a.name, b.name),
          errdetail("One comes from %s, the other from %s. Items in both would count twice.",
                    a.made_by, b.made_by),
          errhint("Build both with the same functions, or keep them in separate columns."));
}

[[noreturn]] void reject_precisions(Precision a, Precision b) {
  ereport(
      ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
      errmsg("cannot combine sketches of different precision: %s and %s", type_name(a),
             type_name(b)),
      errdetail("One of them would lose precision for good."),
      errhint("To accept that, cast with ::%s, or use hll_union_agg.", type_name(a.coarsest(b))));
}

[[noreturn]] void reject_narrowing(Precision finest, Precision result) {
  ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
          errmsg("union of sketches of precision %s is too large for %s", type_name(finest),
                 type_name(result)),
          errdetail("Another input lowers the precision to log2m %d and regwidth %d, where every "
                    "register is at its highest value.",
                    result.log2m, result.regwidth),
          errhint("Leave out the sketches with the lower hll_regwidth or hll_log2m. One that is "
                  "still a list can be cast to the higher precision."));
}

[[noreturn]] void reject_saturated() {
  ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE), errmsg("sketch is saturated"),
          errdetail("Its count is beyond what its registers, or a bigint, can hold."),
          errhint("Build it with a larger regwidth. hll_bounds gives a lower bound."));
}

}  // namespace

void reject_varying_log2m(Status status, const char* arguments) {
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("log2m must be the same for all rows of a group"),
          errdetail("It is both %d and %d.", static_cast<int>(status.found), status.expected),
          errhint("The second argument is the precision. To count pairs, write them as one row, in "
                  "parentheses of their own: hll_count_distinct(%s).",
                  arguments == nullptr ? "(a, b)" : arguments));
}

void report(Status status, Source source, Node* soft_context, const char* hint) {
  const auto family = [](uint64_t id) { return family_of(static_cast<Hash>(id)); };
  const Precision found = Precision::of_code(status.found);
  const Precision other = Precision::of_code(status.expected);
  switch (status.fault) {
    case Fault::kDifferentHashes: reject_hashes(family(status.found), family(status.expected));
    case Fault::kDifferentPrecision: reject_precisions(found, other);
    case Fault::kNarrowedTooFar: reject_narrowing(found, other);
    case Fault::kVaryingLog2m: reject_varying_log2m(status, nullptr);
    case Fault::kSaturated: reject_saturated();
    case Fault::kNotASet: report_not_a_set(soft_context); break;
    case Fault::kSetTooLarge: report_set_too_large(soft_context); break;
    case Fault::kNotCompactable: report_not_compactable(soft_context); break;
    case Fault::kTooCoarse: report_too_coarse(found, other, soft_context); break;
    default: report_damage(status, source, soft_context, hint);
  }
}

void report_error(Status status, Source source) {
  report(status, source, nullptr);
  pg_unreachable();
}

}  // namespace hll::pg
