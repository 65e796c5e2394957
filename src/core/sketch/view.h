// A checked, read-only look at a sketch's bytes, stored or in memory. Everything that reads a
// sketch reads a View, so nothing beyond the codecs knows a format.
#pragma once

#include "core/sketch/params.h"

namespace hll {

// In memory, a sketch only ever moves down this list.
enum class Kind : uint8_t {
  kAbsent,  // No input yet: SQL's NULL.
  kEmpty,
  kSet,  // The values themselves.
  kList,
  kRegisters,
  kUndefined,  // Format 1's unknown set, which absorbs every other.
};

// An exact set is counted exactly, and so is a sketch without content.
constexpr bool is_estimate(Kind kind) { return kind > Kind::kSet; }

// How a view's body holds its content.
enum class Representation : uint8_t {
  kNothing,
  kSortedItems,
  kLooseItems,    // In any order, perhaps repeated.
  kEncodedItems,  // Stored prefixes. Only the view's decoder can read them.
  kRegisterBytes,
  kEncodedRegisters,  // Only the view's decoder can read them.
  kStoredSet,
  kSetInMemory,  // The body is an ExactSet.
};

struct View {
  // Raises registers of the view's precision by the view's, straight from its stored bytes. For a
  // list, it writes the items instead.
  using Decoder = Status (*)(uint8_t* out, const View& view);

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

  static View of_set(Bytes body, size_t members, Representation representation) {
    return {Params::of_sets(), body, members, Kind::kSet, representation, nullptr};
  }

  bool has_content() const { return kind > Kind::kEmpty; }

  // Registers and prefixes cannot take a higher precision than they have.
  bool has_fixed_precision() const {
    return kind == Kind::kRegisters || (kind == Kind::kList && params.has_prefixes());
  }

  // For a list. Parsing has checked all of it, so decoding cannot fail.
  size_t items_size() const { return count * params.item_bytes(); }
  void copy_items(uint8_t* out) const {
    if (representation == Representation::kEncodedItems) {
      static_cast<void>(decoder(out, *this));
    } else {
      std::memcpy(out, body.data, body.size);
    }
  }

  // For a view of registers. Damage that parsing could not see shows here.
  Status raise_registers(uint8_t* registers) const {
    if (representation == Representation::kEncodedRegisters) return decoder(registers, *this);
    kernels_for(body.size).merge_bytes(registers, body.data, body.size);
    return {};
  }
};

struct Views {
  const View* data;
  size_t count;
};

}  // namespace hll
