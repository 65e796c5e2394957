// What a roll-up's groups mean, as text. The state table keeps it, so that history can be carried
// over to a new query even after the old one has gone with a column or its table.
//
// All of this needs fix_settings().
#pragma once

#include "core/sketch/params.h"

#include "pg/rollup/query/definition.h"

namespace hll::pg {

// Two expressions with the same gist give the same values, even on another table or after a column
// has been widened.
const char* gist_of(const Definition& definition, Node* expression);

// The gist of an aggregate whose column would have this role.
const char* measure_gist(const Definition& definition, ColumnRole role, const Aggref* call);

// The parts of a condition that AND joins.
List* conjuncts_of(Expr* condition);

// The parameters of a sketch column's values. False if they depend on sketches in the source.
bool find_params_of(const QueryColumn& column, Params* params);

struct OutlinedColumn {
  const char* gist;  // That of a sketch leaves out its precision.
  Precision precision;
};

struct Outline {
  const char* query;        // For hll_alter_rollup.
  const char* time_column;  // Its name, or "" without a time key.
  List* conditions;         // Their gists.
  List* columns;            // An OutlinedColumn for each of the shape's.

  // With the columns' names from `view`, if that is valid.
  static Outline of(const Definition& definition, Oid view);
  static Outline of_array(Datum array);
  Datum array() const;

  const OutlinedColumn& column(int index) const {
    return *static_cast<OutlinedColumn*>(list_nth(columns, index));
  }
  bool has_condition(const char* gist) const;
};

}  // namespace hll::pg
