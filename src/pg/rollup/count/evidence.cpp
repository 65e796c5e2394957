#include "pg/rollup/count/evidence.h"
#include "pg/rollup/source/polling.h"

extern "C" {
#include "access/table.h"
#include "catalog/namespace.h"
#include "utils/queryenvironment.h"
#include "utils/rel.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

bool comes_before(const ItemPointerData& a, const ItemPointerData& b) {
  return ItemPointerCompare(const_cast<ItemPointer>(&a), const_cast<ItemPointer>(&b)) < 0;
}

constexpr const char* kAffectsLiveEvents = "kind IN ('live', 'returned', 'corrected', 'retired')";

}  // namespace

RowSet::RowSet(const Rollup& rollup, const char* name)
    : shape_(rollup.shape),
      rows_(tuplestore_begin_heap(false, false, work_mem)),
      relation_(allocate_zeroed<EphemeralNamedRelationData>()) {
  Relation stored = table_open(rollup.description.stored, AccessShareLock);
  columns_ = CreateTupleDescCopy(RelationGetDescr(stored));
  table_close(stored, NoLock);
  *relation_ = {{pstrdup(name), InvalidOid, columns_, ENR_NAMED_TUPLESTORE, 0}, rows_};
  if (SPI_register_relation(relation_) != SPI_OK_REL_REGISTER) {
    elog(ERROR, "could not register \"%s\"", name);
  }
}

void RowSet::add(const GroupRow& row) {
  tuplestore_putvalues(rows_, columns_, row.values, row.nulls);
  ++relation_->md.enrtuples;
}

void RowSet::close() {
  SPI_unregister_relation(relation_->md.name);
  tuplestore_end(rows_);
}

void Places::add(const ItemPointerData& place) {
  if (count_ == capacity_) {
    capacity_ = std::max<size_t>(2 * capacity_, 64);
    const size_t bytes = capacity_ * sizeof place;
    places_ = static_cast<ItemPointer>(places_ == nullptr ? palloc(bytes)
                                                          : repalloc_huge(places_, bytes));
  }
  places_[count_++] = place;
}

void Places::sort() {
  std::sort(places_, places_ + count_, comes_before);
  const auto are_same = [](const ItemPointerData& a, const ItemPointerData& b) {
    return !comes_before(a, b);
  };
  count_ = std::unique(places_, places_ + count_, are_same) - places_;
}

bool Places::contains(const ItemPointerData& place) const {
  return std::binary_search(places_, places_ + count_, place, comes_before);
}

bool Places::equals(const Places& other) const {
  return count_ == other.count_ &&
         (count_ == 0 || memcmp(places_, other.places_, count_ * sizeof *places_) == 0);
}

Argument Places::argument() const {
  auto* values = allocate_zeroed<Datum>(count_);
  for (size_t i = 0; i < count_; ++i) values[i] = PointerGetDatum(&places_[i]);
  ArrayType* array = construct_array(values, static_cast<int>(count_), TIDOID, sizeof *places_,
                                     false, TYPALIGN_SHORT);
  pfree(values);
  return {TIDARRAYOID, PointerGetDatum(array)};
}

Places Places::copy() const {
  Places copied;
  for (size_t i = 0; i < count_; ++i) copied.add(places_[i]);
  return copied;
}

Evidence::Evidence(const Rollup& rollup, const Survey& survey)
    : rollup(rollup),
      survey(survey),
      has_history(survey.has_pending_history),
      recounted(rollup, "hll_recounted"),
      findings(rollup, "hll_findings"),
      moved(rollup.shape),
      periods_(rollup.shape) {}

// A row of groups cannot be split, so the region grows until each lies wholly inside or outside it.
// Taking whole periods gets there in one step, unless a clock was set back. But polling must leave
// the sealed part of a period alone.
void Evidence::widen_region(bool by_periods) {
  if (!rollup.shape.has_time_key()) region.add(kAllTimes);
  const char* period = rollup.shape.period_sql();
  const auto rows_where = [&](const char* condition) {
    return psprintf(
        "(SELECT %s AS period, earliest, latest FROM %s WHERE origin = $2 AND kind = 'live' AND %s "
        "UNION ALL "
        "SELECT %s, earliest, latest FROM %s WHERE %s AND %s) live",
        period, rollup.stored_sql(), condition, period, rollup.pending_sql(), kAffectsLiveEvents,
        condition);
  };
  const auto select = [&](const char* query, auto visit) {
    with_index_scans([&] {
      for_each_row(query, {periods_.argument(), {INT8OID, Int64GetDatum(rollup.origin)}}, visit);
    });
  };
  for (bool has_grown = true; has_grown && !region.is_everything(); by_periods = false) {
    const int known = periods_.count();
    select(psprintf("SELECT DISTINCT period FROM %s WHERE %s IS NOT TRUE",
                    rows_where(region.overlaps_sql()), periods_.contains_sql(1, "period")),
           [&](const TupleTableSlot& row) { periods_.add(field_in(row, 0)); });
    const bool by_rows = survey.is_polled && !by_periods;
    if (periods_.count() == known && !by_periods && !by_rows) break;
    has_grown = false;
    // This one goes by the time key's index.
    select(
        psprintf(
            "SELECT min(earliest), max(latest) FROM ("
            "SELECT %s AS period, earliest, latest, kind FROM %s WHERE %s UNION ALL "
            "SELECT %s, earliest, latest, kind FROM %s WHERE %s OFFSET 0) rows WHERE %s AND %s "
            "GROUP BY period",
            period, rollup.stored_sql(), periods_.contains_sql(1), period, rollup.pending_sql(),
            periods_.contains_sql(1), kAffectsLiveEvents, by_rows ? region.overlaps_sql() : "true"),
        [&](const TupleTableSlot& row) {
          const TimeSpan span{DatumGetInt64(row.tts_values[0]), DatumGetInt64(row.tts_values[1])};
          has_grown |= !region.covers(span);
          region.add(span);
        });
  }
}

