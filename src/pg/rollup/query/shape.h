// The columns of a roll-up's groups, and how each is merged. This is known even without the query.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "access/tupdesc.h"
#include "lib/stringinfo.h"
}

namespace hll::pg {

// The last column of a roll-up's query view: a constant that names its description.
inline constexpr const char* kLinkColumn = "hll_description";
// The hidden column that counts a group's events.
inline constexpr const char* kEventsColumn = "hll_events";

enum class ColumnRole : uint8_t {
  kKey,
  kTimeKey,
  kEvents,  // Counts the group's events. The user's columns come before it, and helpers after.
  kCount,
  kDistinctCount,
  kSum,
  kAverage,
  // These can be merged, but nothing can be taken out of them.
  kMin,
  kMax,
  kBoolAnd,
  kBoolOr,
  kSketch,
};

// What a sum's count of values starts at if it is unknown. It then never seems that all have gone.
constexpr int64 kUnknownCount = int64{1} << 40;

struct ShapeColumn {
  ColumnRole role;
  // Positions of helper columns, from 1, or 0 for none. An average has both, and so has a distinct
  // count, whose "sum" is the set of its values. A sum has a count of its values, by which it is
  // NULL again once they have all been taken out.
  int count_column;
  int sum_column;

  const char* name;
  Oid type;
  int32 type_modifier;
  Oid collation;

  bool is_key() const { return role == ColumnRole::kKey || role == ColumnRole::kTimeKey; }
  // It is worked out from its helpers when rows are merged.
  bool is_derived() const {
    return role == ColumnRole::kAverage || role == ColumnRole::kDistinctCount;
  }
  bool is_additive() const {
    return role == ColumnRole::kEvents || role == ColumnRole::kCount || role == ColumnRole::kSum;
  }
  const char* type_sql() const { return format_type_with_typemod(type, type_modifier); }
  // The type with its collation.
  const char* declaration_sql() const;
};

// The role of a column that this aggregate merges, given by its name. False if there is none.
bool find_role_merged_by(const char* aggregate, ColumnRole* role);
const char* merging_aggregate_sql(ColumnRole role);

// In the SQL that we write, its columns are called c1, c2 and so on.
class Shape {
 public:
  void add(const ShapeColumn& column);

  // As the description keeps them: a word for each column, such as "sum 7".
  const char* roles_text() const;
  // False if the text is not such a list, or the table has too few columns.
  static bool parse(const char* roles, TupleDesc table, Shape* shape);

  int width() const { return list_length(columns_); }
  const ShapeColumn& column(int index) const {
    return *static_cast<ShapeColumn*>(list_nth(columns_, index));
  }
  // Also the number of the user's columns.
  int events_index() const { return events_index_; }
  bool has_column(ColumnRole role) const;
  bool is_helper_of_sum(int index) const;
  // The index of the distinct count whose hidden set that is, or else -1.
  int distinct_count_over(int index) const;
  // The name under which the user knows a column: a hidden set has that of its distinct count.
  const char* measure_name(int index) const;
  bool has_time_key() const { return time_key_index_ >= 0; }
  int time_key_index() const { return time_key_index_; }

  // What `text_of(column, position)` gives for each column, with commas between. Null is left out.
  template <typename TextOf>
  const char* list(TextOf text_of) const {
    StringInfo text = makeStringInfo();
    for (int i = 0; i < width(); ++i) {
      const char* part = text_of(column(i), i + 1);
      if (part != nullptr) appendStringInfo(text, "%s%s", text->len > 0 ? ", " : "", part);
    }
    return text->data;
  }
  // The same for the user's columns.
  template <typename TextOf>
  const char* visible_list(TextOf text_of) const {
    return list([&](const ShapeColumn& each, int position) {
      return position <= events_index_ ? text_of(each, position) : nullptr;
    });
  }

  const char* columns_sql() const;
  const char* keys_sql() const;
  const char* events_sql() const { return psprintf("c%d", events_index_ + 1); }
  // The time key. Without one, all groups are in a single period, which is NULL.
  const char* period_sql() const;
  Oid period_type() const;
  // What the stored table is indexed by. Unlike the keys it is short, and never NULL.
  const char* key_hash_sql() const { return psprintf("hash_record(ROW(%s))", keys_sql()); }

 private:
  List* columns_ = NIL;
  int events_index_ = -1;
  int time_key_index_ = -1;
};

inline const char* numbered_column(const ShapeColumn& /*column*/, int position) {
  return psprintf("c%d", position);
}

}  // namespace hll::pg
