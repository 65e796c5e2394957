// Each statement that writes to a source needs its roll-ups, so they are kept between statements.
#include "pg/rollup/catalog/rollup.h"
#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/catalog/state_columns.h"
#include "pg/rollup/query/stamps.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/nodes.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/indexing.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_subscription_rel.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
}

namespace hll::pg {
namespace {

struct CachedRollup {
  Rollup rollup;
  MemoryContext context;
  uint64 catalog_changes;  // As of when it began to be read.
  int holders;
};

uint64 catalog_changes = 0;
List* cached_rollups = NIL;

// A column that was added by mistake can be dropped again. Not so in the tables of 3.2, whose
// upgrade would add its own columns behind that one.
bool has_columns(TupleDesc table, const Shape& shape, int bookkeeping) {
  const int width =
      bookkeeping == kBookkeepingWidthOf32 ? table->natts : width_without_dropped_end(table);
  if (width != shape.width() + bookkeeping) return false;
  for (int i = 0; i < width; ++i) {
    const FormData_pg_attribute* form = TupleDescAttr(table, i);
    const bool is_bookkeeping = i >= shape.width();
    const Oid type = is_bookkeeping ? kBookkeeping[i - shape.width()].type : shape.column(i).type;
    if (form->atttypid != type || form->attgenerated != '\0' ||
        (is_bookkeeping && form->attnotnull != (i < shape.width() + kBookkeepingWidthOf32)) ||
        (!is_bookkeeping && form->atttypmod != shape.column(i).type_modifier)) {
      return false;
    }
  }
  return true;
}

// pg_repack logs the stored table's changes with an AFTER ROW trigger, which does no harm. A
// refresh runs its function as the owner, so that must not be the code of any role with the TRIGGER
// right.
bool has_interfering_trigger(Relation table, bool is_stored) {
  // Any look-up in the catalogs can make PostgreSQL free the table's own list, as after a VACUUM.
  const TriggerDesc* triggers = CopyTriggerDesc(table->trigdesc);
  for (int i = 0; triggers != nullptr && i < triggers->numtriggers; ++i) {
    const Trigger& trigger = triggers->triggers[i];
    if (is_guard(trigger)) continue;
    if (!is_stored || !TRIGGER_FOR_ROW(trigger.tgtype) || !TRIGGER_FOR_AFTER(trigger.tgtype) ||
        trigger.tgqual != nullptr ||
        !has_privs_of_role(owner_of_function(trigger.tgfoid), table->rd_rel->relowner)) {
      return true;
    }
  }
  return false;
}

// Rows go in and out below SQL, so a part must be a plain table. Other extensions leave triggers or
// children on one that they have converted.
const char* alteration_of(Relation part, Oid owner, bool is_stored) {
  const FormData_pg_class* form = part->rd_rel;
  if (form->relowner != owner) return "has another owner than the description";
  if (form->relkind != RELKIND_RELATION || form->relispartition ||
      form->relpersistence != RELPERSISTENCE_PERMANENT || has_superclass(form->oid) ||
      find_inheritance_children(form->oid, NoLock) != NIL) {
    return "is not a plain, logged table without parents or children";
  }
  if (has_interfering_trigger(part, is_stored) || part->rd_rules != nullptr ||
      form->relforcerowsecurity) {
    return "has triggers, rules or forced row-level security";
  }
  return !is_stored && RelationGetIndexList(part) != NIL ? "has an index" : nullptr;
}

// `fits` is given the table's columns.
template <typename Test>
void check_part(Rollup* rollup, Oid table, Test fits) {
  // Writers must not wait for a reader's LOCK of the view. Changes reach them as invalidations.
  Relation part = get_rel_relkind(table) == '\0' ? nullptr : RelationIdGetRelation(table);
  if (part == nullptr) {
    rollup->fault = "One of its tables is missing.";
    return;
  }
  const Description& description = rollup->description;
  const char* alteration = alteration_of(part, description.owner, table == description.stored);
  if (alteration == nullptr && !fits(RelationGetDescr(part))) {
    alteration = "has other columns than it was given";
  }
  if (alteration != nullptr && rollup->fault == nullptr) {
    rollup->fault = psprintf("Its table %s %s.", sql_name(table), alteration);
  }
  RelationClose(part);
  rollup->guards.add_those_of(table);
}

// The description's roles tell which helper columns the roll-up was made with.
Definition* definition_in(Oid view, const Description& description) {
  Definition* definition = Definition::of_view(view, description.id, true);
  const bool has_other_columns =
      definition != nullptr && strcmp(definition->shape.roles_text(), description.roles) != 0;
  return has_other_columns ? Definition::of_view(view, description.id, false) : definition;
}

void find_dependents(Rollup* rollup) {
  const Oid id = rollup->description.id;
  const Dependents dependents = Dependents::of(id);
  foreach_oid (view, dependents.views) {
    if (description_of_view(view) == id) {
      if (!OidIsValid(rollup->view)) rollup->view = view;
    } else if (Definition* definition = definition_in(view, rollup->description)) {
      if (rollup->definition != nullptr) {
        rollup->fault = psprintf("The view %s is a copy of its query.", sql_name(view));
      }
      rollup->definition = definition;
      rollup->query = view;
      rollup->source = definition->source;
    }
  }
  rollup->beacons = Beacons::among(dependents.statistics, rollup->definition, id);
  foreach_oid (trigger, dependents.triggers) {
    if (rollup->definition != nullptr) break;
    // Anyone can put a trigger on a table of their own.
    const Oid table = table_of_own_trigger(trigger);
    if (OidIsValid(table) && owner_of(table) == rollup->description.owner &&
        (!OidIsValid(rollup->source) ||
         (has_superclass(rollup->source) && !has_superclass(table)))) {
      rollup->source = table;
    }
  }
}

bool has_types_of(const Shape& shape, const Shape& other) {
  for (int i = 0; i < shape.width(); ++i) {
    const ShapeColumn& a = shape.column(i);
    const ShapeColumn& b = other.column(i);
    if (a.type != b.type || a.type_modifier != b.type_modifier || a.collation != b.collation) {
      return false;
    }
  }
  return true;
}

bool load(Oid id, Rollup* rollup) {
  Description& description = rollup->description;
  if (!Description::read(id, &description)) return false;
  find_dependents(rollup);
  rollup->name = get_rel_name(OidIsValid(rollup->view) ? rollup->view : id);

  Shape& shape = rollup->shape;
  check_part(rollup, description.stored, [&](TupleDesc table) {
    if (!Shape::parse(description.roles, table, &shape) ||
        !has_columns(table, shape, rollup->bookkeeping_width())) {
      return false;
    }
    const Definition* definition = rollup->definition;
    return definition == nullptr ||
           (strcmp(definition->shape.roles_text(), description.roles) == 0 &&
            has_types_of(shape, definition->shape));
  });
  if (rollup->fault != nullptr) return true;
  check_part(rollup, description.pending, [&](TupleDesc table) {
    return has_columns(table, shape, rollup->bookkeeping_width());
  });
  check_part(rollup, description.state,
             [&](TupleDesc table) { return has_state_columns(table, description.has_3_2_tables); });
  // Without a time key, release 3.2 took all arrivals for new.
  RollupOptions& options = description.options;
  if (description.has_3_2_tables && !shape.has_time_key() && options.expects_reloads()) {
    options.follow = allocate_zeroed<::Interval>();
  }
  Stamp stamp;
  if (rollup->definition != nullptr) add_meaning_of(*rollup->definition, &stamp);
  rollup->origin = origin_of(description.state);
  rollup->meaning = stamp.add(rollup->origin).value();
  return true;
}

void drop_outdated_rollups() {
  ListCell* cell = nullptr;
  foreach (cell, cached_rollups) {
    auto* cached = static_cast<CachedRollup*>(lfirst(cell));
    if (cached->catalog_changes == catalog_changes || cached->holders > 0) continue;
    cached_rollups = foreach_delete_current(cached_rollups, cell);
    MemoryContextDelete(cached->context);
  }
}

const Rollup* load_into_cache(Oid description) {
  MemoryContext context = HLL_NEW_CONTEXT("hll roll-up");
  CachedRollup* cached = nullptr;
  bool is_rollup = false;
  in_context(context, [&] {
    cached = create<CachedRollup>(CachedRollup{{}, context, catalog_changes, 0});
    is_rollup = load(description, &cached->rollup);
  });
  if (!is_rollup) return nullptr;
  drop_outdated_rollups();
  in_context(CacheMemoryContext, [&] { cached_rollups = lappend(cached_rollups, cached); });
  MemoryContextSetParent(context, CacheMemoryContext);
  return &cached->rollup;
}

}  // namespace

void Rollup::hold_for(MemoryContext context) const {
  auto* cached = reinterpret_cast<CachedRollup*>(const_cast<Rollup*>(this));
  auto* release = static_cast<MemoryContextCallback*>(
      MemoryContextAlloc(context, sizeof(MemoryContextCallback)));
  *release = {[](void* held) { --static_cast<CachedRollup*>(held)->holders; }, cached, nullptr};
  MemoryContextRegisterResetCallback(context, release);
  ++cached->holders;
}

const Rollup* Rollup::try_open(Oid description, LOCKMODE mode) {
  LockRelationOid(description, mode);
  const Rollup* rollup = nullptr;
  foreach_ptr (CachedRollup, cached, cached_rollups) {
    if (cached->rollup.description.id == description &&
        cached->catalog_changes == catalog_changes) {
      rollup = &cached->rollup;
    }
  }
  if (rollup == nullptr) rollup = load_into_cache(description);
  if (rollup != nullptr) rollup->hold_for(CurrentMemoryContext);
  return rollup;
}

const Rollup& Rollup::open(Oid description, LOCKMODE mode) {
  const Rollup* rollup = try_open(description, mode);
  if (rollup == nullptr && get_rel_name(description) == nullptr) reject_dropped();
  if (rollup == nullptr) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not the description of a roll-up", get_rel_name(description)),
            errdetail("It has been replaced, or was written by a later version of the extension."));
  }
  rollup->require_intact_parts();
  return *rollup;
}

