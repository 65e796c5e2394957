#include "pg/support/parameters.h"

namespace hll::pg {

Format1Options format1_defaults = {11, 5, -1, 1};

namespace {

constexpr const char* kOptionNames[kOptionCount] = {"log2m", "regwidth", "expthresh", "sparseon"};

[[noreturn]] void reject_null(const char* name) {
  ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s must not be null", name),
          errhint("Leave the argument out to get the default."));
}

[[noreturn]] void reject(const char* name, const char* rule, int64 value, const char* hint) {
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("%s must be %s, not " INT64_FORMAT, name, rule, value), errhint("%s", hint));
}

[[noreturn]] void reject_log2m_value(int64 value) {
  reject("log2m", "between 4 and 24", value,
         "A sketch has 2^log2m registers; 14 gives a standard error of 0.81%.");
}

}  // namespace

Params checked_format1_params(const int64* given, int count) {
  const auto option = [&](int i, int fallback) { return i < count ? given[i] : fallback; };
  const int64 log2m = option(0, format1_defaults.log2m);
  const int64 regwidth = option(1, format1_defaults.regwidth);
  const int64 expthresh = option(2, format1_defaults.expthresh);
  const int64 sparseon = option(3, format1_defaults.sparseon);
  if (!valid_log2m(log2m)) reject_log2m_value(log2m);
  if (regwidth < 1 || regwidth > kMaxRegwidth) {
    reject("regwidth", "between 1 and 8", regwidth, "It is the bits per register; 5 is usual.");
  }
  if (!valid_expthresh(expthresh)) {
    reject("expthresh", "-1, 0 or a power of two up to 131072", expthresh,
           "It is the most items kept as an exact list; -1 chooses by size.");
  }
  if (sparseon != 0 && sparseon != 1) {
    reject("sparseon", "0 or 1", sparseon, "1 allows the sparse encoding, and is usual.");
  }
  const unsigned cutoff = expthresh < 0 ? kAutoCutoff : __builtin_ffsll(expthresh);
  return Params::format1(log2m, regwidth, cutoff, sparseon != 0);
}

Format1Options options_of(const Params& params) {
  return {params.log2m, params.regwidth, static_cast<int>(expthresh_of(params.cutoff())),
          params.sparse};
}

Params default_format1_params() { return checked_format1_params(nullptr, 0); }

Params format1_arguments(FunctionCallInfo fcinfo, int first) {
  int64 given[kOptionCount] = {};
  const int count = std::min(PG_NARGS() - first, kOptionCount);
  for (int i = 0; i < count; ++i) {
    if (PG_ARGISNULL(first + i)) reject_null(kOptionNames[i]);
    given[i] = i == 2 ? PG_GETARG_INT64(first + i) : PG_GETARG_INT32(first + i);
  }
  return checked_format1_params(given, count);
}

void reject_log2m(FunctionCallInfo fcinfo, int position) {
  if (PG_ARGISNULL(position)) reject_null("log2m");
  reject(
      "log2m", "between 4 and 24", PG_GETARG_INT32(position),
      "The second argument is the precision; 14 gives a standard error of 0.81%. To count pairs, "
      "write them as one row: hll_count_distinct((a, b)).");
}

}  // namespace hll::pg
