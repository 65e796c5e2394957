// Listing an exact set's members, and taking some of them.
#include "pg/support/scratch.h"
#include "pg/values/set_members.h"
#include "pg/values/value_hasher.h"

extern "C" {
#include "funcapi.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

Sketch members_of(Datum stored, stored_set::Slice slice = {}) {
  const View set = set_in(stored);
  Sketch members(current_arena());
  if (set.has_content()) check(stored_set::add_all(set.body, &members.as_set(), slice));
  return members;
}

SetMembers members_of_arguments(FunctionCallInfo fcinfo) {
  const Oid type = ValueHasher::type_of_argument(fcinfo, 1);
  if (getBaseType(type) != type) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("cannot list members as the domain %s", format_type_be(type)),
            errhint("List them as %s, and cast the result.", format_type_be(getBaseType(type))));
  }
  const MemberType members_type = MemberType::required_of(type, PG_GET_COLLATION());
  const View set = PG_ARGISNULL(0) ? View{} : set_in(PointerGetDatum(PG_GETARG_BYTEA_P_COPY(0)));
  const SetMembers members(set, members_type);
  if (members.has_only_others()) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("the set has no members of type %s", format_type_be(type)),
            errhint("Pass NULL::bigint, NULL::uuid or NULL::text, as it was made from."));
  }
  return members;
}

}  // namespace

// (set, part, parts) NULL if that part has none of the members.
HLL_FUNCTION(hll_rollup_part) {
  const int32 part = PG_GETARG_INT32(1);
  const int32 parts = PG_GETARG_INT32(2);
  if (part < 0 || part >= parts) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("there is no part %d among %d", part, parts), errhint("Parts count from 0."));
  }
  if (parts == 1) PG_RETURN_DATUM(PG_GETARG_DATUM(0));
  Sketch members =
      members_of(PG_GETARG_DATUM(0), {static_cast<uint32>(part), static_cast<uint32>(parts)});
  if (members.as_set().count() == 0) PG_RETURN_NULL();
  return return_sketch(fcinfo, members);
}

// (set, members) NULL stands for no members.
HLL_FUNCTION(hll_rollup_without) {
  if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) return return_unchanged(fcinfo, 0);
  Sketch left = members_of(PG_GETARG_DATUM(0));
  left.as_set().retain(members_of(PG_GETARG_DATUM(1)).as_set(), false);
  return return_sketch(fcinfo, left);
}

// (set, a value of the members' type)
HLL_FUNCTION(hll_members) {
  if (SRF_IS_FIRSTCALL()) {
    FuncCallContext* calls = SRF_FIRSTCALL_INIT();
    in_context(calls->multi_call_memory_ctx,
               [&] { calls->user_fctx = create<SetMembers>(members_of_arguments(fcinfo)); });
  }
  FuncCallContext* calls = SRF_PERCALL_SETUP();
  Datum member = 0;
  if (static_cast<SetMembers*>(calls->user_fctx)->next(&member)) SRF_RETURN_NEXT(calls, member);
  SRF_RETURN_DONE(calls);
}

}  // namespace hll::pg
