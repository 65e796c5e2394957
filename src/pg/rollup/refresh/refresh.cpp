// A refresh works under one snapshot. An event and its pending row commit together, so that
// snapshot has both or neither, and whatever it does not see stays pending.
#include "pg/rollup/refresh/refresh.h"
#include "pg/rollup/capture/open_captures.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/brief_locks.h"
#include "pg/rollup/catalog/protection.h"
#include "pg/rollup/catalog/rewritten_groups.h"
#include "pg/rollup/count/settlement.h"
#include "pg/rollup/query/outline.h"
#include "pg/rollup/query/stamps.h"
#include "pg/rollup/refresh/expiry.h"
#include "pg/rollup/refresh/folding.h"
#include "pg/rollup/refresh/mending.h"
#include "pg/rollup/refresh/schedule.h"
#include "pg/rollup/refresh/unchanged_rows.h"
#include "pg/rollup/source/held_changes.h"
#include "pg/rollup/source/polling.h"

extern "C" {
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

[[noreturn]] void reject_outdated_snapshot(const char* cause) {
  ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
          errmsg("could not serialize access due to %s", cause),
          errhint("The transaction might succeed if retried."));
}

void require_refreshable(const Rollup& rollup) {
  if (const char* reason = rollup.why_detached()) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("roll-up \"%s\" does not follow its source", rollup.name),
            errdetail("%s", reason),
            errhint("Pass its query to hll_alter_rollup, which takes the source up again."));
  }
  // The publisher's next refresh would not find the rows that it replaces, and add its own.
  if (rollup.is_subscribed()) {
    ereport(
        ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
        errmsg("cannot count roll-up \"%s\" again while its tables are subscribed", rollup.name),
        errhint("Do that on the publisher, or drop the subscription first."));
  }
  if (has_unflushed_changes(rollup.description.id)) {
    ereport(
        ERROR, errcode(ERRCODE_OBJECT_IN_USE),
        errmsg("cannot refresh roll-up \"%s\" while its source is being changed", rollup.name),
        errhint("Refresh it in a statement of its own, after the one that writes to the table."));
  }
}

TimeSet times_to_recount(const Rollup& rollup, const Survey& survey, const GroupChoice* groups) {
  if (groups == nullptr) return survey.is_polled ? times_to_poll(rollup, survey.state) : TimeSet{};
  TimeSet times;
  // Nothing here tells when the events were that polling has missed.
  if (groups->is_all() || survey.is_polled) {
    times.add(kAllTimes);
    return times;
  }
  for (const Oid table : {rollup.description.stored, rollup.description.pending}) {
    groups->run([&] {
      for_each_row(
          psprintf("SELECT earliest, latest FROM %s WHERE %s", groups->rows_sql(rollup, table),
                   has_kind_sql(adds_to_table)),
          {}, [&](const TupleTableSlot& row) {
            times.add({DatumGetInt64(row.tts_values[0]), DatumGetInt64(row.tts_values[1])});
          });
    });
  }
  return times;
}

Choice choice_of(const Rollup& rollup, const GroupChoice* groups, Decision decision) {
  Choice choice{decision, {}};
  if (decision == Decision::kNone) return choice;
  const char* query =
      psprintf("SELECT place FROM %s WHERE %s", groups->rows_sql(rollup, rollup.description.stored),
               has_kind_sql([](RowKind kind) { return holds_history(kind) || is_note(kind); }));
  groups->run([&] {
    for_each_row(query, {},
                 [&](const TupleTableSlot& row) { choice.rows.add(place_in(row.tts_values[0])); });
  });
  choice.rows.sort();
  return choice;
}

void write_groups(const Rollup& rollup, const RowSet& new_rows, const Places& replaced) {
  const char* stored = sql_name(rollup.description.stored);
  // In the order of time, since that is how they are mostly read.
  if (!new_rows.is_empty()) {
    execute_in_snapshot(psprintf("INSERT INTO %s SELECT * FROM %s ORDER BY latest", stored,
                                 aliased_sql(new_rows.name(), rollup.shape)));
  }
  if (!replaced.is_empty()) {
    execute_in_snapshot(psprintf("DELETE FROM %s WHERE ctid = ANY ($1)", stored),
                        {replaced.argument()});
  }
}