// Events that are dated in the future are left out.
Time Evidence::latest_counted_time() const {
  const Time now = GetCurrentTimestamp();
  const char* query = psprintf(
      "SELECT latest FROM (SELECT max(latest) FROM %s WHERE origin = $1 AND kind = 'live' AND "
      "latest < $2 "
      "UNION ALL SELECT max(latest) FROM %s WHERE kind = 'live' AND latest < $2) maxima(latest) "
      "WHERE latest IS NOT NULL",
      rollup.stored_sql(), rollup.pending_sql());
  Time latest = std::min(survey.restored_until, now);
  for_each_row(query, {{INT8OID, Int64GetDatum(rollup.origin)}, {INT8OID, Int64GetDatum(now)}},
               [&](const TupleTableSlot& row) {
                 latest = std::max(latest, DatumGetInt64(row.tts_values[0]));
               });
  return latest;
}

// More keys for a polled recount, so that no row has events on both sides of the old seal, the new
// one, or the last event that is known.
const char* Evidence::slices_sql() const {
  const Definition& definition = *rollup.definition;
  const char* keys = "";
  for (const Time cut :
       {survey.state.sealed_until - 1, survey.young_from - 1, latest_counted_time()}) {
    if (cut <= kInfinitePast) continue;
    keys = psprintf("%s, %s > %s", keys, definition.sql_of(definition.time),
                    time_sql(cut, definition.time_type()));
  }
  return keys;
}

// Only in a query of its own does a foreign table get the aggregates. Null if no leaf has such
// times.
const char* Evidence::leaf_by_leaf_sql(const char* condition, bool by_leaf) const {
  const char* slices = survey.is_polled ? slices_sql() : "";
  StringInfo query = makeStringInfo();
  foreach_ptr (SurveyedLeaf, each, survey.leaves) {
    const Oid schema = get_rel_namespace(each->leaf.id);
    if (!region.overlaps(each->bounds) || !OidIsValid(schema) || isOtherTempNamespace(schema)) {
      continue;
    }
    appendStringInfo(query, "%s(%s%s)", query->len == 0 ? "" : " UNION ALL ",
                     rollup.definition->count_sql(each->leaf.id, condition, by_leaf), slices);
  }
  return query->len == 0 ? nullptr : query->data;
}

void Evidence::count_rows(const char* condition) {
  const Definition& definition = *rollup.definition;
  const Shape& shape = rollup.shape;
  // Reading tableoid costs the scan its batches, so it is asked for only where it tells something.
  bool by_leaf = false;
  foreach_ptr (SurveyedLeaf, leaf, survey.leaves) by_leaf |= leaf->is_known_newcomer;
  if (shape.has_time_key()) {
    condition = psprintf(
        "%s AND %s", condition,
        survey.state.horizon.is_unexpired_sql(shape, definition.sql_of(definition.time_key())));
  }
  GroupRow row(shape, rollup.origin);
  row.set_kind(RowKind::kRecounted);
  auto* counts = allocate_zeroed<int64>(list_length(survey.leaves));
  const auto take = [&](const TupleTableSlot& result) {
    for (int i = 0; i < shape.width(); ++i) row.set_column(i, field_in(result, i));
    const auto time_in = [&](int column) {
      return time_of(field_in(result, shape.width() + column), definition.time_type());
    };
    row.set_span({time_in(0), time_in(1)});
    const Datum id = result.tts_values[shape.width() + 2];
    row.set(kLeaf, id);
    recounted.add(row);
    if (const SurveyedLeaf* leaf = survey.find_leaf(DatumGetObjectId(id))) {
      counts[leaf->index] += row.events();
    }
  };
  if (survey.is_polled || OidIsValid(survey.unpolled_table)) {
    const char* query = leaf_by_leaf_sql(condition, by_leaf);
    RowReceiver receiver(&take);
    if (query != nullptr) run_plan(plan_for_shards(query), query, &receiver.methods);
  } else {
    for_each_row(definition.count_sql(InvalidOid, condition, by_leaf), {}, take);
  }
  foreach_ptr (SurveyedLeaf, leaf, survey.leaves) {
    const int64 brought = counts[leaf->index] - leaf->captured_events;
    if (!leaf->is_known_newcomer || brought <= 0) continue;
    filled_leaves = lappend(filled_leaves, leaf);
    if (leaf->has_returned() && brought > leaf->voucher->stamp) {
      grown_leaves = lappend_oid(grown_leaves, leaf->leaf.id);
    }
  }
}

