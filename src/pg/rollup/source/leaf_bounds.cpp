#include "pg/rollup/source/leaf_bounds.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/nodes.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "catalog/indexing.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_partitioned_table.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace hll::pg {
namespace {

bool is_divided_by_time(Oid table, const Definition& definition) {
  HeapTuple entry = SearchSysCache1(PARTRELID, ObjectIdGetDatum(table));
  if (entry == nullptr) return false;
  const AttrNumber first_key = form_of<FormData_pg_partitioned_table>(entry).partattrs.values[0];
  ReleaseSysCache(entry);
  const char* key = first_key == 0 ? nullptr : get_attname(table, first_key, true);
  return key != nullptr && definition.time != nullptr &&
         strcmp(key, get_attname(definition.source, definition.time->varattno, false)) == 0;
}

TimeSpan times_in(const PartitionBoundSpec* bound, Oid type) {
  const auto time = [=](Node* value) {
    return time_of({castNode(Const, value)->constvalue, castNode(Const, value)->constisnull}, type);
  };
  if (bound->strategy == PARTITION_STRATEGY_LIST) {
    TimeSpan span = kEmptySpan;
    foreach_ptr (Node, value, bound->listdatums) span.extend({time(value), time(value)});
    return span;
  }
  if (bound->strategy != PARTITION_STRATEGY_RANGE) return kAllTimes;
  const auto* lower = linitial_node(PartitionRangeDatum, bound->lowerdatums);
  const auto* upper = linitial_node(PartitionRangeDatum, bound->upperdatums);
  TimeSpan span{kInfinitePast, kInfiniteFuture};
  if (lower->kind == PARTITION_RANGE_DATUM_VALUE) span.earliest = time(lower->value);
  if (upper->kind == PARTITION_RANGE_DATUM_VALUE) span.latest = time(upper->value);
  // With more keys after the time, the upper bound's own time can still be in it.
  const bool is_exclusive = list_length(bound->upperdatums) == 1 && span.latest < kInfiniteFuture;
  span.latest -= int64{is_exclusive};
  return span;
}

// A CHECK lets NULL through.
TimeSpan times_allowed_in(Oid child, const Definition& definition, Snapshot snapshot) {
  Var* time = copy_of(definition.time);
  time->varattno = definition.time_column_in(child);
  if (time->varattno == InvalidAttrNumber) return kAllTimes;
  TimeSpan times = kAllTimes;
  CatalogIndex constraints(ConstraintRelationId, ConstraintRelidTypidNameIndexId, snapshot);
  constraints.for_each({child}, [&](HeapTuple tuple) {
    const auto& form = form_of<FormData_pg_constraint>(tuple);
    if (form.contype != CONSTRAINT_CHECK || !form.convalidated) return;
    auto* check =
        static_cast<Node*>(stringToNode(constraints.text_in(tuple, Anum_pg_constraint_conbin)));
    if (contain_mutable_functions(check)) return;
    foreach_ptr (Node, condition, make_ands_implicit(as_expr(check))) {
      times = times.intersection(range_within(bounds_in(condition, time)));
    }
  });
  constraints.close();
  if (!has_no_nulls(child, time->varattno)) times.extend({kNullTime, kNullTime});
  return times;
}

}  // namespace

LeafBounds bounds_of(const Leaf& leaf, const Definition& definition, Snapshot snapshot) {
  if (leaf.is_child && definition.time != nullptr) {
    return {times_allowed_in(leaf.id, definition, snapshot), false};
  }
  LeafBounds bounds{kAllTimes, false};
  CatalogIndex tables(RelationRelationId, ClassOidIndexId, snapshot);
  for (const Leaf* level = &leaf; level->parent != nullptr; level = level->parent) {
    tables.for_each({level->id}, [&](HeapTuple entry) {
      const char* text = tables.text_in(entry, Anum_pg_class_relpartbound);
      if (text == nullptr) return;
      const auto* bound = castNode(PartitionBoundSpec, stringToNode(text));
      bounds.is_default |= bound->is_default;
      if (bound->is_default || !is_divided_by_time(level->parent->id, definition)) return;
      bounds.times = bounds.times.intersection(times_in(bound, definition.time_type()));
    });
  }
  tables.close();
  return bounds;
}

}  // namespace hll::pg
