#include "pg/planner/tally.h"
#include "pg/datum.h"
#include "pg/planner/iteration.h"
#include "pg/planner/profile.h"
#include "pg/planner/sketch_cache.h"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

struct Parent {
  Tally* tally;
  List* members;
  Profile* total;
};

// Gets one table's sketches from the cache or by scanning.
class TableSketcher {
 public:
  TableSketcher(Oid schema, const Columns& columns)
      : schema_(schema), columns_(columns), cache_(schema) {
    cache_.remove_stale(InvalidOid);
  }
  void close() { cache_.close(); }

  Profile* sketch(Oid table, bool* scanned) {
    // The cache must not tell a caller what a scan would not.
    if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK) {
      aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(table));
    }
    require_all_rows(table);
    *scanned = true;
    if (!SketchCache::keeps(table)) return Profile::scan(schema_, table, columns_, false);

    Relation relation = open_table(table, NoLock);
    Profile* profile = from_cache(relation);
    *scanned = profile == nullptr;
    if (*scanned) profile = scan_and_keep(relation);
    relation_close(relation, NoLock);
    return profile;
  }

 private:
  Profile* from_cache(Relation relation) {
    const Oid table = RelationGetRelid(relation);
    Profile* profile = Profile::make(columns_.count, false);
    ChangeMark checked{};
    for (int i = 0; i < columns_.count; ++i) {
      SketchCache::Entry entry{};
      if (!cache_.find(table, get_attnum(table, columns_.items[i].name), &entry)) return nullptr;
      // Columns that were scanned together share a mark.
      if ((i == 0 || !entry.mark.equals(checked)) && !changes_.unchanged(relation, entry.mark)) {
        return nullptr;
      }
      checked = entry.mark;
      profile->rows = entry.rows;
      check(profile->sketches[i].merge(view_of(entry.sketch)));
    }
    return profile;
  }

  Profile* scan_and_keep(Relation relation) {
    const Oid table = RelationGetRelid(relation);
    const ChangeMark mark = ChangeDetector::mark(relation);
    Profile* profile = Profile::scan(schema_, table, columns_, false);
    for (int i = 0; i < columns_.count; ++i) {
      Output stored = varlena_output();
      encode(profile->sketches[i], &stored);
      cache_.store(table, get_attnum(table, columns_.items[i].name),
                   {mark, static_cast<int64>(profile->rows), datum_of(stored)});
    }
    return profile;
  }

  Oid schema_;
  Columns columns_;
  SketchCache cache_;
  ChangeDetector changes_;
};

Tally* new_tally(Oid table, bool inherited, const Columns& columns) {
  auto* tally = allocate_zeroed<Tally>();
  *tally = {table, inherited, false, 0, allocate_zeroed<double>(columns.count)};
  return tally;
}

void count(Profile* profile, Tally* tally) {
  tally->rows = static_cast<double>(profile->rows);
  for (int i = 0; i < profile->columns; ++i) tally->distinct[i] = profile->distinct(i);
}

}  // namespace

List* tally_tree(Oid extension_schema, List* tree, const Columns& columns) {
  List* tallies = NIL;
  List* parents = NIL;
  for (const Oid table : ListOf<Oid>{tree}) {
    List* members = find_all_inheritors(table, NoLock, nullptr);
    if (list_length(members) == 1 && get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE) continue;
    auto* parent = allocate_zeroed<Parent>();
    *parent = {new_tally(table, true, columns), members, Profile::make(columns.count, false)};
    parents = lappend(parents, parent);
    tallies = lappend(tallies, parent->tally);
  }

  TableSketcher sketcher(extension_schema, columns);
  for (const Oid table : ListOf<Oid>{tree}) {
    if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE) continue;
    Tally* tally = new_tally(table, false, columns);
    tallies = lappend(tallies, tally);
    with_scratch_memory([&] {
      Profile* profile = sketcher.sketch(table, &tally->scanned);
      count(profile, tally);
      for (const Parent* parent : ListOf<Parent*>{parents}) {
        if (list_member_oid(parent->members, table)) parent->total->merge(*profile);
      }
    });
  }
  sketcher.close();

  for (const Parent* parent : ListOf<Parent*>{parents}) count(parent->total, parent->tally);
  return tallies;
}

}  // namespace hll::pg
