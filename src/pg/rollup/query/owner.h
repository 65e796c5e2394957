// Running a roll-up's query and upkeep as its owner, untouched by the caller's settings.
#pragma once

#include "pg/support/neighbours.h"
#include "pg/support/roles.h"

namespace hll::pg {

// Under these, every name that we write is qualified, and every constant reads back as it was.
inline void fix_settings() {
  use_system_search_path();
  set_for_now("standard_conforming_strings", "on");
  set_for_now("DateStyle", "ISO, MDY");
  set_for_now("IntervalStyle", "postgres");
  // Some functions count as immutable, but follow these: casts to text, and from PostgreSQL 18 on
  // the meaning of a zone's abbreviation.
  set_for_now("extra_float_digits", "1");
  set_for_now("bytea_output", "hex");
  set_for_now("TimeZone", "UTC");
  // A roll-up's parts are this server's alone.
  if (has_citus()) set_for_now("citus.enable_ddl_propagation", "off");
}

template <typename Step>
void with_fixed_settings(Step step) {
  with_own_settings([&] {
    fix_settings();
    step();
  });
}

struct Owner {
  Oid role;
  const char* abbreviations;

  // Whether this is within run(), as that role. PostgreSQL sets both flags only for a foreign key's
  // action during maintenance, and then as the owner of the table that has the key.
  static bool is_running(Oid role) {
    return GetUserId() == role && InNoForceRLSOperation() && InSecurityRestrictedOperation();
  }

  // FORCE ROW LEVEL SECURITY is for the owner's own queries, and must not hide rows from these.
  template <typename Step>
  void run(Step step) const {
    as_role(
        role,
        [&] {
          fix_settings();
          set_for_now("timezone_abbreviations", abbreviations);
          step();
        },
        SECURITY_NOFORCE_RLS);
  }
};

}  // namespace hll::pg