void Evidence::recount(const TimeSet& times) {
  const TimeSet before = region;
  for (const TimeSpan span : times) region.add(span);
  widen_region(false);
  count_new_times(before);
}

void Evidence::recount(const Periods& whole) {
  const TimeSet before = region;
  periods_.add_all(whole);
  if (rollup.why_detached() != nullptr) return;
  widen_region(true);
  count_new_times(before);
}

void Evidence::count_new_times(const TimeSet& before) {
  if (std::all_of(region.begin(), region.end(),
                  [&](TimeSpan span) { return before.covers(span); })) {
    return;
  }
  const Definition& definition = *rollup.definition;
  const char* time = definition.time == nullptr ? nullptr : definition.sql_of(definition.time);
  const char* condition = region.contains_sql(time, definition.time_type());
  if (!before.is_empty()) {
    condition = psprintf("%s AND %s IS DISTINCT FROM true", condition,
                         before.contains_sql(time, definition.time_type()));
  }
  count_rows(condition);
}

void Evidence::find_affected_rows() {
  const char* stored = psprintf("SELECT ctid, kind FROM %s WHERE", rollup.stored_sql());
  const char* hash = rollup.shape.key_hash_sql();
  const char* changed = psprintf("SELECT DISTINCT %s FROM %s", hash, rollup.pending_sql());
  if (!recounted.is_empty()) {
    changed = psprintf("%s UNION SELECT %s FROM %s", changed, hash, recounted.from_sql());
  }
  const char* query = psprintf("%s %s = ANY (ARRAY(%s))", stored, hash, changed);
  if (periods_.count() > 0) {
    query = psprintf("%s UNION ALL %s %s", query, stored, periods_.contains_sql(1));
  }
  // A group that is only history stays as it is, unless it gets rows.
  if (region.is_everything()) {
    query = psprintf("%s UNION ALL %s kind <> 'history' OR NOT shown", query, stored);
  }
  if (survey.must_rewrite_all) query = psprintf("%s true", stored);

  with_index_scans([&] {
    for_each_row(
        query, {periods_.argument()},
        [&](const TupleTableSlot& row) {
          const RowKind kind = row_kind_of(row.tts_values[1]);
          if (kind == RowKind::kSuspended || kind == RowKind::kLate) return;
          affected.add(*reinterpret_cast<ItemPointer>(DatumGetPointer(row.tts_values[0])));
          has_stored_rows = true;
          has_history |= kind == RowKind::kHistory;
        },
        planning());
  });
  affected.sort();
}

const char* Evidence::from_sql() const {
  const char* rows =
      psprintf("SELECT * FROM %s WHERE kind NOT IN ('total', 'suspended', 'late') AND %s",
               rollup.pending_sql(),
               survey.state.horizon.is_unexpired_sql(rollup.shape, rollup.shape.period_sql()));
  if (has_stored_rows) {
    rows = psprintf(
        "%s UNION ALL SELECT * FROM %s WHERE ctid = ANY ($1) AND kind IN ('live', 'history')", rows,
        rollup.stored_sql());
  }
  for (const RowSet* more : {&recounted, &findings}) {
    if (!more->is_empty()) rows = psprintf("%s UNION ALL SELECT * FROM %s", rows, more->from_sql());
  }
  return psprintf("(%s) evidence", rows);
}

const char* Evidence::is_recounted_sql() const { return region.overlaps_sql(); }

const char* Evidence::may_be_duplicate_sql() const {
  if (!survey.has_restored_rows) return "false";
  const char* is_later_copy = psprintf("origin = " INT64_FORMAT " AND moment < " INT64_FORMAT,
                                       rollup.origin, survey.first_removal);
  // What was restored may have been dumped and restored again, without a refresh in between.
  if (survey.state.dumped_origin != 0) {
    is_later_copy =
        psprintf("%s OR leaf <> 0 AND origin NOT IN (" INT64_FORMAT ", " INT64_FORMAT ")",
                 is_later_copy, rollup.origin, survey.state.dumped_origin);
  }
  return psprintf("((%s) AND kind = 'live' AND earliest <= " INT64_FORMAT ")", is_later_copy,
                  survey.restored_until);
}

const char* in_leaves_sql(const List* ids) {
  StringInfo list = makeStringInfo();
  foreach_oid (id, ids) appendStringInfo(list, "%s%u", list->len == 0 ? "" : ",", id);
  return psprintf("leaf = ANY ('{%s}'::oid[])", list->data);
}

void Evidence::close() {
  recounted.close();
  findings.close();
}

}  // namespace hll::pg
