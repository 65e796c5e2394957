// Running SQL. SPI must be connected, unless stated.
#pragma once

#include <initializer_list>

#include "pg/support/scratch.h"

extern "C" {
#include "catalog/pg_type.h"
#include "executor/spi.h"
}

namespace hll::pg {

struct Argument {
  Oid type;
  Datum value;
};

inline Argument oid_argument(Oid object) { return {OIDOID, ObjectIdGetDatum(object)}; }

// What the step allocates in the current context is freed afterwards.
template <typename Step>
void with_spi(Step step) {
  SPI_connect();
  step();
  SPI_finish();
}

// Returns the number of rows processed.
uint64 execute(const char* statement, std::initializer_list<Argument> arguments = {});

// As execute(), but it sees other transactions as the active snapshot does.
uint64 execute_in_snapshot(const char* statement, std::initializer_list<Argument> arguments = {});

// A kept plan serves the next query with the same text. That suits a short and frequent one, whose
// plan does not depend on its arguments.
enum class Planning : uint8_t { kAfresh, kKept };

// Runs a SELECT under the active snapshot.
void select_into(DestReceiver* receiver, const char* query,
                 std::initializer_list<Argument> arguments, Planning planning);

// Gives each row to a visitor, deformed, and in the memory context in which it was made.
template <typename Visitor>
struct RowReceiver {
  DestReceiver methods = *None_Receiver;
  Visitor* visit;
  MemoryContext caller = CurrentMemoryContext;

  explicit RowReceiver(Visitor* visitor) : visit(visitor) {
    methods.mydest = DestTuplestore;
    methods.receiveSlot = [](TupleTableSlot* row, DestReceiver* own_methods) {
      const auto* self = reinterpret_cast<RowReceiver*>(own_methods);
      slot_getallattrs(row);
      in_context(self->caller, [&] { (*self->visit)(*row); });
      return true;
    };
  }
};

// Only one row of the SELECT is in memory at a time. `visit` must not use SPI.
template <typename Visitor>
void for_each_row(const char* query, std::initializer_list<Argument> arguments, Visitor visit,
                  Planning planning = Planning::kAfresh) {
  RowReceiver receiver(&visit);
  select_into(&receiver.methods, query, arguments, planning);
}

inline NullableDatum field_in(const TupleTableSlot& row, int column) {
  Assert(column < row.tts_nvalid);
  return {row.tts_isnull[column] ? 0 : row.tts_values[column], row.tts_isnull[column]};
}

// Runs a planned SELECT under the active snapshot, and returns the shape of its rows. This needs no
// SPI.
TupleDesc run_plan(PlannedStmt* plan, const char* text, DestReceiver* receiver);

// From the last statement's result, counting from 0. It is 0 for NULL.
Datum result_field(uint64 row, int column);

enum class Placeholders : uint8_t { kRefused, kAllowed };  // Such as $1.

// Parses and analyzes one SELECT, and runs nothing.
Query* analyze_select(const char* text, Placeholders placeholders = Placeholders::kRefused);

// Schema-qualified and quoted.
const char* sql_name(Oid relation);
// Quoted. Columns are numbered from 1.
const char* sql_name_of_column(Oid relation, int number);

// A constant that follows the relation through renames and dumps.
inline const char* regclass_sql(Oid relation) {
  return psprintf("%s::regclass", quote_literal_cstr(sql_name(relation)));
}

// Takes back what default privileges gave others on a new relation.
void make_private(Oid relation);

}  // namespace hll::pg
