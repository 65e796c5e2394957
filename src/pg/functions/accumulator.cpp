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

Status Accumulator::add_members(Sketch* group, const Datum* values, size_t count) const {
  SetPart& part = group->as_set().part(member_type_->kind());
  return member_type_->with_adder([&](auto add_value) {
    for (size_t i = 0; i < count; ++i) {
      if (unlikely(add_value(part, values[i]))) HLL_TRY(group->check_set_size());
    }
    return Status{};
  });
}

Status Accumulator::merge_stored(Sketch* group, Bytes stored) {
  return group->merge(view_of(stored));
}

Status Accumulator::merge_imported(Importer importer, Sketch* group, Bytes bytes) {
  Sketch imported(current_arena());
  importer(bytes, &imported);
  View view = imported.view();
  // Registers that are all zero would have been stored as empty.
  if (view.kind == Kind::kRegisters &&
      kernels_for(view.body.size).count_filled(view.body.data, view.body.size) == 0) {
    view = View::of_nothing(view.params, Kind::kEmpty);
  }
  const Status status = group->merge(view);
  imported.clear();
  return status;
}

void Accumulator::digest_many(const Datum* values, size_t count, uint64_t* digests) const {
  if (input_ == Input::kValues) {
    hasher_->hash_many(values, count, digests);
  } else {
    std::transform(values, values + count, digests, [](Datum hash) { return DatumGetInt64(hash); });
  }
}

size_t Accumulator::add_many(Sketch* const* groups, const Datum* values, size_t count,
                             MemoryBudget memory) const {
  if (input_ == Input::kSketches || input_ == Input::kMembers) {
    for (size_t i = 0; i < count; ++i) {
      check(add(groups[i], values[i]));
      if (memory.is_spent()) return i + 1;
    }
    return count;
  }
  for (size_t first = 0; first < count; first += kRun) {
    uint64_t digests[kRun];
    const size_t run = std::min(kRun, count - first);
    digest_many(values + first, run, digests);
    for (size_t i = 0; i < run; ++i) {
      i += Sketch::add_where_ready(groups + first + i, digests + i, run - i, params_);
      if (i == run) break;
      Sketch* group = groups[first + i];
      if (!group->is_ready_for(params_)) check(prepare(group));
      group->add(digests[i]);
      if (memory.is_spent()) return first + i + 1;
    }
  }
  return count;
}

void Accumulator::add_many(Sketch* group, const Datum* values, size_t count) const {
  if (input_ == Input::kMembers) return check(add_members(group, values, count));
  if (input_ == Input::kSketches) {
    for (size_t i = 0; i < count; ++i) check(add_stored(group, bytes_of(values[i])));
    return;
  }
  for (size_t first = 0; first < count; first += kRun) {
    uint64_t digests[kRun];
    const size_t run = std::min(kRun, count - first);
    digest_many(values + first, run, digests);
    check(prepare(group));
    group->add_many(digests, run);
  }
}

View Accumulator::view(NullableDatum value, uint64_t* item) const {
  if (value.isnull) return null_view();
  if (input_ == Input::kSketches) return view_of(value.value);
  const uint64_t digested = digest(value.value);
  return with_item_type(params_, [&](auto type) {
    using Item = decltype(type);
    if (Item::skips(digested)) return View::of_nothing(params_, Kind::kEmpty);
    auto* bytes = reinterpret_cast<uint8_t*>(item);
    Item::store(bytes, digested);
    return View::of_items(params_, {bytes, params_.item_bytes()}, true);
  });
}

}  // namespace hll::pg
