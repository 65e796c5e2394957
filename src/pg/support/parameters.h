// Sketch parameters as SQL spells them.
#pragma once

#include "core/sketch/params.h"

#include "pg/support/pg.h"

namespace hll::pg {

constexpr int kMaxExpthresh = cutoff_items(kMaxCutoff);

constexpr int kOptionCount = 4;

struct Format1Options {
  int log2m;
  int regwidth;
  int expthresh;  // The most items in a list; -1 for automatic.
  int sparseon;
};

// The settings hll.default_*.
extern Format1Options format1_defaults;

constexpr bool valid_expthresh(int64_t count) {
  return count == -1 || (count >= 0 && count <= kMaxExpthresh && (count & (count - 1)) == 0);
}

constexpr int64 expthresh_of(unsigned cutoff) {
  return cutoff == kAutoCutoff ? -1 : static_cast<int64>(cutoff_items(cutoff));
}

Format1Options options_of(const Params& params);
Params default_format1_params();

// `given` holds the first `count` options, and the settings supply the rest.
Params checked_format1_params(const int64* given, int count);

// From (log2m, regwidth, expthresh, sparseon), starting at argument `first`. The settings supply
// those that the call leaves out.
Params format1_arguments(FunctionCallInfo fcinfo, int first);

// Whether the arguments that the call gives are already part of `params`, and so need no checking.
inline bool repeats_format1_arguments(FunctionCallInfo fcinfo, int first, const Params& params) {
  const auto repeats = [&](int i, auto matches) {
    return PG_NARGS() <= first + i ||
           (!PG_ARGISNULL(first + i) && matches(PG_GETARG_DATUM(first + i)));
  };
  const auto is = [](int value) {
    return [=](Datum given) { return DatumGetInt32(given) == value; };
  };
  const auto is_expthresh = [&](Datum given) {
    return DatumGetInt64(given) ==
           expthresh_of(params.auto_cutoff ? kAutoCutoff : params.fixed_cutoff);
  };
  return PG_NARGS() <= first || (repeats(0, is(params.log2m)) && repeats(1, is(params.regwidth)) &&
                                 repeats(2, is_expthresh) && repeats(3, is(params.sparse)));
}

[[noreturn]] void reject_log2m(FunctionCallInfo fcinfo, int position);

// From an optional log2m argument.
inline Params format2_argument(FunctionCallInfo fcinfo, int position, Hash hash = Hash::kXxh3,
                               unsigned default_log2m = kDefaultLog2m) {
  if (PG_NARGS() <= position) return Params::format2(hash, default_log2m);
  if (PG_ARGISNULL(position) || !valid_log2m(PG_GETARG_INT32(position))) {
    reject_log2m(fcinfo, position);
  }
  return Params::format2(hash, PG_GETARG_INT32(position));
}

}  // namespace hll::pg
