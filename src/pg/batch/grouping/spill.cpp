#include <algorithm>

#include "pg/batch/grouping/spill.h"
#include "pg/support/scratch.h"

extern "C" {
#include "port/pg_bitutils.h"
}

namespace hll::pg {

void Spill::start_writing() {
  Assert(can_split());
  if (context_ == nullptr) {
    context_ = AllocSetContextCreate(parent_, "hll spill", ALLOCSET_SMALL_SIZES);
  }
  const int affordable = pg_leftmost_one_pos64(memory_limit_ / 8 / SpillFile::kMemory | 1U);
  bits_ = std::clamp(affordable, kFewestBits, std::min(kMostBits, kHashBits - used_bits_));
  in_context(context_, [&] {
    writing_ = allocate_zeroed<SpillFile*>(1U << bits_);
    for (int i = 0; i < 1 << bits_; ++i) writing_[i] = create<SpillFile>(used_bits_ + bits_);
  });
}

bool Spill::next_pass() {
  if (reading_ != nullptr) reading_->close();
  reading_ = nullptr;
  if (writing_ != nullptr) {
    in_context(context_, [&] {
      for (int i = 0; i < 1 << bits_; ++i) {
        disk_bytes_ += writing_[i]->finish();
        waiting_ = lappend(waiting_, writing_[i]);
      }
    });
    pfree(writing_);
    writing_ = nullptr;
  }
  if (waiting_ == NIL) return false;
  // The newest first, so that few files are open at once.
  reading_ = static_cast<SpillFile*>(llast(waiting_));
  waiting_ = list_delete_last(waiting_);
  used_bits_ = reading_->used_bits();
  return true;
}

void Spill::clear() {
  while (next_pass()) {
  }
  used_bits_ = 0;
  if (context_ != nullptr) MemoryContextDelete(context_);
  context_ = nullptr;
}

}  // namespace hll::pg
