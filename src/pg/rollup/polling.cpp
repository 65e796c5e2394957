#include "pg/rollup/polling.h"
#include "pg/support/catalog.h"
#include "pg/support/neighbours.h"
#include "pg/support/nodes.h"

extern "C" {
#include "catalog/pg_class.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// postgres_fdw sends no call that takes its collation from a constant, such as the name of a zone.
// These make no use of theirs.
void drop_unused_collations(Query* query) {
  walk_query(query, [](Node* node) {
    if (!IsA(node, FuncExpr)) return;
    FuncExpr* call = castNode(FuncExpr, node);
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

}  // namespace

PlannedStmt* plan_for_shards(const char* text) {
  Query* query = linitial_node(Query, pg_rewrite_query(analyze_select(text)));
  drop_unused_collations(query);
  PlannedStmt* plan = nullptr;
  with_own_settings([&] {
    set_for_now("enable_hashagg", "off");
    set_for_now("enable_sort", "off");
    plan = pg_plan_query(query, text, 0, nullptr);
  });
  return plan;
}

Oid remote_table_of(const Definition& definition) {
  foreach_oid (table, definition.tables()) {
    if (is_remote(table)) return table;
  }
  return InvalidOid;
}

bool is_polled(const Rollup& rollup) {
  if (rollup.definition == nullptr || !rollup.options().follows_deletes()) return false;
  if (!rollup.has_remote_table) {
    rollup.has_remote_table = OidIsValid(remote_table_of(*rollup.definition));
  }
  return *rollup.has_remote_table;
}

TimeSet times_to_poll(const Rollup& rollup, const RollupState& state) {
  TimeSet times;
  times.add({kNoTime, kNoTime});
  times.add({std::min(time_before(state.polled_at, rollup.options().follow),
                      time_ago(rollup.options().follow)),
             kInfiniteFuture});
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
                "that needs hll_rebuild_rollup."));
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
