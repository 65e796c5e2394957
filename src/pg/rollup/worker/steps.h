// Running one step of a worker's job, within the limits of the worker and of the owner.
#pragma once

#include "pg/support/guarded.h"
#include "pg/support/scratch.h"

extern "C" {
#include "utils/snapmgr.h"
#include "utils/timeout.h"
}

namespace hll::pg {

// Starts the owner's statement_timeout too.
void begin_worker_transaction();

// The step gets a subtransaction, since aborting the whole would release the lock on the database.
template <typename Step>
void in_transaction(Step step) {
  in_context(CurrentMemoryContext, begin_worker_transaction);
  const ErrorData* error = error_or_cancellation_of([&] { with_scratch_memory(step); });
  PopActiveSnapshot();
  in_context(CurrentMemoryContext, CommitTransactionCommand);
  if (error != nullptr) ReThrowError(const_cast<ErrorData*>(error));
}

// Ends whatever transaction the error has interrupted, and returns a copy of it.
const ErrorData* recover_from_error(MemoryContext context);

// For a step that runs transactions of its own. Returns the error that stopped it, or null.
template <typename Step>
const ErrorData* error_of_transactions(Step step) {
  MemoryContext context = CurrentMemoryContext;
  const ErrorData* volatile error = nullptr;
  PG_TRY();
  { step(); }
  PG_CATCH();
  { error = recover_from_error(context); }
  PG_END_TRY();
  disable_timeout(STATEMENT_TIMEOUT, false);
  return error;
}

}  // namespace hll::pg
