#include "pg/rollup/capture/erasure.h"
#include "pg/rollup/catalog/row_set.h"
#include "pg/rollup/source/survey.h"
#include "pg/support/neighbours.h"

extern "C" {
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

// Every writer appends to the pending table. Reading it for a mere warning must not make
// SERIALIZABLE transactions fail each other, so SQL gets a copy of the rows that matter.
bool has_history_in_erased_groups(const Rollup& rollup, int64 moment) {
  const Survey survey(rollup, Conflicts::kIgnored);
  if (survey.history_until < kNullTime && survey.lost_leaves.is_empty()) {
    return false;
  }
  RowSet erased("hll_erased", rollup);
  RowSet retired("hll_retired", rollup);
  const int width = rollup.shape.width();
  const auto sort_out = [&](const TupleTableSlot& row) {
    const RowKind kind = row_kind_of(row.tts_values[width + kKind]);
    if (holds_history(kind)) retired.add(row.tts_values, row.tts_isnull);
    if (kind == RowKind::kCorrected && DatumGetInt64(row.tts_values[width + kMoment]) == moment) {
      erased.add(row.tts_values, row.tts_isnull);
    }
  };
  for_each_table_row(rollup.description.pending, sort_out, Conflicts::kIgnored);

  const char* hash = rollup.shape.key_hash_sql();
  const char* query = psprintf(
      "WITH erased AS (SELECT %s AS hash, earliest, latest FROM %s) "
      "SELECT EXISTS (SELECT FROM erased WHERE %s) "
      "OR EXISTS (SELECT FROM %s WHERE %s IN (SELECT hash FROM erased)) "
      "OR EXISTS (SELECT FROM (SELECT kind FROM %s WHERE %s = ANY (ARRAY(SELECT hash FROM erased)) "
      "OFFSET 0) stored WHERE %s)",
      hash, aliased_sql(erased.name(), rollup.shape), survey.lost_leaves.overlaps_sql(),
      aliased_sql(retired.name(), rollup.shape), hash, rollup.stored_sql(), hash,
      has_kind_sql(holds_history));
  bool found = false;
  for_each_row(query, {},
               [&](const TupleTableSlot& row) { found = DatumGetBool(row.tts_values[0]); });
  erased.close();
  retired.close();
  return found;
}

// The subtransaction that called hll_follow_deletes().
SubTransactionId follows_deletes_since = InvalidSubTransactionId;

ExecutorEnd_hook_type end_after_erasures = nullptr;

void warn_of_remote_erasure(const PlannedStmt* statement) {
  foreach_ptr (RangeTblEntry, table, statement->rtable) {
    if (table->rtekind != RTE_RELATION || table->rellockmode != RowExclusiveLock ||
        !is_remote(table->relid)) {
      continue;
    }
    ereport(
        WARNING,
        errmsg("a polled roll-up forgets the rows of \"%s\" only within its follow",
               get_rel_name(table->relid)),
        errdetail("They are on other servers, where no trigger can see them erased."),
        errhint(
            "For older ones, call hll_rebuild_rollup for their groups with allow_fewer => true."));
    return;
  }
}

void end_statement(QueryDesc* run) {
  const bool may_delete = run->operation == CMD_DELETE || run->plannedstmt->hasModifyingCTE;
  if (may_delete && follows_all_deletes()) warn_of_remote_erasure(run->plannedstmt);
  end_after_erasures(run);
}

}  // namespace

bool follows_all_deletes() { return follows_deletes_since != InvalidSubTransactionId; }

void end_following_deletes(SubTransactionId ended) {
  if (follows_deletes_since >= ended) follows_deletes_since = InvalidSubTransactionId;
}

HLL_FUNCTION(hll_follow_deletes) {
  if (!follows_all_deletes()) follows_deletes_since = GetCurrentSubTransactionId();
  fcinfo->isnull = false;
  PG_RETURN_VOID();
}

void init_erasures() {
  end_after_erasures = ExecutorEnd_hook != nullptr ? ExecutorEnd_hook : standard_ExecutorEnd;
  ExecutorEnd_hook = end_statement;
}

void warn_of_history_in_erased_groups(const Rollup& rollup, int64 moment) {
  if (!rollup.options().keeps_history || IsInParallelMode() || !OidIsValid(rollup.view)) return;
  bool found = false;
  // The pending rows have the deleting command's own number.
  CommandCounterIncrement();
  PushCopiedSnapshot(GetActiveSnapshot());
  UpdateActiveSnapshotCommandId();
  with_upkeep(rollup, [&] { found = has_history_in_erased_groups(rollup, moment); });
  PopActiveSnapshot();
  if (!found) return;
  ereport(WARNING, errmsg("roll-up \"%s\" may keep erased values in its history", rollup.name),
          errdetail("Some of the deleted rows are in groups that also have history, which cannot "
                    "be counted again."),
          errhint("%sTo drop that history, call hll_rebuild_rollup for those groups with "
                  "allow_fewer => true.",
                  rollup.definition->may_hold_sets()
                      ? "To take values out of an exact set, call hll_erase_from_rollup. "
                      : ""));
}

}  // namespace hll::pg
