#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/refresh_queue.h"
#include "pg/rollup/query/stamps.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/guarded.h"
#include "pg/support/scratch.h"

extern "C" {
#include "access/xlog.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

bool auto_refresh = true;
List* requests_at_commit = NIL;

bool may_ask() {
  return auto_refresh && IsUnderPostmaster && !IsBinaryUpgrade && !RecoveryInProgress();
}

bool allows_connections() {
  HeapTuple entry = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
  if (entry == nullptr) return false;
  const bool allows = form_of<FormData_pg_database>(entry).datallowconn;
  ReleaseSysCache(entry);
  return allows;
}

bool may_log_in(Oid role) {
  HeapTuple entry = SearchSysCache1(AUTHOID, ObjectIdGetDatum(role));
  if (entry == nullptr) return false;
  const auto& form = form_of<FormData_pg_authid>(entry);
  const bool has_login = form.rolcanlogin && form.rolconnlimit != 0;
  ReleaseSysCache(entry);
  return has_login &&
         object_aclcheck(DatabaseRelationId, MyDatabaseId, role, ACL_CONNECT) == ACLCHECK_OK;
}

RefreshRequest request_for(const Description& rollup) {
  const WorkerLogin login{MyDatabaseId, rollup.owner, may_log_in(rollup.owner)};
  return {login, rollup.id, GetCurrentTimestamp(), false, 0};
}

// A parallel query cannot start the subtransaction that would catch an error.
bool try_attaching() {
  return is_attached_to_refresh_queue() ||
         (!IsInParallelMode() && error_of(attach_to_refresh_queue) == nullptr);
}

}  // namespace

void ask_for_refresh(const Description& rollup) {
  if (!may_ask() || !allows_connections()) return;
  if (!TransactionIdIsValid(GetTopTransactionIdIfAny()) && try_attaching()) {
    request_refresh(request_for(rollup));
  } else {
    ask_for_refresh_at_commit(rollup);
  }
}

void ask_for_refresh_at_commit(const Description& rollup) {
  if (is_asking_needless(rollup) || !allows_connections()) return;
  const RefreshRequest request = request_for(rollup);
  in_context(TopTransactionContext, [&] {
    requests_at_commit = lappend(requests_at_commit, create<RefreshRequest>(request));
  });
}

// Ask for a refresh by chance, not by a counter, which would restart with each connection.
void note_pending_row(const Description& rollup) {
  static uint64 rows = 0;
  const uint64 draw = Stamp().add(MyStartTimestamp).add(++rows).value();
  if ((draw >> 1U) % kEnoughPendingRows == 0) ask_for_refresh_at_commit(rollup);
}

bool is_asking_needless(const Description& rollup) {
  bool has_asked = false;
  foreach_ptr (RefreshRequest, request, requests_at_commit) {
    has_asked |= request->description == rollup.id;
  }
  return has_asked || !may_ask();
}

bool has_lacked_room_since(TimestampTz time) {
  return try_attaching() ? last_refusal() > time : !IsInParallelMode();
}

bool has_been_queued_since(const Description& rollup, TimestampTz time) {
  return try_attaching() && due_time_in_queue(request_for(rollup)) < time;
}

void prepare_asked_refreshes() {
  if (requests_at_commit != NIL && !(may_ask() && try_attaching())) requests_at_commit = NIL;
}

void finish_asked_refreshes(bool has_committed) {
  const bool may_request = has_committed && is_attached_to_refresh_queue();
  foreach_ptr (RefreshRequest, request, may_request ? requests_at_commit : NIL) {
    request->due = GetCurrentTimestamp();
    request_refresh(*request);
  }
  requests_at_commit = NIL;
}

void init_auto_refresh() {
  DefineCustomBoolVariable(
      "hll.auto_refresh", "Lets readers and writers of a roll-up start a worker that refreshes it.",
      nullptr, &auto_refresh, true, PGC_USERSET, 0, nullptr, nullptr, nullptr);
}

}  // namespace hll::pg