void write_changed_groups(const Rollup& rollup, RowSet* new_rows, const Places& replaced) {
  UnchangedRows unchanged(rollup, replaced);
  RowSet changed("hll_changed_rows", rollup);
  new_rows->for_each([&](const TupleTableSlot& row) {
    if (!unchanged.keep_twin_of(row)) changed.add(row.tts_values, row.tts_isnull);
  });
  write_groups(rollup, changed, unchanged.finish());
  changed.close();
}

void store_groups(const Rollup& rollup, const Survey& survey, const Settlement& settlement,
                  RowSet* new_rows) {
  // Without a recount, each affected group has a pending row, and so changes.
  if (settlement.has_read_source() && !survey.must_rewrite_all) {
    write_changed_groups(rollup, new_rows, settlement.replaced());
  } else {
    write_groups(rollup, *new_rows, settlement.replaced());
  }
  if (survey.has_pending_rows()) {
    execute_in_snapshot(psprintf("DELETE FROM %s", sql_name(rollup.description.pending)));
  }
  if (survey.has_other_origins) {
    const char* origin = rollup.column_name(kOrigin);
    execute_in_snapshot(psprintf("UPDATE %s SET %s = $1 WHERE %s <> $1",
                                 sql_name(rollup.description.stored), origin, origin),
                        {{INT8OID, Int64GetDatum(rollup.origin)}});
  }
}

void store_state(const Rollup& rollup, const Survey& survey, RollupState state) {
  const Horizon* horizon = advanced_horizon(rollup, state.horizon);
  if (horizon != nullptr) state.horizon = *horizon;
  drop_expired_groups(rollup, state.horizon);
  // The outline follows renamed columns.
  state.outline = Outline::of(*rollup.definition, rollup.view).array();
  state.write(rollup, &survey.state);
}

// A load or a restore may be under way. A polled roll-up finds losses at any recount of sealed
// times, since it does not see retention happen.
void refuse_unattended_loss(const Rollup& rollup, const Survey& survey, int64 lost_events) {
  if (lost_events == 0 || survey.is_polled ||
      (survey.knows_leaves && !survey.has_disabled_triggers())) {
    return;
  }
  ereport(
      ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
      errmsg("the source of roll-up \"%s\" has lost %lld events %s", rollup.name,
             static_cast<long long>(lost_events),
             survey.knows_leaves ? "while its triggers are disabled" : "by the time of a restore"),
      errhint("If they are not coming back, call hll_refresh_rollup, which makes them history."));
}

// A table that is in use is left for the worker, which may wait for it.
void mend_what_is_free(const Rollup& rollup, const Survey& survey) {
  foreach_ptr (TableToMend, table, tables_to_mend(rollup, survey)) {
    if (try_locking(table->id, kMendingLock, false)) mend_triggers(rollup, *table);
    ask_for_refresh(rollup.description);
  }
  mend_beacons(rollup);
  protect_parts(rollup, false);
}

struct Refresh {
  const GroupChoice* groups;
  Decision decision;  // If there is one, the groups are not counted again.
  IfLocked if_locked;
  bool is_unattended;
  RefreshOutcome outcome{};

