// hll_analyze and hll_analyze_reset.
#include <cmath>

#include "pg/statistics/n_distinct.h"
#include "pg/statistics/pins.h"
#include "pg/statistics/table.h"
#include "pg/support/datum.h"
#include "pg/support/old_catalog.h"
#include "pg/support/scratch.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "funcapi.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// ANALYZE's lock, which blocks neither reads nor writes.
constexpr LOCKMODE kLock = ShareUpdateExclusiveLock;

bool may_analyze(Oid table) {
  Relation relation = open_table(table, AccessShareLock);
  const bool allowed = pg::may_analyze(relation);
  relation_close(relation, AccessShareLock);
  return allowed;
}

// The table and all below it, parents first.
List* lock_tree(Oid root) {
  if (!may_analyze(root)) aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(root));
  relation_close(open_table(root, kLock), NoLock);
  List* tree = NIL;
  foreach_oid (table, find_all_inheritors(root, kLock, nullptr)) {
    if (!isOtherTempNamespace(get_rel_namespace(table))) tree = lappend_oid(tree, table);
  }
  if (tree == NIL || linitial_oid(tree) != root) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot analyze temporary tables of other sessions"));
  }
  return tree;
}

// Like ANALYZE, this leaves out with a warning what the caller may not change.
template <typename Step>
void for_each_permitted(List* tree, Step step) {
  foreach_oid (table, tree) {
    with_scratch_memory([&] {
      if (may_analyze(table)) {
        step(table);
      } else {
        ereport(WARNING, errmsg("skipping \"%s\", which you may not analyze", get_rel_name(table)));
      }
    });
  }
}

const char* status_of(const Tally& tally, const Column& column, double distinct) {
  const NDistinct figure{tally.table, column.name, tally.inherited};
  if (!can_pin(tally, column)) return "skipped";
  if (figure.set_by_hand()) return "kept";
  if (distinct == 0) return "empty";
  if (!figure.has_statistics()) return "skipped";
  return figure.pinned() ? "set" : "agrees";
}

void report(const Tally& root, Column column, double before, double distinct, int scanned,
            FunctionCallInfo fcinfo) {
  const NDistinct figure{root.table, column.name, root.inherited};
  if (figure.set_by_hand()) {
    ereport(NOTICE,
            errmsg("keeping %s = %s, which was set by hand for column \"%s\" of \"%s\"",
                   figure.option_name(), figure.option(), column.name, get_rel_name(root.table)),
            errhint("RESET that option to let hll_analyze set it."));
  }
  // As in pg_stats, only those who can read a column see its counts.
  const bool hidden = !may_select(root.table, {&column, 1}) || !sees_all_rows(root.table);
  add_result_row(fcinfo, {{CStringGetTextDatum(column.name), false},
                          {Int64GetDatum(std::llround(before)), hidden},
                          {Int64GetDatum(std::llround(distinct)), hidden || !column.countable},
                          {Float8GetDatum(figure.value()), figure.value() == 0},
                          {CStringGetTextDatum(status_of(root, column, distinct)), false},
                          {Int32GetDatum(scanned), false}});
}

}  // namespace

// Gives the planner sketched distinct counts: (relation, columns, keep_in).
HLL_FUNCTION(hll_analyze) {
  if (PG_NARGS() < 3) reject_old_catalog("hll_analyze");
  PreventCommandDuringRecovery("hll_analyze()");
  InitMaterializedSRF(fcinfo, 0);
  SPI_connect();
  List* tree = lock_tree(table_argument(fcinfo, 0));
  Relation root = open_table(linitial_oid(tree), NoLock);
  const Columns columns = Columns::of(root, PG_ARGISNULL(1) ? nullptr : PG_GETARG_ARRAYTYPE_P(1));
  relation_close(root, NoLock);
  const KeptSketches* kept = PG_ARGISNULL(2) ? nullptr : create<KeptSketches>(PG_GETARG_TEXT_PP(2));
  List* tallies = tally_tree(tree, columns, kept);

  const Tally& total = *static_cast<Tally*>(linitial(tallies));
  auto* before = allocate_zeroed<double>(columns.count);
  for (int i = 0; i < columns.count; ++i) {
    before[i] =
        NDistinct{total.table, columns.items[i].name, total.inherited}.planner_estimate(total.rows);
  }
  for_each_permitted(tree, [&](Oid table) { settle_pins(table, tallies, columns); });

  int scanned = 0;
  foreach_ptr (Tally, tally, tallies) scanned += tally->scanned && !tally->inherited;
  for (int i = 0; i < columns.count; ++i) {
    report(total, columns.items[i], before[i], total.distinct[i], scanned, fcinfo);
  }
  SPI_finish();
  return 0;
}

// Removes the counts that hll_analyze has set, and lets ANALYZE estimate again.
HLL_FUNCTION(hll_analyze_reset) {
  PreventCommandDuringRecovery("hll_analyze_reset()");
  for_each_permitted(lock_tree(table_argument(fcinfo, 0)), remove_pins);
  PG_RETURN_VOID();
}

}  // namespace hll::pg
