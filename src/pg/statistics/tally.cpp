#include <cmath>

#include "pg/statistics/changes.h"
#include "pg/statistics/scan.h"
#include "pg/statistics/table.h"
#include "pg/statistics/tally.h"
#include "pg/support/catalog.h"
#include "pg/support/datum.h"
#include "pg/support/scratch.h"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// One table's rows, and a stored sketch or 0 for each column.
struct TableSketches {
  int64 rows;
  Datum* sketches;
  bool are_of_heap = true;  // All its rows are in its own pages, where a change would show.
};

struct Parent {
  Tally* tally;
  List* members;
  Sketch* unions;
};

TableSketches scan(Relation table, const Columns& columns) {
  TableSketches result{0, allocate_zeroed<Datum>(columns.count)};
  if (!RelationIsScannable(table)) return result;
  const Oid hll_agg = own_function("hll_agg", {ANYOID});
  // ONLY would leave out the compressed rows of a hypertable's chunk.
  const bool has_children = find_inheritance_children(RelationGetRelid(table), NoLock) != NIL;
  AggregateScan scan(table, !has_children, table->rd_rel->relowner);
  scan.add_aggregate(F_COUNT_, NIL);
  for (const Column& column : columns) {
    if (column.countable) scan.add_aggregate(hll_agg, lappend(NIL, scan.column(column)));
  }
  const TupleTableSlot* row = scan.run();
  result.rows = DatumGetInt64(row->tts_values[0]);
  result.are_of_heap = !scan.has_read_other_tables();
  for (int i = 0, field = 0; i < columns.count; ++i) {
    if (columns.items[i].countable && !row->tts_isnull[++field]) {
      result.sketches[i] = row->tts_values[field];
    }
  }
  return result;
}

// Calls visit(position, number) for each countable column.
template <typename Visitor>
void for_each_counted(Relation table, const Columns& columns, Visitor visit) {
  for (int i = 0; i < columns.count; ++i) {
    if (columns.items[i].countable) {
      visit(i, get_attnum(RelationGetRelid(table), columns.items[i].name));
    }
  }
}

bool recall(const KeptSketches& kept, Relation table, const Columns& columns,
            TableSketches* result) {
  *result = {-1, allocate_zeroed<Datum>(columns.count)};
  bool complete = true;
  XLogRecPtr earliest = PG_UINT64_MAX;
  for_each_counted(table, columns, [&](int i, AttrNumber number) {
    const char* identity = identity_of(table, number);
    KeptSketches::Entry entry{};
    complete = complete && identity != nullptr &&
               kept.find(RelationGetRelid(table), number, &entry) &&
               strcmp(entry.identity, identity) == 0;
    if (!complete) return;
    earliest = std::min(earliest, entry.mark);
    result->rows = entry.rows;
    result->sketches[i] = bytes_of(entry.sketch).size == 0 ? 0 : entry.sketch;
  });
  return complete && result->rows >= 0 && unchanged_since(table, earliest);
}

TableSketches scan_and_keep(const KeptSketches& kept, Relation table, const Columns& columns) {
  // The mark and identities are taken first, so that a change during the scan shows later.
  const XLogRecPtr mark = change_mark(table);
  auto* identities = allocate_zeroed<const char*>(columns.count);
  for_each_counted(table, columns,
                   [&](int i, AttrNumber number) { identities[i] = identity_of(table, number); });
  const TableSketches result = scan(table, columns);
  for_each_counted(table, columns, [&](int i, AttrNumber number) {
    kept.forget(RelationGetRelid(table), number);
    if (identities[i] == nullptr || mark == InvalidXLogRecPtr || !result.are_of_heap) return;
    const Datum sketch = result.sketches[i] == 0 ? CStringGetTextDatum("") : result.sketches[i];
    kept.store(RelationGetRelid(table), number, {identities[i], mark, result.rows, sketch});
  });
  return result;
}

TableSketches sketch_table(Oid oid, const Columns& columns, const KeptSketches* kept,
                           bool* scanned) {
  Relation table = open_table(oid, NoLock);
  // A kept sketch tells its owner which values the table holds.
  const bool keeps = kept != nullptr && may_select(oid, columns) && sees_all_rows(oid);
  TableSketches result{};
  *scanned = !keeps || !recall(*kept, table, columns, &result);
  if (*scanned) result = keeps ? scan_and_keep(*kept, table, columns) : scan(table, columns);
  relation_close(table, NoLock);
  return result;
}

Tally* new_tally(Oid table, bool inherited, const Columns& columns) {
  auto* tally = allocate_zeroed<Tally>();
  *tally = {table, inherited, false, 0, allocate_zeroed<double>(columns.count)};
  return tally;
}

Sketch* new_sketches(const Columns& columns) {
  auto* sketches = allocate<Sketch>(current_arena(), columns.count);
  for (int i = 0; i < columns.count; ++i) new (&sketches[i]) Sketch(current_arena());
  return sketches;
}

void add(const TableSketches& table, const Columns& columns, Tally* tally, Sketch* unions) {
  tally->rows += static_cast<double>(table.rows);
  for (int i = 0; i < columns.count; ++i) {
    if (table.sketches[i] != 0) check(unions[i].merge(view_of(table.sketches[i])));
  }
}

void count(Sketch* unions, const Columns& columns, Tally* tally) {
  for (int i = 0; i < columns.count; ++i) {
    const double distinct = estimate(Summary::of(unions[i], current_arena()));
    tally->distinct[i] = std::min(std::round(distinct), tally->rows);
  }
}

}  // namespace

List* tally_tree(List* tree, const Columns& columns, const KeptSketches* kept) {
  List* tallies = NIL;
  List* parents = NIL;
  foreach_oid (table, tree) {
    List* members = find_all_inheritors(table, NoLock, nullptr);
    if (list_length(members) == 1 && get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE) continue;
    auto* parent = allocate_zeroed<Parent>();
    *parent = {new_tally(table, true, columns), members, new_sketches(columns)};
    parents = lappend(parents, parent);
    tallies = lappend(tallies, parent->tally);
  }

  foreach_oid (table, tree) {
    if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE) continue;
    Tally* tally = new_tally(table, false, columns);
    tallies = lappend(tallies, tally);
    with_scratch_memory([&] {
      const TableSketches own = sketch_table(table, columns, kept, &tally->scanned);
      Sketch* sketches = new_sketches(columns);
      add(own, columns, tally, sketches);
      count(sketches, columns, tally);
      foreach_ptr (Parent, parent, parents) {
        if (!list_member_oid(parent->members, table)) continue;
        add(own, columns, parent->tally, parent->unions);
        parent->tally->scanned |= tally->scanned;
      }
    });
  }

  foreach_ptr (Parent, parent, parents) count(parent->unions, columns, parent->tally);
  return tallies;
}

}  // namespace hll::pg
