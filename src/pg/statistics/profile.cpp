#include "core/format/state_codec.h"
#include "core/hash/value_hash.h"

#include "pg/statistics/profile.h"
#include "pg/support/datum.h"

extern "C" {
#include "libpq/pqformat.h"
}

namespace hll::pg {
namespace {

constexpr Params kParams = Params::format2(Hash::kXxh3, kDefaultLog2m);

template <typename Visitor>
void for_each_bucket(const Profile& profile, Visitor visit) {
  for (int i = 0; i < profile.columns; ++i) {
    for (size_t bucket = 0; bucket < FrequencyTable::kBuckets; ++bucket) visit(i, bucket);
  }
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

void Profile::add(const uint64_t* hashes) {
  ++rows;
  Sketch* sketch = sketches;
  for (int i = 0; i < columns; ++i) {
    sketch++->add(hashes[i]);
    frequencies[i].add(hashes[i]);
  }
  uint64_t pair = 0;
  for_each_group(columns, [&](int first, int second, int third) {
    if (third < 0) pair = hash_pair(ValueClass::kRow, hashes[first], hashes[second]);
    sketch++->add(third < 0 ? pair : hash_pair(ValueClass::kRow, pair, hashes[third]));
  });
}

Datum Profile::serialize() const {
  StringInfoData out;
  pq_begintypsend(&out);
  pq_sendint16(&out, columns);
  pq_sendint64(&out, rows);
  for (int i = 0; i < sketch_count; ++i) {
    Output state{current_arena()};
    state_codec::encode(sketches[i], &state);
    pq_sendint32(&out, state.size);
    pq_sendbytes(&out, reinterpret_cast<const char*>(state.block), static_cast<int>(state.size));
    host::release(state.block);
  }
  for_each_bucket(*this,
                  [&](int i, size_t bucket) { pq_sendint64(&out, frequencies[i].rows[bucket]); });
  PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

Profile* Profile::deserialize(Datum serialized) {
  const Bytes bytes = bytes_of(serialized);
  StringInfoData in{reinterpret_cast<char*>(const_cast<uint8_t*>(bytes.data)),
                    static_cast<int>(bytes.size), 0, 0};
  const auto columns = static_cast<int>(pq_getmsgint(&in, 2));
  auto* profile = create<Profile>(current_arena(), columns);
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

}  // namespace hll::pg
