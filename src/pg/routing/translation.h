// Turns expressions of an event into expressions of a roll-up's row, for one table of one query.
#pragma once

#include "pg/rollup/catalog/rollup.h"
#include "pg/rollup/query/rewriter.h"
#include "pg/routing/route.h"

namespace hll::pg {

// Whether the node may leave some of its arguments unevaluated, as CASE does.
bool may_skip_arguments(const Node* node);

class Translation final : public Rewriter {
 public:
  // What may be replaced as a whole.
  enum class Scope : uint8_t {
    kAll,
    // Not the roll-up's own condition. As a key of grouping sets, it is not always true.
    kKeys,
    // Only plain columns, which is all that a subquery above the aggregation can see of its keys.
    kColumns,
  };

  // `table` is the source's position in the range table. The scan takes that position.
  Translation(const Rollup& rollup, int table);

  // Null if it needs more of an event than the row has. `reason` then says what.
  Node* of_event(Node* expression, Scope scope = Scope::kAll);

  // Whether its translation could raise an error for some row.
  bool may_fail(Node* expression) const override;

  // The scan's column for one of the shape's, for kTimeColumn, or for a parameter.
  Expr* column(int index);
  // What a column stands for, with the query's Vars.
  Expr* expression(int index) const;

  // A copy with varno 1, in which parameters and subqueries are the route's parameters.
  Node* for_route(Node* expression, List** route_values) const;

  const Rollup& rollup;
  Var* time;         // Null without a time key.
  List* conditions;  // The roll-up's own, which all its events meet.

  // As a Route has them.
  List* columns = NIL;
  List* chains = NIL;
  List* values = NIL;
  bool may_skip_events = false;

  const char* reason = nullptr;
  bool may_be_skipped = false;  // The query may skip the expression at hand.
  // Only a measure with this type modifier, or with none, serves for the aggregate at hand.
  int32 wanted_modifier = -1;

 private:
  Node* column_for(Node* node) override;
  Node* with_rewritten_parts(Node* node) override;
  void miss(const Var* var) override;
  int width() const override { return rollup.shape.width(); }
  Expr* measure_for(const Aggref* call, ColumnRole role, int index, List** rest) override;
  bool has_no_nulls(Expr* value) const override;
  const void* mark() const override;
  void forget_since(const void* mark) override;

  int find_key(Node* node) const;
  Node* usable_chain_for(Node* node, bool must_be_safe) const;

  List* expressions_ = NIL;
  Scope scope_ = Scope::kAll;
};

}  // namespace hll::pg
