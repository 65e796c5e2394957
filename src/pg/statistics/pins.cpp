#include <cmath>
#include <initializer_list>

#include "pg/statistics/n_distinct.h"
#include "pg/statistics/pins.h"
#include "pg/statistics/table.h"

extern "C" {
#include "access/relation.h"
#include "catalog/catalog.h"
#include "commands/vacuum.h"
#include "nodes/makefuncs.h"
#include "optimizer/plancat.h"
}

namespace hll::pg {
namespace {

constexpr double kTolerance = 0.25;
constexpr double kRowTolerance = 0.02;

struct Finding {
  const Tally& tally;
  NDistinct figure;
  double distinct;
  double pin;  // What to pin if ANALYZE is off; 0 for nothing.

  bool planner_is_off() const {
    return distinct > 0 &&
           std::abs(figure.planner_estimate(tally.rows) - distinct) > kTolerance * distinct;
  }

  // A pin hides ANALYZE's own figure, and old statistics may be off where new ones are not.
  bool needs_analyze() const {
    if (figure.pinned()) return tally.scanned || figure.value() != pin || !figure.has_statistics();
    return distinct > 0 && (!figure.has_statistics() || planner_is_off());
  }
};

// Given an OID, ANALYZE leaves the table's partitions alone. It runs the owner's code as the owner.
void run_analyze(Oid table) {
  VacuumStmt* command = makeNode(VacuumStmt);
  command->rels = lappend(NIL, makeVacuumRelation(nullptr, table, NIL));
  ExecVacuum(make_parsestate(nullptr), command, false);
}

// A share of the rows is only as good as the planner's idea of how many there are.
bool row_estimate_is_off(const Tally& tally) {
  if (tally.inherited || tally.rows == 0) return false;
  Relation relation = open_table(tally.table, NoLock);
  BlockNumber pages = 0;
  double rows = 0;
  double all_visible = 0;
  estimate_rel_size(relation, nullptr, &pages, &rows, &all_visible);
  relation_close(relation, NoLock);
  return std::abs(rows - tally.rows) > kRowTolerance * tally.rows;
}

template <typename Visitor>
void for_each_finding(Oid table, List* tallies, const Columns& columns, Visitor visit) {
  Relation relation = open_table(table, NoLock);
  const double sample = sample_rows(relation);
  relation_close(relation, NoLock);
  foreach_ptr (Tally, tally, tallies) {
    for (int i = 0; tally->table == table && i < columns.count; ++i) {
      const double distinct = can_pin(*tally, columns.items[i]) ? tally->distinct[i] : 0;
      visit(Finding{*tally,
                    {table, columns.items[i].name, tally->inherited},
                    distinct,
                    tally->rows > sample ? NDistinct::encode(distinct, tally->rows) : 0});
    }
  }
}

}  // namespace

bool can_pin(const Tally& tally, const Column& column) {
  return column.countable && !IsCatalogRelationOid(tally.table) &&
         NDistinct{tally.table, column.name, tally.inherited}.gets_statistics();
}

void settle_pins(Oid table, List* tallies, const Columns& columns) {
  bool needed = false;
  foreach_ptr (Tally, tally, tallies) {
    needed = needed || (tally->table == table && tally->scanned && row_estimate_is_off(*tally));
  }
  for_each_finding(table, tallies, columns, [&](const Finding& finding) {
    const NDistinct& figure = finding.figure;
    needed = needed || (figure.set_by_hand() ? !figure.has_statistics() : finding.needs_analyze());
  });
  if (!needed) return;

  for_each_finding(table, tallies, columns, [](const Finding& finding) {
    if (finding.figure.pinned()) finding.figure.pin(0);
  });
  run_analyze(table);
  for_each_finding(table, tallies, columns, [](const Finding& finding) {
    const NDistinct& figure = finding.figure;
    if (finding.pin != 0 && !figure.set_by_hand() && figure.has_statistics() &&
        finding.planner_is_off()) {
      figure.pin(finding.pin);
    }
  });
}

void remove_pins(Oid table) {
  Relation relation = open_table(table, NoLock);
  const Columns columns = Columns::of(relation, nullptr);
  relation_close(relation, NoLock);
  bool removed = false;
  for (const Column& column : columns) {
    for (const bool inherited : {false, true}) {
      const NDistinct figure{table, column.name, inherited};
      if (!figure.pinned()) continue;
      figure.pin(0);
      removed = true;
    }
  }
  if (removed) run_analyze(table);
}

}  // namespace hll::pg
