#include <iterator>

#include "pg/rollup/catalog/description.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/nodes.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_trigger.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

constexpr int kVersionOf32 = 1;
constexpr int kDescriptionVersion = 2;

enum DescriptionColumn : uint8_t {
  kVersionColumn,
  kStoredColumn,
  kPendingColumn,
  kStateColumn,
  kRolesColumn,
  kAbbreviationsColumn,
  kFollowColumn,
  kHistoryColumn,
  kExpireColumn,
  kRowSecurityColumn,
};
constexpr Oid kDescriptionTypes[] = {INT4OID, REGCLASSOID, REGCLASSOID, REGCLASSOID, TEXTOID,
                                     TEXTOID, INTERVALOID, BOOLOID,     INTERVALOID, BOOLOID};

Oid reading_function() { return own_function("hll_rollup_rows", {REGCLASSOID, UUIDOID, BOOLOID}); }

// InvalidOid for any other rule.
Oid view_of_rule(Oid rule) {
  Oid view = InvalidOid;
  for_each_catalog_row(RewriteRelationId, RewriteOidIndexId, {rule}, [&](HeapTuple tuple) {
    const auto& form = form_of<FormData_pg_rewrite>(tuple);
    if (form.ev_type == '1' && get_rel_relkind(form.ev_class) == RELKIND_VIEW) view = form.ev_class;
  });
  return view;
}

// For each of some catalogs, its objects that depend on the given one.
template <size_t kCount>
std::array<List*, kCount> dependents_in(const Oid (&catalogs)[kCount], Oid of_catalog, Oid object) {
  std::array<List*, kCount> found{};
  for_each_catalog_row(DependRelationId, DependReferenceIndexId, {of_catalog, object},
                       [&](HeapTuple tuple) {
                         const auto& form = form_of<FormData_pg_depend>(tuple);
                         for (size_t i = 0; i < kCount; ++i) {
                           if (form.classid != catalogs[i] || form.deptype != DEPENDENCY_NORMAL) {
                             continue;
                           }
                           found[i] = lappend_oid(found[i], form.objid);
                         }
                       });
  for (List* objects : found) {
    list_sort(objects, list_oid_cmp);
    list_deduplicate_oid(objects);
  }
  return found;
}

}  // namespace

bool RollupOptions::follows_deletes() const {
  return follow != nullptr && (follow->month != 0 || follow->day != 0 || follow->time != 0);
}

// The sum is made in UTC, so that no writer's time zone decides how long a day is.
Time time_before(Time time, const ::Interval* age) {
  const Datum earlier =
      DirectFunctionCall2(timestamp_mi_interval, TimestampGetDatum(time), IntervalPGetDatum(age));
  return time_of({earlier, false}, TIMESTAMPOID);
}

Time time_ago(const ::Interval* age) {
  return time_before(GetCurrentTransactionStartTimestamp(), age);
}

bool Description::read(Oid view, Description* description) {
  if (get_rel_relkind(view) != RELKIND_VIEW) return false;
  Relation relation = relation_open(view, NoLock);
  const List* outputs = copy_of(get_view_query(relation)->targetList);
  const Oid owner = relation->rd_rel->relowner;
  relation_close(relation, NoLock);

  if (list_length(outputs) != static_cast<int>(std::size(kDescriptionTypes))) return false;
  Datum values[std::size(kDescriptionTypes)];
  for (int i = 0; i < list_length(outputs); ++i) {
    Expr* output = list_nth_node(TargetEntry, outputs, i)->expr;
    if (!IsA(output, Const) || castNode(Const, output)->consttype != kDescriptionTypes[i] ||
        (castNode(Const, output)->constisnull && kDescriptionTypes[i] != INTERVALOID)) {
      return false;
    }
    values[i] = castNode(Const, output)->constisnull ? 0 : castNode(Const, output)->constvalue;
  }
  const int version = DatumGetInt32(values[kVersionColumn]);
  *description = {
      view,
      owner,
      DatumGetObjectId(values[kStoredColumn]),
      DatumGetObjectId(values[kPendingColumn]),
      DatumGetObjectId(values[kStateColumn]),
      TextDatumGetCString(values[kRolesColumn]),
      TextDatumGetCString(values[kAbbreviationsColumn]),
      {DatumGetIntervalP(values[kFollowColumn]), DatumGetBool(values[kHistoryColumn]),
       DatumGetIntervalP(values[kExpireColumn]), DatumGetBool(values[kRowSecurityColumn])},
      version == kVersionOf32};
  return version == kDescriptionVersion || version == kVersionOf32;
}

