// A stack of byte strings, each labelled with a row's number, whose memory follows its content.
#pragma once

#include "core/base/bytes.h"
#include "core/base/host.h"

namespace hll {

class RecordStack {
 public:
  enum class Tag : uint8_t { kItems, kEntries, kRegisters };

  struct Record {
    Bytes bytes;
    uint64_t row;
    Tag tag;
  };

  explicit RecordStack(Arena* arena) : arena_(arena) {}

  bool empty() const { return top_ == nullptr; }
  size_t memory() const { return memory_; }

  // Returns where to write the record's bytes, which are unaligned.
  uint8_t* push(uint64_t row, Tag tag, size_t size);
  void push(const Record& record);

  // Its bytes last until it is popped.
  Record top() const;
  void pop();
  void clear();

 private:
  struct Chunk;

  void release_top_chunk();

  Arena* arena_;
  Chunk* top_ = nullptr;
  size_t memory_ = 0;
};

}  // namespace hll
