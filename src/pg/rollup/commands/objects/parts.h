// Making a roll-up's objects. All of this needs SPI, and fix_settings().
#pragma once

#include "pg/rollup/catalog/state.h"
#include "pg/rollup/query/definition.h"

namespace hll::pg {

// Names a roll-up's parts after it, in its schema.
class PartMaker {
 public:
  PartMaker(Oid schema, const char* name, const Shape& shape)
      : schema_(schema), name_(name), shape_(shape) {}

  // Takes another name where the usual one is in use, instead of failing.
  void allow_other_names() { allows_other_names_ = true; }

  // These are stored the way the source is.
  Oid create_stored_table(Oid source) const;
  Oid create_pending_table(Oid source) const;
  // How a column is declared that comes after the user's. It has no name that one of those has.
  const char* hidden_column_sql(int index) const;
  Oid create_state_table() const;
  // `label` is null for the view that users read.
  Oid create_view(const char* label, const char* query) const;
  // One that is to take that view's place.
  Oid create_spare_view(const char* query) const;

  // All of the stored table's, and two of them by themselves.
  void create_indexes(Oid stored) const;
  void create_origin_index(Oid stored) const;
  void create_key_index(Oid stored, int index) const;

  // The query of the view that users read. `names_from` is a view or table with their names.
  const char* reading_sql(const Description& description, Oid names_from) const;

 private:
  Oid create_group_table(const char* label, Oid source, const char* options) const;
  Oid create_relation(const char* kind, const char* label, const char* rest) const;

  Oid schema_;
  const char* name_;
  const Shape& shape_;
  bool allows_other_names_ = false;
};

// The index of the first key among the columns. PartMaker gives that key an index of its own.
int first_key_of(const Shape& shape);

// Starts a roll-up's state with all of the source in doubt, and all its leaves known. Its parts
// are protected from then on. `inherited` has what it takes over from an earlier query.
void start_state(Oid description, const RollupState& inherited = {});

// Whatever would fail in every writer should fail now. This needs no SPI.
void rehearse_capture(const Rollup& rollup);

}  // namespace hll::pg
