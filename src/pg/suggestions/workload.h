// The queries for which roll-ups are wanted.
#pragma once

#include "pg/support/guarded.h"
#include "pg/support/roles.h"

extern "C" {
#include "access/xact.h"
#include "utils/array.h"
}

namespace hll::pg {

struct WantedQuery {
  int number;  // From 1.
  const char* text;
  Oid role;                  // The one that runs it.
  const char* why_unserved;  // The first reason that has been found.

  void note_reason(const char* reason) {
    if (why_unserved == nullptr) why_unserved = reason;
  }

  // Planning a query can call its functions, which must have only its role's rights, and must not
  // write. An error becomes the query's reason, and gives false.
  template <typename Step>
  bool examine(Step step) {
    const ErrorData* error = error_of([&] {
      // The end of the subtransaction puts this back.
      XactReadOnly = true;
      as_role(role, step);
    });
    if (error != nullptr) note_reason(psprintf("the query fails: %s", error->message));
    return error == nullptr;
  }
};

// Each gives a List of WantedQuery.
List* queries_in(ArrayType* texts);
// The costliest statements in pg_stat_statements that may summarize the table. A NOTICE numbers
// them.
List* recorded_queries_on(Oid table);

// A WantedQuery's text as the planner would get it, for examine().
Query* analyzed_and_rewritten(const char* text);

}  // namespace hll::pg
