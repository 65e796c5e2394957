// Turns expressions of an event into expressions of a roll-up's row, for one table of one query.
#pragma once

#include "pg/rollup/catalog/rollup.h"
#include "pg/routing/route.h"

namespace hll::pg {

// Whether the node may leave some of its arguments unevaluated, as CASE does.
bool may_skip_arguments(const Node* node);

class Translation {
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
  bool may_fail(Node* expression) const;

  // The scan's column for one of the shape's, for kTimeColumn, or for a parameter.
  Expr* column(int index);
  // What a column stands for, with the query's Vars.
  Expr* expression(int index) const;

  // A copy with varno 1, in which parameters and subqueries are the route's parameters.
  Node* for_route(Node* expression, List** route_values) const;

  // If the step gives null, the columns, chains and values that it asked for are forgotten.
  template <typename Step>
  auto attempt(Step step) {
    const int known_columns = list_length(columns);
    const int known_chains = list_length(chains);
    const int known_values = list_length(values);
    auto* result = step();
    if (result != nullptr) return result;
    columns = list_truncate(columns, known_columns);
    chains = list_truncate(chains, known_chains);
    values = list_truncate(values, known_values);
    return result;
  }

  const Rollup& rollup;
  int table;
  Var* time;         // Null without a time key.
  List* conditions;  // The roll-up's own, which all its events meet.

  // As a Route has them.
  List* columns = NIL;
  List* chains = NIL;
  List* values = NIL;
  bool may_skip_events = false;

  const char* reason = nullptr;
  bool may_be_skipped = false;  // The query may skip the expression at hand.

 private:
  static Node* translate(Node* node, void* translation);
  int find_key(Node* node) const;
  Node* usable_chain_for(Node* node, bool must_be_safe) const;
  Node* of_whole(Node* node);

  List* expressions_ = NIL;
  Scope scope_ = Scope::kAll;
  int depth_ = 0;  // In subqueries.
  bool is_complete_ = true;
};

}  // namespace hll::pg
