// Format 2. docs/format.md is its specification.
//
//   byte 0   0x20 | encoding
//   byte 1   hash id
//   byte 2   log2m
//   byte 3   base if dense; the length of a list's prefixes, if it has them; otherwise 0
//   list     32-bit little-endian tokens, ascending; or see prefix_list.h
//   sparse   32-bit little-endian index << 6 | value for each non-zero register, ascending
//   dense    three planes of one bit per register, then a byte for each exception
//   compact  see compact.h
//   set      log2m is 0; see ../exact/stored_set.h
//
// About 95% of registers lie within seven consecutive values, so three bits hold their offset from
// a base, and offset 7 sends the reader to the next exception. That keeps a log2m 14 sketch small
// enough to stay in its row, which saves more time than any decoder could. The bits are in planes
// because a word of a plane is a ready SIMD mask.
#pragma once

#include "core/format/encoding.h"

namespace hll::format2 {

constexpr size_t kHeaderBytes = 4;
constexpr size_t kSingletonBytes = kHeaderBytes + sizeof(Token::Word);

Status parse(Bytes stored, StoredView* view);

// `sketch` is a settled and sorted in-memory sketch.
void encode(const View& sketch, Output* output);

// The same for registers, in the compact encoding if that is the shorter.
void encode_compactly(const View& sketch, Output* output);

// A set without members is written as an empty sketch.
void encode_set(ExactSet& set, Output* output);

// The header, read as a little-endian number.
inline uint32_t header_word(const Params& params, Encoding encoding, unsigned base) {
  return (0x20U | static_cast<unsigned>(encoding)) | static_cast<unsigned>(params.hash) << 8U |
         params.log2m << 16U | base << 24U;
}

inline bool has_encoding(Bytes stored, Encoding encoding) {
  return stored.size > 0 && stored.data[0] == (0x20U | static_cast<unsigned>(encoding));
}

// The XXH3 sketch of one value, in kSingletonBytes.
inline void write_singleton(uint8_t* out, const Params& params, uint64_t hash) {
  store_le(out, header_word(params, Encoding::kList, 0));
  FoldingToken::store(out + kHeaderBytes, hash);
}

// The token of a sound list of one with these parameters, or null for any other bytes.
inline const uint8_t* singleton_item(Bytes stored, const Params& params) {
  if (stored.size != kSingletonBytes || params.hash != Hash::kXxh3 ||
      load_le<uint32_t>(stored.data) != header_word(params, Encoding::kList, 0)) {
    return nullptr;
  }
  const uint8_t* item = stored.data + kHeaderBytes;
  return Token::unpack(Token::key(item)).value - 1 < family_of(Hash::kXxh3).highest_value ? item
                                                                                          : nullptr;
}

}  // namespace hll::format2
