#include <sys/socket.h>

#include "core/hash/value_hash.h"

#include "pg/support/catalog.h"
#include "pg/support/datum.h"
#include "pg/values/jsonb_hash.h"
#include "pg/values/numeric_hash.h"
#include "pg/values/scalar_hashes.h"
#include "pg/values/search_hashes.h"
#include "pg/values/text_hash.h"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "storage/itemptr.h"
#include "utils/date.h"
#include "utils/formatting.h"
#include "utils/inet.h"
#include "utils/lsyscache.h"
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

uint64_t hash_padded_text(Datum value) { return hash_characters(without_padding(bytes_of(value))); }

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

uint64_t hash_smallint(Datum value) { return hash_integer(DatumGetInt16(value)); }

uint64_t hash_int(Datum value) { return hash_integer(DatumGetInt32(value)); }

uint64_t hash_bigint(Datum value) { return hash_integer(DatumGetInt64(value)); }

uint64_t hash_oid(Datum value) { return hash_integer(DatumGetObjectId(value)); }

uint64_t hash_real(Datum value) { return hash_float(DatumGetFloat4(value)); }

uint64_t hash_double(Datum value) { return hash_float(DatumGetFloat8(value)); }

uint64_t hash_uuid(Datum value) {
  return hash_bytes(ValueClass::kUuid, DatumGetPointer(value), UUID_LEN);
}

uint64_t hash_time(Datum value) { return hash_word(ValueClass::kTime, DatumGetInt64(value)); }

uint64_t hash_macaddr(Datum value) {
  return hash_macaddr8(DirectFunctionCall1(macaddrtomacaddr8, value));
}

uint64_t hash_money(Datum value) { return hash_word(ValueClass::kMoney, DatumGetInt64(value)); }

uint64_t hash_xid8(Datum value) {
  return hash_word(ValueClass::kTransactionId, DatumGetInt64(value));
}

uint64_t hash_lsn(Datum value) { return hash_word(ValueClass::kLogPosition, DatumGetInt64(value)); }

// By name too, since other types can belong to its extension, as its array type does from 17 on.
bool is_citext(Oid type) {
  // Anonymous rows can have their fields resolved again and again, so this keeps no memory.
  char* name = bare_type_name(type);
  const bool named = strcmp(name, "citext") == 0;
  pfree(name);
  const Oid extension = named ? getExtensionOfObject(TypeRelationId, type) : InvalidOid;
  return OidIsValid(extension) && extension == get_extension_oid("citext", true);
}

}  // namespace

ScalarHash scalar_hash_for(Oid type) {
  switch (type) {
    case INT2OID: return ScalarHash::of<hash_smallint>();
    case INT4OID: return ScalarHash::of<hash_int>();
    case INT8OID: return ScalarHash::of<hash_bigint>();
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
    case OIDOID: return ScalarHash::of<hash_oid>();
    case FLOAT4OID: return ScalarHash::of<hash_real>();
    case FLOAT8OID: return ScalarHash::of<hash_double>();
    case NUMERICOID: return ScalarHash::of<hash_numeric_value>();
    case CHAROID: return ScalarHash::of<hash_char>();
    case PG_NODE_TREEOID:
    case TEXTOID:
    case VARCHAROID: return ScalarHash::of<hash_text>();
    case BPCHAROID: return ScalarHash::of<hash_padded_text>();
    case NAMEOID:
    case CSTRINGOID:
    case UNKNOWNOID: return ScalarHash::of<hash_cstring>();
    case PG_NDISTINCTOID:
    case PG_DEPENDENCIESOID:
    case PG_MCV_LISTOID:
    case BYTEAOID: return ScalarHash::of<hash_bytea>();
    case BOOLOID: return ScalarHash::of<hash_boolean>();
    case UUIDOID: return ScalarHash::of<hash_uuid>();
    case DATEOID: return ScalarHash::of<hash_date>();
    case TIMESTAMPOID:
    case TIMESTAMPTZOID: return ScalarHash::of<hash_timestamp>();
    case TIMEOID: return ScalarHash::of<hash_time>();
    case TIMETZOID: return ScalarHash::of<hash_time_with_zone>();
    case INTERVALOID: return ScalarHash::of<hash_interval>();
    case INETOID:
    case CIDROID: return ScalarHash::of<hash_inet>();
    case MACADDROID: return ScalarHash::of<hash_macaddr>();
    case MACADDR8OID: return ScalarHash::of<hash_macaddr8>();
    case BITOID:
    case VARBITOID: return ScalarHash::of<hash_bits>();
    case MONEYOID: return ScalarHash::of<hash_money>();
    case XIDOID:
    case CIDOID: return ScalarHash::of<hash_transaction_id>();
    case XID8OID: return ScalarHash::of<hash_xid8>();
    case PG_LSNOID: return ScalarHash::of<hash_lsn>();
    case TIDOID: return ScalarHash::of<hash_row_address>();
    case TSVECTOROID: return ScalarHash::of<hash_tsvector>();
    case TSQUERYOID: return ScalarHash::of<hash_tsquery>();
    case JSONBOID: return ScalarHash::of<hash_jsonb>();
    default:
      if (type_is_enum(type)) return ScalarHash::of<hash_enum>();
      return is_citext(type) ? ScalarHash::of<hash_citext>() : ScalarHash{};
  }
}

}  // namespace hll::pg
