// The aggregates that hash as other systems do.
#include <array>
#include <cmath>

#include "pg/functions/aggregates.h"
#include "pg/functions/systems.h"
#include "pg/values/text_hash.h"

extern "C" {
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

using Digest = uint64_t (*)(Bytes value);

template <Digest kDigest, auto kWordOf>
uint64_t of_word(Datum value) {
  uint8_t bytes[8];
  store_le(bytes, static_cast<uint64_t>(kWordOf(value)));
  return kDigest({bytes, sizeof bytes});
}

template <typename Integer>
int64_t widened(Datum value) {
  return static_cast<Integer>(value);
}

template <typename Float, bool kHasNegativeZero>
uint64_t float_bits(Datum value) {
  double number = sizeof(Float) == 4 ? DatumGetFloat4(value) : DatumGetFloat8(value);
  if (std::isnan(number)) return 0x7ff8000000000000;
  if (!kHasNegativeZero && number == 0) number = 0;
  return load_native<uint64_t>(reinterpret_cast<const uint8_t*>(&number));
}

template <Digest kDigest>
uint64_t of_bytea(Datum value) {
  return kDigest(bytes_of(value));
}

template <Digest kDigest>
uint64_t of_text(Datum value) {
  return kDigest(as_utf8(bytes_of(value)));
}

uint64_t of_utf16(Datum value) {
  const Bytes text = as_utf8(bytes_of(value));
  // SQL_ASCII can hold any bytes.
  pg_verify_mbstr(PG_UTF8, reinterpret_cast<const char*>(text.data), static_cast<int>(text.size),
                  false);
  auto* units = allocate<uint8_t>(current_arena(), 2 * text.size);
  size_t size = 0;
  const auto append = [&](pg_wchar unit) {
    units[size++] = static_cast<uint8_t>(unit);
    units[size++] = static_cast<uint8_t>(unit >> 8U);
  };
  for (size_t i = 0; i < text.size; i += pg_utf_mblen(text.data + i)) {
    const pg_wchar character = utf8_to_unicode(text.data + i);
    if (character > 0xffff) append(0xd800 + ((character - 0x10000) >> 10U));
    append(character > 0xffff ? 0xdc00 + low_bits(character, 10) : character);
  }
  const uint64_t digest = datasketches::digest({units, size});
  host::release(units);
  return digest;
}

template <uint64_t (*kOfText)(Datum)>
uint64_t of_literal(Datum value) {
  return kOfText(CStringGetTextDatum(DatumGetCString(value)));
}

template <uint64_t (*kHash)(Datum)>
ValueHasher hasher{ScalarHash::of<kHash>()};

// How one system counts one type.
struct Rule {
  Oid type;
  ValueHasher* hasher;
  Hash hash;
};

template <Digest kDigest>
constexpr std::array<Rule, 5> integers_and_text(Hash of_integers, Hash of_texts) {
  return {{{INT2OID, &hasher<of_word<kDigest, widened<int16_t>>>, of_integers},
           {INT4OID, &hasher<of_word<kDigest, widened<int32_t>>>, of_integers},
           {INT8OID, &hasher<of_word<kDigest, widened<int64_t>>>, of_integers},
           {TEXTOID, &hasher<of_text<kDigest>>, of_texts},
           {UNKNOWNOID, &hasher<of_literal<of_text<kDigest>>>, of_texts}}};
}

struct Counter {
  const System& system;
  const char* types;
  std::array<Rule, 5> usual_rules;
  Rule other_rules[3];

  const Rule& rule_for(Oid given) const {
    const Oid type = getBaseType(given) == VARCHAROID ? TEXTOID : getBaseType(given);
    for (const Rule& rule : usual_rules) {
      if (rule.type == type) return rule;
    }
    for (const Rule& rule : other_rules) {
      if (rule.type == type) return rule;
    }
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("cannot count values of type %s as %s does", format_type_be(given), system.name),
            errhint("Cast them to the type that they have there: %s.", types));
  }

  // For a call of (state, value [, log2m]).
  Accumulator accumulator(FunctionCallInfo fcinfo, bool utf16 = false) const {
    struct Choice {
      Rule rule;
      bool utf16;
    };
    FmgrInfo* call = fcinfo->flinfo;
    if (unlikely(call->fn_extra == nullptr)) {
      Rule rule = rule_for(ValueHasher::type_of_argument(fcinfo, 1));
      if (utf16 && rule.type == TEXTOID) rule.hasher = &hasher<of_utf16>;
      if (utf16 && rule.type == UNKNOWNOID) rule.hasher = &hasher<of_literal<of_utf16>>;
      call->fn_extra = new (MemoryContextAlloc(call->fn_mcxt, sizeof(Choice))) Choice{rule, utf16};
    }
    const Choice& choice = *static_cast<Choice*>(call->fn_extra);
    if (unlikely(utf16 != choice.utf16)) {
      ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
              errmsg("utf16 must be the same for all rows"),
              errhint("A string would count once in each encoding. Pass a constant."));
    }
    return Accumulator::of_values(
        choice.rule.hasher, format2_argument(fcinfo, 2, choice.rule.hash, system.default_log2m));
  }
};

