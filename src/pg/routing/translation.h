// Turns expressions of an event into expressions of a roll-up's row, for one table of one query.
#pragma once

#include "pg/rollup/catalog/rollup.h"
#include "pg/rollup/query/rewriter.h"
#include "pg/routing/level.h"
#include "pg/routing/listed_sets.h"
#include "pg/routing/route.h"

namespace hll::pg {

// How often one aggregate's share may be derived from others before the match gives up.
constexpr int kMostShareAttempts = 100;

class Translation final : public Rewriter {
 public:
  // `table` is the source's position in the range table. The scan takes that position. It may run
  // once for each row of the `outer_tables`, so that their columns can bound the time.
  // With a `listed` set, its rows are that set's members, which have keys but no measures.
  Translation(const Rollup& rollup, const Level& level, int table, const Bitmapset* outer_tables,
              const ListedSet* listed);

  // Null if it needs more of an event than the row has. `reason` then says what.
  Node* of_event(Node* expression) { return rewritten(expression); }

  // Whether its translation could raise an error for some row.
  bool may_fail(Node* expression) const override;

  // The scan's column for one of the shape's, or for one of a row's times.
  Expr* column(int index);
  // What a column stands for, with the query's Vars.
  Expr* expression(int index) const;
  // The query's expression or aggregate as SQL, for a message.
  const char* text_of(Node* expression) const;

  // A copy with varno 1, in which parameters and other tables' columns are the route's parameters.
  Node* for_route(Node* expression, List** route_values) const;

  const Rollup& rollup;
  const ListedSet* listed;
  Var* time;         // Null without a time key.
  List* conditions;  // The roll-up's own, which all its events meet.

  // As a Route has them.
  List* columns = NIL;
  List* chains = NIL;
  List* values = NIL;
  bool may_skip_events = false;
  List* set_shares = NIL;  // Those of the shares so far that are exact sets.

  // Not so in a FULL JOIN, which can be planned only while its condition has both sides.
  bool may_give_constants = true;
  const char* reason = nullptr;

  // Of the expression at hand:
  bool may_be_skipped = false;  // The query may not get to it.
  // The outer joins below it that can put a row of NULLs in the place of the events.
  const Bitmapset* nulling_joins = nullptr;
  List* known_conditions = NIL;  // Each event that reaches it meets these.
  // Only a measure with this type modifier, or with none, serves for the aggregate at hand.
  int32 wanted_modifier = -1;
  // What finds a share that no single measure gives.
  Expr* (*derive)(const Aggref* call, ColumnRole role, Translation* translation) = nullptr;
  int attempts_left = 0;  // To derive its shares. Each CASE in it can double their number.

 private:
  Node* column_for(Node* node) override;
  Node* with_rewritten_parts(Node* node) override;
  void miss(const Var* var) override;
  int width() const override { return rollup.shape.width(); }
  Expr* measure_for(const Aggref* call, ColumnRole role, int index, List** rest) override;
  Expr* derived_share(const Aggref* call, ColumnRole role) override;
  bool has_no_nulls(Expr* value) const override;
  const void* mark() const override;
  void forget_since(const void* mark) override;

  bool is_own_column(const Node* node) const;
  bool has_own_column(Node* expression) const;
  bool is_null_without_event(Node* expression) const;
  bool is_always_there(Node* value) const;
  const char* why_unusable(int key) const;
  int find_key(Node* node) const;
  bool can_give_to_scan(Node* value, bool may_run_subquery) const;
  Node* usable_chain_for(Node* node, bool must_be_safe) const;
  bool has_filter_of(const List* own, const List* wanted, List** rest) const;

  const Level& level_;
  const Bitmapset* outer_tables_;
  List* expressions_ = NIL;
};

}  // namespace hll::pg
