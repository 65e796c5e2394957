// hll_refresh_rollup and hll_rebuild_rollup.
//
// Each is one statement. An event and its pending row commit together, so that statement's snapshot
// has both or neither, and whatever it does not see stays pending.
#include "pg/rollup/maintain.h"
#include "pg/rollup/condition.h"
#include "pg/rollup/sql_text.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

[[noreturn]] void reject_unfed(const char* detail) {
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("the roll-up no longer has a source"), errdetail("%s", detail),
          errhint("You can still read it, copy its history to a new roll-up, and drop it with "
                  "hll_drop_rollup."));
}

// Takes turns with other refreshes and rebuilds. No reader, writer or VACUUM wants this lock.
Definition lock_rollup(const RollupParts& parts) {
  LockRelationOid(parts.view, ShareUpdateExclusiveLock);
  if (get_rel_name(parts.view) == nullptr) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("the roll-up was dropped concurrently"),
            errhint("If another has taken its name, try again."));
  }
  if (get_rel_name(parts.query) == nullptr) {
    reject_unfed("Its query was dropped, with the source table or one of its columns.");
  }
  const Definition definition = Definition::of_view(parts.query);
  if (row_trigger_of(definition.source, parts.query) == nullptr) {
    reject_unfed("Its trigger was dropped, so it has missed any events since.");
  }
  return definition;
}

template <typename Step>
void as_owner(const RollupParts& parts, Step step) {
  as_role(parts.owner, [&] { with_plain_sql(step); });
}

// The stored query's columns that the tables have too.
const char* counted_sql(const Definition& definition, Oid query) {
  return psprintf("SELECT %s FROM %s rollup",
                  list_of(definition, [=](const RollupColumn& /*column*/,
                                          int position) { return name_in(query, position); }),
                  sql_name(query));
}

// With an older snapshot, a group that another refresh has stored since would be stored twice.
void require_current_snapshot(Oid stored) {
  const char* totals =
      psprintf("SELECT concat(count(*), ' ', sum(%s)) FROM %s", kEventsColumn, sql_name(stored));
  execute(totals);
  const char* seen = TextDatumGetCString(result_field(0, 0));
  SPI_execute_snapshot(SPI_prepare(totals, 0, nullptr), nullptr, nullptr, GetLatestSnapshot(),
                       InvalidSnapshot, false, false, 0);
  if (strcmp(seen, TextDatumGetCString(result_field(0, 0))) != 0) {
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("could not serialize access due to a concurrent refresh"),
            errhint("The transaction might succeed if retried."));
  }
}

int64 refresh(const RollupParts& parts, const Definition& definition) {
  if (IsolationUsesXactSnapshot()) require_current_snapshot(parts.stored);
  // The work must follow the new rows, whatever the statistics say.
  set_for_now("enable_seqscan", "off");
  set_for_now("enable_bitmapscan", "off");
  set_for_now("jit", "off");
  // A group that only shares a hash is stored again as it was.
  execute(psprintf(
      "WITH moved AS (DELETE FROM %s RETURNING *), "
      "touched AS (DELETE FROM %s WHERE %s = ANY (ARRAY(SELECT DISTINCT %s FROM moved)) "
      "RETURNING *), "
      "added AS (INSERT INTO %s %s) "
      "SELECT coalesce(sum(%s), 0)::bigint FROM moved",
      sql_name(parts.pending), sql_name(parts.stored), key_hash_sql(definition, parts.stored),
      key_hash_sql(definition, parts.pending), sql_name(parts.stored),
      merged_sql(definition, "TABLE touched UNION ALL TABLE moved"), kPendingEventsColumn));
  return DatumGetInt64(result_field(0, 0));
}

// Rows whose trigger has yet to fire would be counted by the rebuild, and then again.
void require_settled_source(Oid source) {
  foreach_oid (table, find_all_inheritors(source, AccessShareLock, nullptr)) {
    if (!AfterTriggerPendingOnRel(table)) continue;
    ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
            errmsg("cannot rebuild a roll-up while \"%s\" has pending trigger events",
                   get_rel_name(table)),
            errhint("Rebuild in a statement of its own, after the one that writes to the table."));
  }
}

