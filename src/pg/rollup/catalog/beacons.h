// A beacon is a statistics object whose expression makes the planner load this library for any
// query of its table.
#pragma once

#include "pg/rollup/query/definition.h"

namespace hll::pg {

// Those that name a roll-up's description.
struct Beacons {
  bool is_missing;  // From the source, and the owner can create it.
  List* copies;     // On other tables, as CREATE TABLE ... LIKE makes them.

  // `definition` may be null.
  static Beacons among(const List* statistics, const Definition* definition, Oid description);
  bool need_mending() const { return is_missing || copies != NIL; }
};

bool has_beacon(Oid table);
// Whether it is the part of CREATE TABLE ... LIKE that would copy one.
bool copies_beacon(Node* statement);

// InvalidOid if the statistics object is gone.
Oid table_of_beacon(Oid beacon);
void drop_beacon(Oid beacon);

// These need SPI, and fix_settings().
void install_beacon(const char* name, const Definition& definition, Oid description);
// For a stored, pending or state table.
void install_beacon_on_part(Oid table);

}  // namespace hll::pg
