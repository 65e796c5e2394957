#include <algorithm>
#include <utility>

#include "pg/batch/scan/heap_pages.h"

extern "C" {
#include "access/genam.h"
#include "access/heapam.h"
#include "access/syncscan.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

// Stands in where a table's statistics are not kept.
PgStat_TableCounts uncounted;

PgStat_TableCounts& counts_of(Relation relation) {
  if (relation->pgstat_info == nullptr) return uncounted;
#if PG_VERSION_NUM >= 160000
  return relation->pgstat_info->counts;
#else
  return relation->pgstat_info->t_counts;
#endif
}

#if PG_VERSION_NUM >= 160000
constexpr auto kReturned = &PgStat_TableCounts::tuples_returned;
constexpr auto kFetched = &PgStat_TableCounts::tuples_fetched;
#else
constexpr auto kReturned = &PgStat_TableCounts::t_tuples_returned;
constexpr auto kFetched = &PgStat_TableCounts::t_tuples_fetched;
#endif

// Runs a step while the page is locked. It is told whether every tuple there is visible, and can be
// read without more ado: a serializable transaction must note each one.
template <typename Step>
pg_attribute_always_inline void with_locked_page(const ScanState* node, Buffer buffer, Step step) {
  Snapshot snapshot = node->ps.state->es_snapshot;
  Page page = BufferGetPage(buffer);
  heap_page_prune_opt(node->ss_currentRelation, buffer);
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
#if PG_VERSION_NUM < 170000
  TestForOldSnapshot(snapshot, node->ss_currentRelation, page);
#endif
  step(page,
       PageIsAllVisible(page) && !snapshot->takenDuringRecovery && !IsolationIsSerializable());
  LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
}

// It takes the order of the pages from the node's heap scan, and lists their tuples itself.
class SequentialPages final : public HeapPages {
 public:
  explicit SequentialPages(ScanState* node) : node_(node) {}

  bool next(PinnedTuples* into) override {
    TableScanDesc& scan = node_->ss_currentScanDesc;
    if (scan == nullptr) {
      scan = table_beginscan(node_->ss_currentRelation, node_->ps.state->es_snapshot, 0, nullptr);
    }
    const Buffer buffer = next_buffer(reinterpret_cast<HeapScanDesc>(scan));
    if (!BufferIsValid(buffer)) return false;
    const int earlier = into->count;
    with_locked_page(node_, buffer, [&](auto page, bool is_all_visible) {
      const size_t last = PageGetMaxOffsetNumber(page);
      const auto add_those = [&](auto passes) {
        into->add_page(buffer, [=](auto add) {
#pragma GCC unroll 4
          for (size_t offset = FirstOffsetNumber; offset <= last; ++offset) {
            if (likely(ItemIdIsNormal(PageGetItemId(page, offset))) && passes(offset)) add(offset);
          }
        });
      };
      if (is_all_visible) return add_those([](OffsetNumber /*offset*/) { return true; });
      add_those([=](OffsetNumber offset) { return is_visible(buffer, offset); });
    });
    counts_of(node_->ss_currentRelation).*kReturned += into->count - earlier;
    return true;
  }

  void restart() override { pages_read_ = 0; }

 private:
#if PG_VERSION_NUM >= 170000
  Buffer next_buffer(HeapScanDesc heap) {
    ++pages_read_;
    return read_stream_next_buffer(heap->rs_read_stream, nullptr);
  }
#else
  Buffer next_buffer(HeapScanDesc heap) {
    Relation table = heap->rs_base.rs_rd;
    BlockNumber block = InvalidBlockNumber;
    if (auto* shared = reinterpret_cast<ParallelBlockTableScanDesc>(heap->rs_base.rs_parallel)) {
      if (pages_read_ == 0) {
        table_block_parallelscan_startblock_init(table, heap->rs_parallelworkerdata, shared);
      }
      block = table_block_parallelscan_nextpage(table, heap->rs_parallelworkerdata, shared);
    } else if (heap->rs_nblocks > 0) {
      // After the last page it reports the first, so that the next scan starts there too.
      block = (uint64{heap->rs_startblock} + pages_read_) % heap->rs_nblocks;
      if ((heap->rs_base.rs_flags & SO_ALLOW_SYNC) != 0) ss_report_location(table, block);
      if (pages_read_ == heap->rs_nblocks) block = InvalidBlockNumber;
    }
    ++pages_read_;
    return block == InvalidBlockNumber
               ? InvalidBuffer
               : ReadBufferExtended(table, MAIN_FORKNUM, block, RBM_NORMAL, heap->rs_strategy);
  }
#endif

  bool is_visible(Buffer buffer, OffsetNumber offset) const {
    Page page = BufferGetPage(buffer);
    Relation table = node_->ss_currentRelation;
    Snapshot snapshot = node_->ps.state->es_snapshot;
    ItemId item = PageGetItemId(page, offset);
    HeapTupleData tuple{ItemIdGetLength(item),
                        {},
                        RelationGetRelid(table),
                        reinterpret_cast<HeapTupleHeader>(PageGetItem(page, item))};
    ItemPointerSet(&tuple.t_self, BufferGetBlockNumber(buffer), offset);
    const bool visible = HeapTupleSatisfiesVisibility(&tuple, snapshot, buffer);
    if (IsolationIsSerializable()) {
      HeapCheckForSerializableConflictOut(visible, table, &tuple, buffer, snapshot);
    }
    return visible;
  }

  ScanState* node_;
  BlockNumber pages_read_ = 0;
};

// Fetching a page's first tuple makes the heap list all that are visible on it.
class BitmapPages final : public HeapPages {
 public:
  BitmapPages(BitmapHeapScanState* node, ExecProcNodeMtd run) : node_(node), run_(run) {}

  bool next(PinnedTuples* into) override {
    const TupleTableSlot* first =
        std::exchange(has_tuple_, false) ? node_->ss.ss_ScanTupleSlot : run_(&node_->ss.ps);
    if (TupIsNull(first)) return false;
#if PG_VERSION_NUM >= 180000
    into->need_recheck |= node_->recheck;
#else
    into->need_recheck |= node_->tbmres->recheck;
#endif
    auto* heap = reinterpret_cast<HeapScanDesc>(node_->ss.ss_currentScanDesc);
    IncrBufferRefCount(heap->rs_cbuf);
    into->add_page(heap->rs_cbuf,
                   [=](auto add) { std::for_each_n(heap->rs_vistuples, heap->rs_ntuples, add); });
    // The heap now behaves as if it had returned them all.
    heap->rs_cindex = heap->rs_ntuples;
    counts_of(node_->ss.ss_currentRelation).*kFetched += heap->rs_ntuples - 1;
    return true;
  }

  void restart() override { has_tuple_ = true; }

 private:
  BitmapHeapScanState* node_;
  ExecProcNodeMtd run_;
  bool has_tuple_ = true;
};

// Keeps the index's order, and visits a page once for each run of its tuples there.
class IndexPages final : public HeapPages {
 public:
  explicit IndexPages(IndexScanState* node)
      : node_(node),
        direction_(ScanDirectionIsBackward(castNode(IndexScan, node->ss.ps.plan)->indexorderdir)
                       ? BackwardScanDirection
                       : ForwardScanDirection) {}

  bool next(PinnedTuples* into) override {
    if (std::exchange(has_tuple_, false)) {
      const auto* slot = reinterpret_cast<BufferHeapTupleTableSlot*>(node_->ss.ss_ScanTupleSlot);
      IncrBufferRefCount(slot->buffer);
      into->add_page(slot->buffer,
                     [=](auto add) { add(ItemPointerGetOffsetNumber(&slot->base.tuple->t_self)); });
      next_ = index_getnext_tid(node_->iss_ScanDesc, direction_);
      return true;
    }
    if (next_ == nullptr) return false;
    const BlockNumber block = ItemPointerGetBlockNumber(next_);
    OffsetNumber offsets[MaxHeapTuplesPerPage];
    size_t count = 0;
    do {
      offsets[count++] = ItemPointerGetOffsetNumber(next_);
      into->need_recheck |= node_->iss_ScanDesc->xs_recheck;
      next_ = index_getnext_tid(node_->iss_ScanDesc, direction_);
    } while (next_ != nullptr && ItemPointerGetBlockNumber(next_) == block &&
             count < std::size(offsets));
    const int earlier = into->count;
    add_visible(ReadBuffer(node_->ss.ss_currentRelation, block), offsets, count, into);
    counts_of(node_->iss_RelationDesc).*kFetched += into->count - earlier;
    return true;
  }

  void restart() override { has_tuple_ = true; }

 private:
  // The index points at the first of a row's versions on the page.
  void add_visible(Buffer buffer, const OffsetNumber* offsets, size_t count, PinnedTuples* into) {
    with_locked_page(&node_->ss, buffer, [&](auto page, bool is_all_visible) {
      const OffsetNumber last = PageGetMaxOffsetNumber(page);
      into->add_page(buffer, [&](auto add) {
        std::for_each_n(offsets, count, [&](OffsetNumber offset) {
          if (is_all_visible && offset <= last && ItemIdIsNormal(PageGetItemId(page, offset))) {
            return add(offset);
          }
          ItemPointerData place;
          HeapTupleData version;
          ItemPointerSet(&place, BufferGetBlockNumber(buffer), offset);
          if (heap_hot_search_buffer(&place, node_->ss.ss_currentRelation, buffer,
                                     node_->ss.ps.state->es_snapshot, &version, nullptr, true)) {
            add(ItemPointerGetOffsetNumber(&place));
          }
        });
      });
    });
  }

  IndexScanState* node_;
  ScanDirection direction_;
  bool has_tuple_ = true;
  ItemPointer next_ = nullptr;
};

}  // namespace

