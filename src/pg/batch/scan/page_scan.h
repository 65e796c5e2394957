// A scan of a heap whose rows are taken straight from its pages.
#pragma once

#include "pg/batch/scan/batch_source.h"
#include "pg/batch/scan/heap_pages.h"

namespace hll::pg {

bool can_scan_by_pages(PlanState* node);

// Gives what the node would: those outputs, for the rows that meet its conditions.
BatchSource* scan_by_pages(PlanState* node, const List* outputs, HeapPages* pages,
                           ExprContext* context);

}  // namespace hll::pg
