// Memory that lasts for one step.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// Runs one step of a loop, and frees what it allocated in the current context.
template <typename Step>
void with_scratch_memory(Step step) {
  CHECK_FOR_INTERRUPTS();
  MemoryContext scratch =
      AllocSetContextCreate(CurrentMemoryContext, "hll step", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  step();
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
}

}  // namespace hll::pg
