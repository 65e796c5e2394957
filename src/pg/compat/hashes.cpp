// postgresql-hll's hll_hash_* functions. They hash a value's bytes in memory, so unlike hll_agg
// they tell 1::integer from 1::bigint. Stored sketches depend on that.
#include "core/hash/murmur.h"

#include "pg/support/datum.h"
#include "pg/values/row_fields.h"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

pg_noinline void complain_of_seed(int32 seed, size_t size) {
  if (seed < 0) {
    ereport(WARNING, errcode(ERRCODE_WARNING), errmsg("negative seed values not compatible"));
    return;
  }
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("seed %d cannot be used for a value of %zu bytes", seed, size),
          errdetail("A seed equal to the value's width makes MurmurHash3 degenerate: every hash is "
                    "even, and counts come out far too low."),
          errhint("Use seed 0, or any seed above 8."));
}

Datum hash_word(FunctionCallInfo fcinfo, uint64_t word, size_t size) {
  const int32 seed = PG_GETARG_INT32(1);
  if (unlikely(seed < 0 || Murmur3::degenerates(size, seed))) complain_of_seed(seed, size);
  const uint64_t used_bits = UINT64_MAX >> (64 - 8 * size);
  PG_RETURN_UINT64(Murmur3::of_word(word & used_bits, size, seed));
}

Datum hash_bytes(FunctionCallInfo fcinfo, Bytes bytes) {
  const int32 seed = PG_GETARG_INT32(1);
  // There are too few one-byte strings to fill a sketch, and they must not stop a load with seed 1.
  if (unlikely(seed < 0 || (Murmur3::degenerates(bytes.size, seed) && bytes.size > 1))) {
    complain_of_seed(seed, bytes.size);
  }
  PG_RETURN_UINT64(Murmur3::of_bytes(bytes, seed));
}

bool is_anonymous(Oid type) { return type == RECORDOID || type == RECORDARRAYOID; }

// Returns a copy if the type is anonymous. Each level frees the copies below it, or deep nesting
// would take quadratic memory.
Datum without_typmods(Datum value, Oid type);

Datum row_without_typmods(Datum value) {
  const RowFields row = RowFields::of(value);
  const auto for_each_anonymous = [&](auto visit) {
    for (int i = 0; i < row.shape->natts; ++i) {
      const Oid type = TupleDescAttr(row.shape, i)->atttypid;
      if (!row.nulls[i] && is_anonymous(type)) visit(&row.values[i], type);
    }
  };
  for_each_anonymous([](Datum* field, Oid type) { *field = without_typmods(*field, type); });
  HeapTuple tuple = heap_form_tuple(row.shape, row.values, row.nulls);
  if (HeapTupleHeaderGetTypeId(tuple->t_data) == RECORDOID) {
    HeapTupleHeaderSetTypMod(tuple->t_data, 0);
  }
  const Datum copy = datumCopy(PointerGetDatum(tuple->t_data), false, -1);
  heap_freetuple(tuple);
  for_each_anonymous([](const Datum* field, Oid /*type*/) { pfree(DatumGetPointer(*field)); });
  row.release();
  return copy;
}

Datum rows_without_typmods(Datum value) {
  ArrayType* array = DatumGetArrayTypeP(value);
  Datum* rows = nullptr;
  bool* nulls = nullptr;
  int count = 0;
  deconstruct_array(array, RECORDOID, -1, false, TYPALIGN_DOUBLE, &rows, &nulls, &count);
  for (int i = 0; i < count; ++i) {
    if (!nulls[i]) rows[i] = without_typmods(rows[i], RECORDOID);
  }
  ArrayType* copy = construct_md_array(rows, nulls, ARR_NDIM(array), ARR_DIMS(array),
                                       ARR_LBOUND(array), RECORDOID, -1, false, TYPALIGN_DOUBLE);
  for (int i = 0; i < count; ++i) {
    if (!nulls[i]) pfree(DatumGetPointer(rows[i]));
  }
  return PointerGetDatum(copy);
}

// An anonymous row carries the number that this connection gave its shape. Zeroing it gives, in
// every connection, the hash that postgresql-hll gives for a connection's first shape.
Datum without_typmods(Datum value, Oid type) {
  check_stack_depth();
  CHECK_FOR_INTERRUPTS();
  if (type == RECORDOID) return row_without_typmods(value);
  return type == RECORDARRAYOID ? rows_without_typmods(value) : value;
}

struct AnyType {
  Oid oid;
  int16 length;
  bool by_value;
  bool hashed_as_sent;
  FmgrInfo send;
};

AnyType& argument_type(FunctionCallInfo fcinfo) {
  FmgrInfo* call = fcinfo->flinfo;
  if (call->fn_extra == nullptr) {
    auto* type = static_cast<AnyType*>(MemoryContextAllocZero(call->fn_mcxt, sizeof(AnyType)));
    type->oid = getBaseType(get_fn_expr_argtype(call, 0));
    get_typlenbyval(type->oid, &type->length, &type->by_value);
    const int16 length = type->length;
    const bool word_sized = length == 1 || length == 2 || length == 4 || length == 8;
    // A name is sent in the client's encoding, which would make its hash vary by connection.
    // A uuid is sent as it is.
    type->hashed_as_sent =
        length > 0 && !word_sized && type->oid != NAMEOID && type->oid != UUIDOID;
    if (type->hashed_as_sent) {
      Oid send = InvalidOid;
      bool is_varlena = false;
      getTypeBinaryOutputInfo(type->oid, &send, &is_varlena);
      fmgr_info_cxt(send, &type->send, call->fn_mcxt);
    }
    call->fn_extra = type;
  }
  return *static_cast<AnyType*>(call->fn_extra);
}

}  // namespace

// These hash a boolean, a smallint, an integer, a bigint, and a text or bytea.
HLL_FUNCTION(hll_hash_1byte) { return hash_word(fcinfo, PG_GETARG_DATUM(0), 1); }
HLL_FUNCTION(hll_hash_2byte) { return hash_word(fcinfo, PG_GETARG_DATUM(0), 2); }
HLL_FUNCTION(hll_hash_4byte) { return hash_word(fcinfo, PG_GETARG_DATUM(0), 4); }
HLL_FUNCTION(hll_hash_8byte) { return hash_word(fcinfo, PG_GETARG_INT64(0), 8); }
HLL_FUNCTION(hll_hash_varlena) { return hash_bytes(fcinfo, bytes_of(PG_GETARG_DATUM(0))); }

// A value of any type.
HLL_FUNCTION(hll_hash_any) {
  AnyType& type = argument_type(fcinfo);
  const Datum value = PG_GETARG_DATUM(0);
  if (type.by_value) return hash_word(fcinfo, value, type.length);
  if (type.length == -1) return hash_bytes(fcinfo, bytes_of(without_typmods(value, type.oid)));
  if (type.hashed_as_sent) {
    return hash_bytes(fcinfo, bytes_of(PointerGetDatum(SendFunctionCall(&type.send, value))));
  }
  const char* data = DatumGetPointer(value);
  const bool terminated = type.length == -2 || type.oid == NAMEOID;
  return hash_bytes(fcinfo, bytes_of_chars(data, terminated ? strlen(data) : type.length));
}

}  // namespace hll::pg
