// The services that the core asks of its host.
#include "pg/support/pg.h"

namespace hll::host {

void* allocate(Arena* arena, size_t bytes) {
  return MemoryContextAllocHuge(reinterpret_cast<MemoryContext>(arena), bytes);
}

void release(void* block) { pfree(block); }

void poll() { CHECK_FOR_INTERRUPTS(); }

}  // namespace hll::host
