// Look-ups in the catalogs, mostly of the extension's own objects, in whichever schema it is.
#pragma once

#include <initializer_list>

#include "pg/support/pg.h"

extern "C" {
#include "access/attmap.h"
#include "catalog/pg_attribute.h"
#include "utils/relcache.h"
}

namespace hll::pg {

// The extension's function with exactly these arguments, or InvalidOid. No search path, right or
// look-alike of another role's changes the answer.
Oid own_function(const char* name, std::initializer_list<Oid> argument_types);

// The name of one of the extension's objects, qualified with its schema for use in SQL.
const char* own_name(const char* name);

// The C function behind one of ours, or null. Another library's is not loaded to find out.
PGFunction own_code(Oid function);

// ACL_ID_PUBLIC stands for all roles.
bool has_execute_right(Oid role, Oid function);

// Whether the current role could call the function by its name.
bool may_call(Oid function);

// Whether the function has one of these names, in any schema.
bool is_named(Oid function, std::initializer_list<const char*> names);

// Whether the function has that name and belongs to that extension, or to ours.
bool is_function_of(const char* extension_name, Oid function, const char* name);
bool is_own_function(Oid function, const char* name);

// Whether the node, which may be null, calls the extension's function of that name.
bool is_own_call(const Node* node, const char* name);

// Equal values can differ in citext, numeric without a scale and bpchar without a length, so a
// group shows only one of them.
bool are_equal_values_identical(Oid type, int32 type_modifier, Oid collation);

// Without its schema or quotes.
char* bare_type_name(Oid type);

// These give InvalidOid if there is no such relation.
Oid owner_of(Oid relation);
Oid current_file_of(Oid table);

Oid owner_of_function(Oid function);

// The number of a table's columns, less the dropped ones at its end.
int width_without_dropped_end(TupleDesc table);

// Whether a constraint keeps NULLs out of the column.
bool has_no_nulls(Oid table, AttrNumber column);

// For each column of a table, its number in one of the table's partitions.
AttrMap* column_map(Oid table, Relation partition);

inline bool is_virtual(const FormData_pg_attribute* column) {
  return column->attgenerated != '\0' && column->attgenerated != ATTRIBUTE_GENERATED_STORED;
}

}  // namespace hll::pg
