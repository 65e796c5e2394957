// Records that wait outside the group table, split into files by their keys' hash. A pass reads
// one file, and splits what it spills again by the next bits of the hash.
#pragma once

#include "pg/batch/grouping/spill_file.h"

namespace hll::pg {

class Spill {
 public:
  // The buffers of the next pass that spills take a fraction of this.
  void set_memory_limit(size_t limit) { memory_limit_ = limit; }

  // Whether the hash has bits left to split the current pass's records by.
  bool can_split() const { return used_bits_ + kFewestBits <= kHashBits; }

  // Returns the record's size.
  template <typename Writer>
  size_t add(uint32 hash, Writer write) {
    if (unlikely(writing_ == nullptr)) start_writing();
    return writing_[hash >> used_bits_ & ((1U << bits_) - 1)]->add(write);
  }

  // Ends the current pass, and starts one on a waiting file. False if there is none.
  bool next_pass();
  bool read(Bytes* block) { return reading_->read(block); }

  void clear();
  bool was_used() const { return context_ != nullptr; }
  size_t memory() const { return was_used() ? context_->mem_allocated : 0; }
  size_t disk_bytes() const { return disk_bytes_; }

 private:
  static constexpr int kHashBits = 32;
  // With fewer than eight files, a record would be written more often than PostgreSQL's sort does.
  static constexpr int kFewestBits = 3;
  static constexpr int kMostBits = 6;

  void start_writing();

  MemoryContext parent_ = CurrentMemoryContext;
  MemoryContext context_ = nullptr;
  size_t memory_limit_ = 0;
  int used_bits_ = 0;
  int bits_ = 0;
  SpillFile** writing_ = nullptr;
  SpillFile* reading_ = nullptr;
  List* waiting_ = NIL;
  size_t disk_bytes_ = 0;
};

}  // namespace hll::pg
