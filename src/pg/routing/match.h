// Whether a roll-up has all that one level of a query needs, and the query that reads it instead.
#pragma once

#include "pg/routing/translation.h"

namespace hll::pg {

class Match {
 public:
  // `table` is the source's position in the level's range table. With `may_be_lateral`, the scan
  // may run once for each row of other tables. The level is left as it is.
  // `listed` is null, or the set that is to stand for its column.
  Match(const Level& level, int table, const Rollup& rollup, const ListedSet* listed,
        bool may_be_lateral);

  // One that merges measures if that fits, or else one that lists a set's members.
  static Match* best_for(const Level& level, int table, const Rollup& rollup);

  // Null if it fits, and otherwise why not.
  const char* misfit() const { return misfit_; }
  const Rollup& rollup() const { return translation_.rollup; }
  int table() const { return translation_.table; }
  const ListedSet* listed() const { return translation_.listed; }

  // It must fit for the rest. The caller fills in the route's costs, and the query's conditions
  // are added to it once the planner has placed them.
  Route route{};
  Cost cost = 0;
  Query* routed_query() const;
  bool is_lateral() const;
  // One of the route's expressions as SQL, for a message.
  const char* text_of_routes(Node* expression) const;

  // For estimates: the level's bounds on the time, and the values of the parameters in those and in
  // the route.
  List* bounds = NIL;
  List* values = NIL;
  // Whether it has conditions or policies that are neither such bounds nor the roll-up's own.
  bool has_other_conditions = false;
  bool has_joins = false;
  bool has_failing_condition = false;  // One of them could raise an error for some row.

 private:
  const char* find_misfit();
  const char* unmet_condition() const;
  bool translate_from(Node* from, Bitmapset** nulling_joins);
  bool translate_conditions(Node** conditions, const Bitmapset* nulling_joins);
  Expr* count_for_moved_conditions();
  void keep_only_rows_with(Expr* count);
  bool translate_outputs();
  bool has_distinct_keys() const;
  void make_route();
  void note_conditions(const List* conditions);

  Query* query_;
  RangeTblEntry* entry_;
  const Placement& placement_;
  Translation translation_;
  List* policies_ = NIL;
  // Conditions that are not on keys, and so become part of each aggregate's filter.
  List* moved_conditions_ = NIL;
  const char* why_moved_ = nullptr;
  const char* misfit_;
};

}  // namespace hll::pg
