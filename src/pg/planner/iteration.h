// Looping over many tables.
#pragma once

#include <type_traits>

#include "pg/pg.h"

extern "C" {
#include "nodes/pg_list.h"
#include "utils/memutils.h"
}

namespace hll::pg {

// A List of OIDs or of pointers, for range-based loops.
template <typename T>
struct ListOf {
  struct Iterator {
    const List* list;
    int position;

    T operator*() const {
      if constexpr (std::is_pointer_v<T>) {
        return static_cast<T>(list_nth(list, position));
      } else {
        return list_nth_oid(list, position);
      }
    }
    void operator++() { ++position; }
    bool operator!=(const Iterator& other) const { return position != other.position; }
  };

  const List* list;

  Iterator begin() const { return {list, 0}; }
  Iterator end() const { return {list, list_length(list)}; }
};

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
