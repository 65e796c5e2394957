// A checked, read-only look at a sketch's bytes, stored or in memory. Everything that reads a
// sketch reads a View, so nothing beyond the codecs knows a format.
#pragma once

#include "core/sketch/params.h"

namespace hll {

// In memory, a sketch only ever moves down this list.
enum class Kind : uint8_t {
  kAbsent,  // No input yet: SQL's NULL.
  kEmpty,
  kList,
  kRegisters,
  kUndefined,  // Format 1's unknown set, which absorbs every other.
};

// How a view's body holds its content.
enum class Representation : uint8_t {
  kNothing,
  kSortedItems,
  kLooseItems,  // In any order, perhaps repeated.
  kRegisterBytes,
  kEncodedRegisters,  // Only the view's decoder can read them.
};

struct View {
  // Raises registers of the view's precision by the view's, straight from its stored bytes.
  using Decoder = Status (*)(uint8_t* registers, const View& view);

  Params params;
  Bytes body;
  size_t count;  // Of items, or whatever the decoder counts.
  Kind kind;
  Representation representation;
  Decoder decoder;

  static View of_nothing(const Params& params, Kind kind) {
    return {params, {}, 0, kind, Representation::kNothing, nullptr};
  }
  static View of_items(const Params& params, Bytes items, bool sorted) {
    const size_t count = params.format() == 1 ? items.size / 8 : items.size / 4;
    if (count == 0) return of_nothing(params, Kind::kEmpty);
    return {params,
            items,
            count,
            Kind::kList,
            sorted ? Representation::kSortedItems : Representation::kLooseItems,
            nullptr};
  }
  static View of_registers(const Params& params, const uint8_t* registers) {
    return {params,           {registers, params.registers()}, 0,
            Kind::kRegisters, Representation::kRegisterBytes,  nullptr};
  }
  static View of_encoded(const Params& params, Bytes body, size_t count, Decoder decoder) {
    return {params, body, count, Kind::kRegisters, Representation::kEncodedRegisters, decoder};
  }

  bool has_content() const { return kind > Kind::kEmpty; }

  // For a view of registers. Damage that parsing could not see shows here.
  Status raise_registers(uint8_t* registers) const {
    if (representation == Representation::kEncodedRegisters) return decoder(registers, *this);
    kernels_for(body.size).merge_bytes(registers, body.data, body.size);
    return {};
  }
};

}  // namespace hll
