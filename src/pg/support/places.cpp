#include <algorithm>

#include "pg/support/places.h"

extern "C" {
#include "utils/array.h"
}

namespace hll::pg {
namespace {

constexpr int kOffsetBits = 16;

uint64 number_of(const ItemPointerData& place) {
  return uint64{ItemPointerGetBlockNumber(&place)} << kOffsetBits |
         ItemPointerGetOffsetNumber(&place);
}

uint64 number_in(const ListCell& cell) { return DatumGetUInt64(PointerGetDatum(cell.ptr_value)); }

bool are_same(const ListCell& a, const ListCell& b) { return a.ptr_value == b.ptr_value; }

}  // namespace

void Places::add(const ItemPointerData& place) {
  places_ = lappend(places_, DatumGetPointer(UInt64GetDatum(number_of(place))));
}

ItemPointerData Places::operator[](size_t index) const {
  const uint64 number = number_in(places_->elements[index]);
  ItemPointerData place;
  ItemPointerSet(&place, number >> kOffsetBits, static_cast<OffsetNumber>(number));
  return place;
}

void Places::sort() {
  if (is_empty()) return;
  ListCell* first = places_->elements;
  std::sort(first, first + size(),
            [](const ListCell& a, const ListCell& b) { return number_in(a) < number_in(b); });
  places_ = list_truncate(places_,
                          static_cast<int>(std::unique(first, first + size(), are_same) - first));
}

bool Places::contains(const ItemPointerData& place) const {
  if (is_empty()) return false;
  const uint64 wanted = number_of(place);
  const ListCell* first = places_->elements;
  const ListCell* found = std::partition_point(
      first, first + size(), [=](const ListCell& cell) { return number_in(cell) < wanted; });
  return found != first + size() && number_in(*found) == wanted;
}

bool Places::equals(const Places& other) const {
  return size() == other.size() &&
         (is_empty() || std::equal(places_->elements, places_->elements + size(),
                                   other.places_->elements, are_same));
}

Argument Places::argument() const {
  auto* places = allocate_zeroed<ItemPointerData>(size());
  auto* values = allocate_zeroed<Datum>(size());
  for (size_t i = 0; i < size(); ++i) values[i] = PointerGetDatum(&(places[i] = (*this)[i]));
  ArrayType* array = construct_array(values, static_cast<int>(size()), TIDOID, sizeof *places,
                                     false, TYPALIGN_SHORT);
  pfree(values);
  pfree(places);
  return {TIDARRAYOID, PointerGetDatum(array)};
}

Places Places::copy() const {
  Places copied;
  copied.places_ = list_copy(places_);
  return copied;
}

}  // namespace hll::pg
