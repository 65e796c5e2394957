// hll_analyze and hll_analyze_reset.
#include <algorithm>
#include <cmath>

#include "pg/planner/iteration.h"
#include "pg/planner/n_distinct.h"
#include "pg/planner/sketch_cache.h"
#include "pg/planner/tally.h"

extern "C" {
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "optimizer/plancat.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// ANALYZE's lock, which blocks neither reads nor writes.
constexpr LOCKMODE kLock = ShareUpdateExclusiveLock;

void require_owner(Oid table) {
  Relation relation = open_table(table, AccessShareLock);
  if (!has_privs_of_role(GetUserId(), relation->rd_rel->relowner)) {
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, RelationGetRelationName(relation));
  }
  relation_close(relation, AccessShareLock);
}

// The table and all below it, parents first.
List* lock_tree(Oid root) {
  require_owner(root);
  relation_close(open_table(root, kLock), NoLock);
  List* tree = NIL;
  for (const Oid table : ListOf<Oid>{find_all_inheritors(root, kLock, nullptr)}) {
    if (isOtherTempNamespace(get_rel_namespace(table))) continue;
    require_owner(table);
    tree = lappend_oid(tree, table);
  }
  return tree;
}

void run_analyze(Oid table, const Columns& columns) {
  execute(psprintf("ANALYZE %s (%s)", sql_name(table), columns.as_sql()));
}

// Calls visit(figure, value) for each column. The value is 0 where there is nothing to store.
template <typename Visitor>
void for_each_figure(const Tally& tally, const Columns& columns, Visitor visit) {
  const double* distinct = tally.distinct;
  for (const Column& column : columns) {
    visit(NDistinct{tally.table, column.name, tally.inherited},
          column.hashable ? NDistinct::encode(*distinct++, tally.rows) : 0);
  }
}

void store_options(const Tally& tally, const Columns& columns) {
  StringInfo actions = makeStringInfo();
  for_each_figure(tally, columns, [&](const NDistinct& figure, double value) {
    if (!figure.set_by_hand()) {
      // Statistics that still hold a figure being withdrawn go back to "unknown".
      if (value != 0 || figure.option() != nullptr) figure.update_statistics(value);
      figure.append_change(actions, value);
      return;
    }
    ereport(
        NOTICE,
        errmsg("keeping %s = %s, which was set by hand for column \"%s\" of \"%s\"",
               figure.option_name(), figure.option(), figure.column, get_rel_name(figure.table)),
        errhint("RESET that option to let hll_analyze set it."));
  });
  alter_table(tally.table, actions);
  CommandCounterIncrement();
}

// A share of the rows is only as good as the planner's idea of how many there are.
bool row_estimate_is_off(const Tally& tally) {
  if (!tally.scanned) return false;
  Relation relation = open_table(tally.table, NoLock);
  BlockNumber pages = 0;
  double rows = 0;
  double all_visible = 0;
  estimate_rel_size(relation, nullptr, &pages, &rows, &all_visible);
  relation_close(relation, NoLock);
  return std::abs(rows - tally.rows) > 0.02 * tally.rows;
}

// The planner reads the options only through statistics, which just ANALYZE can create.
void analyze_if_needed(const Tally& tally, const Columns& hashable) {
  if (tally.rows == 0 || hashable.count == 0) return;
  bool needed = row_estimate_is_off(tally);
  for_each_figure(tally, hashable, [&](const NDistinct& figure, double /*value*/) {
    needed = needed || figure.awaits_analyze();
  });
  if (needed) run_analyze(tally.table, hashable);
}

void report(const Tally& root, const Columns& columns, int scanned, ResultRows* rows) {
  const double* distinct = root.distinct;
  for (const Column& column : columns) {
    const NDistinct figure{root.table, column.name, root.inherited};
    const double count = column.hashable ? std::min(*distinct++, root.rows) : 0;
    const bool by_hand = figure.set_by_hand();
    const double stored =
        by_hand ? strtod(figure.option(), nullptr) : NDistinct::encode(count, root.rows);
    const char* status = count == 0 ? "empty" : "set";
    if (by_hand) status = "kept";
    if (!column.hashable) status = "skipped";
    rows->add({{CStringGetTextDatum(column.name), false},
               {Int64GetDatum(std::llround(figure.planner_estimate(root.rows))), false},
               {Int64GetDatum(std::llround(count)), !column.hashable},
               {Float8GetDatum(stored), stored == 0},
               {CStringGetTextDatum(status), false},
               {Int32GetDatum(scanned), false}});
  }
}

// Removes our options from one table, and returns the columns that had any.
Columns reset_options(Oid table) {
  const Columns columns = Columns::of(table, nullptr);
  Columns changed{columns.items, 0};
  StringInfo actions = makeStringInfo();
  for (const Column column : columns) {
    const int before = actions->len;
    for (const bool inherited : {false, true}) {
      const NDistinct figure{table, column.name, inherited};
      if (figure.option() == nullptr || figure.set_by_hand()) continue;
      figure.update_statistics(0);
      figure.append_change(actions, 0);
    }
    if (actions->len > before) changed.items[changed.count++] = column;
  }
  alter_table(table, actions);
  return changed;
}

}  // namespace

// Gives the planner sketched distinct counts: (relation, columns).
HLL_FUNCTION(hll_analyze) {
  PreventCommandIfReadOnly("hll_analyze()");
  ResultRows rows(fcinfo);
  SPI_connect();
  const Oid root = table_argument(fcinfo, 0);
  List* tree = lock_tree(root);
  const Columns columns = Columns::of(root, PG_ARGISNULL(1) ? nullptr : PG_GETARG_ARRAYTYPE_P(1));
  const Columns hashable = columns.only_hashable();
  const ListOf<Tally*> tallies{tally_tree(extension_schema(fcinfo), tree, hashable)};

  int scanned = 0;
  for (const Tally* tally : tallies) scanned += tally->scanned;
  report(**tallies.begin(), columns, scanned, &rows);
  for (const Tally* tally : tallies) with_scratch_memory([&] { store_options(*tally, columns); });
  for (const Tally* tally : tallies) {
    with_scratch_memory([&] { analyze_if_needed(*tally, hashable); });
  }
  SPI_finish();
  return 0;
}

// Takes them back, and lets ANALYZE estimate again.
HLL_FUNCTION(hll_analyze_reset) {
  PreventCommandIfReadOnly("hll_analyze_reset()");
  SPI_connect();
  const ListOf<Oid> tree{lock_tree(table_argument(fcinfo, 0))};
  SketchCache cache(extension_schema(fcinfo));
  for (const Oid table : tree) {
    with_scratch_memory([&] {
      cache.forget(table);
      const Columns changed = reset_options(table);
      if (changed.count > 0) run_analyze(table, changed);
    });
  }
  cache.close();
  SPI_finish();
  PG_RETURN_VOID();
}

}  // namespace hll::pg
