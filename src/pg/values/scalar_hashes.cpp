#include <sys/socket.h>

#include "core/hash/value_hash.h"

#include "pg/support/datum.h"
#include "pg/values/numeric_hash.h"
#include "pg/values/scalar_hashes.h"
#include "pg/values/search_hashes.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "mb/pg_wchar.h"
#include "utils/date.h"
#include "utils/formatting.h"
#include "utils/inet.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"
#include "utils/varbit.h"
}

namespace hll::pg {
namespace {

uint64_t hash_cstring(Datum value) {
  const char* text = DatumGetCString(value);
  return hash_characters(bytes_of_chars(text, strlen(text)));
}

uint64_t hash_text(Datum value) { return hash_characters(bytes_of(value)); }

uint64_t hash_padded_text(Datum value) {
  Bytes text = bytes_of(value);
  while (text.size > 0 && text.data[text.size - 1] == ' ') --text.size;
  return hash_characters(text);
}

// The same folding as citext's own equality.
uint64_t hash_citext(Datum value) {
  const Bytes text = bytes_of(value);
  return hash_cstring(CStringGetDatum(
      str_tolower(reinterpret_cast<const char*>(text.data), text.size, DEFAULT_COLLATION_OID)));
}

// By label, since a restore changes the OID.
uint64_t hash_enum(Datum value) { return hash_cstring(DirectFunctionCall1(enum_out, value)); }

uint64_t hash_bytea(Datum value) {
  const Bytes bytes = bytes_of(value);
  return hash_bytes(ValueClass::kBytes, bytes.data, bytes.size);
}

uint64_t hash_boolean(Datum value) { return hash_word(ValueClass::kBoolean, DatumGetBool(value)); }

// A byte outside ASCII is no character of any encoding, so it is taken as it is.
uint64_t hash_char(Datum value) {
  const char character = DatumGetChar(value);
  return hash_bytes(ValueClass::kText, &character, character == '\0' ? 0 : 1);
}

uint64_t hash_transaction_id(Datum value) {
  return hash_word(ValueClass::kTransactionId, DatumGetUInt32(value));
}

uint64_t hash_row_address(Datum value) {
  const auto* address = reinterpret_cast<ItemPointer>(DatumGetPointer(value));
  return hash_pair(ValueClass::kRowAddress, ItemPointerGetBlockNumberNoCheck(address),
                   ItemPointerGetOffsetNumberNoCheck(address));
}

uint64_t hash_timestamp(Datum value) {
  return hash_word(ValueClass::kTimestamp, DatumGetInt64(value));
}

// As its midnight, which SQL calls equal, unless that is past the last timestamp.
uint64_t hash_date(Datum value) {
  const DateADT date = DatumGetDateADT(value);
  if (DATE_NOT_FINITE(date)) {
    return hash_word(ValueClass::kTimestamp, date < 0 ? DT_NOBEGIN : DT_NOEND);
  }
  if (date >= TIMESTAMP_END_JULIAN - POSTGRES_EPOCH_JDATE) {
    return hash_word(ValueClass::kFarDate, date);
  }
  return hash_word(ValueClass::kTimestamp, date * USECS_PER_DAY);
}

uint64_t hash_time_with_zone(Datum value) {
  const TimeTzADT* time = DatumGetTimeTzADTP(value);
  return hash_pair(ValueClass::kTimeWithZone, time->time, int64_t{time->zone});
}

// By the span that SQL compares: months of 30 days, and days of 24 hours.
uint64_t hash_interval(Datum value) {
  const ::Interval* interval = DatumGetIntervalP(value);
  const int64_t days =
      int64_t{interval->month} * 30 + interval->day + interval->time / USECS_PER_DAY;
  const int64_t rest = interval->time % USECS_PER_DAY;
  return rest < 0 ? hash_pair(ValueClass::kInterval, days - 1, rest + USECS_PER_DAY)
                  : hash_pair(ValueClass::kInterval, days, rest);
}

uint64_t hash_inet(Datum value) {
  inet* address = DatumGetInetPP(value);
  uint8_t bytes[1 + 16] = {ip_bits(address)};
  const size_t size = ip_addrsize(address);
  std::copy_n(ip_addr(address), size, bytes + 1);
  return hash_bytes(ValueClass::kInet, bytes, 1 + size);
}

uint64_t hash_macaddr8(Datum value) {
  return hash_bytes(ValueClass::kMacAddress, DatumGetPointer(value), sizeof(macaddr8));
}

uint64_t hash_bits(Datum value) {
  VarBit* bits = DatumGetVarBitP(value);
  return hash_pair(ValueClass::kBits, VARBITLEN(bits),
                   hash_bytes(ValueClass::kBits, VARBITS(bits), VARBITBYTES(bits)));
}

uint64_t hash_json_container(JsonbContainer* container);

uint64_t hash_json_value(const JsonbValue& value) {
  switch (value.type) {
    case jbvString:
      return hash_characters(bytes_of_chars(value.val.string.val, value.val.string.len));
    case jbvNumeric: return hash_numeric_value(NumericGetDatum(value.val.numeric));
    case jbvBool: return hash_boolean(BoolGetDatum(value.val.boolean));
    case jbvBinary: return hash_json_container(value.val.binary.data);
    default: return hash_word(ValueClass::kJsonNull, 0);
  }
}

uint64_t hash_json_container(JsonbContainer* container) {
  check_stack_depth();
  JsonbValue value;
  if (JsonbExtractScalar(container, &value)) return hash_json_value(value);
  HashChain elements(ValueClass::kJsonArray);
  // A sum, because the stored order of the keys depends on the server encoding.
  uint64_t members = 0;
  uint64_t key = 0;
  JsonbIterator* iterator = JsonbIteratorInit(container);
  for (JsonbIteratorToken token;
       (token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE;) {
    CHECK_FOR_INTERRUPTS();
    if (token == WJB_ELEM) elements.add(hash_json_value(value));
    if (token == WJB_KEY) key = hash_json_value(value);
    if (token == WJB_VALUE) {
      members += hash_pair(ValueClass::kJsonObject, key, hash_json_value(value));
    }
  }
  return JsonContainerIsObject(container) ? hash_word(ValueClass::kJsonObject, members)
                                          : elements.hash();
}

// By name too, since other types can belong to its extension, as its array type does from 17 on.
bool is_citext(Oid type) {
  HeapTuple entry = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(type));
  const bool named =
      strcmp(NameStr(reinterpret_cast<Form_pg_type>(GETSTRUCT(entry))->typname), "citext") == 0;
  heap_freetuple(entry);
  const Oid extension = named ? getExtensionOfObject(TypeRelationId, type) : InvalidOid;
  return OidIsValid(extension) && extension == get_extension_oid("citext", true);
}

}  // namespace

Bytes as_utf8(Bytes text) {
  const int encoding = GetDatabaseEncoding();
  if (likely(encoding == PG_UTF8 || encoding == PG_SQL_ASCII)) return text;
  const auto* chars = reinterpret_cast<const char*>(text.data);
  const char* converted = pg_server_to_any(chars, static_cast<int>(text.size), PG_UTF8);
  return converted == chars ? text : bytes_of_chars(converted, strlen(converted));
}

uint64_t hash_characters(Bytes text) {
  const Bytes utf8 = as_utf8(text);
  return hash_bytes(ValueClass::kText, utf8.data, utf8.size);
}

ScalarHash scalar_hash_for(Oid type) {
  switch (type) {
    case INT2OID: return [](Datum value) { return hash_integer(DatumGetInt16(value)); };
    case INT4OID: return [](Datum value) { return hash_integer(DatumGetInt32(value)); };
    case INT8OID: return [](Datum value) { return hash_integer(DatumGetInt64(value)); };
    case REGCLASSOID:
    case REGCOLLATIONOID:
    case REGCONFIGOID:
    case REGDICTIONARYOID:
    case REGNAMESPACEOID:
    case REGOPEROID:
    case REGOPERATOROID:
    case REGPROCOID:
    case REGPROCEDUREOID:
    case REGROLEOID:
    case REGTYPEOID:
    case OIDOID: return [](Datum value) { return hash_integer(DatumGetObjectId(value)); };
    case FLOAT4OID: return [](Datum value) { return hash_float(DatumGetFloat4(value)); };
    case FLOAT8OID: return [](Datum value) { return hash_float(DatumGetFloat8(value)); };
    case NUMERICOID: return hash_numeric_value;
    case CHAROID: return hash_char;
    case PG_NODE_TREEOID:
    case TEXTOID:
    case VARCHAROID: return hash_text;
    case BPCHAROID: return hash_padded_text;
    case NAMEOID:
    case CSTRINGOID:
    case UNKNOWNOID: return hash_cstring;
    case PG_NDISTINCTOID:
    case PG_DEPENDENCIESOID:
    case PG_MCV_LISTOID:
    case BYTEAOID: return hash_bytea;
    case BOOLOID: return hash_boolean;
    case UUIDOID:
      return [](Datum value) {
        return hash_bytes(ValueClass::kUuid, DatumGetPointer(value), UUID_LEN);
      };
    case DATEOID: return hash_date;
    case TIMESTAMPOID:
    case TIMESTAMPTZOID: return hash_timestamp;
    case TIMEOID:
      return [](Datum value) { return hash_word(ValueClass::kTime, DatumGetInt64(value)); };
    case TIMETZOID: return hash_time_with_zone;
    case INTERVALOID: return hash_interval;
    case INETOID:
    case CIDROID: return hash_inet;
    case MACADDROID:
      return
          [](Datum value) { return hash_macaddr8(DirectFunctionCall1(macaddrtomacaddr8, value)); };
    case MACADDR8OID: return hash_macaddr8;
    case BITOID:
    case VARBITOID: return hash_bits;
    case MONEYOID:
      return [](Datum value) { return hash_word(ValueClass::kMoney, DatumGetInt64(value)); };
    case XIDOID:
    case CIDOID: return hash_transaction_id;
    case XID8OID:
      return
          [](Datum value) { return hash_word(ValueClass::kTransactionId, DatumGetInt64(value)); };
    case PG_LSNOID:
      return [](Datum value) { return hash_word(ValueClass::kLogPosition, DatumGetInt64(value)); };
    case TIDOID: return hash_row_address;
    case TSVECTOROID: return hash_tsvector;
    case TSQUERYOID: return hash_tsquery;
    case JSONBOID:
      return [](Datum value) { return hash_json_container(&DatumGetJsonbP(value)->root); };
    default:
      if (type_is_enum(type)) return hash_enum;
      return is_citext(type) ? hash_citext : nullptr;
  }
}

}  // namespace hll::pg