const Rollup* Rollup::with_table(Oid table) {
  foreach_oid (view, Dependents::of(table).views) {
    // The roll-up's view reads two of the tables, and a writer must not wait for its lock.
    if (OidIsValid(description_of_view(view))) continue;
    const Rollup* rollup = try_open(view);
    if (rollup == nullptr) continue;
    const Description& parts = rollup->description;
    if (table == parts.stored || table == parts.pending || table == parts.state) return rollup;
  }
  return nullptr;
}

void Rollup::require_intact_parts() const {
  if (fault == nullptr) return;
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("a part of roll-up \"%s\" has been altered", name), errdetail("%s", fault),
          errhint("Undo that change, or drop the roll-up with hll_drop_rollup."));
}

void reject_dropped() {
  ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("the roll-up was dropped concurrently"),
          errhint("If another has taken its name, try again."));
}

const char* Rollup::why_detached() const {
  if (definition == nullptr) {
    return "It was detached, or its query was dropped with the source or one of its columns, or "
           "has another owner.";
  }
  if (has_privs_of_role(description.owner, owner_of(source))) return nullptr;
  return "Its owner does not own the source. Give the source and all its parts to one role.";
}

bool Rollup::is_subscribed() const {
  if (!has_subscription) {
    has_subscription = has_catalog_row(SubscriptionRelRelationId,
                                       SubscriptionRelSrrelidSrsubidIndexId, {description.stored});
  }
  return *has_subscription;
}

