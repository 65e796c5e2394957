// Memory that lasts for one step.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// A child of the current context. PostgreSQL's macro needs its name as a literal.
#define HLL_NEW_CONTEXT(name) \
  AllocSetContextCreate(CurrentMemoryContext, name, ALLOCSET_DEFAULT_SIZES)

template <typename Step>
pg_attribute_always_inline void in_context(MemoryContext context, Step step) {
  MemoryContext caller = MemoryContextSwitchTo(context);
  step();
  MemoryContextSwitchTo(caller);
}

// Runs one step of a loop, and frees what it allocated in the current context.
template <typename Step>
void with_scratch_memory(Step step) {
  CHECK_FOR_INTERRUPTS();
  MemoryContext scratch = HLL_NEW_CONTEXT("hll step");
  in_context(scratch, step);
  MemoryContextDelete(scratch);
}

// For a context that holds only garbage. This is cheap enough to call after every row. The limit
// is the first block, so that values of a few kB take the same memory for each row, as they do in
// PostgreSQL. Piled up, they lie 4 kB apart, and some processors copy between those very slowly.
inline void reset_if_large(MemoryContext garbage) {
  constexpr size_t kMostGarbage = ALLOCSET_DEFAULT_INITSIZE;
  if (unlikely(garbage->mem_allocated > kMostGarbage)) MemoryContextReset(garbage);
}

}  // namespace hll::pg
