// What the core needs from the program that links it. Each function may longjmp, so core objects
// have no destructors: whatever is not released goes when its arena does.
#pragma once

#include <cstddef>

namespace hll {

struct Arena;

namespace host {

// Never returns null. The block is aligned for 64-bit words.
void* allocate(Arena* arena, size_t bytes);
void release(void* block);

// Called from long loops, so that the host can cancel them.
void poll();

}  // namespace host

template <typename T>
T* allocate(Arena* arena, size_t count) {
  return static_cast<T*>(host::allocate(arena, count * sizeof(T)));
}

}  // namespace hll
