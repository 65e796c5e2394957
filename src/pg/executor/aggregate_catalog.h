// What the catalog says of an aggregate.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "nodes/parsenodes.h"
}

namespace hll::pg {

struct AggregateEntry {
  Oid state_type;
  Oid transition;
  Oid final;
  Oid combine;
  Oid serialize;
  Oid deserialize;
  bool is_plain;  // It has no direct or extra arguments, and reading its state leaves that alone.
  char* initial_value;

  static AggregateEntry of(Oid aggregate);
};

// As the stock plan does when it starts.
void check_may_execute(Oid function, Oid role, ObjectType kind);
void check_may_aggregate(Oid aggregate);
void check_may_evaluate(Node* expression);

}  // namespace hll::pg
