// What the catalog says of an aggregate.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "catalog/pg_aggregate.h"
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

}  // namespace hll::pg
