#include "pg/suggestions/workload.h"
#include "pg/planner/approximation.h"
#include "pg/suggestions/lost_constants.h"
#include "pg/support/spi.h"

extern "C" {
#include "mb/pg_wchar.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

constexpr int kMostQueries = 1000;
constexpr int kMostRecordedQueries = 100;

constexpr const char* kMayBecomeRole = PG_VERSION_NUM >= 160000 ? "SET" : "MEMBER";

// A statement counts if it has the name of the table, or of a view over it, and is not the upkeep
// of a roll-up. The caller must be able to become its role: planning can run the statement's
// functions, so the caller could not safely plan it as its own.
constexpr const char* kRecordedSql =
    "WITH RECURSIVE readers(id) AS (SELECT $1 UNION SELECT ev_class FROM readers "
    "JOIN pg_depend ON (refclassid, refobjid, classid) = "
    "('pg_class'::regclass, id, 'pg_rewrite'::regclass) JOIN pg_rewrite r ON r.oid = objid) "
    "SELECT query, userid FROM %s.pg_stat_statements WHERE calls > 0 "
    "AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) "
    "AND userid IN (SELECT oid FROM pg_roles WHERE pg_has_role(oid, '%s')) "
    "AND query ~* '^([[:space:](]|--[^\\n]*\\n|/\\*([^*]|\\*+[^*/])*\\*+/)*(select|with)\\M' "
    "AND query ~* '\\m(distinct|group|count|sum|avg|min|max|hll_\\w+|intersect|except|union)\\M' "
    "AND query !~ '\\mhll_\\w*rollup| source WHERE ' "
    "AND EXISTS (SELECT FROM readers JOIN pg_class c ON c.oid = id "
    "WHERE CASE WHEN relname ~ '^\\w+$' THEN query ~* ('\\m' || relname || '\\M') "
    "ELSE strpos(query, quote_ident(relname)) > 0 END) "
    "ORDER BY total_exec_time DESC LIMIT %d";

List* with_query(List* queries, const char* text, Oid role) {
  return lappend(queries,
                 create<WantedQuery>(WantedQuery{list_length(queries) + 1, text, role, nullptr}));
}

const char* schema_of_recorded_queries() {
  execute(
      "SELECT extnamespace::regnamespace::text FROM pg_extension "
      "WHERE extname = 'pg_stat_statements'");
  if (SPI_processed > 0) return TextDatumGetCString(result_field(0, 0));
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("no queries were given, and pg_stat_statements is not installed"),
          errhint("Pass the slow queries, as in queries => ARRAY['SELECT ...']."));
}

void tell_of(const List* queries, Oid table) {
  constexpr int kShownCharacters = 300;
  if (queries == NIL) {
    ereport(NOTICE,
            errmsg("pg_stat_statements has no statement of yours that summarizes \"%s\"",
                   get_rel_name(table)),
            errhint("Call this function as the role that runs the queries, or pass their text."));
  }
  foreach_ptr (WantedQuery, query, queries) {
    const int length = static_cast<int>(strlen(query->text));
    const int shown = pg_mbcharcliplen(query->text, length, kShownCharacters);
    ereport(NOTICE, errmsg("query %d: %.*s%s", query->number, shown, query->text,
                           shown < length ? "..." : ""));
  }
}

}  // namespace

List* queries_in(ArrayType* texts) {
  const int count = ArrayGetNItems(ARR_NDIM(texts), ARR_DIMS(texts));
  if (count > kMostQueries) {
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("%d queries are more than the limit of %d", count, kMostQueries),
            errhint("Pass those that take the most time."));
  }
  List* queries = NIL;
  ArrayIterator each = array_create_iterator(texts, 0, nullptr);
  for (NullableDatum query{}; array_iterate(each, &query.value, &query.isnull);) {
    if (query.isnull) {
      ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
              errmsg("query %d is null", list_length(queries) + 1),
              errhint("Leave it out of the array."));
    }
    queries = with_query(queries, TextDatumGetCString(query.value), GetUserId());
  }
  return queries;
}

List* recorded_queries_on(Oid table) {
  List* queries = NIL;
  MemoryContext caller = CurrentMemoryContext;
  with_spi([&] {
    with_system_search_path([&] {
      set_for_now("standard_conforming_strings", "on");
      const char* recorded = psprintf(kRecordedSql, schema_of_recorded_queries(), kMayBecomeRole,
                                      kMostRecordedQueries);
      in_context(caller, [&] {
        for_each_row(recorded, {oid_argument(table)}, [&](const TupleTableSlot& row) {
          queries = with_query(queries, TextDatumGetCString(field_in(row, 0).value),
                               DatumGetObjectId(field_in(row, 1).value));
        });
      });
    });
  });
  tell_of(queries, table);
  return queries;
}

Query* analyzed_and_rewritten(const char* text) {
  Query* query = analyze_select(with_likely_constants(text), Placeholders::kAllowed);
  query = linitial_node(Query, QueryRewrite(query));
  approximate_as_for_client(query);
  return query;
}

}  // namespace hll::pg
