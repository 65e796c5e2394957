#include "pg/suggestions/statement.h"
#include "pg/support/catalog.h"

extern "C" {
#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// Such as events_by_day_country. It is short enough for the names of the roll-up's parts.
const char* name_for(const Bitmapset* columns, const Terms& terms, List** taken) {
  constexpr size_t kLongestName = 44;
  char* stem = get_rel_name(terms.table());
  stem = psprintf("%.*s_by", pg_mbcliplen(stem, static_cast<int>(strlen(stem)), kLongestName - 10),
                  stem);
  // The last keys are the ones that tell a table's roll-ups apart.
  const List* ordered = terms.in_order(columns);
  const char* keys = "";
  for (int i = list_length(ordered) - 1; i >= 0; --i) {
    const Term& term = *static_cast<Term*>(list_nth(ordered, i));
    const char* longer = psprintf("_%s%s", term.name, keys);
    if (term.kind != Term::kMeasure && strlen(stem) + strlen(longer) <= kLongestName) keys = longer;
  }
  stem = psprintf("%s%s", stem, keys);
  char* name = stem;
  const Oid schema = get_rel_namespace(terms.table());
  for (int i = 2;
       OidIsValid(get_relname_relid(name, schema)) || list_member(*taken, makeString(name)); ++i) {
    name = psprintf("%s_%d", stem, i);
  }
  *taken = lappend(*taken, makeString(name));

  // It goes into the table's schema.
  const List* path = fetch_search_path(false);
  const bool is_current = path != NIL && linitial_oid(path) == schema;
  return quote_qualified_identifier(is_current ? nullptr : get_namespace_name(schema), name);
}

const char* literal_of(const char* query) {
  return strchr(query, '$') == nullptr ? psprintf("$$%s$$", query) : quote_literal_cstr(query);
}

}  // namespace

const char* statement_for(const Bitmapset* columns, const Terms& terms, List** names) {
  constexpr const char* kFunction = "hll_create_rollup";
  const bool is_visible = FunctionIsVisible(own_function("hll_pack", {INTERNALOID}));
  return psprintf(
      "SELECT %s(%s, %s, history => false)", is_visible ? kFunction : own_name(kFunction),
      quote_literal_cstr(name_for(columns, terms, names)), literal_of(terms.query_for(columns)));
}

}  // namespace hll::pg
