// The pieces of SQL that a definition gives. They are to be written and run within
// with_plain_sql().
#pragma once

#include "pg/rollup/definition.h"
#include "pg/support/roles.h"

extern "C" {
#include "lib/stringinfo.h"
}

namespace hll::pg {

// Casts of floats and bytea to text count as immutable, but follow these.
inline void fix_output_settings() {
  set_for_now("extra_float_digits", "1");
  set_for_now("bytea_output", "hex");
}

// Settings under which every name is qualified, and every constant reads back as it was.
template <typename Step>
void with_plain_sql(Step step) {
  with_system_search_path([&] {
    set_for_now("DateStyle", "ISO");
    set_for_now("IntervalStyle", "postgres");
    fix_output_settings();
    set_for_now("standard_conforming_strings", "on");
    // A policy that hides rows from the owner must be an error, and not a lower count.
    set_for_now("row_security", "off");
    step();
  });
}

// What `text_of(column, position)` gives for each column, with commas between. Null is left out.
template <typename TextOf>
const char* list_of(const Definition& definition, TextOf text_of) {
  StringInfo list = makeStringInfo();
  for (int i = 0; i < definition.width(); ++i) {
    const char* text = text_of(definition.column(i), i + 1);
    if (text != nullptr) appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", text);
  }
  return list->data;
}

// The quoted name that a column has now in one of the roll-up's relations.
const char* name_in(Oid relation, int position);

const char* type_sql(const RollupColumn& column);
const char* expression_sql(Node* expression, Oid relation, const char* alias);

// "1, 2, 3"
const char* key_positions(const Definition& definition);

// Rows of `from`, which has the roll-up's columns, merged to one for each group. They are called
// c1, c2 and so on.
const char* merged_sql(const Definition& definition, const char* from);

// What the stored table is indexed by. Unlike the keys it is short, and never NULL.
const char* key_hash_sql(const Definition& definition, Oid relation);

}  // namespace hll::pg
