// Which tuples a scan of a heap gives, a page at a time.
//
// The plan keeps its ordinary scan node, and that node's scans of the heap and the index. So
// rights, predicate locks and the sharing of pages among workers all stay PostgreSQL's.
#pragma once

#include "pg/batch/scan/pinned_tuples.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace hll::pg {

class HeapPages {
 public:
  // Adds the next page. False at the end.
  virtual bool next(PinnedTuples* into) = 0;
  virtual void restart() {}
};

// Whether it is a sequential, index or bitmap scan that can be read so.
bool has_heap_pages(const PlanState* node);
// Those that a page's tuples may have to be checked against again.
List* index_conditions_of(const Plan* scan);

// Makes the node give its tuples as they are, in its scan slot, without conditions or outputs.
void strip_scan(PlanState* node);

// `run` is the stripped node's own function. An index or bitmap scan must have just given its first
// tuple, so that PostgreSQL has set it up. A sequential one must not have started.
HeapPages* heap_pages_of(PlanState* node, ExecProcNodeMtd run);

}  // namespace hll::pg
