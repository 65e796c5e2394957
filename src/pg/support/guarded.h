// Going on after an error.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "access/xact.h"
#include "utils/resowner.h"
}

namespace hll::pg {

// Runs a step in a subtransaction, and returns the error that undid it, or null. The step allocates
// in the caller's context.
template <typename Step>
const ErrorData* error_or_cancellation_of(Step step) {
  MemoryContext context = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  const ErrorData* volatile error = nullptr;
  BeginInternalSubTransaction(nullptr);
  MemoryContextSwitchTo(context);
  PG_TRY();
  {
    step();
    ReleaseCurrentSubTransaction();
  }
  PG_CATCH();
  {
    MemoryContextSwitchTo(context);
    error = CopyErrorData();
    FlushErrorState();
    RollbackAndReleaseCurrentSubTransaction();
  }
  PG_END_TRY();
  MemoryContextSwitchTo(context);
  CurrentResourceOwner = owner;
  return error;
}

// The same, but a cancellation is not caught.
template <typename Step>
const ErrorData* error_of(Step step) {
  const ErrorData* error = error_or_cancellation_of(step);
  if (error != nullptr && error->sqlerrcode == ERRCODE_QUERY_CANCELED) {
    ReThrowError(const_cast<ErrorData*>(error));
  }
  return error;
}

// Returns false if the step overflowed or met a bad argument. It may call only PostgreSQL's own
// arithmetic or conversions of text, which hold nothing but memory when they fail. So the error can
// be caught without a subtransaction, which a parallel query could not start.
template <typename Step>
bool try_arithmetic(Step step) {
  MemoryContext context = CurrentMemoryContext;
  volatile bool has_succeeded = true;
  PG_TRY();
  { step(); }
  PG_CATCH();
  {
    const int category = ERRCODE_TO_CATEGORY(geterrcode());
    if (category != ERRCODE_DATA_EXCEPTION && category != ERRCODE_FEATURE_NOT_SUPPORTED) {
      PG_RE_THROW();
    }
    MemoryContextSwitchTo(context);
    FlushErrorState();
    has_succeeded = false;
  }
  PG_END_TRY();
  return has_succeeded;
}

}  // namespace hll::pg
