#include "pg/rollup/worker/vacuuming.h"
#include "pg/rollup/query/stamps.h"
#include "pg/rollup/worker/steps.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/table.h"
#include "commands/vacuum.h"
#include "parser/parser.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/portal.h"
}

namespace hll::pg {
namespace {

constexpr BlockNumber kSmallTable = 128;

BlockNumber pages_of(Oid id) {
  Relation table = table_open(id, AccessShareLock);
  const BlockNumber pages = RelationGetNumberOfBlocks(table);
  table_close(table, NoLock);
  return pages;
}

bool is_in_use_by_others(Oid table) {
  LOCKTAG tag;
  SET_LOCKTAG_RELATION(tag, MyDatabaseId, table);
  int users = 0;
  GetLockConflicts(&tag, AccessExclusiveLock, &users);
  return users > 0;
}

// Truncating makes writers wait a moment, so that is left for a table that has grown. VACUUM would
// also wait for seconds until nobody uses the table.
char* vacuum_sql(Oid table) {
  const bool truncates = pages_of(table) > kSmallTable && !is_in_use_by_others(table);
  return psprintf("VACUUM (SKIP_LOCKED, TRUNCATE %s) %s", truncates ? "on" : "off",
                  sql_name(table));
}

}  // namespace

// A VACUUM makes every connection plan its reads again, so each table waits until it has enough
// dead rows: the pending one once it has grown, and the stored one longer the larger it is.
List* vacuums_after_refresh(const Description& parts) {
  constexpr BlockNumber kPagesPerRefresh = 32;
  constexpr uint64 kShortestInterval = 8;
  static uint64 refreshes = 0;
  const uint64 draw = Stamp().add(MyStartTimestamp).add(++refreshes).value() / 2;
  const uint64 interval =
      kShortestInterval * (1 + pages_of(parts.stored) / kPagesPerRefresh / kShortestInterval);
  List* statements = NIL;
  const auto add = [&](Oid table) { statements = lappend(statements, vacuum_sql(table)); };
  if (draw % kShortestInterval == 0 || pages_of(parts.pending) > kSmallTable) add(parts.pending);
  if (draw % interval != 0) return statements;
  add(parts.stored);
  add(parts.state);
  return statements;
}

// VACUUM ends its transaction, and so keeps its own memory under the portal's.
void run_vacuum(const char* statement) {
  PortalContext = CurrentMemoryContext;
  Node* command = linitial_node(RawStmt, raw_parser(statement, RAW_PARSE_DEFAULT))->stmt;
  in_context(CurrentMemoryContext, [&] {
    begin_worker_transaction();
    ExecVacuum(make_parsestate(nullptr), castNode(VacuumStmt, command), true);
    CommitTransactionCommand();
  });
  PortalContext = nullptr;
}

}  // namespace hll::pg
