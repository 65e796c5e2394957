// A new query's keys and measures, as SQL over the columns of an old roll-up's rows. Those are
// known by their outline, since the old query may be gone. The rows are called "carried".
#pragma once

#include "pg/rollup/catalog/rollup.h"
#include "pg/rollup/query/outline.h"
#include "pg/rollup/query/rewriter.h"

namespace hll::pg {

class OldColumns final : Rewriter {
 public:
  OldColumns(const Rollup& old, const Outline& old_outline, const Definition& definition,
             const Outline& new_outline)
      : Rewriter(1),
        old_(old),
        old_outline_(old_outline),
        definition_(definition),
        new_outline_(new_outline) {}

  // Each is null if it cannot be had.
  const char* expression_sql(void* expression);
  // For the new query's measure at that index.
  const char* measure_sql(int index);

 private:
  Node* column_for(Node* node) override;
  int width() const override { return old_.shape.width(); }
  Expr* measure_for(const Aggref* call, ColumnRole role, int index, List** rest) override;
  Expr* no_events(Expr* share, ColumnRole role) const override;
  const char* sql_of(void* rewritten) const;

  const Rollup& old_;
  const Outline& old_outline_;
  const Definition& definition_;
  const Outline& new_outline_;
  int wanted_ = 0;  // The index of the measure at hand.
  bool loses_precision_ = false;
};

}  // namespace hll::pg
