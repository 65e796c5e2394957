// hll_erase_from_rollup.
#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/commands/arguments.h"
#include "pg/rollup/query/rewriter.h"
#include "pg/rollup/refresh/refresh.h"
#include "pg/rollup/source/polling.h"
#include "pg/support/catalog.h"
#include "pg/support/datum.h"
#include "pg/support/errors.h"
#include "pg/support/nodes.h"
#include "pg/values/set_members.h"

extern "C" {
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

// Returns the index of the column that has the measure's sets.
int sets_of_measure(const Rollup& rollup, const char* name) {
  const int index = get_attnum(rollup.view, name) - 1;
  if (index < 0 || index >= rollup.shape.events_index()) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
            errmsg("roll-up \"%s\" has no column \"%s\"", rollup.name, name),
            errhint("Name a column of its view that has count(DISTINCT) or hll_exact_agg."));
  }
  const ShapeColumn& column = rollup.shape.column(index);
  if (column.role == ColumnRole::kDistinctCount) return column.sum_column - 1;
  // Without the query, only the values themselves tell sets from sketches.
  if (rollup.definition != nullptr ? rollup.definition->may_hold_sets(index)
                                   : column.role == ColumnRole::kSketch) {
    return index;
  }
  ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
          errmsg("column \"%s\" of roll-up \"%s\" keeps no exact set", name, rollup.name),
          errhint("Only count(DISTINCT) and hll_exact_agg keep the values themselves."));
}

// Members of another type would match nothing, and their owner would take them for erased.
void require_members_for(const Rollup& rollup, int sets, Datum members) {
  const View given = set_in(members);
  if (rollup.definition == nullptr || !rollup.definition->is_set(sets)) return;
  Node* value = as_node(value_in(rollup.definition->column(sets).aggregate));
  if (!SetMembers(given, MemberType::required_of(exprType(value), exprCollation(value)))
           .has_only_others()) {
    return;
  }
  ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
          errmsg("none of the members to erase is of type %s", format_type_be(exprType(value))),
          errhint("Cast the values to that type inside hll_exact_agg."));
}

// Its SQL has the members to erase as $1.
class Erasure {
 public:
  Erasure(const Rollup& rollup, int sets, Argument members)
      : rollup_(rollup),
        shape_(rollup.shape),
        sets_(sets),
        members_(members),
        // Retention takes a polled or detached roll-up's events without making them history.
        spares_live_rows_(rollup.why_detached() == nullptr && !is_polled(rollup)) {}

  // Returns how many of the members it has found.
  int64 run() const {
    const char* union_agg = own_name("hll_union_agg");
    execute_in_snapshot(
        psprintf("WITH stored AS (%s), pending AS (%s) "
                 "SELECT %s(%s(found)) FROM (TABLE stored UNION ALL TABLE pending) erased",
                 update_sql(rollup_.description.stored, rollup_.stored_sql()),
                 update_sql(rollup_.description.pending, rollup_.pending_sql()),
                 own_name("hll_count"), union_agg),
        {members_});
    const int64 found = DatumGetInt64(result_field(0, 0));
    if (found > 0 && shape_.distinct_count_over(sets_) >= 0) correct_counts();
    return found;
  }

 private:
  static const char* without_sql(const char* set, const char* members) {
    return psprintf("%s(%s, %s)", own_name("hll_rollup_without"), set, members);
  }
  // Those of the members to erase that a row's set has.
  const char* found_sql() const {
    return without_sql("$1", without_sql("$1", psprintf("c%d", sets_ + 1)));
  }
  static const char* name_of(Oid table, int index) { return sql_name_of_column(table, index + 1); }

  // The columns by which a subquery finds the other stored rows of a row's group, and that
  // subquery's FROM and WHERE.
  const char* group_columns_sql() const {
    return psprintf("ctid AS place, %s AS hash, ROW(%s) AS keys", shape_.key_hash_sql(),
                    shape_.keys_sql());
  }
  const char* rows_of_group_sql() const {
    return psprintf("FROM %s WHERE %s = old.hash AND record_eq(ROW(%s), old.keys)",
                    rollup_.stored_sql(), shape_.key_hash_sql(), shape_.keys_sql());
  }

