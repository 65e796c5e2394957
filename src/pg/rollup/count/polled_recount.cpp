#include "pg/rollup/count/polled_recount.h"
#include "pg/rollup/source/polling.h"

extern "C" {
#include "catalog/namespace.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

// Events that are dated in the future are left out.
Time latest_counted_time(const Rollup& rollup, const Survey& survey) {
  const Time now = GetCurrentTimestamp();
  const char* query = psprintf(
      "SELECT latest FROM (SELECT max(latest) FROM %s WHERE origin = $1 AND kind = %s AND "
      "latest < $2 "
      "UNION ALL SELECT max(latest) FROM %s WHERE %s AND latest < $2) maxima(latest) "
      "WHERE latest IS NOT NULL",
      rollup.stored_sql(), kind_sql(RowKind::kLive), rollup.pending_sql(),
      has_kind_sql(adds_to_table));
  Time latest = std::min(survey.restored_until, now);
  for_each_row(query, {{INT8OID, Int64GetDatum(rollup.origin)}, {INT8OID, Int64GetDatum(now)}},
               [&](const TupleTableSlot& row) {
                 latest = std::max(latest, DatumGetInt64(row.tts_values[0]));
               });
  return latest;
}

bool can_be_read(Oid leaf) {
  const Oid schema = get_rel_namespace(leaf);
  return OidIsValid(schema) && !isOtherTempNamespace(schema);
}

// What the table has gained in the entries that pass the test.
template <typename Test>
int64 growth_of(const Group& group, Test test) {
  int64 growth = 0;
  for (const Entry& entry : group.entries) {
    if (!entry.is_compared || !test(entry)) continue;
    growth -= entry.missing_weight() * entry.events;
  }
  return growth;
}

}  // namespace

List* cuts_for_polling(const Rollup& rollup, const Survey& survey) {
  List* cuts = NIL;
  for (const Time cut :
       {survey.state.sealed_until, survey.young_from, latest_counted_time(rollup, survey) + 1}) {
    cuts = lappend(cuts, create<Time>(cut));
  }
  return cuts;
}

const char* leaf_by_leaf_sql(const Rollup& rollup, const Survey& survey, const TimeSet& region,
                             const char* condition, const char* more_keys) {
  StringInfo query = makeStringInfo();
  foreach_ptr (SurveyedLeaf, each, survey.leaves) {
    if (!region.overlaps(each->bounds) || !can_be_read(each->leaf.id)) continue;
    appendStringInfo(query, "%s(%s%s)", query->len == 0 ? "" : " UNION ALL ",
                     rollup.definition->count_sql(each->leaf.id, condition, true), more_keys);
  }
  return query->len == 0 ? nullptr : query->data;
}

// Retention leaves nothing older behind, and a correction does. So retention can have taken only
// the events before the oldest that some leaf has now, if that leaf once had older ones.
Time PolledLosses::retention_cutoff() {
  if (cutoff_) return *cutoff_;
  const Definition& definition = *rollup_.definition;
  Time cutoff = kNullTime;
  foreach_ptr (SurveyedLeaf, each, survey_.leaves) {
    if (each->is_known_newcomer || !can_be_read(each->leaf.id)) continue;
    const char* query = psprintf("SELECT min(%s) %s", definition.sql_of(definition.time),
                                 definition.leaf_rows_sql(each->leaf.id));
    const auto take = [&](const TupleTableSlot& row) {
      const Time oldest =
          row.tts_isnull[0] ? kInfiniteFuture : time_of(field_in(row, 0), definition.time_type());
      if (each->voucher == nullptr || oldest > each->voucher->oldest_event) {
        cutoff = std::max(cutoff, oldest);
      }
    };
    RowReceiver receiver(&take);
    run_plan(plan_for_shards(query), query, &receiver.methods);
  }
  return *(cutoff_ = std::min(cutoff, survey_.young_from));
}

// Those of its unsealed times at which events may have left for good, with a leaf or because
// `follow` has passed them since the last refresh.
TimeSpan PolledLosses::times_lost_to_retention(const Group& group) {
  TimeSpan counted = kEmptySpan;
  Time oldest_left = survey_.young_from;
  for (const Entry& entry : group.entries) {
    if (!entry.is_compared || is_sealed(entry)) continue;
    if (entry.is_table()) oldest_left = std::min(oldest_left, entry.span.earliest);
    if (adds_to_table(entry.kind)) counted.extend(entry.span);
  }
  TimeSpan lost = survey_.lost_leaves.hull_within(counted);
  if (counted.earliest < oldest_left && counted.earliest < retention_cutoff()) {
    lost.extend(counted.intersection({kNullTime, retention_cutoff() - 1}));
  }
  return lost;
}

void PolledLosses::mark(Period* period) {
  // Events that are later than all that were counted must not hide a loss.
  Time latest_counted = kNullTime - 1;
  period->for_each_entry([&](const Entry& entry) {
    if (entry.is_compared && adds_to_table(entry.kind)) {
      latest_counted = std::max(latest_counted, entry.span.latest);
    }
  });
  period->for_each_entry([&](Entry& entry) {
    // Within `follow`, it does not matter which leaf has a row, unless one has gone.
    entry.is_in_filled_leaf &= is_sealed(entry) || survey_.lost_leaves.overlaps(entry.span);
    entry.is_new_slice = entry.is_compared && entry.is_table() && !entry.is_in_filled_leaf &&
                         entry.span.earliest > latest_counted;
    entry.is_compared &= !entry.is_new_slice;
    entry.losable = entry.span;
  });

  const auto is_unsealed = [&](const Entry& entry) { return !is_sealed(entry); };
  int64 growth = 0;
  for (const Group& group : period->groups) growth += growth_of(group, is_unsealed);
  for (Group& group : period->groups) {
    const TimeSpan lost = times_lost_to_retention(group);
    const bool has_sealed_rows =
        group.has_entry([&](const Entry& entry) { return entry.is_compared && is_sealed(entry); });
    // A gain may be a reload of the period's history, but must not hide a loss of sealed events.
    const bool has_gained = growth > 0 && growth_of(group, is_unsealed) > 0 && !has_sealed_rows;
    for (Entry& entry : group.entries) {
      if (is_sealed(entry)) continue;
      entry.is_compared &= !lost.is_empty() || has_gained;
      entry.losable = entry.span.intersection(lost);
    }
  }
}

}  // namespace hll::pg
