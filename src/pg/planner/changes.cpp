#include "pg/planner/changes.h"

extern "C" {
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
}

namespace hll::pg {
namespace {

const char* counters_of(Relation table) {
  // A TRUNCATE in this transaction may have reset them without a new file.
  if (!pgstat_track_counts || CheckRelationLockedByMe(table, AccessExclusiveLock, false)) return "";
  const auto total = [&](PGFunction reported, PGFunction own_pending) {
    const Datum oid = ObjectIdGetDatum(RelationGetRelid(table));
    return static_cast<long long>(DatumGetInt64(DirectFunctionCall1(reported, oid))) +
           DatumGetInt64(DirectFunctionCall1(own_pending, oid));
  };
  const PgStat_StatDBEntry* database = pgstat_fetch_stat_dbentry(MyDatabaseId);
  return psprintf("%lld %lld %lld %lld",
                  static_cast<long long>(database == nullptr ? 0 : database->stat_reset_timestamp),
                  total(pg_stat_get_tuples_inserted, pg_stat_get_xact_tuples_inserted),
                  total(pg_stat_get_tuples_updated, pg_stat_get_xact_tuples_updated),
                  total(pg_stat_get_tuples_deleted, pg_stat_get_xact_tuples_deleted));
}

bool has_other_writers(Relation table) {
  LOCKTAG tag;
  SET_LOCKTAG_RELATION(tag, MyDatabaseId, RelationGetRelid(table));
  int count = 0;
  GetLockConflicts(&tag, ShareLock, &count);
  return count > 0;
}

XLogRecPtr lsn_of(Buffer buffer) {
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
  const XLogRecPtr lsn = BufferGetLSNAtomic(buffer);
  LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
  return lsn;
}

// A write clears a page's all-visible bit, and setting the bit again moves the LSN of the map.
bool pages_older_than(Relation table, const ChangeMark& mark) {
  BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
  Buffer map = InvalidBuffer;
  bool older = true;
  for (BlockNumber page = 0; older && page < mark.pages; ++page) {
    CHECK_FOR_INTERRUPTS();
    if (VM_ALL_VISIBLE(table, page, &map)) {
      older = lsn_of(map) <= mark.lsn;
    } else {
      const Buffer buffer = ReadBufferExtended(table, MAIN_FORKNUM, page, RBM_NORMAL, strategy);
      older = lsn_of(buffer) <= mark.lsn;
      ReleaseBuffer(buffer);
    }
  }
  if (map != InvalidBuffer) ReleaseBuffer(map);
  FreeAccessStrategy(strategy);
  return older;
}

}  // namespace

// A connection reports its counters before it leaves. In 14 they travel on by UDP, and may be late.
ChangeDetector::ChangeDetector()
    : counters_are_complete_(PG_VERSION_NUM >= 150000 && CountDBBackends(MyDatabaseId) == 1) {
  pgstat_clear_snapshot();
}

ChangeMark ChangeDetector::mark(Relation table) {
  ChangeMark mark{RelationGetNumberOfBlocks(table), "", InvalidXLogRecPtr};
  // The scan would use the transaction's snapshot, which is older than the mark.
  if (IsolationUsesXactSnapshot()) return mark;
  mark.counters = counters_of(table);
  const XLogRecPtr lsn = GetXLogInsertRecPtr();
  // A commit moves no LSN, so pages that are being written now would look unchanged later.
  if (RelationNeedsWAL(table) && !has_other_writers(table)) mark.lsn = lsn;
  return mark;
}

bool ChangeDetector::unchanged(Relation table, const ChangeMark& since) const {
  if (RelationGetNumberOfBlocks(table) != since.pages) return false;
  if (counters_are_complete_ && since.counters[0] != '\0' &&
      strcmp(since.counters, counters_of(table)) == 0) {
    return true;
  }
  return since.lsn != InvalidXLogRecPtr && pages_older_than(table, since);
}

}  // namespace hll::pg
