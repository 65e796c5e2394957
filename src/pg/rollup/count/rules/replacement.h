// A partition or table can take the place of one with the same rows: those that have just gone
// unseen, those that have just been deleted, or all of the history. Then nothing has happened.
#pragma once

#include "pg/rollup/count/rules/history.h"

namespace hll::pg {

// If the counts allow that reading, this takes both sets of rows out of the period's changes, and
// claims that they are the same. Each group's `unseen` must have been worked out.
void cancel_replacement(Period* period, History* history);

}  // namespace hll::pg
