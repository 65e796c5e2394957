// Changing views while others depend on them. This needs SPI, and fix_settings().
#pragma once

#include "pg/rollup/query/shape.h"

namespace hll::pg {

// The columns that a roll-up's view is to have when its groups get that shape. PostgreSQL changes
// no type modifier in place, so a column keeps its old one where that holds the new values too.
Shape shape_to_show(Oid view, const Shape& shape);

// Casts the outputs of a query that has the user's columns of `shape` to those of `shown`.
const char* shown_as_sql(const char* query, const Shape& shape, const Shape& shown);

// Whether the view's columns are the first of the shape's, so that replace_view() can extend it.
bool has_first_columns_of(Oid view, const Shape& shape);

// Keeps its options.
void replace_view(Oid view, const char* query);

// Gives the successor the view's name, grants, comments and options, and the views and functions
// that read it. The old view then has a spare name. `action` is for refusals, as in succession.h.
void hand_over_view(Oid view, Oid successor, const char* action);

void rename_relation(Oid relation, const char* name);

}  // namespace hll::pg
