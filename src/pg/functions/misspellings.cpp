#include <string_view>

#include "core/format/codec.h"

#include "pg/functions/misspellings.h"
#include "pg/functions/systems.h"
#include "pg/support/pg.h"

namespace hll::pg {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";
constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\r\n";

std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data), bytes.size};
}

bool is_made_of(Bytes bytes, std::string_view digits) {
  return bytes.size >= 4 && as_text(bytes).find_first_not_of(digits) == std::string_view::npos;
}

bool starts_with(Bytes bytes, std::string_view prefix) {
  return bytes.size >= prefix.size() && std::memcmp(bytes.data, prefix.data(), prefix.size()) == 0;
}

const char* importer_hint(Bytes bytes) {
  for (const System* system : kSystems) {
    if (!system->has_header(bytes)) continue;
    return psprintf("This is a %s value. Import it with hll_from_%s.", system->name,
                    system->in_sql);
  }
  return nullptr;
}

}  // namespace

bool has_lost_backslash(Bytes bytes) {
  if (bytes.size % 2 == 0 || !is_made_of(bytes.from(1), kHexDigits)) return false;
  auto* meant = static_cast<uint8_t*>(palloc(bytes.size));
  meant[0] = bytes.data[0];
  const size_t size =
      1 + hex_decode(as_text(bytes).data() + 1, bytes.size - 1, reinterpret_cast<char*>(meant + 1));
  StoredView view;
  return parse({meant, size}, &view).ok();
}

const char* misplaced_hex_hint(const char* text) {
  const char* start = text + strspn(text, " \t\"'");
  if (start[0] != '\\') return nullptr;
  if (start[1] == 'X') return "Hex starts with a small x: write \\x.";
  return start[1] == 'x' && start != text ? "Remove the blanks or quotes before the \\x." : nullptr;
}

const char* misplaced_import_hint(Bytes bytes) {
  StoredView view;
  if (parse(bytes, &view).ok()) return "This is one of our own sketches. Cast it with ::hll.";
  if (is_made_of(bytes, kHexDigits)) return "This looks like hex. Pass decode(text, 'hex').";
  if (is_made_of(bytes, kBase64Digits)) {
    return "This looks like base64. Pass decode(text, 'base64').";
  }
  return importer_hint(bytes);
}

const char* misspelling_hint(Bytes bytes, bool were_text) {
  if (has_lost_backslash(bytes)) return kLostBackslashHint;
  if (const char* hint = importer_hint(bytes)) return hint;
  if (starts_with(bytes, "\\x")) {
    return were_text ? "The backslash of \\x is doubled. Write just one."
                     : "These are the characters of a sketch's hex form. Cast that text to hll "
                       "directly, not through convert_to.";
  }
  if (starts_with(bytes, "0x")) return "Hex starts with \\x here, not with 0x.";
  if (starts_with(bytes, "/x")) return "Hex starts with a backslash and x, not with a slash.";
  if (is_made_of(bytes, kHexDigits) ||
      (starts_with(bytes, "x") && is_made_of(bytes.from(1), kHexDigits))) {
    return "This looks like hex without its \\x. Put that first, or use decode(text, 'hex')::hll.";
  }
  // The two formats' first bytes give these letters.
  if ((starts_with(bytes, "E") || starts_with(bytes, "I") || starts_with(bytes, "J")) &&
      is_made_of(bytes, kBase64Digits)) {
    return "This looks like base64. Use decode(text, 'base64')::hll.";
  }
  return nullptr;
}

}  // namespace hll::pg
