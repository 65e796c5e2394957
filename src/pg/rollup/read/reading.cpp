// The functions behind a roll-up's view. It is the stored rows that still hold, which the planner
// scans like any table's, and the rows that a refresh would add:
//
//   hll_rollup_is_open  whether the stored table may be scanned; not under row-level security
//   hll_rollup_rows     the rows to add, or all permitted groups if it may not
//   hll_rollup_keeps    whether a stored row still holds
//
// They must agree within a query, so they share a Reading. The planner may pass each of them one
// more argument: the role whose policies apply (pg/planner/rollup_views.cpp).
#include "pg/rollup/capture/open_captures.h"
#include "pg/rollup/catalog/rewritten_groups.h"
#include "pg/rollup/catalog/scans.h"
#include "pg/rollup/count/settlement.h"
#include "pg/rollup/read/policies.h"
#include "pg/rollup/refresh/schedule.h"
#include "pg/rollup/source/polling.h"

extern "C" {
#include "executor/tstoreReceiver.h"
#include "funcapi.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

class Reading {
 public:
  // That of the query whose memory this is. It lasts as long as the query.
  static Reading& of(MemoryContext query, Oid description, Oid role) {
    Reading* reading = all_;
    while (reading != nullptr &&
           (reading->query_ != query || reading->rollup_.description.id != description ||
            reading->role_ != role)) {
      reading = reading->next_;
    }
    if (reading == nullptr) {
      in_context(query, [&] { reading = create<Reading>(Rollup::open(description), role); });
    }
    return *reading;
  }

  Reading(const Rollup& rollup, Oid role)
      : rollup_(rollup),
        role_(role),
        query_(CurrentMemoryContext),
        is_open_(!is_restricted(rollup, role)),
        next_(all_) {
    if (!OidIsValid(rollup.view)) {
      elog(ERROR, "the view of roll-up \"%s\" has been dropped", rollup.name);
    }
    forget_ = {forget, this, nullptr};
    MemoryContextRegisterResetCallback(query_, &forget_);
    all_ = this;
  }

  bool is_open() const { return is_open_; }

  const Rollup& rollup() const { return rollup_; }

  // `result` may be null.
  void settle(ReturnSetInfo* result) {
    flush_captures();
    with_upkeep(rollup_, [&] {
      const Survey survey(rollup_);
      require_groups_in_snapshot(rollup_);
      require_visible_history(survey);
      Settlement settlement(rollup_, survey);
      settlement.for_each_new_row(Settlement::Use::kReading, [&](const GroupRow& row) {
        if (result == nullptr || !DatumGetBool(row.values[rollup_.shape.width() + kShown])) return;
        tuplestore_putvalues(result->setResult, result->setDesc, row.values, row.nulls);
      });
      if (rollup_.options().keeps_history && survey.has_lost_new_leaf()) reject_altered_source();
      if (is_settled_) {
        // The snapshot is the same, but it does not hide a partition that has just been attached.
        if (!settlement.replaced().equals(replaced_)) reject_altered_source();
        return;
      }
      in_context(query_, [&] { replaced_ = settlement.replaced().copy(); });
      is_settled_ = true;
      count_scan(rollup_.description);
      warn(settlement);
      if (OidIsValid(survey.unpolled_table)) warn_of_remote_table(rollup_, survey.unpolled_table);
      ask_for_refresh_if_due(rollup_, survey);
    });
  }

  bool keeps(const ItemPointerData& place) {
    if (unlikely(!is_settled_ && is_open_)) settle(nullptr);
    return is_open_ && !replaced_.contains(place);
  }

  void give_permitted_groups(ReturnSetInfo* result) const {
    DestReceiver* receiver = CreateDestReceiver(DestTuplestore);
    SetTuplestoreDestReceiverParams(receiver, result->setResult, query_, false, nullptr, nullptr);
    read_permitted_groups(rollup_, role_, receiver);
  }

  void require_columns(TupleDesc wanted) const {
    bool fits = wanted->natts == rollup_.shape.events_index();
    for (int i = 0; fits && i < wanted->natts; ++i) {
      fits = TupleDescAttr(wanted, i)->atttypid == rollup_.shape.column(i).type;
    }
    if (fits) return;
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("these are not the columns of roll-up \"%s\"", rollup_.name));
  }

 private:
  static void forget(void* reading) {
    Reading** link = &all_;
    while (*link != reading) link = &(*link)->next_;
    *link = (*link)->next_;
  }

  // A snapshot from before the roll-up's tables were made gets the source's rows alone. That is
  // wrong if history has been carried into them.
  void require_visible_history(const Survey& survey) const {
    if (survey.state.secrets != NIL || survey.has_stored_rows || survey.has_pending_rows()) return;
    // Unlike GetLatestSnapshot(), this may be called while workers run.
    PushActiveSnapshot(GetCatalogSnapshot(rollup_.description.stored));
    const Survey latest(rollup_);
    const bool is_complete = Settlement(rollup_, latest).history_until() < kNullTime &&
                             latest.state.horizon.first_period == nullptr;
    PopActiveSnapshot();
    if (is_complete) return;
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("roll-up \"%s\" was made or altered after this transaction's snapshot",
                   rollup_.name),
            errhint("The transaction might succeed if retried."));
  }

  [[noreturn]] void reject_altered_source() const {
    ereport(
        ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
        errmsg("the source of roll-up \"%s\" was altered while it was being read", rollup_.name),
        errhint("The query might succeed if retried."));
  }

  void warn(const Settlement& settlement) const {
    warn_if_detached(rollup_);
    const char* first = nullptr;
    const auto count = static_cast<long long>(settlement.count_ambiguous_periods(&first));
    if (count == 0) return;
    // The period may be that of another tenant's rows.
    if (is_read_for_policies(rollup_.description.id)) {
      ereport(WARNING,
              errmsg("roll-up \"%s\" may be too low or too high until its owner settles it",
                     rollup_.name));
      return;
    }
    const char* where = first == nullptr ? "" : psprintf(" where %s", first);
    const char* others =
        count == 1 ? "" : psprintf(", and in %lld more period%s", count - 1, count == 2 ? "" : "s");
    ereport(WARNING, errmsg("roll-up \"%s\" is ambiguous%s%s", rollup_.name, where, others),
            errdetail("Rows that have arrived there may be a reload of its history, or new events. "
                      "Until you say which, its figures may be wrong."),
            errhint("%s", settling_advice(rollup_, first)));
  }

  static inline Reading* all_ = nullptr;

  const Rollup& rollup_;
  Oid role_;
  MemoryContext query_;
  bool is_open_;
  Reading* next_;
  MemoryContextCallback forget_{};
  bool is_settled_ = false;
  Places replaced_;
};

