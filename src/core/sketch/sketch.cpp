#include "core/sketch/sketch.h"

#include <new>

#include "core/exact/stored_set.h"
#include "core/sketch/prefixes.h"

namespace hll {
namespace {

constexpr size_t kFirstBufferBytes = 64;
// Groups tend to grow in step, so an arena cannot reuse the blocks they leave behind. Growing
// fourfold keeps those to a third of the last one.
constexpr size_t kGrowth = 4;

// Up to here, the registers of many groups stay close enough that prefetching does not pay.
constexpr unsigned kMostCachedLog2m = 12;

// A buffer is enlarged when over two thirds full, so removing repeats costs O(1) an item.
size_t with_slack(size_t count) { return count + count / 2; }

size_t largest_buffer(const Params& params) {
  const size_t bytes = std::max(params.registers(), kFirstBufferBytes);
  return std::max(bytes / params.item_bytes(), with_slack(params.list_limit() + 1));
}

uint8_t* zeroed_registers(Arena* arena, const Params& params) {
  auto* registers = allocate<uint8_t>(arena, params.registers());
  std::memset(registers, 0, params.registers());
  return registers;
}

// Works in blocks, asking for each block's registers before it needs them: with many groups they
// are cold, and that way the misses overlap.
void raise_by_items(uint8_t* registers, const Params& params, const uint8_t* items, size_t count) {
  constexpr size_t kBlock = 256;
  with_item_type(params, [=](auto item) {
    using Item = decltype(item);
    const auto place = [=](size_t i) {
      return Item::place(items + i * sizeof(typename Item::Word), params);
    };
    for (size_t first = 0; first < count; first += kBlock) {
      const size_t end = std::min(first + kBlock, count);
      if (params.log2m > kMostCachedLog2m) {
        for (size_t i = first; i < end; ++i) prefetch(registers + place(i).index);
      }
#pragma GCC unroll 4
      for (size_t i = first; i < end; ++i) raise_register(registers, place(i));
    }
  });
}

void raise_by_list(uint8_t* registers, const Params& params, const View& list, Arena* arena) {
  if (list.representation != Representation::kEncodedItems) {
    raise_by_items(registers, params, list.body.data, list.count);
    return;
  }
  auto* items = allocate<uint8_t>(arena, list.items_size());
  list.copy_items(items);
  raise_by_items(registers, params, items, list.count);
  host::release(items);
}

}  // namespace

View Sketch::view() const {
  if (kind_ == Kind::kRegisters) return View::of_registers(params_, registers());
  if (kind_ == Kind::kSet) return View::of_set({data_, 0}, 0, Representation::kSetInMemory);
  if (kind_ != Kind::kList) return View::of_nothing(params_, kind_);
  return View::of_items(params_, {data_, count_ * params_.item_bytes()}, sorted_count_ == count_);
}

void Sketch::replace_data(uint8_t* data, Kind kind) {
  if (kind_ == Kind::kSet) set().clear();
  if (data_ != nullptr) host::release(data_);
  data_ = data;
  kind_ = kind;
  deferred_ = 0;
  if (kind != Kind::kList) count_ = capacity_ = distinct_count_ = sorted_count_ = 0;
}

void Sketch::clear() { replace_data(nullptr, Kind::kAbsent); }

void Sketch::promote() {
  if (kind_ >= Kind::kRegisters) return;
  uint8_t* registers = zeroed_registers(arena_, params_);
  raise_by_items(registers, params_, data_, count_);
  replace_data(registers, Kind::kRegisters);
}

void Sketch::drop_repeats(size_t enough) {
  if (params_.has_prefixes()) sort();
  if (distinct_count_ == count_) return;
  count_ = remove_repeats(params_, data_, count_, enough, arena_);
  distinct_count_ = count_ <= enough ? count_ : 0;
}

void Sketch::sort() {
  if (sorted_count_ == count_) return;
  count_ = distinct_count_ = sorted_count_ = sort_items(params_, data_, count_, arena_);
}

// Leaves either registers or a buffer with room for `incoming` more items.
void Sketch::make_room(size_t incoming) {
  const size_t limit = params_.list_limit();
  const size_t largest = largest_buffer(params_);
  drop_repeats(capacity_ >= largest ? limit : SIZE_MAX);

  const size_t needed = count_ + incoming;
  if (count_ > limit && (capacity_ >= largest || needed > largest)) {
    promote();
    return;
  }
  if (needed <= capacity_ && (with_slack(count_) < capacity_ || capacity_ >= largest)) return;

  const size_t item_bytes = params_.item_bytes();
  size_t capacity = kFirstBufferBytes / item_bytes;
  while (capacity < needed || capacity <= capacity_) capacity *= kGrowth;
  capacity = std::max(std::min(capacity, largest), needed);
  auto* items = allocate<uint8_t>(arena_, capacity * item_bytes);
  std::copy_n(data_, count_ * item_bytes, items);
  replace_data(items, Kind::kList);
  capacity_ = capacity;
}

void Sketch::add_to_full_buffer(uint64_t digest) {
  if (kind_ == Kind::kUndefined) return;
  make_room(1);
  add(digest);
}

void Sketch::add_many(const uint64_t* digests, size_t count) {
  size_t i = 0;
  for (; i < count && kind_ != Kind::kRegisters; ++i) add(digests[i]);
  with_item_type(params_, [=, registers = data_, params = params_](auto item) {
#pragma GCC unroll 4
    for (size_t k = i; k < count; ++k) {
      raise_register(registers, decltype(item)::place(digests[k], params));
    }
  });
}

size_t Sketch::add_where_ready(Sketch* const* sketches, const uint64_t* digests, size_t count,
                               const Params& params) {
  return with_item_type(params, [=](auto item) {
    using Item = decltype(item);
    size_t i = 0;
    for (; i < count && sketches[i]->params_ == params; ++i) {
      Sketch& sketch = *sketches[i];
      if (sketch.kind_ == Kind::kRegisters) {
        sketch.defer(Item::place(digests[i], params));
      } else if (sketch.count_ < sketch.capacity_ && !Item::skips(digests[i])) {
        Item::store(sketch.data_ + sizeof(typename Item::Word) * sketch.count_++, digests[i]);
      } else {
        break;
      }
    }
    return i;
  });
}

void Sketch::add_item_to_buffer(const uint8_t* item) {
  if (kind_ == Kind::kUndefined) return;
  if (count_ == capacity_) make_room(1);
  if (kind_ == Kind::kRegisters) {
    add_item(item);
    return;
  }
  with_item_type(params_, [&](auto type) {
    constexpr size_t kSize = sizeof(typename decltype(type)::Word);
    std::memcpy(data_ + kSize * count_++, item, kSize);
  });
}

void Sketch::become_set() {
  auto* members = new (allocate<ExactSet>(arena_, 1)) ExactSet(arena_);
  replace_data(reinterpret_cast<uint8_t*>(members), Kind::kSet);
  params_ = Params::of_sets();
  finest_ = params_.precision();
}

// A member takes at most four times as much in memory as when it is stored, and a list has as much
// again in free room and in its index.
Status Sketch::check_set_size() const {
  return set().memory() / 8 > stored_set::kMostBytes ? fail(Fault::kSetTooLarge) : Status{};
}

Status Sketch::absorb_set(const View& other) {
  auto* in_memory = other.representation == Representation::kSetInMemory
                        ? reinterpret_cast<ExactSet*>(const_cast<uint8_t*>(other.body.data))
                        : nullptr;
  if (kind_ == Kind::kSet) {
    if (in_memory != nullptr) set().add(*in_memory);
    if (in_memory == nullptr) HLL_TRY(stored_set::add_all(other.body, &set()));
    return check_set_size();
  }
  const auto add_hash = [&](uint64_t hash) { add(hash); };
  if (in_memory == nullptr) return stored_set::for_each_hash(other.body, add_hash);
  in_memory->for_each_hash(add_hash);
  return {};
}

Status Sketch::reconcile(const Params& params) {
  if (kind_ == Kind::kSet) {
    HLL_TRY(same_hash(params_, params));
    Sketch members = *this;
    *this = Sketch(arena_, params);
    fixed_log2m_ = members.fixed_log2m_;
    HLL_TRY(absorb_set(members.view()));
    members.clear();
    return {};
  }
  if (kind_ <= Kind::kEmpty) {
    params_ = params;
    kind_ = Kind::kEmpty;
    finest_ = params.precision();
    return {};
  }
  HLL_TRY(same_hash(params_, params));
  if (fixed_log2m_ && params.log2m != params_.log2m) {
    const auto [low, high] = std::minmax(params.log2m, params_.log2m);
    return fail(Fault::kVaryingLog2m, low, high);
  }
  note_input(params.precision());
  const Params lower = coarsest(params_, params);
  if (kind_ == Kind::kRegisters && lower.precision() != params_.precision()) {
    uint8_t* folded = zeroed_registers(arena_, lower);
    fold_into(folded, lower, registers(), params_.log2m);
    replace_data(folded, Kind::kRegisters);
  }
  // Items that were distinct may share a shorter prefix.
  if (lower.has_prefixes() && !(lower == params_)) distinct_count_ = sorted_count_ = 0;
  params_ = lower;
  return {};
}

Status Sketch::merge(const View& other) {
  if (other.kind == Kind::kSet) {
    if (kind_ <= Kind::kEmpty) become_set();
    HLL_TRY(same_hash(params_, other.params));
    return absorb_set(other);
  }
  if (other.has_content()) {
    HLL_TRY(admit(other.params));
    return absorb(other);
  }
  // Among empty sketches alone, a fixed order picks the parameters, so that row order does not.
  const bool first = kind_ == Kind::kAbsent || (kind_ == Kind::kEmpty && other.params < params_);
  return other.kind == Kind::kEmpty && first ? reconcile(other.params) : Status{};
}

Status Sketch::merge(const Sketch& other) {
  if (other.fixed_log2m_) fix_log2m();
  HLL_TRY(merge(other.view()));
  if (other.kind_ > Kind::kEmpty) note_input(other.finest_);
  return {};
}

bool Sketch::saturated() const {
  if (kind_ != Kind::kRegisters) return false;
  const uint8_t* first = registers();
  return std::all_of(first, first + params_.registers(),
                     [last = params_.last_exact_value()](uint8_t value) { return value > last; });
}

Status Sketch::check_narrowing(Arena* scratch) {
  if (finest_ == params_.precision()) return {};
  Sketch spare(scratch);
  const bool lost = settled(spare).saturated();
  spare.clear();
  return lost ? fail(Fault::kNarrowedTooFar, finest_.code(), params_.precision().code()) : Status{};
}

Status Sketch::absorb(const View& other) {
  if (kind_ == Kind::kUndefined) return {};
  if (other.kind == Kind::kSet) return absorb_set(other);
  if (other.kind == Kind::kRegisters) return absorb_registers(other);
  if (other.kind == Kind::kList) absorb_items(other);
  if (other.kind == Kind::kUndefined) replace_data(nullptr, Kind::kUndefined);
  return {};
}

void Sketch::absorb_items(const View& other) {
  if (kind_ != Kind::kRegisters && count_ + other.count > capacity_) make_room(other.count);
  if (kind_ == Kind::kRegisters) {
    raise_by_list(data_, params_, other, arena_);
    return;
  }
  other.copy_items(data_ + count_ * params_.item_bytes());
  if (count_ == 0 && other.representation != Representation::kLooseItems &&
      (!params_.has_prefixes() || other.params == params_)) {
    distinct_count_ = sorted_count_ = other.count;
  }
  count_ += other.count;
}

Status Sketch::absorb_registers(const View& other) {
  promote();
  if (other.params.precision() == params_.precision()) return other.raise_registers(data_);
  if (other.representation == Representation::kRegisterBytes) {
    fold_into(data_, params_, other.body.data, other.params.log2m);
    return {};
  }
  Sketch fine(arena_, other.params);
  Status status = fine.absorb(other);
  if (status.ok()) status = absorb_registers(fine.view());
  fine.clear();
  return status;
}

void Sketch::settle() {
  Sketch spare(arena_);
  if (&settled(spare) == &spare) {
    replace_data(spare.data_, Kind::kRegisters);
  } else {
    spare.clear();
  }
}

Sketch& Sketch::settled(Sketch& spare) {
  if (kind_ != Kind::kList) return *this;
  const size_t limit = params_.list_limit();
  const auto make_registers = [&] {
    spare = Sketch(spare.arena_, params_);
    spare.promote();
    spare.absorb_items(view());
  };
  // More filled registers than a list has items prove it too long, faster than finding repeats.
  const size_t size = params_.registers();
  if (count_ > with_slack(limit) && limit < size / 4) {
    make_registers();
    if (kernels_for(size).count_filled(spare.data_, size) > limit) return spare;
  }
  drop_repeats(limit);
  if (count_ <= limit) return *this;
  if (spare.kind_ != Kind::kRegisters) make_registers();
  return spare;
}

}  // namespace hll
