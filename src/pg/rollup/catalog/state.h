// A roll-up's state table: what the last refresh knew of the source.
#pragma once

#include "pg/rollup/catalog/horizon.h"

extern "C" {
#include "utils/uuid.h"
}

namespace hll::pg {

// Says that the stored and pending rows account for a leaf for as long as it has this stamp.
struct Voucher {
  enum Trust : uint8_t {
    kTrusted,
    kProvisional,  // They did, but the leaf could have changed since without a new stamp.
    kDeparted,     // It has left the source, and its rows are history. It may come back.
  };

  Oid leaf;
  Oid file;
  int64 stamp;
  TimeSpan bounds;
  Trust trust;
  int64 departed_events = 0;  // The most that it can have left with.
  // The earliest that polling has found in it, or kNullTime if that is unknown. Once that event has
  // gone, retention has run there.
  Time oldest_event = kNullTime;

  bool operator==(const Voucher& other) const;
};

// What holds automatic refreshes back.
struct Pace {
  // The first of the recent refreshes whose garbage some snapshot still keeps, and its time.
  TransactionId kept_refresh;
  TimestampTz kept_since;
  TimestampTz rest_until;
  int64 recount_time;  // The microseconds that the last refresh took, if it read the source.
};

// Of the automatic refreshes since the last one that succeeded.
struct Failures {
  int64 count;
  TimestampTz retry_at;
  const char* last_message;
};

struct RollupState {
  // False after a restore, and in a snapshot from before the roll-up.
  bool is_own;
  // VACUUM FULL has given the table a new file, and so the roll-up a new origin. The rows with the
  // old one are still its own.
  bool was_rewritten;
  // Has rows that another roll-up, or this one in another database, wrote.
  bool has_restored_rows;
  // The origin of the oldest of those that has left a head row, or 0.
  int64 dumped_origin;
  // A writer could not capture its rows.
  bool has_missed_writes;
  bool is_protected;    // The source has had row-level security.
  bool has_new_source;  // It has taken up another table, and has not been refreshed since.

  // As of the last refresh:
  int64 meaning;  // The roll-up's.
  uint64 guard_versions;
  Oid pending_file;
  bool had_groups;
  TimestampTz refreshed_at;
  TransactionId refreshed_by;
  Time sealed_until = kNullTime;  // Polling has finished with the times before this.

  // Known only to those who may read the table. The view shows it to its functions, as proof that
  // its own rights have been checked.
  List* secrets;
  // In the order of their leaves. The restored ones have the OIDs and stamps of the restored rows.
  List* vouchers;
  List* restored_vouchers;
  Horizon horizon;
  Pace pace;
  Failures failures;
  Datum outline;  // An Outline's array, or 0.

  // As the active snapshot sees it.
  static RollupState read(const Rollup& rollup);

  // Replaces what that snapshot sees, as of now, and forgets any failures. If `previous` says what
  // that is, the vouchers and the outline are written only where they differ. SPI must be
  // connected, as the owner.
  void write(const Rollup& rollup, const RollupState* previous) const;

  bool has_secret(const pg_uuid_t* secret) const;
  const Voucher* voucher_of(Oid leaf) const;
  const Voucher* restored_voucher_of(Oid leaf) const;
};

void note_missed_writes(const Rollup& rollup, bool is_protected);
void note_failures(const Rollup& rollup, const Failures& failures);

// Whether the source had row-level security at the last refresh, or at any write since.
bool was_protected(const Rollup& rollup);

}  // namespace hll::pg