constexpr Counter kDataSketchesCounter{
    kDataSketches,
    "bigint, double precision, text or bytea",
    integers_and_text<datasketches::digest>(Hash::kDataSketches, Hash::kDataSketches),
    {{FLOAT4OID, &hasher<of_word<datasketches::digest, float_bits<float, false>>>,
      Hash::kDataSketches},
     {FLOAT8OID, &hasher<of_word<datasketches::digest, float_bits<double, false>>>,
      Hash::kDataSketches},
     {BYTEAOID, &hasher<of_bytea<datasketches::digest>>, Hash::kDataSketches}}};

constexpr Counter kTrinoCounter{
    kTrino,
    "bigint, double precision or text",
    integers_and_text<trino::digest>(Hash::kTrino, Hash::kTrino),
    {{FLOAT4OID, &hasher<of_word<trino::digest, float_bits<float, true>>>, Hash::kTrino},
     {FLOAT8OID, &hasher<of_word<trino::digest, float_bits<double, true>>>, Hash::kTrino}}};

constexpr Counter kBigQueryCounter{
    kBigQuery,
    "bigint, text or bytea",
    integers_and_text<bigquery::digest>(Hash::kBigQueryInteger, Hash::kBigQueryString),
    {{BYTEAOID, &hasher<of_bytea<bigquery::digest>>, Hash::kBigQueryString}}};

Accumulator redis_accumulator(FunctionCallInfo /*fcinfo*/) {
  return Accumulator::of_values(&hasher<of_text<redis::hash_element>>, redis::kParams);
}

Accumulator datasketches_accumulator(FunctionCallInfo fcinfo) {
  const bool has_option = PG_NARGS() > 3;
  if (has_option && PG_ARGISNULL(3)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("utf16 must not be null"),
            errhint("Pass true for Druid's and Hive's strings, and false for others."));
  }
  return kDataSketchesCounter.accumulator(fcinfo, has_option && PG_GETARG_BOOL(3));
}

Accumulator trino_accumulator(FunctionCallInfo fcinfo) { return kTrinoCounter.accumulator(fcinfo); }
Accumulator bigquery_accumulator(FunctionCallInfo fcinfo) {
  return kBigQueryCounter.accumulator(fcinfo);
}

}  // namespace

HLL_FUNCTION(hll_redis_trans) { return add_row(fcinfo, redis_accumulator(fcinfo)); }
HLL_FUNCTION(hll_datasketches_trans) { return add_row(fcinfo, datasketches_accumulator(fcinfo)); }
HLL_FUNCTION(hll_trino_trans) { return add_row(fcinfo, trino_accumulator(fcinfo)); }
HLL_FUNCTION(hll_bigquery_trans) { return add_row(fcinfo, bigquery_accumulator(fcinfo)); }

// The same in the moving mode.
HLL_FUNCTION(hll_window_push_redis) { return push_row(fcinfo, redis_accumulator(fcinfo)); }
HLL_FUNCTION(hll_window_push_datasketches) {
  return push_row(fcinfo, datasketches_accumulator(fcinfo));
}
HLL_FUNCTION(hll_window_push_trino) { return push_row(fcinfo, trino_accumulator(fcinfo)); }
HLL_FUNCTION(hll_window_push_bigquery) { return push_row(fcinfo, bigquery_accumulator(fcinfo)); }

AccumulatorMaker maker_of_exchange_transition(PGFunction transition) {
  if (transition == hll_datasketches_trans) return datasketches_accumulator;
  if (transition == hll_trino_trans) return trino_accumulator;
  if (transition == hll_bigquery_trans) return bigquery_accumulator;
  return transition == hll_redis_trans ? redis_accumulator : nullptr;
}

}  // namespace hll::pg
