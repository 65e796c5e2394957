// hll_correlations.
#include <algorithm>
#include <cmath>

#include "core/value_hash.h"

#include "pg/planner/profile.h"
#include "pg/planner/table.h"
#include "pg/result_rows.h"
#include "pg/spi.h"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// Well above the error of the sketches and of the prediction, and below the 2 of a two-way split.
constexpr double kLeastStrength = 1.5;

// Two counts this close are the same but for the sketches' error.
constexpr double kSameCount = 1.04;

// ANALYZE's work doubles with each column of a statistics object.
constexpr int kMostInStatement = 5;

struct Group {
  int members[3];
  int size;
  double distinct;
  double expected;

  double strength() const { return expected / distinct; }
  bool is_correlated() const { return strength() >= kLeastStrength; }
};

class Finder {
 public:
  explicit Finder(Profile* profile)
      : profile_(profile), frequencies_(allocate_zeroed<Frequencies>(profile->columns)) {
    for (int i = 0; i < profile->columns; ++i) {
      frequencies_[i] = Frequencies::of(&profile->frequencies[i], profile->distinct(i));
    }
  }

  // Writes the correlated groups that contain no smaller one, and returns how many.
  int find(Group* found) {
    int count = 0;
    for (const int size : {2, 3}) {
      int sketch = profile_->columns;
      for_each_group(profile_->columns, [&](int first, int second, int third) {
        Group group{{first, second, third}, third < 0 ? 2 : 3, 0, 0};
        const int own_sketch = sketch++;
        if (group.size != size || has_correlated_pair(group)) return;
        measure(&group, own_sketch);
        if (size == 2) pairs_[first][second] = group;
        if (group.is_correlated()) found[count++] = group;
      });
    }
    return count;
  }

  // Whether all but one of the columns determine the last.
  bool is_functional(const Group& group) const {
    const auto [a, b, c] = group.members;
    const double most =
        group.size == 2
            ? std::max(frequencies_[a].distinct, frequencies_[b].distinct)
            : std::max({pairs_[a][b].distinct, pairs_[a][c].distinct, pairs_[b][c].distinct});
    return group.distinct <= most * kSameCount;
  }

  // The columns for the group's statement, as bits. The planner misjudges a chain such as city,
  // province and country from its pairs, so a pair brings along the columns that are tied to both.
  uint32 statement_columns(const Group& group) const {
    uint32 columns = 0;
    for (int i = 0; i < group.size; ++i) columns |= 1U << group.members[i];
    const int a = group.members[0];
    const int b = group.members[1];
    if (group.size == 3 || !are_tied(a, b)) return columns;
    for (int c = 0; c < profile_->columns && __builtin_popcount(columns) < kMostInStatement; ++c) {
      if (c != a && c != b && are_tied(a, c) && are_tied(b, c)) columns |= 1U << c;
    }
    return columns;
  }

 private:
  bool are_tied(int a, int b) const {
    const Group& pair = pairs_[std::min(a, b)][std::max(a, b)];
    return pair.is_correlated() && is_functional(pair);
  }

  bool has_correlated_pair(const Group& group) const {
    const auto [a, b, c] = group.members;
    return group.size == 3 && (pairs_[a][b].is_correlated() || pairs_[a][c].is_correlated() ||
                               pairs_[b][c].is_correlated());
  }

  void measure(Group* group, int sketch) const {
    const Frequencies* columns[3] = {};
    for (int i = 0; i < group->size; ++i) columns[i] = &frequencies_[group->members[i]];
    group->distinct = profile_->distinct(sketch);
    group->expected =
        independent_combinations(columns, group->size, static_cast<double>(profile_->rows));
  }

  Profile* profile_;
  Frequencies* frequencies_;
  Group pairs_[kMostGroupedColumns][kMostGroupedColumns] = {};
};

// The planner prefers a list of common values to a dependency, even for values that are not on it.
// So the list is asked for only where there is no dependency to find.
const char* statement_for(Oid table, const Columns& columns, bool functional) {
  const char* target = psprintf("ON %s FROM %s", columns.as_sql(), sql_name(table));
  StringInfo names = makeStringInfo();
  for (const Column& column : columns) {
    appendStringInfo(names, "%s%s", names->len > 0 ? "_" : "", column.name);
  }
  // Long names are cut, so the hash is what keeps them apart.
  const auto hash = static_cast<uint32>(hash_bytes(ValueClass::kText, target, strlen(target)));
  const char* name = makeObjectName(get_rel_name(table), names->data, psprintf("%08x", hash));
  return psprintf("CREATE STATISTICS IF NOT EXISTS %s (ndistinct, dependencies%s) %s",
                  quote_qualified_identifier(get_namespace_name(get_rel_namespace(table)), name),
                  functional ? "" : ", mcv", target);
}

void report(Oid table, const Columns& all, const Finder& finder, const Group& group,
            ResultRows* rows) {
  Datum names[3];
  for (int i = 0; i < group.size; ++i) {
    names[i] = CStringGetTextDatum(all.items[group.members[i]].name);
  }
  Column storage[kMostInStatement];
  Columns covered{storage, 0};
  for (uint32 bits = finder.statement_columns(group); bits != 0; bits &= bits - 1) {
    covered.items[covered.count++] = all.items[__builtin_ctz(bits)];
  }
  rows->add(
      {{PointerGetDatum(construct_array(names, group.size, TEXTOID, -1, false, TYPALIGN_INT)),
        false},
       {Int64GetDatum(std::llround(group.distinct)), false},
       {Int64GetDatum(std::llround(group.expected)), false},
       {Float8GetDatum(std::round(group.strength() * 10) / 10), false},
       {CStringGetTextDatum(statement_for(table, covered, finder.is_functional(group))), false}});
}

void require_reader(Oid table, const Columns& columns) {
  if (!may_select(table, columns)) {
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(table));
  }
  if (sees_all_rows(table)) return;
  ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
          errmsg("row-level security hides rows of \"%s\"", get_rel_name(table)),
          errdetail("Statistics from the visible rows would be wrong for the table."),
          errhint("Use a role that bypasses the table's policies."));
}

}  // namespace

// Finds groups of columns with fewer combinations than independence predicts: (relation, columns).
HLL_FUNCTION(hll_correlations) {
  ResultRows rows(fcinfo);
  const Oid table = table_argument(fcinfo, 0);
  Relation relation = open_table(table, AccessShareLock);
  const Columns wanted =
      Columns::of(relation, PG_ARGISNULL(1) ? nullptr : PG_GETARG_ARRAYTYPE_P(1));
  const Columns columns = wanted.only_countable();
  require_reader(table, columns);
  for (const Column& column : wanted) {
    if (column.countable) continue;
    ereport(NOTICE,
            errmsg("skipping column \"%s\", which is virtual or cannot be hashed", column.name));
  }
  Profile* profile = Profile::scan(relation, columns);
  relation_close(relation, NoLock);

  if (profile->rows > 0) {
    Finder finder(profile);
    auto* groups = allocate_zeroed<Group>(profile->sketch_count);
    const int count = finder.find(groups);
    std::sort(groups, groups + count, [](const Group& a, const Group& b) {
      if (a.strength() != b.strength()) return a.strength() > b.strength();
      return std::lexicographical_compare(a.members, a.members + 3, b.members, b.members + 3);
    });
    for (int i = 0; i < count; ++i) report(table, columns, finder, groups[i], &rows);
  }
  return 0;
}

}  // namespace hll::pg
