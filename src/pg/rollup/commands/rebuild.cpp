#include "pg/rollup/commands/rebuild.h"
#include "pg/rollup/capture/open_captures.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/condition.h"
#include "pg/rollup/commands/arguments.h"
#include "pg/rollup/commands/upgrade/release_3_1.h"
#include "pg/support/guarded.h"

extern "C" {
#include "storage/lmgr.h"
}

namespace hll::pg {
namespace {

struct Counts {
  long long live_events;
  long long history_events;
  long long history_groups;
  bool has_arrivals;  // At the times of history.
};

Counts counts_in(const Rollup& rollup, const GroupChoice& groups) {
  const char* rows = groups.rows_sql(rollup, rollup.description.stored);
  const char* is_history = has_kind_sql(holds_history);
  execute(psprintf(
      "SELECT sum(events) FILTER (WHERE kind = %s)::bigint, sum(events) FILTER (WHERE %s)::bigint, "
      "(SELECT count(*) FROM (SELECT DISTINCT keys FROM %s WHERE %s) groups), bool_or(%s) FROM %s",
      kind_sql(RowKind::kLive), is_history, rows, is_history,
      has_kind_sql([](RowKind kind) { return is_note(kind) || kind == RowKind::kReplaced; }),
      rows));
  const auto number = [](int column) {
    return static_cast<long long>(DatumGetInt64(result_field(0, column)));
  };
  return {number(0), number(1), number(2), DatumGetBool(result_field(0, 3))};
}

// From the arguments allow_fewer, keep_history and reloaded. The catalog of 3.2 lacks the last.
Decision decision_in(FunctionCallInfo fcinfo) {
  constexpr Decision kDecisions[] = {Decision::kDropHistory, Decision::kKeepHistory,
                                     Decision::kReloaded};
  constexpr int kFirstArgument = 2;
  Decision decision = Decision::kNone;
  for (int i = kFirstArgument; i < PG_NARGS(); ++i) {
    if (PG_ARGISNULL(i) || !PG_GETARG_BOOL(i)) continue;
    if (decision != Decision::kNone) {
      ereport(
          ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("only one of allow_fewer, keep_history and reloaded can be true"),
          errhint("The first drops the history of the matching groups, and the second keeps all "
                  "of it. The third drops what has been loaded again."));
    }
    decision = kDecisions[i - kFirstArgument];
  }
  return decision;
}

[[noreturn]] void refuse_to_lose_history(const Rollup& rollup, const Counts& counts) {
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("the source holds fewer rows than roll-up \"%s\" has counted", rollup.name),
          errdetail("A rebuild would lose %lld events from %lld of its groups.",
                    counts.history_events, counts.history_groups),
          errhint("Give a condition that leaves out the groups whose events are gone. To keep "
                  "those events, pass "
                  "keep_history => true, or reloaded => true if an ambiguous period was loaded "
                  "again. To forget them, pass allow_fewer => true."));
}

// Whoever has locked a table of the source may come to refresh too, and must not wait for this one.
void give_up_turn(Oid description) { UnlockRelationOid(description, ShareUpdateExclusiveLock); }

void wait_for(Oid table) {
  LockRelationOid(table, AccessShareLock);
  UnlockRelationOid(table, AccessShareLock);
}

// Waits for the table, unless its lock's holder needs a table that this transaction has locked.
bool is_deadlocked_by(Oid table, const Rollup& rollup) {
  const ErrorData* error = error_of([=] { wait_for(table); });
  if (error == nullptr) return false;
  if (error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED) {
    ReThrowError(const_cast<ErrorData*>(error));
  }
  ereport(WARNING, errmsg("roll-up \"%s\" was not refreshed", rollup.name),
          errdetail(
              "It must read a table whose lock belongs to a transaction that waits for this one."),
          errhint("Refresh it after the commit."));
  ask_for_refresh_at_commit(rollup.description);
  return true;
}

}  // namespace

bool refresh_if_possible(const Rollup& rollup) {
  if (rollup.why_detached() != nullptr) return false;
  // Only this transaction's own level can write what it has captured.
  flush_captures();
  const ErrorData* error = error_of([&] { refresh(rollup.description.id); });
  if (error == nullptr) return true;
  const int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);
  if (category != ERRCODE_DATA_EXCEPTION && category != ERRCODE_PROGRAM_LIMIT_EXCEEDED &&
      category != ERRCODE_TO_CATEGORY(ERRCODE_RAISE_EXCEPTION) &&
      category != ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION) {
    ReThrowError(const_cast<ErrorData*>(error));
  }
  ereport(WARNING,
          errmsg("roll-up \"%s\" could not be refreshed first: %s", rollup.name, error->message));
  return false;
}

bool may_have_history(const Rollup& rollup) {
  if (!refresh_if_possible(rollup)) return true;
  const GroupChoice all;
  Counts counts{};
  with_upkeep(rollup, [&] { all.run([&] { counts = counts_in(rollup, all); }); });
  return counts.history_events > 0;
}

int64 decide_on_history(Oid description, const GroupChoice& groups, Decision decision) {
  const Rollup& rollup = Rollup::open(description);
  Counts counts{};
  with_upkeep(rollup, [&] { groups.run([&] { counts = counts_in(rollup, groups); }); });
  const bool has_history = counts.history_events > 0;
  if (has_history && decision == Decision::kNone) refuse_to_lose_history(rollup, counts);
  const bool drops_history = has_history && decision == Decision::kDropHistory;
  if (drops_history || (counts.has_arrivals && decision != Decision::kNone)) {
    settle_history(description, groups, decision);
  }
  if (drops_history) {
    ereport(NOTICE,
            errmsg("roll-up \"%s\" has fewer events in %lld of its groups: %lld fewer in all",
                   rollup.name, counts.history_groups, counts.history_events));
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
  for (;;) {
    const Oid description = locked_description_argument(fcinfo, "hll_refresh_rollup");
    const Rollup& rollup = Rollup::open(description);
    if (rollup.is_subscribed()) {
      ereport(NOTICE, errmsg("roll-up \"%s\" is refreshed by its publisher", rollup.name));
      PG_RETURN_INT64(0);
    }
    if (warn_if_detached(rollup) || has_newer_refresh(rollup)) PG_RETURN_INT64(0);
    const auto [added_events, locked_table] = try_refreshing(description, nullptr);
    if (!OidIsValid(locked_table)) PG_RETURN_INT64(added_events);
    give_up_turn(description);
    if (is_deadlocked_by(locked_table, rollup)) PG_RETURN_INT64(0);
  }
}

// (rollup, condition, allow_fewer, keep_history, reloaded)
HLL_FUNCTION(hll_rebuild_rollup) {
  PreventCommandIfReadOnly("hll_rebuild_rollup()");
  for (;;) {
    const Oid description = locked_description_argument(fcinfo, "hll_rebuild_rollup");
    const Decision decision = decision_in(fcinfo);
    const GroupChoice groups = PG_ARGISNULL(1) ? GroupChoice()
                                               : GroupChoice(text_to_cstring(PG_GETARG_TEXT_PP(1)),
                                                             Rollup::open(description));
    const Oid locked_table = try_refreshing(description, &groups).locked_table;
    if (!OidIsValid(locked_table)) {
      PG_RETURN_INT64(decide_on_history(description, groups, decision));
    }
    give_up_turn(description);
    wait_for(locked_table);
  }
}

}  // namespace hll::pg
