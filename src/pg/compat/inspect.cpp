// postgresql-hll's functions that describe a sketch.
#include "pg/support/datum.h"
#include "pg/support/parameters.h"

extern "C" {
#include "lib/stringinfo.h"
}

namespace hll::pg {
namespace {

StoredView inspected(FunctionCallInfo fcinfo) {
  return validated_view(plain_datum(PG_GETARG_DATUM(0)));
}

void print_params(StringInfo out, const Params& params) {
  const Format1Options options = options_of(params);
  appendStringInfo(out, "nregs=%zu, nbits=%d, expthresh=%d", params.registers(), options.regwidth,
                   options.expthresh);
  if (options.expthresh == -1) appendStringInfo(out, "(%zu)", params.list_limit());
  appendStringInfo(out, ", sparseon=%d", options.sparseon);
  if (params.format() == 2) appendStringInfo(out, ", hash=%s", params.family().name);
}

void print_list(StringInfo out, const View& view) {
  appendStringInfo(out, "EXPLICIT, %zu elements, ", view.count);
  print_params(out, view.params);
  appendStringInfoChar(out, ':');
  for (size_t i = 0; i < view.count; ++i) {
    CHECK_FOR_INTERRUPTS();
    const uint8_t* item = view.body.data + i * view.params.item_bytes();
    const uint64_t number = view.params.format() == 1 ? load_be<uint64_t>(item) : Token::key(item);
    appendStringInfo(out, "\n%zu: %20lld ", i, static_cast<long long>(number));
  }
}

// postgresql-hll prints whole rows only, and so none at log2m 4.
void print_registers(StringInfo out, const View& view) {
  constexpr size_t kPerRow = 32;
  Sketch sketch(current_arena());
  check(sketch.merge(view));
  appendStringInfo(out, "COMPRESSED, %zu filled ", Summary::of(sketch, current_arena()).filled());
  print_params(out, view.params);
  appendStringInfoChar(out, ':');
  for (size_t first = 0; first + kPerRow <= view.params.registers(); first += kPerRow) {
    CHECK_FOR_INTERRUPTS();
    appendStringInfo(out, "\n%4zu: ", first);
    for (size_t i = 0; i < kPerRow; ++i) {
      appendStringInfo(out, "%2d ", sketch.registers()[first + i]);
    }
  }
}

}  // namespace

// The contents, in postgresql-hll's words.
HLL_FUNCTION(hll_print) {
  const StoredView view = inspected(fcinfo);
  StringInfo out = makeStringInfo();
  if (view.kind == Kind::kSet) {
    appendStringInfo(out, "SET, %zu members", view.count);
  } else if (view.encoding == Encoding::kList) {
    print_list(out, view);
  } else if (view.kind == Kind::kRegisters) {
    print_registers(out, view);
  } else {
    appendStringInfoString(out, view.kind == Kind::kEmpty ? "EMPTY, " : "UNDEFINED ");
    print_params(out, view.params);
  }
  PG_RETURN_CSTRING(out->data);
}

// Each of these gives one parameter.
HLL_FUNCTION(hll_schema_version) { PG_RETURN_UINT32(inspected(fcinfo).params.format()); }
HLL_FUNCTION(hll_type) { PG_RETURN_INT32(static_cast<int>(inspected(fcinfo).encoding)); }
HLL_FUNCTION(hll_log2m) { PG_RETURN_INT32(inspected(fcinfo).params.log2m); }
HLL_FUNCTION(hll_regwidth) { PG_RETURN_INT32(inspected(fcinfo).params.regwidth); }
HLL_FUNCTION(hll_sparseon) { PG_RETURN_INT32(inspected(fcinfo).params.sparse); }
HLL_FUNCTION(hll_expthresh) {
  const Params params = inspected(fcinfo).params;
  return result_row(
      fcinfo, {Int64GetDatum(options_of(params).expthresh), UInt64GetDatum(params.list_limit())});
}

}  // namespace hll::pg
