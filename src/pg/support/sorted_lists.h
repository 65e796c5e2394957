// Lists of pointers, ordered by an OID or another number.
#pragma once

#include <algorithm>

#include "pg/support/pg.h"

namespace hll::pg {

template <typename T, typename IdOf>
void sort_by_id(List* list, IdOf id_of) {
  if (list == NIL) return;
  const auto is_before = [&](const ListCell& a, const ListCell& b) {
    return id_of(*static_cast<T*>(a.ptr_value)) < id_of(*static_cast<T*>(b.ptr_value));
  };
  ListCell* const end = list->elements + list->length;
  if (!std::is_sorted(list->elements, end, is_before)) std::sort(list->elements, end, is_before);
}

// Null if it is not there.
template <typename T, typename IdOf>
T* find_in_sorted(const List* list, Oid id, IdOf id_of) {
  if (list == NIL) return nullptr;
  const ListCell* first = list->elements;
  const ListCell* found = std::partition_point(
      first, first + list->length,
      [&](const ListCell& cell) { return id_of(*static_cast<T*>(cell.ptr_value)) < id; });
  if (found == first + list->length || id_of(*static_cast<T*>(found->ptr_value)) != id) {
    return nullptr;
  }
  return static_cast<T*>(found->ptr_value);
}

// For a sorted list of OIDs.
inline bool sorted_list_has(const List* list, Oid id) {
  ListCell wanted{};
  wanted.oid_value = id;
  return list != NIL && std::binary_search(list->elements, list->elements + list->length, wanted,
                                           [](const ListCell& a, const ListCell& b) {
                                             return a.oid_value < b.oid_value;
                                           });
}

}  // namespace hll::pg
