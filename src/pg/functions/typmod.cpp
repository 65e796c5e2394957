#include <cctype>

#include "core/sketch/combine.h"
#include "pg/functions/typmod.h"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/array.h"
}

namespace hll::pg {
namespace {

constexpr int32 kCompactBit = 1 << 15;

// postgresql-hll's layout, which catalogs hold: log2m << 10 | regwidth << 7 | cutoff << 1 |
// sparseon. Its three bits cannot hold regwidth 8, which takes the code 0.
int32 pack_typmod(const Params& params) {
  return params.log2m << 10 | (params.regwidth & 7) << 7 | params.fixed_cutoff << 1 | params.sparse;
}

Params unpack_typmod(int32 typmod) {
  const unsigned regwidth = typmod >> 7 & 7;
  return Params::format1((typmod & ~kCompactBit) >> 10, regwidth == 0 ? kMaxRegwidth : regwidth,
                         typmod >> 1 & 63, (typmod & 1) != 0);
}

Params params_of_typmod(int32 typmod) {
  const Params params = unpack_typmod(typmod);
  if (!valid_log2m((typmod & ~kCompactBit) >> 10) || !valid_cutoff(params.fixed_cutoff)) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid hll type modifier %d", typmod),
            errhint("Change the column's type to hll, or to hll(log2m) with log2m from 4 to 24."));
  }
  return params;
}

int32 compact_typmod(const Datum* words, int count) {
  if (count != 2 || pg_strcasecmp(DatumGetCString(words[1]), "compact") != 0) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid hll type modifier"),
            errhint("Write numbers, as in hll(14), or else hll(14, compact) or hll(exact)."));
  }
  // The other three options apply only to format 1. They are fixed, so that no setting changes
  // them.
  const int64 given[kOptionCount] = {pg_strtoint32(DatumGetCString(words[0])), 5, -1, 1};
  return pack_typmod(checked_format1_params(given, kOptionCount)) | kCompactBit;
}

}  // namespace

Status target_of_typmod(int32 typmod, const Params& params, Params* target) {
  if (typmod == kExactTypmod) {
    *target = params;
    return params.is_exact() ? Status{} : fail(Fault::kNotASet);
  }
  *target = modified_params(params, params_of_typmod(typmod));
  return is_compact_typmod(typmod) && target->format() == 1 ? fail(Fault::kNotCompactable)
                                                            : Status{};
}

int32 typmod_of(unsigned log2m) {
  return pack_typmod(Params::format1(log2m, 5, kAutoCutoff, true));
}

bool is_compact_typmod(int32 typmod) { return (typmod & kCompactBit) != 0; }
int32 compact_form_of(int32 typmod) { return typmod | kCompactBit; }

// Packs hll(log2m [, regwidth [, expthresh [, sparseon]]]), hll(log2m, compact) or hll(exact).
HLL_FUNCTION(hll_typmod_in) {
  ArrayType* array = PG_GETARG_ARRAYTYPE_P(0);
  int count = 0;
  Datum* words = nullptr;
  deconstruct_array(array, CSTRINGOID, -2, false, TYPALIGN_CHAR, &words, nullptr, &count);
  if (count == 1 && pg_strcasecmp(DatumGetCString(words[0]), "exact") == 0) {
    PG_RETURN_INT32(kExactTypmod);
  }
  if (std::any_of(words, words + count, [](Datum word) {
        return std::isalpha(static_cast<unsigned char>(*DatumGetCString(word)));
      })) {
    PG_RETURN_INT32(compact_typmod(words, count));
  }
  const int32* modifiers = ArrayGetIntegerTypmods(array, &count);
  if (count > kOptionCount) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("hll takes at most 4 type modifiers, not %d", count),
            errhint("They are log2m, regwidth, expthresh and sparseon."));
  }
  int64 given[kOptionCount] = {};
  std::copy_n(modifiers, count, given);
  PG_RETURN_INT32(pack_typmod(checked_format1_params(given, count)));
}

// Spells out all four, so that a dump does not depend on the settings. It does not check them, so
// that a column with a bad modifier can still be described.
HLL_FUNCTION(hll_typmod_out) {
  if (PG_GETARG_INT32(0) == kExactTypmod) PG_RETURN_CSTRING(pstrdup("(exact)"));
  const Params params = unpack_typmod(PG_GETARG_INT32(0));
  if (is_compact_typmod(PG_GETARG_INT32(0))) {
    PG_RETURN_CSTRING(psprintf("(%d,compact)", params.log2m));
  }
  PG_RETURN_CSTRING(psprintf("(%d,%d," INT64_FORMAT ",%d)", params.log2m, params.regwidth,
                             expthresh_of(params.fixed_cutoff), params.sparse));
}

}  // namespace hll::pg
