#include "pg/batch/scan/join_spill.h"
#include "pg/support/scratch.h"

extern "C" {
#include "port/pg_bitutils.h"
}

namespace hll::pg {
namespace {

int split_bits_for(size_t memory_limit) {
  constexpr size_t kBytesOfPair = 64 * 1024;
  return std::clamp(pg_leftmost_one_pos64(memory_limit / 4 / kBytesOfPair | 1U), 3, 6);
}

}  // namespace

JoinSpill::JoinSpill(TupleDesc inner_shape, TupleDesc outer_shape, size_t memory_limit)
    : inner_(inner_shape), outer_(outer_shape), bits_(split_bits_for(memory_limit)) {}

double JoinSpill::most_bytes_in_one_split(size_t memory_limit) {
  return static_cast<double>(memory_limit << split_bits_for(memory_limit));
}

void JoinSpill::add_inner(const Batch& batch, int row, uint32 hash) {
  if (writing_ == nullptr) {
    in_context(context_, [&] { writing_ = allocate_zeroed<Pair>(1U << bits_); });
  }
  inner_.take(batch, row);
  inner_.write(&pair_for(hash).inner);
}

void JoinSpill::add_outer(const Batch& batch, int row, bool has_match, uint32 hash) {
  Assert(awaits(hash));
  TupleTableSlot* taken = outer_.take(batch, row);
  taken->tts_values[taken->tts_tupleDescriptor->natts - 1] = BoolGetDatum(has_match);
  outer_.write(&pair_for(hash).outer);
}

bool JoinSpill::next_pass() {
  inner_.restart();
  outer_.restart();
  if (writing_ != nullptr) {
    in_context(context_, [&] {
      for (const Pair* pair = writing_; pair < writing_ + (1U << bits_); ++pair) {
        if (pair->inner == nullptr) continue;
        waiting_ =
            lappend(waiting_, create<Pair>(Pair{pair->inner, pair->outer, used_bits_ + bits_}));
      }
    });
    pfree(writing_);
    writing_ = nullptr;
  }
  if (waiting_ == NIL) return false;
  // The newest first, so that few files are open at once.
  auto* pair = static_cast<Pair*>(llast(waiting_));
  waiting_ = list_delete_last(waiting_);
  inner_.open(pair->inner);
  outer_.open(pair->outer);
  used_bits_ = pair->used_bits;
  pfree(pair);
  return true;
}

void JoinSpill::clear() {
  while (next_pass()) {
  }
  used_bits_ = 0;
}

}  // namespace hll::pg
