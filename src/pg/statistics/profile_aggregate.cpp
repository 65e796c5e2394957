// The aggregate hll_profile, through which workers can share the scan for a Profile.
#include "core/hash/value_hash.h"

#include "pg/functions/aggregates.h"
#include "pg/statistics/profile.h"

namespace hll::pg {
namespace {

Profile* state_of_shape(FunctionCallInfo fcinfo, int columns) {
  auto* profile = ensure_state<Profile>(fcinfo, columns);
  if (profile->columns != columns) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("all rows given to hll_profile must have the same shape"));
  }
  return profile;
}

}  // namespace

// Adds a row.
HLL_FUNCTION(hll_profile_trans) {
  if (PG_ARGISNULL(1)) return skip_row(fcinfo);
  ValueHasher& hasher = ValueHasher::for_argument(fcinfo, 1);
  const RowFields row = hasher.open_row(PG_GETARG_DATUM(1));
  Profile* profile = state_of_shape(fcinfo, row.shape->natts);
  uint64_t hashes[kMostGroupedColumns];
  for (int i = 0; i < profile->columns; ++i) {
    const bool is_null = row.nulls[i] || TupleDescAttr(row.shape, i)->attisdropped;
    hashes[i] = is_null ? hash_null() : hasher.hash_field(row, i);
  }
  row.release();
  profile->add(hashes);
  PG_RETURN_POINTER(profile);
}

// Merges another worker's state.
HLL_FUNCTION(hll_profile_combine) {
  const auto* other = state_argument<Profile>(fcinfo, 1);
  if (other == nullptr) return skip_row(fcinfo);
  Profile* profile = state_of_shape(fcinfo, other->columns);
  profile->merge(*other);
  PG_RETURN_POINTER(profile);
}

// A state as bytes, which are also the aggregate's result.
HLL_FUNCTION(hll_profile_serialize) { return state_argument<Profile>(fcinfo)->serialize(); }

// A state from those bytes.
HLL_FUNCTION(hll_profile_deserialize) {
  PG_RETURN_POINTER(Profile::deserialize(PG_GETARG_DATUM(0)));
}

}  // namespace hll::pg
