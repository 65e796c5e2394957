// The rows of a hash join that must wait for a later pass, split into pairs of files by their keys'
// hash. A pass joins one pair, and splits what it cannot keep by the hash's next bits.
#pragma once

#include "pg/batch/scan/row_store.h"

namespace hll::pg {

class JoinSpill {
 public:
  JoinSpill(TupleDesc inner_shape, TupleDesc outer_shape, size_t memory_limit);

  // How large an inner side it can split into parts that all fit.
  static double most_bytes_in_one_split(size_t memory_limit);

  void add_inner(const Batch& batch, int row, uint32 hash);
  // Whether inner rows are waiting that an outer row with that hash could match.
  bool awaits(uint32 hash) const { return writing_ != nullptr && pair_for(hash).inner != nullptr; }
  // The row's last column becomes `has_match`.
  void add_outer(const Batch& batch, int row, bool has_match, uint32 hash);
  bool is_writing() const { return writing_ != nullptr; }

  // Ends the current pass, and starts one on a waiting pair. False if there is none.
  bool next_pass();
  BatchSource* inner() { return &inner_; }
  BatchSource* outer() { return &outer_; }

  void clear();

 private:
  struct Pair {
    Tuplestorestate* inner;
    Tuplestorestate* outer;
    int used_bits;
  };

  // Once the bits are used up, all rows stay in one pair. Each pass still keeps some of them.
  Pair& pair_for(uint32 hash) const {
    return writing_[uint64{hash} >> std::min(used_bits_, 32) & ((1U << bits_) - 1)];
  }

  MemoryContext context_ = CurrentMemoryContext;
  RowStore inner_;
  RowStore outer_;
  int bits_;
  int used_bits_ = 0;
  Pair* writing_ = nullptr;
  List* waiting_ = NIL;
};

}  // namespace hll::pg
