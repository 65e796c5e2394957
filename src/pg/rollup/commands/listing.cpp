#include "pg/rollup/commands/listing.h"
#include "pg/rollup/capture/open_captures.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/scans.h"
#include "pg/rollup/commands/upgrade/release_3_1.h"
#include "pg/rollup/count/settlement.h"
#include "pg/rollup/query/outline.h"
#include "pg/rollup/refresh/schedule.h"
#include "pg/support/catalog.h"
#include "pg/support/datum.h"
#include "pg/support/guarded.h"

extern "C" {
#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

constexpr NullableDatum kNullField{0, true};

NullableDatum text_field(const char* text) {
  return text == nullptr ? kNullField : NullableDatum{CStringGetTextDatum(text), false};
}

NullableDatum relation_field(Oid relation) {
  return {ObjectIdGetDatum(relation), !OidIsValid(relation)};
}

struct Report {
  const char* status = "detached";
  const char* problem = nullptr;
  const char* query = nullptr;
  NullableDatum pending_events = kNullField;
  NullableDatum history_until = kNullField;
  NullableDatum last_refresh = kNullField;
};

const char* remedy_for_doubt(const Survey& survey) {
  foreach_ptr (SurveyedLeaf, each, survey.leaves) {
    if (get_rel_name(each->leaf.id) == nullptr) continue;
    const auto about_table = [=](const char* before, const char* after) {
      return psprintf("%s%s %s", before, sql_name(each->leaf.id), after);
    };
    switch (each->leaf.blindness) {
      case Leaf::kNoTriggers:
        return about_table("Its triggers on ",
                           "are disabled or gone, so each read counts those rows again. Enable "
                           "them, or pass its query to hll_alter_rollup, and refresh it.");
      case Leaf::kNotLogged:
        return about_table(
            "", "is unlogged, so each read counts its rows again. Make it an ordinary table.");
      case Leaf::kRemote:
        return about_table("",
                           "is on other servers, so each read counts its rows again. Give the "
                           "roll-up a follow, and it is polled.");
      case Leaf::kNotAlways:
      case Leaf::kAwaitsTriggers:
        return about_table("Each read counts the rows of ",
                           "again, until a refresh has mended its triggers. If this lasts, call "
                           "hll_refresh_rollup at a moment when nobody writes to that table.");
      default: break;
    }
  }
  return "Some periods are read from the table until the next refresh. If this lasts, call "
         "hll_refresh_rollup.";
}

// Null if the refreshes that it needs do come.
const char* why_stalled(const Rollup& rollup, const Survey& survey, bool is_due) {
  const TimestampTz refreshed_at = survey.state.refreshed_at;
  const TimestampTz now = GetCurrentTimestamp();
  if (is_due && has_lacked_room_since(std::max(refreshed_at, now - USECS_PER_MINUTE))) {
    return "It needs a refresh, and the server has had no room for a background worker, or has "
           "hundreds of other roll-ups waiting. Raise max_worker_processes, or call "
           "hll_refresh_rollup on a schedule.";
  }
  constexpr int64 kUsualWait = 5 * USECS_PER_SEC;
  if (is_due && has_been_queued_since(rollup.description, now - kUsualWait)) {
    return "It needs a refresh, and is waiting while the workers refresh other roll-ups. "
           "pg_stat_activity shows which. If this lasts, call hll_refresh_rollup.";
  }
  if (survey.is_polled && survey.state.is_own && refreshed_at < time_ago(rollup.options().follow)) {
    return "It is polled, and has not been refreshed for longer than follow. Retention on the "
           "shards can take events that it has never counted. Call hll_refresh_rollup on a "
           "schedule.";
  }
  return nullptr;
}

// This costs as much as a read, since only a settlement shows a new ambiguity.
Report report_on(const Rollup& rollup) {
  Report report;
  const Survey survey(rollup);
  Time history_until = survey.history_until;
  const char* ambiguity = nullptr;
  const ErrorData* error = error_of([&] {
    MemoryContext caller = CurrentMemoryContext;
    with_spi([&] {
      Settlement settlement(rollup, survey);
      history_until = settlement.history_until();
      const char* period = nullptr;
      if (settlement.count_ambiguous_periods(&period) > 0) {
        ambiguity = MemoryContextStrdup(caller, settling_advice(rollup, period));
      }
    });
  });
  const bool is_due = error == nullptr && ask_for_refresh_if_due(rollup, survey);
  if (rollup.why_detached() != nullptr) {
    report = {"detached", rollup.why_detached()};
  } else if (ambiguity != nullptr) {
    report = {"ambiguous", ambiguity};
  } else if (rollup.guards.count == 0) {
    report = {"outdated",
              "Version 3.2 made it, and it answers no queries until its tables are guarded. Run "
              "ALTER EXTENSION hll UPDATE if you have not, and refresh it."};
  } else if (!rollup.guards.are_intact) {
    report = {"recounting",
              "The triggers on its own tables are disabled or gone, so it answers no queries. "
              "Refresh it, which puts them back."};
  } else if (rollup.is_subscribed()) {
    report = {"subscribed",
              "Its publisher refreshes it, for as long as its tables are subscribed."};
  } else if (const char* cause = why_stalled(rollup, survey, is_due)) {
    report = {"stalled", cause};
  } else if (!survey.doubt.is_empty()) {
    report = {"recounting", remedy_for_doubt(survey)};
  } else if (survey.is_polled) {
    report = {"polled",
              "It is as fresh as its last refresh. An event later than follow needs a rebuild."};
  } else {
    report.status = "current";
  }
  const Failures& failures = survey.state.failures;
  if (error != nullptr) {
    report = {"failing", psprintf("Reading it fails: %s.", error->message)};
  } else if (failures.count > 0 && rollup.why_detached() == nullptr) {
    report = {"failing", psprintf("Its automatic refresh has failed: %s. Mend that, and call "
                                  "hll_refresh_rollup. Otherwise it is tried again after %s.",
                                  failures.last_message, timestamptz_to_str(failures.retry_at))};
  }
  report.query = query_text_of(rollup);
  report.pending_events = {Int64GetDatum(survey.pending_events), false};
  report.history_until = {TimestampTzGetDatum(history_until), !IS_VALID_TIMESTAMP(history_until)};
  report.last_refresh = {TimestampTzGetDatum(survey.state.refreshed_at), !survey.state.is_own};
  return report;
}

void add_row(FunctionCallInfo fcinfo, Oid view, const Rollup& rollup) {
  const auto add = [&](const Report& report) {
    const RollupOptions& options = rollup.options();
    add_result_row(fcinfo, {relation_field(view),
                            relation_field(rollup.source),
                            text_field(report.query),
                            text_field(report.status),
                            text_field(report.problem),
                            report.pending_events,
                            report.history_until,
                            report.last_refresh,
                            {Int64GetDatum(rollup.description.bytes()), false},
                            {PointerGetDatum(options.follow), options.follow == nullptr},
                            {BoolGetDatum(options.keeps_history), false},
                            {PointerGetDatum(options.expire), options.expire == nullptr},
                            {BoolGetDatum(options.row_security), false},
                            {Int64GetDatum(scans_of(rollup.description)), false}});
  };
  if (rollup.fault != nullptr) {
    add({"detached", psprintf("%s Undo that change, or drop the roll-up.", rollup.fault)});
    return;
  }
  with_upkeep(rollup, [&] { add(report_on(rollup)); });
}

bool may_list(Oid view) {
  return has_privs_of_role(GetUserId(), owner_of(view)) ||
         has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

}  // namespace

const char* query_text_of(const Rollup& rollup) {
  if (rollup.definition != nullptr) return rollup.definition->users_sql(rollup.view);
  const Datum outline = RollupState::read(rollup).outline;
  return outline == 0 ? nullptr : Outline::of_array(outline).query;
}

HLL_FUNCTION(hll_rollups) {
  InitMaterializedSRF(fcinfo, 0);
  flush_captures();
  foreach_oid (view, all_rollup_views()) {
    if (!may_list(view)) continue;
    LockRelationOid(view, AccessShareLock);
    with_scratch_memory([&] {
      if (const Rollup* rollup = Rollup::try_open(description_of_view(view))) {
        add_row(fcinfo, view, *rollup);
      }
    });
  }
  foreach_oid (view, release_3_1_rollups()) {
    if (!may_list(view)) continue;
    add_result_row(
        fcinfo,
        {relation_field(view), kNullField, kNullField, text_field("outdated"),
         text_field(
             "Version 3.1 made it, and it only counts inserts. Refresh it, which upgrades it."),
         kNullField, kNullField, kNullField, kNullField, kNullField, kNullField, kNullField,
         kNullField, kNullField});
  }
  return 0;
}

}  // namespace hll::pg
