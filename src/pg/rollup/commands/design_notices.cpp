#include "pg/rollup/commands/design_notices.h"
#include "pg/rollup/query/portability.h"
#include "pg/rollup/source/polling.h"
#include "pg/support/table_sizes.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace hll::pg {

void tell_of_unusable_keys(const Rollup& rollup) {
  if (is_polled(rollup)) return;
  for (int i = 0; i < rollup.shape.width(); ++i) {
    const ShapeColumn& key = rollup.shape.column(i);
    if (key.role != ColumnRole::kKey) continue;
    Node* value = as_node(rollup.definition->column(i).expression);
    const char* fault = why_unfit_for_readers(value, key);
    if (fault == nullptr) continue;
    ereport(
        NOTICE,
        errmsg("roll-up \"%s\" will not answer queries on \"%s\" that need its key \"%s\"",
               rollup.name, get_rel_name(rollup.source), key.name),
        errdetail("That key %s. The roll-up's own view still has it.", fault),
        may_differ_for_reader(value)
            ? errhint("Group by the columns themselves, or write the expression out.")
            : errhint("Use text, an integer or a numeric with a scale, here and in the queries."));
  }
}

void tell_if_large(const Rollup& rollup) {
  // Below this size, most of a roll-up is its empty pages, and no query is slow.
  constexpr int64 kSmallBytes = 1024 * 1024;
  const int64 bytes = rollup.description.bytes();
  if (bytes < kSmallBytes || is_polled(rollup)) return;
  const int64 source_bytes = bytes_with_children(rollup.source);
  if (2 * bytes <= source_bytes) return;
  ereport(NOTICE,
          errmsg("roll-up \"%s\" is over half the size of \"%s\"", rollup.name,
                 get_rel_name(rollup.source)),
          errdetail("It takes %s, and the table %s. Queries will gain little from it, and the "
                    "planner may pass it over.",
                    size_text(bytes), size_text(source_bytes)),
          errhint("Use fewer keys or longer periods, in several roll-ups if need be. "
                  "hll_suggest_rollups finds those that your queries need."));
}

}  // namespace hll::pg
