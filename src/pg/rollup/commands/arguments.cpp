#include "pg/rollup/commands/arguments.h"
#include "pg/rollup/commands/upgrade/release_3_1.h"
#include "pg/rollup/commands/upgrade/release_3_2.h"
#include "pg/support/catalog.h"
#include "pg/support/old_catalog.h"

extern "C" {
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

const char* text_of(const ::Interval* age) {
  return DatumGetCString(DirectFunctionCall1(interval_out, IntervalPGetDatum(age)));
}

void check_age(const char* option, const ::Interval* age, bool needs_time_key, const Shape& shape) {
  constexpr int kMostYears = 1000;
  if (age == nullptr) return;
  const char* text = text_of(age);
  if (age->month < 0 || age->day < 0 || age->time < 0 ||
      age->month > kMostYears * MONTHS_PER_YEAR || age->day > kMostYears * DAYS_PER_YEAR ||
      age->time / USECS_PER_DAY > kMostYears * int64{365}) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("%s cannot be \"%s\"", option, text),
            errdetail("No part of it may be negative, or over %d years.", kMostYears),
            errhint("To follow every removal, pass history => false. To keep groups for ever, "
                    "reset expire."));
  }
  if (needs_time_key && !shape.has_time_key()) {
    ereport(
        ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
        errmsg("%s => '%s' needs a time key", option, text),
        errdetail(
            "No key of the roll-up rounds a date or timestamp column, so its events have no age."),
        errhint("Add a key such as (ts AT TIME ZONE 'UTC')::date, or do without the option. A tier "
                "can pass follow => '0'."));
  }
}

void require_ownership(Oid view) {
  if (!has_privs_of_role(GetUserId(), owner_of(view))) {
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_VIEW, get_rel_name(view));
  }
}

Oid lock_description_of(Oid view) {
  for (;;) {
    LockRelationOid(view, AccessShareLock);
    const Oid description = description_of_view(view);
    if (!OidIsValid(description)) reject_dropped();
    if (ConditionalLockRelationOid(description, ShareUpdateExclusiveLock)) return description;
    // Whoever has it may come to need the view.
    UnlockRelationOid(view, AccessShareLock);
    LockRelationOid(description, ShareUpdateExclusiveLock);
    UnlockRelationOid(description, ShareUpdateExclusiveLock);
  }
}

}  // namespace

bool is_rollup(Oid view) {
  return OidIsValid(description_of_view(view)) || is_release_3_1_rollup(view);
}

Oid owned_view_argument(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("rollup must not be null"),
            errhint("Pass a roll-up's name, such as 'daily'."));
  }
  const Oid view = PG_GETARG_OID(0);
  if (!is_rollup(view)) {
    const char* name = get_rel_name(view);
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not a roll-up", name == nullptr ? psprintf("%u", view) : name),
            errhint("Pass the name that you gave to hll_create_rollup. Its view and its "
                    "description must have the same owner."));
  }
  require_ownership(view);
  return view;
}

Oid locked_description_argument(FunctionCallInfo fcinfo, const char* function) {
  const Oid view = owned_view_argument(fcinfo);
  if (!has_current_catalog()) reject_old_catalog(function);
  return locked_description_of(view);
}

Oid locked_description_of(Oid view) {
  require_ownership(view);
  if (!OidIsValid(description_of_view(view))) upgrade_release_3_1_rollup(view);
  const Oid description = lock_description_of(view);
  upgrade_release_3_2_rollup(description);
  return description;
}

void read_option_arguments(FunctionCallInfo fcinfo, int first, RollupOptions* options) {
  if (!PG_ARGISNULL(first)) options->follow = PG_GETARG_INTERVAL_P(first);
  if (!PG_ARGISNULL(first + 1)) options->keeps_history = PG_GETARG_BOOL(first + 1);
  if (!PG_ARGISNULL(first + 2)) options->expire = PG_GETARG_INTERVAL_P(first + 2);
  if (!PG_ARGISNULL(first + 3)) options->row_security = PG_GETARG_BOOL(first + 3);
}

void check_options(const RollupOptions& options, const Shape& shape) {
  check_age("follow", options.follow, options.follows_deletes(), shape);
  check_age("expire", options.expire, true, shape);
}

void check_expire(const Description& description, const Definition* definition) {
  const ::Interval* follow = description.options.follow;
  const ::Interval* expire = description.options.expire;
  if (expire == nullptr) return;
  const auto refuse_as_shorter_than = [text = text_of(expire)](const char* what) {
    ereport(
        ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
        errmsg("expire cannot be \"%s\", which is shorter than %s", text, what),
        errdetail("A refresh would drop all older periods, with their history."),
        errhint("Pass a longer time. In an interval, \"m\" means minutes, and \"mon\" months."));
  };
  if (follow != nullptr && DatumGetBool(DirectFunctionCall2(interval_lt, IntervalPGetDatum(expire),
                                                            IntervalPGetDatum(follow)))) {
    refuse_as_shorter_than(psprintf("follow, \"%s\"", text_of(follow)));
  }
  Time period = 0;
  if (definition != nullptr) {
    Owner{description.owner, description.abbreviations}.run(
        [&] { period = definition->period_length(); });
  }
  // Any month will do, and a period may have an hour more where the clocks go back.
  const Time length = (expire->month * int64{31} + expire->day) * kOneDay + expire->time;
  if (length + (period > kOneDay ? USECS_PER_HOUR : 0) < period) {
    refuse_as_shorter_than("one of the roll-up's periods");
  }
}

}  // namespace hll::pg
