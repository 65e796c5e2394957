// A log has an entry for each row that was removed or put back. It takes eight bytes a row, and is
// all that retention needs. Only a transaction that goes on to insert makes a hash table of it.
#include "pg/rollup/capture/removed_rows.h"
#include "pg/support/scratch.h"

extern "C" {
#include "access/xact.h"
}

namespace hll::pg {
namespace {

// A log entry is a hash, with this bit set if the row was put back.
constexpr uint64 kWasPutBack = 1;

class RemovedRows {
 public:
  void append(uint64 entry) {
    const SubTransactionId current = GetCurrentSubTransactionId();
    if (starts_ == nullptr || starts_->subtransaction < current) {
      in_context(TopTransactionContext, [&] {
        starts_ = create<Start>(Start{current, length_, starts_});
      });
    }
    if (length_ == capacity_) {
      const size_t bytes = 2 * capacity_ * sizeof(uint64);
      log_ = static_cast<uint64*>(repalloc_huge(log_, bytes));
      capacity_ *= 2;
    }
    log_[length_++] = entry;
  }

  bool is_outstanding(uint64 hash) {
    for (; indexed_ < length_; ++indexed_) {
      CHECK_FOR_INTERRUPTS();
      apply(log_[indexed_], 1);
    }
    return slot_of(hash)->outstanding > 0;
  }

  // This allocates nothing, since it runs during a rollback.
  void undo(SubTransactionId subtransaction) {
    for (; starts_ != nullptr && starts_->subtransaction >= subtransaction;
         starts_ = starts_->earlier) {
      length_ = starts_->length;
    }
    for (; indexed_ > length_; --indexed_) apply(log_[indexed_ - 1], -1);
  }

  bool is_empty() const { return length_ == 0; }

 private:
  // Where a subtransaction's entries begin.
  struct Start {
    SubTransactionId subtransaction;
    size_t length;
    Start* earlier;
  };
  struct Slot {
    uint64 hash;  // 0 while it is free.
    int64 outstanding;
  };
  static constexpr size_t kFirstSize = 64;

  static Slot* new_slots(size_t count) {
    return static_cast<Slot*>(MemoryContextAllocExtended(
        TopTransactionContext, count * sizeof(Slot), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO));
  }

  Slot* slot_of(uint64 hash) const {
    size_t index = hash >> 2U;
    while (slots_[index &= slot_count_ - 1].hash != 0 && slots_[index].hash != hash) ++index;
    return &slots_[index];
  }

  void grow() {
    Slot* old = slots_;
    slots_ = new_slots(2 * slot_count_);
    slot_count_ *= 2;
    for (size_t i = 0; i < slot_count_ / 2; ++i) {
      if (old[i].hash != 0) *slot_of(old[i].hash) = old[i];
    }
    pfree(old);
  }

  void apply(uint64 entry, int direction) {
    const uint64 hash = entry & ~kWasPutBack;
    if (direction > 0 && 4 * used_slots_ >= 3 * slot_count_) grow();
    Slot* slot = slot_of(hash);
    used_slots_ += size_t{slot->hash == 0};
    *slot = {hash, slot->outstanding + (entry == hash ? direction : -direction)};
  }

  size_t length_ = 0;
  size_t capacity_ = kFirstSize;
  uint64* log_ = allocate_zeroed<uint64>(kFirstSize);
  Start* starts_ = nullptr;

  size_t indexed_ = 0;  // How much of the log is in the table.
  size_t used_slots_ = 0;
  size_t slot_count_ = kFirstSize;
  Slot* slots_ = new_slots(kFirstSize);
};

RemovedRows* removed_rows = nullptr;

// Never 0, and without the log's own bit.
uint64 as_entry(uint64 hash) { return (hash | 2U) & ~kWasPutBack; }

}  // namespace

bool has_removed_rows() { return removed_rows != nullptr && !removed_rows->is_empty(); }

void note_removed_row(uint64 hash) {
  if (removed_rows == nullptr) {
    in_context(TopTransactionContext, [] { removed_rows = create<RemovedRows>(); });
  }
  removed_rows->append(as_entry(hash));
}

bool put_back_row(uint64 hash) {
  if (!removed_rows->is_outstanding(as_entry(hash))) return false;
  removed_rows->append(as_entry(hash) | kWasPutBack);
  return true;
}

void undo_removed_rows(SubTransactionId subtransaction) {
  if (removed_rows != nullptr) removed_rows->undo(subtransaction);
}

void forget_removed_rows() { removed_rows = nullptr; }

}  // namespace hll::pg
