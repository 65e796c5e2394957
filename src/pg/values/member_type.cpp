#include "pg/values/member_type.h"
#include "pg/support/guarded.h"

extern "C" {
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {

namespace {

// No UTF-8 has this byte. It starts a member that has its text in the server's own encoding.
constexpr uint8_t kUnconverted = 0xff;

bool needs_conversion() {
  return GetDatabaseEncoding() != PG_UTF8 && GetDatabaseEncoding() != PG_SQL_ASCII;
}

Bytes from_utf8(Bytes utf8) {
  const auto* chars = reinterpret_cast<const char*>(utf8.data);
  const int encoding = GetDatabaseEncoding() == PG_SQL_ASCII ? PG_SQL_ASCII : PG_UTF8;
  const char* text = pg_any_to_server(chars, static_cast<int>(utf8.size), encoding);
  return text == chars ? utf8 : bytes_of_chars(text, strlen(text));
}

}  // namespace

// Some texts have no form in UTF-8, as 0x81 in WIN1252, and in EUC_JP two can have the same one.
Bytes MemberType::as_member(Bytes text) {
  if (std::all_of(text.data, text.data + text.size, [](uint8_t byte) { return byte < 0x80; })) {
    return text;
  }
  Bytes utf8{};
  bool comes_back = false;
  // PostgreSQL has no conversion at all between these two.
  if (GetDatabaseEncoding() != PG_MULE_INTERNAL) {
    try_arithmetic([&] {
      utf8 = as_utf8(text);
      comes_back = from_utf8(utf8) == text;
    });
  }
  if (comes_back) return utf8;
  auto* marked = allocate<uint8_t>(current_arena(), 1 + text.size);
  marked[0] = kUnconverted;
  std::copy_n(text.data, text.size, marked + 1);
  return {marked, 1 + text.size};
}

std::optional<MemberType> MemberType::of(Oid type, Oid collation) {
  type = getBaseType(type);
  switch (type) {
    case INT2OID: return MemberType{kSmallint, false};
    case INT4OID: return MemberType{kInteger, false};
    case INT8OID: return MemberType{kBigint, false};
    case UUIDOID: return MemberType{kUuid, false};
    case UNKNOWNOID: return MemberType{kLiteral, needs_conversion()};
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
      if (!OidIsValid(collation) || !get_collation_isdeterministic(collation)) return {};
      return MemberType{type == BPCHAROID ? kPadded : kText, needs_conversion()};
    default: return {};
  }
}

MemberType MemberType::required_of(Oid type, Oid collation) {
  if (const auto known = of(type, collation)) return *known;
  if (OidIsValid(collation) && of(type, C_COLLATION_OID)) {
    ereport(
        ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
        errmsg("an exact set cannot hold text in the nondeterministic collation \"%s\"",
               get_collation_name(collation)),
        errhint("Normalize the text and cast its collation, as in lower(value) COLLATE \"C\"."));
  }
  ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
          errmsg("an exact set cannot hold values of type %s", format_type_be(type)),
          errdetail("It takes smallint, integer, bigint, uuid and text."),
          errhint("Cast the value to one of those if that keeps equal values equal, or use the "
                  "sketch hll_agg."));
}

Datum MemberType::narrowed(int64 id) const {
  return DirectFunctionCall1(layout_ == kInteger ? int84 : int82, Int64GetDatum(id));
}

Datum MemberType::datum_of(Bytes value) const {
  if (layout_ == kUuid) return PointerGetDatum(memcpy(palloc(value.size), value.data, value.size));
  const bool is_unconverted = converts_ && value.size > 0 && value.data[0] == kUnconverted;
  const Bytes text = is_unconverted ? value.from(1) : from_utf8(value);
  const auto* chars = reinterpret_cast<const char*>(text.data);
  if (is_unconverted) pg_verifymbstr(chars, static_cast<int>(text.size), false);
  return PointerGetDatum(cstring_to_text_with_len(chars, static_cast<int>(text.size)));
}

}  // namespace hll::pg
