// Bits that fill each byte from the bottom. Numbers go lowest bit first.
#pragma once

#include "core/base/bytes.h"

namespace hll {

// The most that one call reads or writes.
constexpr unsigned kMostBitsAtOnce = 56;

inline uint64_t low_mask(unsigned bits) { return (uint64_t{1} << bits) - 1; }

// Past the end it reads zeros, so callers check once, when they are done.
struct BitReader {
  Bytes bytes;
  size_t position = 0;

  uint64_t peek() const {
    const size_t offset = position / 8;
    uint64_t word = 0;
    if (offset + 8 <= bytes.size) {
      word = load_le<uint64_t>(bytes.data + offset);
    } else if (offset < bytes.size) {
      word = load_le_partial(bytes.data + offset, bytes.size - offset);
    }
    return word >> position % 8 & low_mask(kMostBitsAtOnce);
  }
  uint64_t read(unsigned bits) {
    const uint64_t number = peek() & low_mask(bits);
    position += bits;
    return number;
  }
  size_t bytes_read() const { return (position + 7) / 8; }
};

// Past its capacity it only counts. The buffer must be zero, with eight bytes to spare.
struct BitWriter {
  uint8_t* buffer;
  size_t capacity;
  size_t position = 0;

  void write(uint64_t number, unsigned bits) {
    const size_t offset = position / 8;
    if (offset < capacity) store_le(buffer + offset, buffer[offset] | number << position % 8);
    position += bits;
  }
  void write_unary(size_t zeros) {
    position += zeros;
    write(1, 1);
  }
  size_t bytes_written() const { return (position + 7) / 8; }
};

}  // namespace hll
