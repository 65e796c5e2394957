// Storing a few new events rewrites the whole of their groups, and a dense sketch takes as much WAL
// as fifty inserts. So while that would cost too much, the worker only folds the pending rows: it
// merges those of each group into one, which stays pending. Reads then have few rows to merge.
//
// An exact set grows with each event, so folding it again each time would cost ever more. A folded
// row therefore waits until its group's smaller rows add up to its own size. Each event is then
// written again only once for each doubling.
//
// Only plain insertions are folded. Folding loses their order and their leaves, which the rules of
// history need for any other change.
#pragma once

#include "pg/rollup/source/survey.h"

namespace hll::pg {

// Both need SPI, as the owner.
bool is_worth_folding(const Rollup& rollup, const Survey& survey);
void fold_pending_rows(const Rollup& rollup);

}  // namespace hll::pg
