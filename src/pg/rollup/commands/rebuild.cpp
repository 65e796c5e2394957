#include "pg/rollup/commands/rebuild.h"
#include "pg/rollup/capture/open_captures.h"
#include "pg/rollup/catalog/condition.h"
#include "pg/rollup/commands/arguments.h"
#include "pg/rollup/commands/upgrade/release_3_1.h"
#include "pg/rollup/count/evidence.h"
#include "pg/rollup/source/polling.h"
#include "pg/support/guarded.h"

namespace hll::pg {
namespace {

struct Counts {
  long long live_events;
  long long history_events;
  long long history_groups;
  long long suspended_events;
};

Counts counts_in(const Rollup& rollup, const GroupChoice& groups) {
  const auto sum_of = [&](const char* kinds) {
    return psprintf("coalesce(sum(events) FILTER (WHERE kind IN (%s)), 0)::bigint", kinds);
  };
  execute(psprintf(
      "SELECT %s, %s, count(*) FILTER (WHERE kind IN ('history', 'suspended')), %s FROM %s",
      sum_of("'live'"), sum_of("'history', 'suspended'"), sum_of("'suspended'"),
      groups.rows_sql(rollup, rollup.description.stored)));
  const auto number = [](int column) {
    return static_cast<long long>(DatumGetInt64(result_field(0, column)));
  };
  return {number(0), number(1), number(2), number(3)};
}

const char* places_sql(const Rollup& rollup, const char* kinds, const GroupChoice& groups) {
  return psprintf("ctid = ANY (ARRAY(SELECT place FROM %s WHERE %s))",
                  groups.rows_sql(rollup, rollup.description.stored), kinds);
}

void drop_history(const Rollup& rollup, const GroupChoice& groups, const Counts& counts) {
  const char* stored = sql_name(rollup.description.stored);
  execute(
      psprintf("DELETE FROM %s WHERE %s", stored, places_sql(rollup, "kind <> 'live'", groups)));
  execute(psprintf("UPDATE %s SET %s = true WHERE %s", stored, rollup.column_name(kShown),
                   places_sql(rollup, "NOT shown", groups)));
  ereport(NOTICE, errmsg("roll-up \"%s\" has fewer events in %lld of its groups: %lld fewer in all",
                         rollup.name, counts.history_groups, counts.history_events));
}

// They become pending history, which the next refresh merges.
void release_suspended_history(const Rollup& rollup, const GroupChoice& groups) {
  const char* suspended = places_sql(rollup, "kind = 'suspended'", groups);
  const char* stored = sql_name(rollup.description.stored);
  execute(psprintf("DELETE FROM %s WHERE %s", stored, places_sql(rollup, "kind = 'late'", groups)));
  execute(
      psprintf("WITH released AS (DELETE FROM %s WHERE %s RETURNING *) INSERT INTO %s "
               "SELECT %s, earliest, latest, origin, 0, %s, 0, false, false, 'history' FROM %s",
               stored, suspended, sql_name(rollup.description.pending), rollup.shape.columns_sql(),
               psprintf(INT64_FORMAT, Survey::kNever), aliased_sql("released", rollup.shape)));
}

[[noreturn]] void refuse_to_lose_history(const Rollup& rollup, const Counts& counts) {
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("the source holds fewer rows than roll-up \"%s\" has counted", rollup.name),
          errdetail("A rebuild would lose %lld events from %lld of its groups.",
                    counts.history_events, counts.history_groups),
          errhint("Give a condition that leaves out the groups whose events are gone. To keep "
                  "those events, pass "
                  "keep_history => true. To forget them, pass allow_fewer => true."));
}

}  // namespace

bool refresh_if_possible(const Rollup& rollup) {
  if (rollup.why_detached() != nullptr) return false;
  // Only this transaction's own level can write what it has captured.
  flush_captures();
  const ErrorData* error = error_of([&] { refresh(rollup.description.id); });
  if (error == nullptr) return true;
  const int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);
  if (category != ERRCODE_DATA_EXCEPTION &&
      category != ERRCODE_TO_CATEGORY(ERRCODE_RAISE_EXCEPTION) &&
      category != ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION) {
    ReThrowError(const_cast<ErrorData*>(error));
  }
  ereport(WARNING,
          errmsg("roll-up \"%s\" could not be refreshed first: %s", rollup.name, error->message));
  return false;
}

int64 rebuild(Oid description, const GroupChoice& groups, HistoryChoice choice) {
  refresh(description, &groups);
  const Rollup& rollup = Rollup::open(description);
  Counts counts{};
  const auto deal_with_history = [&] {
    counts = counts_in(rollup, groups);
    if (counts.history_events == 0) return;
    if (choice == HistoryChoice::kRefuse) refuse_to_lose_history(rollup, counts);
    if (choice == HistoryChoice::kDrop) drop_history(rollup, groups, counts);
    if (choice == HistoryChoice::kKeep && counts.suspended_events > 0) {
      release_suspended_history(rollup, groups);
    }
  };
  with_upkeep(rollup, [&] { groups.run(deal_with_history); });
  // A polled group can have two live rows, which need their total again.
  if ((choice == HistoryChoice::kKeep && counts.suspended_events > 0) ||
      (choice == HistoryChoice::kDrop && counts.history_events > 0 && is_polled(rollup))) {
    refresh(description);
  }
  return counts.live_events;
}

// (rollup) A refresh changes no result, so a scheduled one does not fail where it can do nothing.
HLL_FUNCTION(hll_refresh_rollup) {
  PreventCommandIfReadOnly("hll_refresh_rollup()");
  if (!has_current_catalog()) {
    owned_view_argument(fcinfo);
    ereport(WARNING, errmsg("roll-ups are not refreshed until the extension is updated"),
            errhint("Run ALTER EXTENSION hll UPDATE."));
    PG_RETURN_INT64(0);
  }
  const Oid description = locked_description_argument(fcinfo, "hll_refresh_rollup");
  const Rollup& rollup = Rollup::open(description);
  const bool is_possible = !warn_if_detached(rollup) && !has_newer_refresh(rollup);
  PG_RETURN_INT64(is_possible ? refresh(description) : 0);
}

// (rollup, condition, allow_fewer, keep_history)
HLL_FUNCTION(hll_rebuild_rollup) {
  PreventCommandIfReadOnly("hll_rebuild_rollup()");
  const Oid description = locked_description_argument(fcinfo, "hll_rebuild_rollup");
  const bool allows_fewer = !PG_ARGISNULL(2) && PG_GETARG_BOOL(2);
  const bool keeps_history = !PG_ARGISNULL(3) && PG_GETARG_BOOL(3);
  if (allows_fewer && keeps_history) {
    ereport(
        ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
        errmsg("allow_fewer and keep_history cannot both be true"),
        errhint("The first drops the history of the matching groups, and the second keeps it."));
  }
  const GroupChoice groups = PG_ARGISNULL(1) ? GroupChoice()
                                             : GroupChoice(text_to_cstring(PG_GETARG_TEXT_PP(1)),
                                                           Rollup::open(description));
  const HistoryChoice otherwise = keeps_history ? HistoryChoice::kKeep : HistoryChoice::kRefuse;
  PG_RETURN_INT64(rebuild(description, groups, allows_fewer ? HistoryChoice::kDrop : otherwise));
}

}  // namespace hll::pg
