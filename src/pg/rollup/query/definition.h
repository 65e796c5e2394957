// A roll-up's query, checked and taken apart.
#pragma once

#include "pg/batch/grouping/grouping_plan.h"
#include "pg/rollup/query/shape.h"
#include "pg/times/times.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace hll::pg {

// What computes one of the shape's columns.
struct QueryColumn {
  Expr* expression;
  Aggref* aggregate;  // Null for a key. The expression may cast it to a type modifier.
  Oid equality;       // Of a key.

  bool is_key() const { return aggregate == nullptr; }
  bool is_cast() const { return !is_key() && expression != &aggregate->xpr; }
};

// Its Vars are the source's columns, with varno 1.
struct Definition {
  Oid source;
  bool has_children;  // Those that it has or gets count too. Not so after FROM ONLY.
  Expr* condition;    // May be null.
  Shape shape;
  List* columns;         // A QueryColumn for each of the shape's.
  Var* time;             // The column that the time key rounds, or null.
  List* source_columns;  // The Vars of the source's columns that the query reads.
  bool is_view_empty;    // The view that it came from gives no rows, unlike those of 3.2.
  // Capture plans its grouping once, and keeps that here.
  GroupingPlan* capture_plan;

  mutable Time known_period_length;  // 0 until period_length() has found it.

  // From a user's query, which it takes over. Refuses what cannot be kept current.
  static Definition* of_users_query(Query* query);
  // The same, whether or not the current role owns the table.
  static Definition* of_anyones_query(Query* query);
  // From a view that has the user's columns, a count of events, and `link` as a constant. Null for
  // any other relation. A roll-up that an earlier release made keeps no count beside its sketches.
  static Definition* of_view(Oid view, Oid link, bool counts_sketched_values);
  // The relation that such a view names, or InvalidOid.
  static Oid link_of(Oid view);
  // The query of such a view. It gives no rows, since it would read the source with the owner's
  // rights. One that is replaced must keep its columns' names.
  const char* view_sql(Oid link, Oid replaced_view) const;
  // The query as a user would write it, with the names that the roll-up's view has now.
  const char* users_sql(Oid view) const;

  const QueryColumn& column(int index) const {
    return *static_cast<QueryColumn*>(list_nth(columns, index));
  }
  Expr* time_key() const { return column(shape.time_key_index()).expression; }
  // The source, and the partitions or children that count, as the catalog has them now.
  List* tables() const;
  // False if all the source's rows are on other servers. It then gets no triggers, which would only
  // slow the writes to those.
  bool has_local_rows() const;
  // Whether the column is an exact set of a value of the events.
  bool is_set(int index) const;
  // That, or a union of the events' own values of type hll, which can be sets.
  bool may_hold_sets(int index) const;
  bool may_hold_sets() const;
  // A column's expression, for a query whose rows are merged again. A group with a large set may
  // then give several rows.
  Expr* partial_expression(int index) const;
  Node* expressions() const;
  Oid time_type() const;

  // The time column's number in a child, or InvalidAttrNumber.
  AttrNumber time_column_in(Oid child) const;

  // The SQL of an expression, and of FROM and WHERE. The source is called "source" in both.
  // `gets_range` says that the caller will add a range of times, by which partitions are pruned.
  const char* sql_of(void* expression) const;
  const char* rows_sql(bool gets_range) const;  // "FROM ... WHERE ...", to go on with AND.
  const char* leaf_rows_sql(Oid leaf) const;    // The same for one leaf.
  // A query of the shape's columns, the earliest and latest time, and if `by_leaf` the leaf, for
  // the rows that meet a condition. It reads one leaf, or with InvalidOid the whole source.
  const char* count_sql(Oid table, const char* rows, bool by_leaf) const;
  // The time key's value for an event at that time.
  const char* period_at_sql(Time at) const;
  // The length of the period that holds the middle of February, so a month has 28 days. It is 0
  // without a time key. This runs the key's expression, so it must be called as the owner.
  Time period_length() const;
  // The keys' positions for GROUP BY, such as "1, 2, 4".
  const char* key_positions_sql() const;

 private:
  const char* from_sql() const;
  const char* outputs_sql(int count, Oid names_from) const;
};

// The aggregate that an output is, or casts to a type modifier as in hll_agg(x)::hll(12). Else
// null.
Aggref* aggregate_in(Expr* output);

// Makes the query's outputs plain expressions of its table's columns, on any version.
void expand_grouped_outputs(Query* query);

// An aggregate of PostgreSQL's, for exactly the argument's type.
Aggref* call_of_built_in(const char* name, Expr* argument);

bool is_exact_set(const Aggref* call);
// hll_exact_agg of the call's first argument, with its filter. Null until the extension is updated.
Aggref* as_exact_set(const Aggref* call);

}  // namespace hll::pg