bool warn_if_detached(const Rollup& rollup) {
  const char* reason = rollup.why_detached();
  if (reason == nullptr) return false;
  ereport(WARNING, errmsg("roll-up \"%s\" does not follow its source", rollup.name),
          errdetail("%s", reason),
          errhint("It shows what it had counted until then. Pass its query to hll_alter_rollup to "
                  "take the source up again."));
  return true;
}

const char* Rollup::stored_sql() const { return aliased_sql(sql_name(description.stored), shape); }
void Rollup::lock_stored_rows() const { LockRelationOid(description.stored, RowExclusiveLock); }

const char* Rollup::pending_sql() const {
  return aliased_sql(sql_name(description.pending), shape, bookkeeping_width());
}

Query* Rollup::owners_query(const char* text) const {
  Query* query = nullptr;
  owner().run([&] { query = analyze_select(text); });
  check_rights_as(query, description.owner);
  return query;
}

const char* Rollup::column_name(Bookkeeping column) const {
  return sql_name_of_column(description.stored, shape.width() + column + 1);
}

Time Rollup::period_length() const {
  if (definition == nullptr || definition->time == nullptr) return 0;
  if (definition->known_period_length == 0) owner().run([&] { definition->period_length(); });
  return definition->known_period_length;
}

// The origin includes the state table's file, which TRUNCATE replaces. So a dump that is loaded
// into the emptied tables of the same roll-up has another origin too.
int64 origin_of(Oid state) {
  return Stamp()
      .add(GetSystemIdentifier())
      .add(MyDatabaseId)
      .add(state)
      .add(current_file_of(state))
      .value();
}

void watch_catalog() {
  CacheRegisterRelcacheCallback([](Datum /*unused*/, Oid /*relation*/) { ++catalog_changes; }, 0);
  for (const int cache : {PROCOID, TYPEOID, ENUMOID, SUBSCRIPTIONRELMAP}) {
    CacheRegisterSyscacheCallback(
        cache, [](Datum /*unused*/, int /*cache*/, uint32 /*hash*/) { ++catalog_changes; }, 0);
  }
}

}  // namespace hll::pg