bool has_heap_pages(const PlanState* node) {
  if (IsA(node, IndexScanState)) {
    if (reinterpret_cast<const IndexScan*>(node->plan)->indexorderby != NIL) return false;
  } else if (IsA(node, BitmapHeapScanState)) {
    // It would leave out the pages where no column is needed.
    if (node->plan->qual == NIL && node->plan->targetlist == NIL) return false;
  } else if (!IsA(node, SeqScanState)) {
    return false;
  }
  // Only with an MVCC snapshot does a tuple stay visible once its page is unlocked.
  const SnapshotData* snapshot = node->state->es_snapshot;
  return reinterpret_cast<const ScanState*>(node)->ss_currentRelation->rd_tableam ==
             GetHeapamTableAmRoutine() &&
         snapshot != nullptr && IsMVCCSnapshot(snapshot);
}

List* index_conditions_of(const Plan* scan) {
  if (IsA(scan, IndexScan)) return reinterpret_cast<const IndexScan*>(scan)->indexqualorig;
  if (IsA(scan, BitmapHeapScan)) {
    return reinterpret_cast<const BitmapHeapScan*>(scan)->bitmapqualorig;
  }
  return NIL;
}

void strip_scan(PlanState* node) {
  node->qual = nullptr;
  node->ps_ProjInfo = nullptr;
  if (IsA(node, BitmapHeapScanState)) castNode(BitmapHeapScanState, node)->bitmapqualorig = nullptr;
}

HeapPages* heap_pages_of(PlanState* node, ExecProcNodeMtd run) {
  if (IsA(node, IndexScanState)) return create<IndexPages>(castNode(IndexScanState, node));
  if (IsA(node, SeqScanState)) return create<SequentialPages>(&castNode(SeqScanState, node)->ss);
  return create<BitmapPages>(castNode(BitmapHeapScanState, node), run);
}

}  // namespace hll::pg
