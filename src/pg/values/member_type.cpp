#include "pg/values/member_type.h"

extern "C" {
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {

std::optional<MemberType> MemberType::of(Oid type, Oid collation) {
  type = getBaseType(type);
  switch (type) {
    case INT2OID: return MemberType{kSmallint, false};
    case INT4OID: return MemberType{kInteger, false};
    case INT8OID: return MemberType{kBigint, false};
    case UUIDOID: return MemberType{kUuid, false};
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
      if (!OidIsValid(collation) || !get_collation_isdeterministic(collation)) return {};
      return MemberType{type == BPCHAROID ? kPadded : kText, true};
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
  const auto* utf8 = reinterpret_cast<const char*>(value.data);
  const int size = static_cast<int>(value.size);
  const int encoding = GetDatabaseEncoding() == PG_SQL_ASCII ? PG_SQL_ASCII : PG_UTF8;
  const char* text = pg_any_to_server(utf8, size, encoding);
  return PointerGetDatum(text == utf8 ? cstring_to_text_with_len(text, size)
                                      : cstring_to_text(text));
}

}  // namespace hll::pg
