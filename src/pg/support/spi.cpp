#include <algorithm>
#include <utility>

#include "pg/support/spi.h"

extern "C" {
#include "executor/executor.h"
#include "parser/analyze.h"
#include "parser/parse_param.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"
#include "utils/plancache.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {

namespace {

ParamListInfo as_parameters(std::initializer_list<Argument> arguments) {
  // Citus crashes on an empty list.
  if (arguments.size() == 0) return nullptr;
  ParamListInfo list = makeParamList(static_cast<int>(arguments.size()));
  ParamExternData* next = list->params;
  for (const Argument& argument : arguments) {
    *next++ = {argument.value, false, PARAM_FLAG_CONST, argument.type};
  }
  return list;
}

SPIPlanPtr prepare(const char* statement, std::initializer_list<Argument> arguments, int options) {
  auto* types = allocate_zeroed<Oid>(arguments.size());
  std::transform(arguments.begin(), arguments.end(), types,
                 [](Argument each) { return each.type; });
  return SPI_prepare_cursor(statement, static_cast<int>(arguments.size()), types, options);
}

// The oldest plan gives way to a new one. It cannot be running then, since the queries whose plans
// are kept run no others.
SPIPlanPtr kept_plan(const char* query, std::initializer_list<Argument> arguments) {
  constexpr int kMostKeptPlans = 32;
  static SPIPlanPtr plans[kMostKeptPlans];
  static int oldest = 0;
  for (SPIPlanPtr plan : plans) {
    if (plan == nullptr) break;
    if (strcmp(
            static_cast<CachedPlanSource*>(linitial(SPI_plan_get_plan_sources(plan)))->query_string,
            query) == 0) {
      return plan;
    }
  }
  SPIPlanPtr plan = prepare(query, arguments, CURSOR_OPT_GENERIC_PLAN);
  SPI_keepplan(plan);
  if (SPIPlanPtr replaced = std::exchange(plans[oldest], plan)) SPI_freeplan(replaced);
  oldest = (oldest + 1) % kMostKeptPlans;
  return plan;
}

// SPI leaves its own context current, whichever was before.
template <typename Call>
uint64 call_spi(const char* statement, Call call) {
  int result = 0;
  in_context(CurrentMemoryContext, [&] { result = call(); });
  if (result < 0) {
    elog(ERROR, "could not run \"%s\": %s", statement, SPI_result_code_string(result));
  }
  return SPI_processed;
}

}  // namespace

uint64 execute(const char* statement, std::initializer_list<Argument> arguments) {
  SPIExecuteOptions options{};
  options.params = as_parameters(arguments);
  return call_spi(statement, [&] { return SPI_execute_extended(statement, &options); });
}

void select_into(DestReceiver* receiver, const char* query,
                 std::initializer_list<Argument> arguments, Planning planning) {
  SPIExecuteOptions options{};
  options.params = as_parameters(arguments);
  options.read_only = true;
  options.dest = receiver;
  call_spi(query, [&] {
    return planning == Planning::kKept
               ? SPI_execute_plan_extended(kept_plan(query, arguments), &options)
               : SPI_execute_extended(query, &options);
  });
}

uint64 execute_in_snapshot(const char* statement, std::initializer_list<Argument> arguments) {
  auto* values = allocate_zeroed<Datum>(arguments.size());
  std::transform(arguments.begin(), arguments.end(), values,
                 [](Argument each) { return each.value; });
  return call_spi(statement, [&] {
    return SPI_execute_snapshot(prepare(statement, arguments, 0), values, nullptr,
                                GetActiveSnapshot(), InvalidSnapshot, false, true, 0);
  });
}

TupleDesc run_plan(PlannedStmt* plan, const char* text, DestReceiver* receiver) {
  QueryDesc* run = CreateQueryDesc(plan, text, GetActiveSnapshot(), InvalidSnapshot, receiver,
                                   nullptr, nullptr, 0);
  ExecutorStart(run, 0);
#if PG_VERSION_NUM >= 180000
  ExecutorRun(run, ForwardScanDirection, 0);
#else
  ExecutorRun(run, ForwardScanDirection, 0, true);
#endif
  TupleDesc shape = CreateTupleDescCopy(run->tupDesc);
  ExecutorFinish(run);
  ExecutorEnd(run);
  FreeQueryDesc(run);
  return shape;
}

Datum result_field(uint64 row, int column) {
  bool is_null = false;
  const Datum value =
      SPI_getbinval(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, column + 1, &is_null);
  return is_null ? 0 : value;
}

Query* analyze_select(const char* text, Placeholders placeholders) {
  // Positions in errors are those of this text, not of the statement that holds it.
  ErrorContextCallback locate{error_context_stack,
                              [](void* query) {
                                if (geterrposition() <= 0) return;
                                internalerrposition(geterrposition());
                                internalerrquery(static_cast<const char*>(query));
                                errposition(0);
                              },
                              const_cast<char*>(text)};
  error_context_stack = &locate;
  const List* statements = pg_parse_query(text);
  RawStmt* statement = list_length(statements) == 1 ? linitial_node(RawStmt, statements) : nullptr;
  Query* query = nullptr;
  if (statement != nullptr && IsA(statement->stmt, SelectStmt)) {
    ParseState* parser = make_parsestate(nullptr);
    parser->p_sourcetext = text;
    Oid* types = nullptr;
    int count = 0;
    if (placeholders == Placeholders::kAllowed) {
      setup_parse_variable_parameters(parser, &types, &count);
    }
    query = transformTopLevelStmt(parser, statement);
  }
  error_context_stack = locate.previous;
  if (query == nullptr || query->commandType != CMD_SELECT) {
    ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
            errmsg("this is not one SELECT statement: %s", text));
  }
  return query;
}

const char* sql_name(Oid relation) {
  const char* name = get_rel_name(relation);
  if (name == nullptr) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
            errmsg("relation with OID %u does not exist", relation));
  }
  return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)), name);
}

const char* sql_name_of_column(Oid relation, int number) {
  return quote_identifier(get_attname(relation, static_cast<AttrNumber>(number), false));
}

void make_private(Oid relation) {
  execute(
      "SELECT string_agg(DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' "
      "ELSE grantee::regrole::text END, ', ') "
      "FROM pg_class, aclexplode(relacl) WHERE oid = $1 AND grantee <> relowner",
      {oid_argument(relation)});
  const Datum others = result_field(0, 0);
  if (others == 0) return;
  execute(psprintf("REVOKE ALL ON %s FROM %s", sql_name(relation), TextDatumGetCString(others)));
}

}  // namespace hll::pg