const char* Description::sql() const {
  const auto quoted = [](const ::Interval* age) -> const char* {
    if (age == nullptr) return "NULL";
    return quote_literal_cstr(
        DatumGetCString(DirectFunctionCall1(interval_out, IntervalPGetDatum(age))));
  };
  return psprintf(
      "SELECT %d AS version, %s AS stored, %s AS pending, %s AS state, %s::text AS columns, "
      "%s::text AS timezone_abbreviations, %s::interval AS follow, %s AS history, "
      "%s::interval AS expire, %s AS row_security",
      has_3_2_tables ? kVersionOf32 : kDescriptionVersion, regclass_sql(stored),
      regclass_sql(pending), regclass_sql(state), quote_literal_cstr(roles),
      quote_literal_cstr(abbreviations), quoted(options.follow),
      options.keeps_history ? "true" : "false", quoted(options.expire),
      options.row_security ? "true" : "false");
}

// It goes by dependencies, since opening the view would wait for anyone who has locked it. The
// description is the only view that a roll-up's view uses.
Oid description_of_view(Oid view) {
  const Oid function = reading_function();
  bool calls_function = false;
  List* views = NIL;
  for_each_catalog_row(RewriteRelationId, RewriteRelRulenameIndexId, {view}, [&](HeapTuple rule) {
    if (form_of<FormData_pg_rewrite>(rule).ev_type != '1') return;
    const Oid id = form_of<FormData_pg_rewrite>(rule).oid;
    for_each_catalog_row(
        DependRelationId, DependDependerIndexId, {RewriteRelationId, id}, [&](HeapTuple tuple) {
          const auto& form = form_of<FormData_pg_depend>(tuple);
          calls_function |= form.refclassid == ProcedureRelationId && form.refobjid == function;
          if (form.refclassid == RelationRelationId && form.refobjid != view &&
              get_rel_relkind(form.refobjid) == RELKIND_VIEW) {
            views = list_append_unique_oid(views, form.refobjid);
          }
        });
  });
  const bool is_rollup = calls_function && list_length(views) == 1 &&
                         get_rel_relkind(view) == RELKIND_VIEW &&
                         owner_of(linitial_oid(views)) == owner_of(view);
  return is_rollup ? linitial_oid(views) : InvalidOid;
}

int64 Description::bytes() const {
  int64 sum = 0;
  for (const Oid table : tables()) {
    if (OidIsValid(owner_of(table))) {
      sum += DatumGetInt64(DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(table)));
    }
  }
  return sum;
}

List* all_rollup_views() {
  List* views = NIL;
  const auto [rules] = dependents_in({RewriteRelationId}, ProcedureRelationId, reading_function());
  foreach_oid (rule, rules) {
    const Oid view = view_of_rule(rule);
    if (OidIsValid(view) && OidIsValid(description_of_view(view))) views = lappend_oid(views, view);
  }
  return views;
}

Dependents Dependents::of(Oid relation) {
  const auto [rules, triggers, statistics] = dependents_in(
      {RewriteRelationId, TriggerRelationId, StatisticExtRelationId}, RelationRelationId, relation);
  Dependents found{NIL, triggers, statistics};
  foreach_oid (rule, rules) {
    const Oid view = view_of_rule(rule);
    if (OidIsValid(view) && view != relation && owner_of(view) == owner_of(relation)) {
      found.views = lappend_oid(found.views, view);
    }
  }
  return found;
}

Oid table_of_own_trigger(Oid trigger) {
  Oid table = InvalidOid;
  for_each_catalog_row(TriggerRelationId, TriggerOidIndexId, {trigger}, [&](HeapTuple tuple) {
    const auto& form = form_of<FormData_pg_trigger>(tuple);
    if (!OidIsValid(form.tgparentid)) table = form.tgrelid;
  });
  return table;
}

}  // namespace hll::pg
