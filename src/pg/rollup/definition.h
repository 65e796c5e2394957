// A roll-up's query, checked and taken apart.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace hll::pg {

// The roll-up's tables, and its stored query, have this column after the user's.
inline constexpr const char* kEventsColumn = "hll_events";
inline constexpr const char* kPendingEventsColumn = "hll_pending_events";
// The stored query has one more: a constant that names the pending table.
inline constexpr const char* kLinkColumn = "hll_pending_table";

struct RollupColumn {
  const char* name;
  Expr* expression;
  Aggref* aggregate;  // Null for a key. The expression may cast it to a type modifier.
  Oid equality;       // Of a key.

  bool is_key() const { return aggregate == nullptr; }
  bool is_cast() const { return !is_key() && expression != &aggregate->xpr; }
};

// Its Vars are the source's columns, with varno 1.
struct Definition {
  Oid source;
  Expr* condition;  // May be null.
  List* columns;    // The last counts the events.
  Oid pending;      // Only if it was read from its view.

  // From the user's text, by the caller's search path. Refuses what cannot be kept current.
  static Definition of_text(const char* query);
  // Leaves the view locked for reading.
  static Definition of_view(Oid view);

  int width() const { return list_length(columns); }
  const RollupColumn& column(int index) const {
    return *static_cast<RollupColumn*>(list_nth(columns, index));
  }
  Node* expressions() const;
};

}  // namespace hll::pg
