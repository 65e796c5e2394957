// Exact sets among the sides of an intersection or a difference.
#pragma once

#include "core/sketch/sketch.h"

namespace hll {

bool has_set(Views views);
// Whether all that have content are sets.
bool has_only_sets(Views views);

// The members of all of `required`, and of none of `excluded`. Both must have only sets.
Status count_exactly(Views required, Views excluded, Arena* scratch, double* count);

// Puts a sketch in the place of each set, with the parameters of the coarsest sketch on either
// side.
Status sketch_sets(Views* required, Views* excluded, Arena* scratch);

}  // namespace hll
