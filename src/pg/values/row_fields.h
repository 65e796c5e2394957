// The fields of a row Datum.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "access/htup_details.h"
#include "utils/typcache.h"
}

namespace hll::pg {

struct RowFields {
  TupleDesc shape;
  Datum* values;
  bool* nulls;

  // Call release() when done. The arrays are in the current context.
  static RowFields of(Datum row) {
    HeapTupleData tuple{};
    tuple.t_data = DatumGetHeapTupleHeader(row);
    tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
    TupleDesc shape = lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(tuple.t_data),
                                             HeapTupleHeaderGetTypMod(tuple.t_data));
    auto* values = static_cast<Datum*>(palloc(shape->natts * (sizeof(Datum) + sizeof(bool))));
    auto* nulls = reinterpret_cast<bool*>(values + shape->natts);
    heap_deform_tuple(&tuple, shape, values, nulls);
    return {shape, values, nulls};
  }

  void release() const {
    pfree(values);
    ReleaseTupleDesc(shape);
  }
};

}  // namespace hll::pg
