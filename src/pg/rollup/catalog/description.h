// What a roll-up is made of, and its options. They are the constants of a view, so they follow
// renames, come back from any dump, and belong to a role.
#pragma once

#include <array>

#include "pg/times/times.h"

namespace hll::pg {

struct RollupOptions {
  ::Interval* follow;  // Null for none.
  bool keeps_history;
  ::Interval* expire;  // Null for none.
  bool row_security;

  // Whether later rows at the times of removed ones can be a reload. With follow => '0' every
  // removal is retention.
  bool expects_reloads() const { return keeps_history && (follow == nullptr || follows_deletes()); }
  bool follows_deletes() const;
};

Time time_before(Time time, const ::Interval* age);
// That long before the start of the transaction.
Time time_ago(const ::Interval* age);

struct Description {
  Oid id;
  Oid owner;
  Oid stored;
  Oid pending;
  Oid state;
  const char* roles;  // See Shape.
  // The creator's timezone_abbreviations, which its query goes on using.
  const char* abbreviations;
  RollupOptions options;
  // Its tables lack the columns that release 3.3 has added.
  bool has_3_2_tables;

  std::array<Oid, 3> tables() const { return {stored, pending, state}; }

  // The size of those tables and their indexes.
  int64 bytes() const;

  // False if the relation is no description. It must be locked.
  static bool read(Oid view, Description* description);
  // The query of its view.
  const char* sql() const;
};

// The description that a roll-up's view reads, if they have the same owner. Else InvalidOid.
Oid description_of_view(Oid view);
// The views of all roll-ups in the database.
List* all_rollup_views();

// What depends on a description: the views of its owner, and anyone's triggers and statistics.
struct Dependents {
  List* views;
  List* triggers;
  List* statistics;

  static Dependents of(Oid relation);
};

// The table that a trigger is on, unless it is a partition's copy of its parent's.
Oid table_of_own_trigger(Oid trigger);

}  // namespace hll::pg
