// Loading the library, and the services that the core asks of its host.
#include "pg/settings.h"

extern "C" {
PG_MODULE_MAGIC;
PGDLLEXPORT void _PG_init(void);
}

void _PG_init(void) { hll::pg::define_settings(); }

namespace hll::host {

void* allocate(Arena* arena, size_t bytes) {
  return MemoryContextAllocHuge(reinterpret_cast<MemoryContext>(arena), bytes);
}

void release(void* block) { pfree(block); }

void poll() { CHECK_FOR_INTERRUPTS(); }

}  // namespace hll::host
