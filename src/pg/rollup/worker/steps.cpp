#include "pg/rollup/worker/steps.h"

extern "C" {
#include "storage/proc.h"
#include "utils/portal.h"
}

namespace hll::pg {

void begin_worker_transaction() {
  SetCurrentStatementStartTimestamp();
  StartTransactionCommand();
  PushActiveSnapshot(GetTransactionSnapshot());
  if (StatementTimeout > 0) enable_timeout_after(STATEMENT_TIMEOUT, StatementTimeout);
}

const ErrorData* recover_from_error(MemoryContext context) {
  HOLD_INTERRUPTS();
  MemoryContextSwitchTo(context);
  const ErrorData* error = CopyErrorData();
  FlushErrorState();
  in_context(context, AbortOutOfAnyTransaction);
  PortalContext = nullptr;
  RESUME_INTERRUPTS();
  return error;
}

}  // namespace hll::pg
