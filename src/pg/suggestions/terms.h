// The keys and measures from which roll-ups are put together. A set of their numbers describes one.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

enum class Period : uint8_t { kMonth, kDay, kHour, kMinute };

struct Term {
  enum Kind : uint8_t { kTimeKey, kKey, kMeasure };

  int number;
  Kind kind;
  Expr* expression;  // Of the table's columns, with varno 1.
  const char* sql;
  const char* name;  // For its column.
  // How many of the queries test this key for equality.
  int filters;
  // For a time key: a roll-up that has nothing else.
  const Rollup* periods;

  // What it takes from each event.
  Expr* value() const;
};

class Terms {
 public:
  explicit Terms(Oid table) : table_(table) {}

  Oid table() const { return table_; }
  int count() const { return list_length(terms_); }
  Term& at(int number) const { return *static_cast<Term*>(list_nth(terms_, number)); }

  // These give the one term for an expression, and add it if it is new.
  Term& key(Expr* expression);
  Term& measure(Expr* aggregate);
  // Null if the column's type has no such periods.
  Term* time_key(const Var* column, Period period, const char* zone);

  // Null if the set has none.
  const Term* time_key_in(const Bitmapset* set) const;
  // A List of the set's terms, in the order of a roll-up's columns.
  List* in_order(const Bitmapset* set) const;

  // Whether a roll-up of the first set has all that one of the second has.
  bool covers(const Bitmapset* set, const Bitmapset* other) const;
  // Without the terms that follow from its other keys.
  Bitmapset* without_derived_keys(const Bitmapset* set) const;

  const char* sql_of(Expr* expression) const;
  const char* query_for(const Bitmapset* set) const;
  // A roll-up of that query which exists nowhere, and serves only to be matched.
  const Rollup& rollup_for(const Bitmapset* set) const;

 private:
  Term& add(Term::Kind kind, Expr* expression, const char* sql, const char* name);
  Term* find(Term::Kind kind, Expr* expression) const;
  bool follows_from(const Term& key, const Bitmapset* set) const;
  const Rollup& rollup_of(const char* query) const;

  Oid table_;
  List* terms_ = NIL;
  // For each term: null, or the numbers of the keys that make it needless. Those are the columns of
  // a computed key, and the column of an exact set.
  List* columns_ = NIL;
};

// As the caller would write it.
const char* visible_name_of(Oid relation);

}  // namespace hll::pg