  const char* may_change_sql() const {
    return spares_live_rows_ ? psprintf("NOT %s", has_kind_sql(adds_to_table)) : "true";
  }

  // A total keeps the members that the table still has in its group.
  const char* leaving_sql() const {
    if (!spares_live_rows_) return "$1";
    const char* live = psprintf("(SELECT %s(%s) %s AND kind = %s)", own_name("hll_union_agg"),
                                found_sql(), rows_of_group_sql(), kind_sql(RowKind::kLive));
    return psprintf("CASE WHEN old.kind = %s THEN %s ELSE $1 END", kind_sql(RowKind::kTotal),
                    without_sql("$1", live));
  }

  const char* update_sql(Oid table, const char* rows) const {
    return psprintf(
        "UPDATE %s changed SET %s = %s FROM (SELECT %s, kind, c%d AS members, %s AS found FROM %s "
        "WHERE %s OFFSET 0) old WHERE changed.ctid = old.place AND %s(old.found) > 0 AND "
        "old.members IS NOT NULL RETURNING CASE WHEN old.kind <> %s THEN old.found END AS found",
        sql_name(table), name_of(table, sets_), without_sql("old.members", leaving_sql()),
        group_columns_sql(), sets_ + 1, found_sql(), rows, may_change_sql(), own_name("hll_count"),
        kind_sql(RowKind::kTotal));
  }

  // A large set overflows into further rows with the same kind and span.
  void correct_counts() const {
    const Oid stored = rollup_.description.stored;
    const int count = shape_.distinct_count_over(sets_);
    execute_in_snapshot(psprintf(
        "UPDATE %s changed SET %s = counted.members FROM (SELECT place, shown_count, "
        "(SELECT sum(%s(c%d)) %s AND (kind, earliest, latest) = (old.kind, old.earliest, "
        "old.latest)) AS members FROM (SELECT %s, kind, earliest, latest, c%d AS shown_count "
        "FROM %s WHERE %s) old WHERE shown_count IS NOT NULL OFFSET 0) counted "
        "WHERE changed.ctid = counted.place AND counted.members <> counted.shown_count",
        sql_name(stored), name_of(stored, count), own_name("hll_count"), sets_ + 1,
        rows_of_group_sql(), group_columns_sql(), count + 1, rollup_.stored_sql(),
        may_change_sql()));
  }

  const Rollup& rollup_;
  const Shape& shape_;
  int sets_;
  Argument members_;
  bool spares_live_rows_;
};

}  // namespace

// (rollup, measure, members) The refresh makes history of the events that have just been deleted.
HLL_FUNCTION(hll_erase_from_rollup) {
  PreventCommandIfReadOnly("hll_erase_from_rollup()");
  const Oid id = locked_description_argument(fcinfo, "hll_erase_from_rollup");
  if (PG_ARGISNULL(1)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("measure must not be null"));
  }
  const int sets = sets_of_measure(Rollup::open(id), NameStr(*PG_GETARG_NAME(1)));
  // hll_exact_agg gives NULL for no rows.
  if (PG_ARGISNULL(2)) PG_RETURN_INT64(0);
  const Datum members = PointerGetDatum(PG_GETARG_BYTEA_P(2));
  require_members_for(Rollup::open(id), sets, members);
  if (Rollup::open(id).why_detached() == nullptr) refresh(id);

  const Rollup& rollup = Rollup::open(id);
  rollup.lock_stored_rows();
  int64 found = 0;
  PushActiveSnapshot(GetTransactionSnapshot());
  with_upkeep(rollup, [&] {
    found = Erasure(rollup, sets, {rollup.shape.column(sets).type, members}).run();
  });
  PopActiveSnapshot();
  PG_RETURN_INT64(found);
}

}  // namespace hll::pg
