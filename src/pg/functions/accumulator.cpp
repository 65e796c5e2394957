#include "pg/functions/accumulator.h"

namespace hll::pg {
namespace {

// Digesting a run of values at once keeps the processor's pipeline full.
constexpr size_t kRun = 256;

}  // namespace

Status Accumulator::prepare(Sketch* group) const {
  if (fixes_log2m()) group->fix_log2m();
  return group->admit(params_);
}

Status Accumulator::merge_stored(Sketch* group, Bytes stored) {
  return group->merge(view_of(stored));
}

Status Accumulator::add_many(Sketch* const* groups, const Datum* values, size_t count) const {
  for (size_t i = 0; i < count; ++i) HLL_TRY(add(groups[i], values[i]));
  return {};
}

Status Accumulator::add_many(Sketch* group, const Datum* values, size_t count) const {
  if (input_ == Input::kSketches) {
    for (size_t i = 0; i < count; ++i) HLL_TRY(add(group, values[i]));
    return {};
  }
  for (size_t first = 0; first < count; first += kRun) {
    uint64_t digests[kRun];
    const size_t run = std::min(kRun, count - first);
    for (size_t i = 0; i < run; ++i) digests[i] = digest(values[first + i]);
    HLL_TRY(prepare(group));
    group->add_many(digests, run);
  }
  return {};
}

View Accumulator::view(NullableDatum value, uint64_t* item) const {
  if (value.isnull) return null_view();
  if (input_ == Input::kSketches) return view_of(value.value);
  auto* bytes = reinterpret_cast<uint8_t*>(item);
  with_item_type(params_, [&](auto type) { decltype(type)::store(bytes, digest(value.value)); });
  return View::of_items(params_, {bytes, params_.item_bytes()}, true);
}

}  // namespace hll::pg
