#include <algorithm>

#include "pg/routing/costs.h"
#include "pg/support/catalog_scan.h"

extern "C" {
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"
}

namespace hll::pg {

TableSize TableSize::of(Oid id) {
  Relation table = table_open(id, AccessShareLock);
  TableSize size{};
  double all_visible = 0;
  estimate_rel_size(table, nullptr, &size.pages, &size.rows, &all_visible);
  table_close(table, NoLock);
  return size;
}

// The partitions are not locked, so their sizes are those of the last VACUUM or ANALYZE.
Cost cost_of_source(Oid source) {
  double pages = 0;
  double rows = 0;
  if (get_rel_relkind(source) == RELKIND_RELATION) {
    const TableSize size = TableSize::of(source);
    pages = size.pages;
    rows = size.rows;
  }
  foreach_oid (partition, list_delete_first(find_all_inheritors(source, NoLock, nullptr))) {
    HeapTuple entry = SearchSysCache1(RELOID, ObjectIdGetDatum(partition));
    if (entry == nullptr) continue;
    const auto& form = form_of<FormData_pg_class>(entry);
    pages += std::max(form.relpages, 0);
    rows += form.relpages > 0 ? form.reltuples : 0;
    ReleaseSysCache(entry);
  }
  return pages * seq_page_cost + rows * (cpu_tuple_cost + cpu_operator_cost);
}

// The index is taken to have as many pages for them as the table.
Cost cost_of_neighbouring_rows(Oid table, double rows) {
  const TableSize size = TableSize::of(table);
  const double pages = size.pages * rows / std::max(size.rows, 1.0);
  return 2 * pages * seq_page_cost + rows * (cpu_tuple_cost + cpu_index_tuple_cost);
}

// Small sets are in the rows themselves, and the others in the TOAST table.
Cost cost_of_sets(Oid table, double rows) {
  Relation relation = table_open(table, AccessShareLock);
  const Oid toast = relation->rd_rel->reltoastrelid;
  table_close(relation, NoLock);
  const TableSize size = TableSize::of(table);
  const double pages = size.pages + (OidIsValid(toast) ? TableSize::of(toast).pages : 0);
  return cost_of_set_pages(std::min(rows / std::max(size.rows, 1.0), 1.0) * pages);
}

Cost cost_of_set_pages(double pages) {
  constexpr double kWorkOfPage = 3;
  return pages * kWorkOfPage * seq_page_cost;
}

Cost cost_of_raw_share(double share, Cost plain_cost, Cost source_cost) {
  // Grouping an event usually costs up to as much again as reading it.
  constexpr double kWorkOfEvent = 2;
  // The plain plan's cost is that of the whole level, which may do much besides reading the events.
  const Cost of_events = std::min(plain_cost, kWorkOfEvent * source_cost);
  return share > 0 ? kLeastGapCost + share * of_events : 0;
}

double with_wide_range(double planned, double of_whole_table) {
  return std::max(planned, std::min(of_whole_table, planned / DEFAULT_RANGE_INEQ_SEL));
}

Cost cost_of_listing(double members) { return members * cpu_operator_cost; }

Cost cost_of_merging(double rows) {
  constexpr double kWorkOfGroup = 4;
  return rows * kWorkOfGroup * cpu_tuple_cost;
}

}  // namespace hll::pg
