// Listing an exact set's members.
#include "pg/support/scratch.h"
#include "pg/values/set_members.h"
#include "pg/values/value_hasher.h"

extern "C" {
#include "funcapi.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

SetMembers members_of_arguments(FunctionCallInfo fcinfo) {
  const Oid type = ValueHasher::type_of_argument(fcinfo, 1);
  if (getBaseType(type) != type) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("cannot list members as the domain %s", format_type_be(type)),
            errhint("List them as %s, and cast the result.", format_type_be(getBaseType(type))));
  }
  const MemberType members_type = MemberType::required_of(type, PG_GET_COLLATION());
  const View set = PG_ARGISNULL(0) ? View{} : view_of(PointerGetDatum(PG_GETARG_BYTEA_P_COPY(0)));
  if (set.kind > Kind::kSet) report_error(fail(Fault::kNotASet));
  const SetMembers members(set, members_type);
  if (members.has_only_others()) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("the set has no members of type %s", format_type_be(type)),
            errhint("Pass NULL::bigint, NULL::uuid or NULL::text, as it was made from."));
  }
  return members;
}

}  // namespace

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
