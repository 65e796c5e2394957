// Places of rows in one table.
#pragma once

#include "pg/support/spi.h"

extern "C" {
#include "storage/itemptr.h"
}

namespace hll::pg {

class Places {
 public:
  void add(const ItemPointerData& place);
  bool is_empty() const { return places_ == NIL; }
  size_t size() const { return list_length(places_); }
  ItemPointerData operator[](size_t index) const;
  // Sorting also removes repeats. contains() and equals() need it after the last add().
  void sort();
  bool contains(const ItemPointerData& place) const;
  bool equals(const Places& other) const;

  // As an array of tid.
  Argument argument() const;
  // A copy in the current context.
  Places copy() const;

 private:
  List* places_ = NIL;  // Each cell holds a place as a number, in place of a pointer.
};

inline const ItemPointerData& place_in(Datum tid) {
  return *reinterpret_cast<ItemPointer>(DatumGetPointer(tid));
}

}  // namespace hll::pg
