// A queue of blocks of records, written and then read. Only one block is in memory, so a few
// records never reach the disk.
#pragma once

#include "core/base/bytes.h"

#include "pg/support/pg.h"

extern "C" {
#include "lib/stringinfo.h"
#include "storage/buffile.h"
}

namespace hll::pg {

class SpillFile {
 public:
  // While it is written: its block, and the buffer of PostgreSQL's temporary file.
  static constexpr size_t kMemory = 4096 + BLCKSZ;

  // The lowest `used_bits` of the hash are the same for all its records.
  explicit SpillFile(int used_bits) : used_bits_(used_bits), context_(CurrentMemoryContext) {}

  int used_bits() const { return used_bits_; }

  // `write` appends one record to a StringInfo. Returns the record's size.
  template <typename Writer>
  size_t add(Writer write) {
    if (unlikely(block_.data == nullptr)) start_block();
    const int start = block_.len;
    write(&block_);
    const size_t size = block_.len - start;
    if (unlikely(block_.len >= kBlockBytes)) write_block();
    return size;
  }

  // Makes it ready for reading, and returns how many bytes are on disk.
  size_t finish();
  // The block is aligned, and lasts until the next call. False at the end.
  bool read(Bytes* block);
  // Also frees this object.
  void close();

 private:
  // With one more short record, a block still fits a buffer of 4 kB.
  static constexpr int kBlockBytes = 3500;

  void start_block();
  void write_block();
  void free_block();

  int used_bits_;
  MemoryContext context_;
  StringInfoData block_{};
  BufFile* file_ = nullptr;
  size_t written_ = 0;
  size_t unread_ = 0;
};

}  // namespace hll::pg
