#include "core/state_codec.h"
#include "core/value_hash.h"

#include "pg/aggregates.h"
#include "pg/catalog.h"
#include "pg/datum.h"
#include "pg/planner/profile.h"
#include "pg/planner/scan.h"
#include "pg/value_hasher.h"

extern "C" {
#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "nodes/makefuncs.h"
}

namespace hll::pg {
namespace {

constexpr Params kParams = Params::format2(Hash::kXxh3, kDefaultLog2m);

Profile* state_of_shape(FunctionCallInfo fcinfo, int columns) {
  auto* profile = ensure_state<Profile>(fcinfo, columns);
  if (profile->columns != columns) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("all rows given to hll_profile must have the same shape"));
  }
  return profile;
}

void add_groups(Profile* profile, const uint64_t* hashes) {
  Sketch* sketch = profile->sketches;
  for (int i = 0; i < profile->columns; ++i) {
    sketch++->add<Token>(hashes[i]);
    profile->frequencies[i].add(hashes[i]);
  }
  uint64_t pair = 0;
  for_each_group(profile->columns, [&](int first, int second, int third) {
    if (third < 0) pair = hash_pair(ValueClass::kRow, hashes[first], hashes[second]);
    sketch++->add<Token>(third < 0 ? pair : hash_pair(ValueClass::kRow, pair, hashes[third]));
  });
}

template <typename Visitor>
void for_each_bucket(const Profile& profile, Visitor visit) {
  for (int i = 0; i < profile.columns; ++i) {
    for (size_t bucket = 0; bucket < FrequencyTable::kBuckets; ++bucket) visit(i, bucket);
  }
}

Profile* read_profile(Datum serialized) {
  const Bytes bytes = bytes_of(serialized);
  StringInfoData in{reinterpret_cast<char*>(const_cast<uint8_t*>(bytes.data)),
                    static_cast<int>(bytes.size), 0, 0};
  const auto columns = static_cast<int>(pq_getmsgint(&in, 2));
  Profile* profile = Profile::make(columns);
  profile->rows = pq_getmsgint64(&in);
  for (int i = 0; i < profile->sketch_count; ++i) {
    const auto size = static_cast<int>(pq_getmsgint(&in, 4));
    const Bytes state = bytes_of_chars(pq_getmsgbytes(&in, size), size);
    check(state_codec::decode(state, &profile->sketches[i]), Source::kBinary);
  }
  for_each_bucket(*profile, [&](int i, size_t bucket) {
    profile->frequencies[i].rows[bucket] = pq_getmsgint64(&in);
  });
  pq_getmsgend(&in);
  return profile;
}

}  // namespace

Profile::Profile(Arena* arena, int column_count)
    : columns(column_count), sketch_count(column_count) {
  if (columns > kMostGroupedColumns) {
    ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
            errmsg("can compare at most %d columns, not %d", kMostGroupedColumns, columns),
            errhint("Name the columns that queries filter or group by together, as in "
                    "hll_correlations('orders', ARRAY['city', 'province'])."));
  }
  for_each_group(columns, [&](int /*first*/, int /*second*/, int /*third*/) { ++sketch_count; });
  frequencies = allocate<FrequencyTable>(arena, columns);
  std::memset(frequencies, 0, columns * sizeof(FrequencyTable));
  sketches = allocate<Sketch>(arena, sketch_count);
  for (int i = 0; i < sketch_count; ++i) new (&sketches[i]) Sketch(arena, kParams);
}

Profile* Profile::make(int column_count) {
  return new (allocate<Profile>(current_arena(), 1)) Profile(current_arena(), column_count);
}

void Profile::merge(const Profile& other) {
  rows += other.rows;
  for (int i = 0; i < sketch_count; ++i) check(sketches[i].merge(other.sketches[i].view()));
  for_each_bucket(*this, [&](int i, size_t bucket) {
    frequencies[i].rows[bucket] += other.frequencies[i].rows[bucket];
  });
}

double Profile::distinct(int sketch) const {
  return std::round(estimate(Summary::of(sketches[sketch], current_arena())));
}

Profile* Profile::scan(Relation table, const Columns& columns) {
  // First, so that too many columns are refused even in an empty table.
  Profile* empty = make(columns.count);
  AggregateScan scan(table, true, GetUserId());
  RowExpr* fields = makeNode(RowExpr);
  fields->row_typeid = RECORDOID;
  for (const Column& column : columns) {
    fields->args = lappend(fields->args, scan.column(column));
    fields->colnames = lappend(fields->colnames, makeString(pstrdup(column.name)));
  }
  List* arguments = lappend(NIL, fields);
  Oid aggregate = own_function("hll_profile", {RECORDOID});
  if (!OidIsValid(aggregate)) {
    // 3.0's declaration, until ALTER EXTENSION UPDATE.
    aggregate = own_function("hll_profile", {RECORDOID, BOOLOID});
    arguments = lappend(arguments, makeBoolConst(true, false));
  }
  scan.add_aggregate(aggregate, arguments);
  const TupleTableSlot* row = scan.run();
  return row->tts_isnull[0] ? empty : read_profile(row->tts_values[0]);
}

// Adds a row.
HLL_FUNCTION(hll_profile_trans) {
  if (PG_ARGISNULL(1)) return skip_row(fcinfo);
  ValueHasher& hasher = ValueHasher::for_argument(fcinfo, 1);
  const RowFields row = hasher.open_row(PG_GETARG_DATUM(1));
  Profile* profile = state_of_shape(fcinfo, row.shape->natts);
  uint64_t hashes[kMostGroupedColumns];
  for (int i = 0; i < profile->columns; ++i) {
    const bool is_null = row.nulls[i] || TupleDescAttr(row.shape, i)->attisdropped;
    hashes[i] = is_null ? hash_null() : hasher.hash_field(row, i);
  }
  row.release();
  add_groups(profile, hashes);
  ++profile->rows;
  PG_RETURN_POINTER(profile);
}

// Merges another worker's state.
HLL_FUNCTION(hll_profile_combine) {
  const auto* other = state_argument<Profile>(fcinfo, 1);
  if (other == nullptr) return skip_row(fcinfo);
  Profile* profile = state_of_shape(fcinfo, other->columns);
  profile->merge(*other);
  PG_RETURN_POINTER(profile);
}

// A state as bytes, which are also the aggregate's result.
HLL_FUNCTION(hll_profile_serialize) {
  const auto* profile = state_argument<Profile>(fcinfo);
  StringInfoData out;
  pq_begintypsend(&out);
  pq_sendint16(&out, profile->columns);
  pq_sendint64(&out, profile->rows);
  for (int i = 0; i < profile->sketch_count; ++i) {
    Output state{current_arena()};
    state_codec::encode(profile->sketches[i], &state);
    pq_sendint32(&out, state.size);
    pq_sendbytes(&out, reinterpret_cast<const char*>(state.block), static_cast<int>(state.size));
    host::release(state.block);
  }
  for_each_bucket(*profile, [&](int i, size_t bucket) {
    pq_sendint64(&out, profile->frequencies[i].rows[bucket]);
  });
  PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

// A state from those bytes.
HLL_FUNCTION(hll_profile_deserialize) { PG_RETURN_POINTER(read_profile(PG_GETARG_DATUM(0))); }

}  // namespace hll::pg
