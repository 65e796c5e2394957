#include "pg/rollup/catalog/state_columns.h"
#include "pg/support/catalog.h"

extern "C" {
#include "catalog/pg_type.h"
}

namespace hll::pg {
namespace {

constexpr struct {
  const char* name;
  Oid type;
  StateColumn place_in_3_2 = kStateWidth;
} kStateColumns[kStateWidth] = {{"secret", UUIDOID},
                                {"origin", INT8OID},
                                {"stamp", INT8OID},
                                {"earliest", INT8OID},
                                {"latest", INT8OID},
                                {"written_at", TIMESTAMPTZOID},
                                {"leaf", OIDOID},
                                {"file", OIDOID},
                                {"protected", BOOLOID},
                                {"had_groups", BOOLOID},
                                {"kind", TEXTOID},
                                {"note", TEXTOID},
                                {"outline", TEXTARRAYOID},
                                {"departed_events", INT8OID, kStateStamp},
                                {"oldest_event", INT8OID},
                                {"meaning", INT8OID, kStateStamp},
                                {"guard_versions", INT8OID},
                                {"pending_file", OIDOID, kStateFile},
                                {"sealed_until", INT8OID, kStateEarliest},
                                {"birthmark", INT8OID},
                                {"has_new_source", BOOLOID},
                                {"kept_refresh", INT8OID, kStateStamp},
                                {"kept_since", TIMESTAMPTZOID, kStateEarliest},
                                {"rest_until", TIMESTAMPTZOID, kStateLatest},
                                {"recount_time", INT8OID},
                                {"failures", INT8OID, kStateStamp},
                                {"retry_at", TIMESTAMPTZOID, kStateLatest},
                                {"expired_until", INT8OID, kStateLatest},
                                {"first_period", TEXTOID, kStateNote}};

}  // namespace

StateColumn place_in_3_2(StateColumn column) {
  return column < kStateWidthOf32 ? column : kStateColumns[column].place_in_3_2;
}

const char* state_column_sql(int column) {
  return psprintf("%s %s", kStateColumns[column].name, format_type_be(kStateColumns[column].type));
}

bool has_state_columns(TupleDesc table, bool is_from_3_2) {
  const int width = is_from_3_2 ? kStateWidthOf32 : kStateWidth;
  bool fits = (is_from_3_2 ? table->natts : width_without_dropped_end(table)) == width;
  for (int i = 0; fits && i < width; ++i) {
    fits = TupleDescAttr(table, i)->atttypid == kStateColumns[i].type &&
           strcmp(NameStr(TupleDescAttr(table, i)->attname), kStateColumns[i].name) == 0;
  }
  return fits;
}

}  // namespace hll::pg
