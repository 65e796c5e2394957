// A roll-up as the catalog has it now. ../README.md explains the whole.
#pragma once

#include <optional>

#include "pg/rollup/catalog/beacons.h"
#include "pg/rollup/catalog/description.h"
#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/catalog/guards.h"
#include "pg/rollup/query/definition.h"
#include "pg/rollup/query/owner.h"
#include "pg/support/spi.h"

extern "C" {
#include "storage/lockdefs.h"
#include "utils/hsearch.h"
}

namespace hll::pg {

class Capture;

struct Rollup {
  Description description;
  Oid view;  // Invalid after DROP VIEW ... CASCADE.
  const char* name;
  Shape shape;

  // The query and its view are gone after a CASCADE on the source or one of its columns. The source
  // is then still known from the triggers, unless it has been dropped.
  Definition* definition;
  Oid query;
  Oid source;

  // If a part has been altered: a sentence that says how. Nothing but the description, the view,
  // the query and the source may then be used.
  const char* fault;

  Guards guards;  // Of its three tables.
  Beacons beacons;

  // Tells this roll-up's rows from those that a restore or a copy has brought.
  int64 origin;
  // A stamp of all that decides what the query makes of a row.
  int64 meaning;

  // The stamp of each leaf that has been written to, kept for the next statement.
  mutable HTAB* leaf_stamps;
  // Likewise an empty Capture, which takes longer to set up than to group a few rows.
  mutable Capture* spare_capture;
  // What is_polled(), has_outdated_protection() and is_subscribed() have found, once asked.
  mutable std::optional<bool> has_remote_table;
  mutable std::optional<bool> has_unprotected_part;
  mutable std::optional<bool> has_subscription;

  // It is locked in that mode, and lasts as long as the current memory context. Null if the
  // relation is no description.
  static const Rollup* try_open(Oid description, LOCKMODE mode = AccessShareLock);
  // Also raises any fault.
  static const Rollup& open(Oid description, LOCKMODE mode = AccessShareLock);
  // As try_open(), for the roll-up whose stored, pending or state table that is.
  static const Rollup* with_table(Oid table);
  // Raises the fault, if there is one.
  void require_intact_parts() const;

  const RollupOptions& options() const { return description.options; }
  Owner owner() const { return {description.owner, description.abbreviations}; }

  // Null while it follows its source. Otherwise a sentence that says why it does not.
  const char* why_detached() const;

  // Whether logical replication brings the rows of its tables. Its publisher then refreshes it.
  bool is_subscribed() const;
  // For a refresh, before it takes its snapshot. pg_repack moves the stored rows in a transaction
  // that conflicts with this lock, and an earlier snapshot would miss them.
  void lock_stored_rows() const;

  // Definition::period_length(), run as the owner. It is 0 without a definition.
  Time period_length() const;
  // A day on which the clocks go back does not count.
  bool has_periods_over_a_day() const { return period_length() > kOneDay + USECS_PER_HOUR; }
  // Whether only a checksum can show that a transaction has put back the rows that it deleted.
  bool needs_checksums() const {
    return options().keeps_history && !(options().expects_reloads() && shape.has_time_key());
  }
  int bookkeeping_width() const {
    return description.has_3_2_tables ? kBookkeepingWidthOf32 : kBookkeepingWidth;
  }

  // For FROM clauses; see aliased_sql().
  const char* stored_sql() const;
  const char* pending_sql() const;

  // Analyzes a query of one table, which is then read with the owner's rights.
  Query* owners_query(const char* text) const;

  // What a bookkeeping column is called in the stored table, quoted.
  const char* column_name(Bookkeeping column) const;

  // Keeps it for as long as that context too.
  void hold_for(MemoryContext context) const;
};

[[noreturn]] void reject_dropped();
// Returns whether the roll-up is detached.
bool warn_if_detached(const Rollup& rollup);

// A Rollup's origin, given its state table.
int64 origin_of(Oid state);

// Connects to SPI, and runs a step of reading or upkeep as the owner. What the step allocates is
// freed afterwards.
template <typename Step>
void with_upkeep(const Rollup& rollup, Step step) {
  with_spi([&] {
    rollup.owner().run([&] {
      // These queries are too short, or too much in our own code, to repay compiling.
      set_for_now("jit", "off");
      read_compressed_chunks();
      step();
    });
  });
}

// For SQL on the stored table, whose cost must follow the rows that it wants, whatever the
// statistics say.
template <typename Step>
void with_index_scans(Step step) {
  with_own_settings([&] {
    set_for_now("enable_seqscan", "off");
    step();
  });
}

// Makes each open roll-up be read afresh after any change in the catalog.
void watch_catalog();

}  // namespace hll::pg
