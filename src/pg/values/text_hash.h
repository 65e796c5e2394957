// Format 2's hash of text, which does not depend on the server's encoding.
#pragma once

#include "core/hash/value_hash.h"

#include "pg/support/datum.h"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace hll::pg {

// Text of the server's encoding in UTF-8. SQL_ASCII's bytes are taken as they are.
inline Bytes as_utf8(Bytes text) {
  const int encoding = GetDatabaseEncoding();
  if (likely(encoding == PG_UTF8 || encoding == PG_SQL_ASCII)) return text;
  const auto* chars = reinterpret_cast<const char*>(text.data);
  const char* converted = pg_server_to_any(chars, static_cast<int>(text.size), PG_UTF8);
  return converted == chars ? text : bytes_of_chars(converted, strlen(converted));
}

// Of text in the server's encoding.
inline uint64_t hash_characters(Bytes text) {
  const Bytes utf8 = as_utf8(text);
  return hash_bytes(ValueClass::kText, utf8.data, utf8.size);
}

}  // namespace hll::pg
