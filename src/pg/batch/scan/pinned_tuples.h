// The visible tuples of a few of a heap's pages, which stay pinned.
#pragma once

#include "pg/batch/rows/batch.h"

extern "C" {
#include "access/htup_details.h"
#include "storage/bufmgr.h"
}

namespace hll::pg {

class PinnedTuples {
 public:
  // Whether another page is likely to fit in one batch with these.
  bool wants_page() const {
    return page_count_ < kMostPages && 2 * count - first_of_page_ <= kBatchRows;
  }

  // Takes over the buffer's pin. It gets those of the page's items that `list` passes to its
  // argument.
  template <typename Lister>
  pg_attribute_always_inline void add_page(Buffer buffer, Lister list) {
    Page page = BufferGetPage(buffer);
    buffers_[page_count_++] = buffer;
    size_t next = first_of_page_ = count;
    list([&](size_t offset) {
      char* tuple = PageGetItem(page, PageGetItemId(page, offset));
      // It arrives while the next page is looked up.
      __builtin_prefetch(tuple + SizeofHeapTupleHeader);
      offsets_[next] = offset;
      tuples[next++] = reinterpret_cast<HeapTupleHeader>(tuple);
    });
    ends_[page_count_ - 1] = count = static_cast<int>(next);
  }

  void find_places() {
    for (int page = 0, i = 0; page < page_count_; ++page) {
      const BlockNumber block = BufferGetBlockNumber(buffers_[page]);
      for (; i < ends_[page]; ++i) ItemPointerSet(&places[i], block, offsets_[i]);
    }
  }

  void release() {
    while (page_count_ > 0) ReleaseBuffer(buffers_[--page_count_]);
    count = first_of_page_ = 0;
    need_recheck = false;
  }

  static constexpr int kMost = kBatchRows + MaxHeapTuplesPerPage;
  HeapTupleHeader tuples[kMost];
  ItemPointerData places[kMost];  // Only after find_places().
  int count = 0;
  bool need_recheck = false;  // The index has not made sure that all meet its conditions.

 private:
  // Well within the ring of buffers that a large scan keeps to.
  static constexpr int kMostPages = 8;

  Buffer buffers_[kMostPages];
  int ends_[kMostPages];
  int page_count_ = 0;
  int first_of_page_ = 0;
  OffsetNumber offsets_[kMost];
};

}  // namespace hll::pg