int64 rebuild(const RollupParts& parts, const Definition& definition, Node* condition,
              bool allow_fewer) {
  require_settled_source(definition.source);
  const auto matching = [=](Oid relation) {
    return condition == nullptr ? "true" : expression_sql(condition, relation, "rollup");
  };
  // The keys under names of their own, and the events with a sign.
  const auto tally = [&](Oid relation, const char* sign) {
    return list_of(definition, [&](const RollupColumn& column, int position) -> const char* {
      if (position == definition.width()) {
        return psprintf("%s%s AS events", sign, name_in(relation, position));
      }
      return column.is_key() ? psprintf("%s AS c%d", name_in(relation, position), position)
                             : nullptr;
    });
  };
  const char* keys = list_of(definition, [](const RollupColumn& column, int position) {
    return column.is_key() ? psprintf("c%d", position) : nullptr;
  });
  execute(
      psprintf("WITH pending AS (DELETE FROM %s rollup WHERE %s RETURNING %s), "
               "stored AS (DELETE FROM %s rollup WHERE %s RETURNING %s), "
               "recounted AS (INSERT INTO %s %s WHERE %s RETURNING %s) "
               "SELECT (SELECT coalesce(-sum(events), 0) FROM recounted)::bigint, count(*), "
               "coalesce(sum(lost), 0)::bigint "
               "FROM (SELECT sum(events) AS lost FROM (TABLE pending UNION ALL TABLE stored "
               "UNION ALL TABLE recounted) every GROUP BY %s) groups WHERE lost > 0",
               sql_name(parts.pending), matching(parts.pending), tally(parts.pending, ""),
               sql_name(parts.stored), matching(parts.stored), tally(parts.stored, ""),
               sql_name(parts.stored), counted_sql(definition, parts.query), matching(parts.query),
               tally(parts.stored, "-"), keys));
  const auto number = [](int column) {
    return static_cast<long long>(DatumGetInt64(result_field(0, column)));
  };
  if (number(1) > 0 && !allow_fewer) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("the source holds fewer rows than roll-up \"%s\" has counted",
                   get_rel_name(parts.view)),
            errdetail("A rebuild would lose %lld events from %lld of its groups.", number(2),
                      number(1)),
            errhint("Give a condition that leaves out the groups whose events are gone. To forget "
                    "those events, pass allow_fewer => true."));
  }
  if (number(1) > 0) {
    ereport(NOTICE,
            errmsg("roll-up \"%s\" has fewer events in %lld of its groups: %lld fewer in all",
                   get_rel_name(parts.view), number(1), number(2)));
  }
  return number(0);
}

}  // namespace

void require_read_committed(const char* verb) {
  if (!IsolationUsesXactSnapshot()) return;
  ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
          errmsg("cannot %s a roll-up at this isolation level", verb),
          errdetail("The transaction's snapshot could miss events."),
          errhint("Use BEGIN ISOLATION LEVEL READ COMMITTED."));
}

void fill_rollup(const RollupParts& parts) {
  const Definition definition = lock_rollup(parts);
  as_owner(parts, [&] {
    execute(psprintf("INSERT INTO %s %s", sql_name(parts.stored),
                     counted_sql(definition, parts.query)));
    execute(psprintf("ANALYZE %s", sql_name(parts.stored)));
  });
}

// Returns the number of events folded in.
HLL_FUNCTION(hll_refresh_rollup) {
  SPI_connect();
  const RollupParts parts = RollupParts::of_argument(fcinfo);
  const Definition definition = lock_rollup(parts);
  int64 events = 0;
  as_owner(parts, [&] { events = refresh(parts, definition); });
  SPI_finish();
  PG_RETURN_INT64(events);
}

// (rollup, condition, allow_fewer). Returns the number of events recounted.
HLL_FUNCTION(hll_rebuild_rollup) {
  require_read_committed("rebuild");
  SPI_connect();
  const RollupParts parts = RollupParts::of_argument(fcinfo);
  const Definition definition = lock_rollup(parts);
  Node* condition = PG_ARGISNULL(1) ? nullptr
                                    : condition_on_keys(text_to_cstring(PG_GETARG_TEXT_PP(1)),
                                                        parts.view, definition);
  int64 events = 0;
  as_owner(parts, [&] {
    events = rebuild(parts, definition, condition, !PG_ARGISNULL(2) && PG_GETARG_BOOL(2));
  });
  SPI_finish();
  PG_RETURN_INT64(events);
}

}  // namespace hll::pg
