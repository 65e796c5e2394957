// The measure whose state is a Sketch.
#include "core/format/state_codec.h"
#include "core/kernels/kernels.h"

#include "pg/batch/grouping/aggregate_caller.h"
#include "pg/batch/grouping/measure.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/support/string_info.h"

namespace hll::pg {
namespace {

// A format 1 sketch can have registers from its first value on. Written whole, it would be
// thousands of times the size of the rows that made it. So the first byte of a written state says
// whether the rest is all of its bytes, or its size and the place of each byte that is not zero.
enum Form : uint8_t { kWhole, kNonZeroBytes };
constexpr size_t kEntryBytes = sizeof(uint32) + 1;

bool is_mostly_zeros(const Sketch& sketch) {
  if (sketch.kind() != Kind::kRegisters) return false;
  const size_t size = sketch.params().registers();
  return kernels_for(size).count_filled(sketch.registers(), size) * 2 * kEntryBytes < size;
}

void append_non_zero_bytes(Bytes bytes, StringInfo out) {
  store_native<uint32>(extend(out, sizeof(uint32)), bytes.size);
  for (size_t i = 0; i < bytes.size; ++i) {
    while (i + sizeof(uint64) < bytes.size && load_native<uint64>(bytes.data + i) == 0) {
      i += sizeof(uint64);
    }
    if (bytes.data[i] == 0) continue;
    uint8_t* entry = extend(out, kEntryBytes);
    store_native<uint32>(entry, i);
    entry[sizeof(uint32)] = bytes.data[i];
  }
}

Bytes with_zeros_restored(Bytes written) {
  const size_t size = load_native<uint32>(written.data);
  auto* bytes = allocate_zeroed<uint8_t>(size);
  for (Bytes rest = written.from(sizeof(uint32)); rest.size > 0; rest = rest.from(kEntryBytes)) {
    Assert(load_native<uint32>(rest.data) < size);
    bytes[load_native<uint32>(rest.data)] = rest.data[sizeof(uint32)];
  }
  return {bytes, size};
}

class SketchMeasure final : public Measure {
 public:
  SketchMeasure(const SketchRecipe& recipe, ExprContext* context) : factory_(recipe, context) {}

  size_t state_size() const override { return sizeof(Sketch); }
  void start(char* state, MemoryContext context) const override {
    new (state) Sketch(arena_of(context));
  }

  int add(const Group* groups, const Datum* values, int count, MemoryBudget memory) override {
    Sketch* sketches[kBatchRows];
    for (int i = 0; i < count; ++i) sketches[i] = &state<Sketch>(groups[i]);
    return static_cast<int>(accumulator().add_many(sketches, values, count, memory));
  }
  void add_to_one(Group group, const Datum* values, int count, MemoryContext /*context*/) override {
    accumulator().add_many(&state<Sketch>(group), values, count);
  }

  bool takes_nulls() override { return !accumulator().skips_null(); }
  void add_null(Group group) override { check(accumulator().add_null(&state<Sketch>(group))); }

  void write(Group group, StringInfo out) override {
    Sketch& sketch = state<Sketch>(group);
    if (sketch.kind() == Kind::kSet) {
      Output set{current_arena()};
      state_codec::encode(sketch, &set);
      *extend(out, 1) = kWhole;
      std::memcpy(extend(out, set.size), set.block, set.size);
      pfree(set.block);
      return;
    }
    const size_t size = state_codec::size_of(sketch);
    const Form form = is_mostly_zeros(sketch) ? kNonZeroBytes : kWhole;
    *extend(out, 1) = form;
    uint8_t* whole = form == kWhole ? extend(out, size) : allocate<uint8_t>(current_arena(), size);
    state_codec::write(sketch, whole);
    if (form == kWhole) return;
    append_non_zero_bytes({whole, size}, out);
    pfree(whole);
  }
  void merge(Group group, Bytes written, MemoryContext /*context*/) override {
    const Bytes rest = written.from(1);
    const Bytes whole = written.data[0] == kWhole ? rest : with_zeros_restored(rest);
    check(state_codec::decode(whole, &state<Sketch>(group)), Source::kBinary);
  }

  bool has_large_block(Group group) const override {
    return state<Sketch>(group).bytes() > ALLOCSET_SEPARATE_THRESHOLD;
  }
  void release(Group group) override { state<Sketch>(group).clear(); }
  void settle(Group group) override { state<Sketch>(group).settle(); }

  NullableDatum result(Group group, FmgrInfo* final_function) override {
    Sketch& sketch = state<Sketch>(group);
    const bool is_absent = sketch.kind() == Kind::kAbsent;
    if (is_absent && final_function->fn_strict) return {0, true};
    caller_.set_group_memory(reinterpret_cast<MemoryContext>(sketch.arena()));
    return caller_.call(final_function, InvalidOid, {PointerGetDatum(&sketch), is_absent});
  }

  void restart() override { has_accumulator_ = false; }

 private:
  // Made for the first row, since bad options are no error without one.
  const Accumulator& accumulator() {
    if (unlikely(!has_accumulator_)) accumulator_ = factory_.make();
    has_accumulator_ = true;
    return accumulator_;
  }

  AccumulatorFactory factory_;
  AggregateCaller caller_;
  Accumulator accumulator_ = Accumulator::of_sketches();
  bool has_accumulator_ = false;
};

}  // namespace

FedMeasure sketch_measure(const Aggref* call, ExprContext* context) {
  SketchRecipe recipe = SketchRecipe::of(call);
  Expression* values = recipe.compile_value(context);
  return {create<SketchMeasure>(recipe, context), values};
}

}  // namespace hll::pg
