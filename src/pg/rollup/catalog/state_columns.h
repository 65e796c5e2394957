// The columns of a roll-up's state table.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "access/tupdesc.h"
}

namespace hll::pg {

// Each kind of row uses only some.
enum StateColumn : uint8_t {
  kStateSecret,
  kStateOrigin,
  kStateStamp,
  kStateEarliest,
  kStateLatest,
  kStateTime,
  kStateLeaf,
  kStateFile,
  kStateProtected,
  kStateHadGroups,
  kStateKind,
  kStateNote,
  kStateOutline,
  kStateWidth,
};
// The head row has no span of times, so that column is free there.
constexpr StateColumn kStateGuardVersions = kStateLatest;

const char* state_columns_sql();
bool has_state_columns(TupleDesc table);

}  // namespace hll::pg