// The batch node sets up a scan's calls in memory of its own, below that of the query's executor.
MemoryContext query_around(MemoryContext call) {
  for (MemoryContext each = call; each != nullptr; each = MemoryContextGetParent(each)) {
    if (strcmp(each->name, "ExecutorState") == 0) return each;
  }
  return call;
}

Reading& reading_for(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("description must not be null"));
  }
  const int declared = get_func_nargs(fcinfo->flinfo->fn_oid);
  const Oid role = PG_NARGS() > declared ? PG_GETARG_OID(declared) : InvalidOid;
  return Reading::of(query_around(fcinfo->flinfo->fn_mcxt), PG_GETARG_OID(0), role);
}

// The functions read with the owner's rights, and anyone can call them. A reader who comes through
// another view has no rights of its own, but the roll-up's view can show the secret. That counts
// only for the call that shows it.
Reading& permitted_reading_for(FunctionCallInfo fcinfo) {
  auto* reading = static_cast<Reading*>(fcinfo->flinfo->fn_extra);
  if (likely(reading != nullptr && !PG_ARGISNULL(0) &&
             reading->rollup().description.id == PG_GETARG_OID(0))) {
    return *reading;
  }
  reading = &reading_for(fcinfo);
  const Rollup& rollup = reading->rollup();
  if (pg_class_aclcheck(rollup.view, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
      (PG_ARGISNULL(1) || !RollupState::read(rollup).has_secret(PG_GETARG_UUID_P(1)))) {
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_VIEW, rollup.name);
  }
  fcinfo->flinfo->fn_extra = reading;
  return *reading;
}

}  // namespace

// (description)
HLL_FUNCTION(hll_rollup_is_open) { PG_RETURN_BOOL(reading_for(fcinfo).is_open()); }

// (description, secret, is_open)
HLL_FUNCTION(hll_rollup_rows) {
  Reading& reading = permitted_reading_for(fcinfo);
  InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
  auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  reading.require_columns(result->setDesc);
  if (reading.is_open() && !PG_ARGISNULL(2) && PG_GETARG_BOOL(2)) {
    reading.settle(result);
  } else {
    reading.give_permitted_groups(result);
  }
  return 0;
}

// (description, secret, place)
HLL_FUNCTION(hll_rollup_keeps) {
  Reading& reading = permitted_reading_for(fcinfo);
  PG_RETURN_BOOL(!PG_ARGISNULL(2) && reading.keeps(place_in(PG_GETARG_DATUM(2))));
}

}  // namespace hll::pg
