#include "pg/rollup/count/set_split.h"

#include "core/exact/stored_set.h"
#include "pg/support/catalog.h"

namespace hll::pg {

SetSplit::SetSplit(const Shape& shape, const char* rows, std::initializer_list<Argument> arguments,
                   Planning planning)
    : shape_(shape), rows_(rows) {
  // A union is no larger than its inputs together, and their sizes take no detoasting.
  const char* sizes = shape.list([](const ShapeColumn& column, int /*position*/) -> const char* {
    if (column.role != ColumnRole::kDistinctCount) return nullptr;
    return psprintf("sum(octet_length(c%d::bytea))", column.sum_column);
  });
  if (sizes[0] == '\0') return;
  const char* query = psprintf(
      "SELECT * FROM (SELECT %s, (1 + greatest(%s) / %zu)::int AS parts FROM %s GROUP BY 1) sized "
      "WHERE parts > 1",
      shape.key_hash_sql(), sizes, stored_set::kPartBytes, rows);
  const auto note = [&](const TupleTableSlot& group) {
    appendStringInfo(large_groups_, " WHEN %d THEN %d", DatumGetInt32(group.tts_values[0]),
                     DatumGetInt32(group.tts_values[1]));
  };
  for_each_row(query, arguments, note, planning);
}

const char* SetSplit::from_sql() const {
  if (!is_needed()) return rows_;
  return psprintf(
      "%s, LATERAL (SELECT CASE %s%s ELSE 1 END) split(parts), generate_series(0, parts - 1) part",
      rows_, shape_.key_hash_sql(), large_groups_->data);
}

const char* SetSplit::column_sql(int position) const {
  if (keeps_whole_sets() || shape_.distinct_count_over(position - 1) < 0) {
    return psprintf("c%d", position);
  }
  if (!keeps_sets_) return psprintf("NULL::%s", shape_.column(position - 1).type_sql());
  return psprintf("%s(c%d, part, parts)", own_name("hll_rollup_part"), position);
}

}  // namespace hll::pg
