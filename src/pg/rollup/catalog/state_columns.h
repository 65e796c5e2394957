// The columns of a roll-up's state table.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "access/tupdesc.h"
}

namespace hll::pg {

// Each kind of row uses only some. RollupState and Voucher explain them.
enum StateColumn : uint8_t {
  kStateSecret,
  kStateOrigin,
  kStateStamp,
  kStateEarliest,
  kStateLatest,
  kStateWrittenAt,
  kStateLeaf,
  kStateFile,
  kStateProtected,
  kStateHadGroups,
  kStateKind,
  kStateNote,
  kStateOutline,
  kStateWidthOf32,

  kStateDepartedEvents = kStateWidthOf32,
  kStateOldestEvent,
  kStateVoucherWidth,

  kStateMeaning = kStateVoucherWidth,
  kStateGuardVersions,
  kStatePendingFile,
  kStateSealedUntil,
  kStateBirthmark,
  kStateHasNewSource,
  kStateKeptRefresh,
  kStateKeptSince,
  kStateRestUntil,
  kStateRecountTime,
  kStateFailures,
  kStateRetryAt,
  kStateExpiredUntil,
  kStateFirstPeriod,
  kStateWidth,
};

// Release 3.2 kept several facts in one column. Its rows are met until the first refresh, and in
// its dumps. Returns kStateWidth for a fact that it did not keep.
StateColumn place_in_3_2(StateColumn column);

// Its name and type.
const char* state_column_sql(int column);
bool has_state_columns(TupleDesc table, bool is_from_3_2);

}  // namespace hll::pg
