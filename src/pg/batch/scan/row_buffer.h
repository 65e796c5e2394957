// Single rows, collected into a batch.
#pragma once

#include "pg/batch/rows/batch.h"

extern "C" {
#include "access/tupdesc.h"
}

namespace hll::pg {

inline List* numbers_up_to(int last) {
  List* numbers = NIL;
  for (int number = 1; number <= last; ++number) numbers = lappend_int(numbers, number);
  return numbers;
}

class RowBuffer {
 public:
  explicit RowBuffer(TupleDesc shape) : RowBuffer(shape, numbers_up_to(shape->natts)) {}
  // It keeps only the columns with those numbers.
  RowBuffer(TupleDesc shape, const List* wanted);

  int last_column() const { return last_column_; }

  // Returns whether there is room for another row. If not, the batch may point into this one.
  bool add(const Datum* values, const bool* nulls);

  Batch batch() const { return {columns_, count_}; }
  void clear();

 private:
  struct Kept {
    int index;
    Storage storage;
    VectorBuffer buffer;
  };

  int width_;
  int last_column_ = 0;
  MemoryContext copies_;
  Kept* kept_;
  Vector* columns_;
  int count_ = 0;
  size_t bytes_ = 0;
};

}  // namespace hll::pg
