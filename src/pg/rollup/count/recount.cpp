#include "pg/rollup/count/recount.h"
#include "pg/rollup/count/polled_recount.h"
#include "pg/rollup/source/polling.h"

namespace hll::pg {

Recount::Recount(const Rollup& rollup, const Survey& survey, const TimeSet& times, List* cuts,
                 IfLocked if_locked)
    : region(times),
      periods(rollup.shape),
      rows("hll_recounted", rollup),
      rollup_(rollup),
      survey_(survey),
      leaf_events_(allocate_zeroed<int64>(list_length(survey.leaves))) {
  if (times.is_empty()) return;
  widen_region();
  if (if_locked == IfLocked::kGiveUp) locked_table = try_locking_source(rollup, survey, region);
  if (OidIsValid(locked_table)) return;
  count_rows(survey.is_polled ? cuts_for_polling(rollup, survey) : cuts);
}

// A row of groups cannot be split, so the region grows until each lies wholly inside or outside it.
// Taking whole periods gets there in one step, unless a clock was set back. But polling must leave
// the sealed part of a period alone.
void Recount::widen_region() {
  if (!rollup_.shape.has_time_key()) region.add(kAllTimes);
  const char* period = rollup_.shape.period_sql();
  const char* is_live = has_kind_sql(changes_table);
  const auto select = [&](const char* query, auto visit) {
    with_index_scans([&] {
      for_each_row(query, {periods.argument(), {INT8OID, Int64GetDatum(rollup_.origin)}}, visit);
    });
  };
  for (bool has_grown = true; has_grown && !region.is_everything();) {
    const int known = periods.count();
    select(psprintf("SELECT DISTINCT period FROM ("
                    "SELECT %s FROM %s WHERE origin = $2 AND kind = %s AND %s UNION ALL "
                    "SELECT %s FROM %s WHERE %s AND %s) live(period) WHERE %s IS NOT TRUE",
                    period, rollup_.stored_sql(), kind_sql(RowKind::kLive), region.overlaps_sql(),
                    period, rollup_.pending_sql(), is_live, region.overlaps_sql(),
                    periods.contains_sql(1, "period")),
           [&](const TupleTableSlot& row) { periods.add(field_in(row, 0)); });
    if (periods.count() == known && !survey_.is_polled) break;
    has_grown = false;
    // This one goes by the time key's index.
    select(
        psprintf("SELECT min(earliest), max(latest) FROM ("
                 "SELECT %s AS period, earliest, latest, kind FROM %s WHERE %s UNION ALL "
                 "SELECT %s, earliest, latest, kind FROM %s WHERE %s OFFSET 0) rows "
                 "WHERE %s AND %s GROUP BY period",
                 period, rollup_.stored_sql(), periods.contains_sql(1), period,
                 rollup_.pending_sql(), periods.contains_sql(1), is_live,
                 survey_.is_polled ? region.overlaps_sql() : "true"),
        [&](const TupleTableSlot& row) {
          const TimeSpan span{DatumGetInt64(row.tts_values[0]), DatumGetInt64(row.tts_values[1])};
          has_grown |= !region.covers(span);
          region.add(span);
        });
  }
}

// More keys for GROUP BY, with the comma before them.
const char* Recount::slice_key_sql(List* cuts) const {
  // The batch node has a loop for a comparison, but not for width_bucket.
  constexpr int kMostComparisons = 4;
  const Definition& definition = *rollup_.definition;
  const Oid type = definition.time_type();
  list_sort(cuts, [](const ListCell* a, const ListCell* b) {
    const Time first = *static_cast<Time*>(lfirst(a));
    const Time second = *static_cast<Time*>(lfirst(b));
    return int{first > second} - int{first < second};
  });
  const char* time = cuts == NIL ? nullptr : definition.sql_of(definition.time);
  StringInfo comparisons = makeStringInfo();
  StringInfo bounds = makeStringInfo();
  int count = 0;
  Time last = kInfinitePast + 1;
  foreach_ptr (Time, cut, cuts) {
    if (*cut <= last || *cut >= kInfiniteFuture - kOneDay) continue;
    last = *cut;
    // A date lies after a cut only if its midnight does.
    const char* bound = time_sql(type == DATEOID ? *cut + kOneDay - 1 : *cut, type);
    appendStringInfo(comparisons, ", %s >= %s", time, bound);
    appendStringInfo(bounds, "%s%s", count++ == 0 ? "" : ", ", bound);
  }
  if (count <= kMostComparisons) return comparisons->data;
  return psprintf(", width_bucket(%s::%s, ARRAY[%s])", time, format_type_be(type), bounds->data);
}

void Recount::count_rows(List* cuts) {
  const Definition& definition = *rollup_.definition;
  const Shape& shape = rollup_.shape;
  const char* condition = "true";
  if (shape.has_time_key()) {
    condition = psprintf(
        "%s AND %s",
        region.contains_sql(definition.sql_of(definition.time), definition.time_type()),
        survey_.state.horizon.is_unexpired_sql(shape, definition.sql_of(definition.time_key())));
  }
  GroupRow row(shape, rollup_.origin);
  row.set_kind(RowKind::kRecounted);
  int64 number = 0;
  const auto take = [&](const TupleTableSlot& result) {
    for (int i = 0; i < shape.width(); ++i) row.set_column(i, field_in(result, i));
    const auto time_in = [&](int column) {
      return time_of(field_in(result, shape.width() + column), definition.time_type());
    };
    row.set_span({time_in(0), time_in(1)});
    const Datum id = result.tts_values[shape.width() + 2];
    row.set(kLeaf, id);
    row.set(kStamp, Int64GetDatum(++number));
    rows.add(row);
    SurveyedLeaf* leaf = survey_.find_leaf(DatumGetObjectId(id));
    if (leaf == nullptr) return;
    leaf_events_[leaf->index] += row.events();
    if (time_in(0) != kNullTime) leaf->oldest_event = std::min(leaf->oldest_event, time_in(0));
  };
  if (survey_.is_polled || OidIsValid(survey_.unpolled_table)) {
    const char* query = leaf_by_leaf_sql(rollup_, survey_, region, condition, slice_key_sql(cuts));
    RowReceiver receiver(&take);
    if (query != nullptr) run_plan(plan_for_shards(query), query, &receiver.methods);
    return;
  }
  // Reading tableoid costs the scan its batches, so it is asked for only where it tells something.
  bool by_leaf = false;
  foreach_ptr (SurveyedLeaf, leaf, survey_.leaves) by_leaf |= leaf->is_known_newcomer;
  for_each_row(
      psprintf("%s%s", definition.count_sql(InvalidOid, condition, by_leaf), slice_key_sql(cuts)),
      {}, take);
}

int64 Recount::events_brought_by(const SurveyedLeaf& leaf) const {
  if (!leaf.is_known_newcomer || region.is_empty()) return 0;
  return std::max<int64>(leaf_events_[leaf.index] - leaf.captured_events, 0);
}

const char* Recount::is_in_filled_leaf_sql() const {
  StringInfo filled = makeStringInfo();
  foreach_ptr (SurveyedLeaf, each, survey_.leaves) {
    if (events_brought_by(*each) == 0) continue;
    appendStringInfo(filled, "%s%u", filled->len == 0 ? "" : ",", each->leaf.id);
  }
  return filled->len == 0 ? nullptr : psprintf("leaf = ANY ('{%s}'::oid[])", filled->data);
}

}  // namespace hll::pg
