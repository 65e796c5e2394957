// Whether a roll-up has all that one level of a query needs, and the level that reads it instead.
#pragma once

#include "pg/routing/levels.h"
#include "pg/routing/translation.h"

namespace hll::pg {

class Match {
 public:
  // The level is left as it is.
  Match(const Query* level, const PreservedTable& table, const Rollup& rollup);

  // Null if it fits, and otherwise why not.
  const char* misfit() const { return misfit_; }
  const Rollup& rollup() const { return translation_.rollup; }

  // It must fit for the rest. The caller fills in the route's costs, and the query's conditions
  // are added to it once the planner has placed them.
  Route route{};
  Cost cost = 0;
  Query* routed_level() const;

  // For estimates: the level's bounds on the time, and the values of the parameters in those and in
  // the route.
  List* bounds = NIL;
  List* values = NIL;
  // Whether it has conditions or policies that are neither such bounds nor the roll-up's own.
  bool has_other_conditions = false;
  bool has_joins = false;

 private:
  const char* find_misfit(const PreservedTable& table);
  bool has_implied_conditions(const PreservedTable& table) const;
  bool translate_outputs();
  static Node* translate_output(Node* node, void* match);
  bool translate_conditions(Node** conditions);
  bool translate_from(Node* from);
  void make_route();
  void note_conditions(const List* conditions);

  Query* level_;
  RangeTblEntry* entry_;
  Translation translation_;
  List* keys_ = NIL;  // The level's own.
  Translation::Scope key_scope_ = Translation::Scope::kAll;
  List* policies_ = NIL;
  bool has_outputs_ = true;
  const char* misfit_;
};

}  // namespace hll::pg
