#include "core/window.h"

#include <new>

namespace hll {

void Window::grow() {
  const size_t capacity = std::max<size_t>(8, 2 * capacity_);
  auto* slots = allocate<Sketch>(arena_, capacity);
  for (size_t position = oldest_; position < end_; ++position) {
    new (&slots[position & (capacity - 1)]) Sketch(slot(position));
  }
  if (slots_ != nullptr) host::release(slots_);
  slots_ = slots;
  capacity_ = capacity;
}

Status Window::push(const View& row) {
  if (row.has_content()) slot_bytes_ = std::max(slot_bytes_, Sketch::most_bytes(row.params));
  const size_t held = end_ - oldest_;
  // The ring is up to twice as long as it needs to be.
  if ((held + 1) * (slot_bytes_ + 2 * sizeof(Sketch)) > memory_limit_) overflowing_ = true;
  if (overflowing_) return overflow_.merge(row);

  if (held == capacity_) grow();
  Sketch& newest = *new (&slot(end_++)) Sketch(arena_);
  HLL_TRY(newest.merge(row));
  return back_.merge(newest.view());
}

Status Window::pop(bool* popped) {
  *popped = oldest_ < end_;
  if (!*popped) return {};
  if (oldest_ == split_) {
    // The oldest row is about to go, so its slot needs no union.
    for (size_t later = end_ - 1; later > oldest_ + 1; --later) {
      host::poll();
      HLL_TRY(slot(later - 1).merge(slot(later).view()));
    }
    split_ = end_;
    back_.clear();
  }
  slot(oldest_++).clear();
  return {};
}

Status Window::total(Sketch* result) const {
  if (oldest_ < split_) HLL_TRY(result->merge(slot(oldest_).view()));
  HLL_TRY(result->merge(back_.view()));
  return result->merge(overflow_.view());
}

}  // namespace hll
