// The caller's table in which hll_analyze keeps sketches between runs. SPI must be connected.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "access/attnum.h"
#include "access/xlogdefs.h"
}

namespace hll::pg {

class KeptSketches {
 public:
  struct Entry {
    const char* identity;
    XLogRecPtr mark;
    int64 rows;
    Datum sketch;
  };

  // Finds the table by the caller's search path, or creates it. Removes the sketches of columns
  // that are gone.
  explicit KeptSketches(text* name);

  bool find(Oid table, AttrNumber column, Entry* entry) const;
  void store(Oid table, AttrNumber column, const Entry& entry) const;
  void forget(Oid table, AttrNumber column) const;

 private:
  const char* name_;
};

}  // namespace hll::pg
