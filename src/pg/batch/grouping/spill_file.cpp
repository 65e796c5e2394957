#include "pg/batch/grouping/spill_file.h"
#include "pg/support/scratch.h"

namespace hll::pg {
namespace {

void read_exactly(BufFile* file, void* into, size_t size) {
  if (BufFileRead(file, into, size) != size) {
    ereport(ERROR, errcode_for_file_access(), errmsg("could not read from temporary file: %m"));
  }
}

}  // namespace

void SpillFile::start_block() {
  in_context(context_, [&] { initStringInfo(&block_); });
}

void SpillFile::free_block() {
  if (block_.data != nullptr) pfree(block_.data);
  block_ = {};
}

void SpillFile::write_block() {
  in_context(context_, [&] {
    if (file_ == nullptr) file_ = BufFileCreateTemp(false);
    BufFileWrite(file_, &block_.len, sizeof block_.len);
    BufFileWrite(file_, block_.data, block_.len);
  });
  written_ += sizeof block_.len + block_.len;
  block_.len = 0;
  // One large record must not leave a large buffer in every file.
  if (block_.maxlen > BLCKSZ) free_block();
}

size_t SpillFile::finish() {
  if (file_ == nullptr) return 0;
  if (block_.len > 0) write_block();
  free_block();
  if (BufFileSeek(file_, 0, 0, SEEK_SET) != 0) {
    ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind temporary file: %m"));
  }
  unread_ = written_;
  return written_;
}

bool SpillFile::read(Bytes* block) {
  if (unread_ > 0) {
    int size = 0;
    read_exactly(file_, &size, sizeof size);
    if (block_.data == nullptr) start_block();
    enlargeStringInfo(&block_, size);
    read_exactly(file_, block_.data, size);
    block_.len = size;
    unread_ -= sizeof size + size;
  }
  *block = {reinterpret_cast<const uint8_t*>(block_.data), static_cast<size_t>(block_.len)};
  block_.len = 0;
  return block->size > 0;
}

void SpillFile::close() {
  if (file_ != nullptr) BufFileClose(file_);
  free_block();
  pfree(this);
}

}  // namespace hll::pg
