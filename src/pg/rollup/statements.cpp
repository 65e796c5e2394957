#include "pg/rollup/statements.h"

#include <algorithm>

extern "C" {
#include "access/xact.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "utils/rel.h"
}

namespace hll::pg {
namespace {

struct Statement {
  Statement* outer;
  // It holds only rows of this subtransaction, so they are rolled back together.
  SubTransactionId subtransaction;
  MemoryContext context;
  List* captures;
};

Statement* innermost = nullptr;

Statement* current_statement() {
  return innermost != nullptr && innermost->subtransaction == GetCurrentSubTransactionId()
             ? innermost
             : nullptr;
}

bool will_flush(const TriggerData& begin) {
  const TriggerDesc* triggers = begin.tg_relation->trigdesc;
  return std::any_of(triggers->triggers, triggers->triggers + triggers->numtriggers,
                     [&](const Trigger& other) {
                       return other.tgfoid == begin.tg_trigger->tgfoid &&
                              other.tgenabled == begin.tg_trigger->tgenabled &&
                              TRIGGER_TYPE_MATCHES(other.tgtype, TRIGGER_TYPE_STATEMENT,
                                                   TRIGGER_TYPE_AFTER, TRIGGER_TYPE_INSERT);
                     });
}

void begin_statement() {
  MemoryContext context =
      AllocSetContextCreate(CurTransactionContext, "hll statement", ALLOCSET_DEFAULT_SIZES);
  innermost = new (MemoryContextAlloc(context, sizeof(Statement)))
      Statement{innermost, GetCurrentSubTransactionId(), context, NIL};
}

void flush_statement() {
  Statement* statement = current_statement();
  if (statement == nullptr) return;
  innermost = statement->outer;
  foreach_ptr (Capture, capture, statement->captures) capture->flush();
  MemoryContextDelete(statement->context);
}

void on_transaction_event(XactEvent event, void* /*unused*/) {
  if (innermost == nullptr) return;
  if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
    ereport(ERROR, errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
            errmsg("new rows have not reached a roll-up"),
            errhint("Restore the triggers that hll_create_rollup made."));
  }
  innermost = nullptr;
}

void on_subtransaction_event(SubXactEvent event, SubTransactionId subtransaction,
                             SubTransactionId /*parent*/, void* /*unused*/) {
  while (event == SUBXACT_EVENT_ABORT_SUB && innermost != nullptr &&
         innermost->subtransaction >= subtransaction) {
    innermost = innermost->outer;
  }
}

}  // namespace

Capture* held_capture(Oid query) {
  Statement* statement = current_statement();
  if (statement == nullptr) return nullptr;
  foreach_ptr (Capture, capture, statement->captures) {
    if (capture->query() == query) return capture;
  }
  MemoryContext caller = MemoryContextSwitchTo(statement->context);
  auto* capture = create<Capture>(query);
  statement->captures = lappend(statement->captures, capture);
  MemoryContextSwitchTo(caller);
  return capture;
}

void init_statements() {
  RegisterXactCallback(on_transaction_event, nullptr);
  RegisterSubXactCallback(on_subtransaction_event, nullptr);
}

// Before and after each INSERT, COPY or MERGE that names the source.
HLL_FUNCTION(hll_rollup_statement) {
  const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
  if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_STATEMENT(trigger->tg_event)) {
    ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
            errmsg("hll_rollup_statement must be a statement trigger"));
  }
  if (TRIGGER_FIRED_AFTER(trigger->tg_event)) {
    flush_statement();
  } else if (will_flush(*trigger)) {
    begin_statement();
  }
  PG_RETURN_POINTER(nullptr);
}

}  // namespace hll::pg