  // False if it has stored nothing.
  bool attempt(const Rollup& rollup, const Survey& survey) {
    const TimestampTz start = GetCurrentTimestamp();
    require_groups_in_snapshot(rollup);
    const GroupChoice* recounted = decision == Decision::kNone ? groups : nullptr;
    Settlement settlement(rollup, survey, times_to_recount(rollup, survey, recounted),
                          choice_of(rollup, groups, decision), if_locked);
    RowSet new_rows("hll_new_rows", rollup);
    Stamp unique = Stamp().add(rollup.origin).add(start);
    const auto take = [&](const GroupRow& row) {
      row.values[rollup.shape.width() + kStamp] = Int64GetDatum(unique.add(1).value());
      new_rows.add(row);
    };
    settlement.for_each_new_row(Settlement::Use::kStoring, take);
    outcome = {survey.pending_events, settlement.locked_table()};
    const bool is_sound = !OidIsValid(outcome.locked_table) &&
                          (!settlement.has_read_source() || survey.is_source_unchanged());
    if (is_sound) {
      if (is_unattended) {
        refuse_unattended_loss(rollup, survey, settlement.missed_losses().within(kAllTimes));
      }
      store_groups(rollup, survey, settlement, &new_rows);
      RollupState state = survey.settled_state(settlement.missed_losses());
      state.had_groups = survey.has_stored_rows || !new_rows.is_empty();
      state.pace = pace_after_refresh(rollup, state.pace, settlement.has_read_source() ? start : 0,
                                      is_unattended);
      store_state(rollup, survey, state);
    }
    new_rows.close();
    return is_sound;
  }

  RefreshOutcome run(Oid description) {
    flush_captures();
    CommandCounterIncrement();
    for (;;) {
      CHECK_FOR_INTERRUPTS();
      const Rollup& rollup = Rollup::open(description);
      require_refreshable(rollup);
      // A refresh committed after our snapshot; going on would merge the same pending rows again.
      if (has_newer_refresh(rollup)) reject_outdated_snapshot("a concurrent refresh");
      rollup.lock_stored_rows();
      bool is_done = false;
      PushActiveSnapshot(GetTransactionSnapshot());
      with_upkeep(rollup, [&] {
        const Survey survey(rollup);
        is_done = attempt(rollup, survey);
        if (is_done) mend_what_is_free(rollup, survey);
      });
      PopActiveSnapshot();
      if (is_done || OidIsValid(outcome.locked_table)) return outcome;
      if (IsolationUsesXactSnapshot()) {
        reject_outdated_snapshot("a concurrent change of the roll-up's source");
      }
    }
  }
};

TimestampTz last_refresh_in(Snapshot snapshot, const Rollup& rollup) {
  PushActiveSnapshot(snapshot);
  const TimestampTz time = RollupState::read(rollup).refreshed_at;
  PopActiveSnapshot();
  return time;
}

}  // namespace

void refresh(Oid description, const GroupChoice* recounted) {
  Refresh{recounted, Decision::kNone, IfLocked::kWait, false}.run(description);
}

RefreshOutcome try_refreshing(Oid description, const GroupChoice* recounted) {
  return Refresh{recounted, Decision::kNone, IfLocked::kGiveUp, false}.run(description);
}

void settle_history(Oid description, const GroupChoice& groups, Decision decision) {
  Refresh{&groups, decision, IfLocked::kWait, false}.run(description);
}

bool refresh_unattended(const Rollup& rollup, const Survey& survey) {
  if (!is_worth_folding(rollup, survey)) {
    return Refresh{nullptr, Decision::kNone, IfLocked::kGiveUp, true}.attempt(rollup, survey);
  }
  fold_pending_rows(rollup);
  RollupState state = survey.settled_state({});
  state.pace = pace_after_refresh(rollup, state.pace, 0, true);
  state.write(rollup, &survey.state);
  return true;
}

bool has_newer_refresh(const Rollup& rollup) {
  if (is_polled(rollup) && may_have_read_shards(rollup)) {
    PushActiveSnapshot(GetLatestSnapshot());
    const RollupState state = RollupState::read(rollup);
    PopActiveSnapshot();
    if (state.refreshed_at > GetCurrentTransactionStartTimestamp() && state.meaning != 0 &&
        !TransactionIdIsCurrentTransactionId(state.refreshed_by)) {
      return true;
    }
  }
  return IsolationUsesXactSnapshot() && last_refresh_in(GetTransactionSnapshot(), rollup) !=
                                            last_refresh_in(GetLatestSnapshot(), rollup);
}

}  // namespace hll::pg
