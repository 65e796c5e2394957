#include "pg/rollup/source/polling.h"
#include "pg/support/calls.h"
#include "pg/support/catalog.h"
#include "pg/support/neighbours.h"
#include "pg/support/nodes.h"

extern "C" {
#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/relcache.h"
}

namespace hll::pg {
namespace {

// Before PostgreSQL 16, date_trunc in a zone is not marked immutable. Rounding the local time gives
// the same, unless the unit is so short that a local time can come twice.
void round_local_time(FuncExpr* call) {
  Node* unit = static_cast<Node*>(linitial(call->args));
  Node* zone = static_cast<Node*>(lthird(call->args));
  if (!has_name(word_in(unit), {"day", "week", "month", "quarter", "year"}) &&
      !has_name(word_in(zone), {"utc"})) {
    return;
  }
  const auto local = [](Oid function, void* first, void* second) {
    return makeFuncExpr(function, TIMESTAMPOID, lappend(lappend(NIL, first), second), InvalidOid,
                        InvalidOid, COERCE_EXPLICIT_CALL);
  };
  FuncExpr* rounded = local(F_DATE_TRUNC_TEXT_TIMESTAMP, unit,
                            local(F_TIMEZONE_TEXT_TIMESTAMPTZ, zone, lsecond(call->args)));
  call->funcid = F_TIMEZONE_TEXT_TIMESTAMP;
  call->args = lappend(lappend(NIL, copy_of(zone)), rounded);
}

// postgres_fdw sends only immutable calls, and none that takes its collation from a constant, such
// as the name of a zone. These make no use of theirs.
void make_times_sendable(Query* query) {
  walk_query(query, [](Node* node) {
    if (!IsA(node, FuncExpr)) return;
    FuncExpr* call = castNode(FuncExpr, node);
    if (call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT) round_local_time(call);
    if (call->funcid < FirstNormalObjectId &&
        is_named(call->funcid, {"timezone", "date_trunc", "date_part", "extract"})) {
      call->inputcollid = InvalidOid;
    }
  });
}

bool aggregates_remotely(const Definition& definition, Oid table) {
  const Plan* plan = plan_for_shards(definition.count_sql(table, "true", false))->planTree;
  while (IsA(plan, Result) && outerPlan(plan) != nullptr) plan = outerPlan(plan);
  return IsA(plan, ForeignScan) || IsA(plan, Result);
}

// A table of the source that is remote, or InvalidOid. This goes by the catalog as it is now.
Oid remote_table_of(const Definition& definition) {
  foreach_oid (table, definition.tables()) {
    if (is_remote(table)) return table;
  }
  return InvalidOid;
}

}  // namespace

PlannedStmt* plan_for_shards(const char* text) {
  Query* query = linitial_node(Query, pg_rewrite_query(analyze_select(text)));
  make_times_sendable(query);
  PlannedStmt* plan = nullptr;
  with_own_settings([&] {
    set_for_now("enable_hashagg", "off");
    set_for_now("enable_sort", "off");
    plan = pg_plan_query(query, text, 0, nullptr);
  });
  return plan;
}

bool is_polled(const Rollup& rollup) {
  if (rollup.definition == nullptr || !rollup.options().follows_deletes()) return false;
  if (!rollup.has_remote_table) {
    rollup.has_remote_table = OidIsValid(remote_table_of(*rollup.definition));
  }
  return *rollup.has_remote_table;
}

bool may_have_read_shards(const Rollup& rollup) {
  foreach_oid (table, rollup.definition->tables()) {
    if (get_rel_relkind(table) != RELKIND_FOREIGN_TABLE) continue;
    Relation foreign = RelationIdGetRelation(table);
    const bool is_in_use = CheckRelationLockedByMe(foreign, AccessShareLock, true);
    RelationClose(foreign);
    if (is_in_use) return true;
  }
  return false;
}

// It goes by the transaction's start. No other server has given it an older snapshot.
Time start_of_follow(const Rollup& rollup) {
  const Time start = time_ago(rollup.options().follow);
  if (start <= kInfinitePast) return kInfinitePast;
  // An event that has only a date can come at any hour of that day.
  const Oid type = rollup.definition->time_type();
  return time_of(value_of(start, type), type);
}

TimeSet times_to_poll(const Rollup& rollup, const RollupState& state) {
  const Time unsealed = state.sealed_until != kNullTime
                            ? state.sealed_until
                            : time_before(state.refreshed_at, rollup.options().follow);
  TimeSet times;
  times.add({kNullTime, kNullTime});
  times.add({std::min(unsealed, start_of_follow(rollup)), kInfiniteFuture});
  // Without history, retention must be followed too.
  if (!rollup.options().keeps_history) times.add(kAllTimes);
  return times;
}

void require_follow_if_remote(const Definition& definition, const RollupOptions& options) {
  const Oid table = options.follows_deletes() ? InvalidOid : remote_table_of(definition);
  if (!OidIsValid(table)) return;
  ereport(
      ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
      errmsg("a roll-up of \"%s\" needs follow", get_rel_name(definition.source)),
      errdetail("The rows of \"%s\" are on other servers, where no trigger can see them change.",
                get_rel_name(table)),
      errhint("Pass how late an event can come, as in follow => '3 days'. Each refresh then counts "
              "that stretch of time again."));
}

void explain_polling(const Rollup& rollup) {
  if (!is_polled(rollup)) return;
  ereport(
      NOTICE, errmsg("roll-up \"%s\" is polled, and so as fresh as its last refresh", rollup.name),
      errdetail("A refresh counts the times within follow again. An event that comes later than "
                "that needs hll_rebuild_rollup."),
      errhint("Only a read starts a refresh by itself. Call hll_refresh_rollup on a schedule, "
              "more often than follow."));
  with_upkeep(rollup, [&] {
    foreach_oid (table, rollup.definition->tables()) {
      if (get_rel_relkind(table) != RELKIND_FOREIGN_TABLE ||
          aggregates_remotely(*rollup.definition, table)) {
        continue;
      }
      ereport(
          WARNING, errmsg("each refresh will fetch the rows of \"%s\"", get_rel_name(table)),
          errdetail("Its server cannot be sent the roll-up's query."),
          errhint(
              "With postgres_fdw, name hll and any other extension that the query uses in the "
              "server's option \"extensions\". If an expression still cannot be sent, make it a "
              "column of a view on the shard."));
      return;
    }
  });
}

void warn_of_remote_table(const Rollup& rollup, Oid table) {
  ereport(
      WARNING,
      errmsg("each read of roll-up \"%s\" counts \"%s\" again", rollup.name, get_rel_name(table)),
      errdetail("Its rows are on other servers, where no trigger can see them change."),
      errhint("Give the roll-up a follow with hll_alter_rollup, and it is polled."));
}

}  // namespace hll::pg
