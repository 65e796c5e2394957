#include "pg/rollup/query/outline.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/batch/rows/inspection.h"
#include "pg/functions/typmod.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
}

namespace hll::pg {
namespace {

// Each line of the array starts with one of these. A column's has its precision next.
constexpr char kQueryLine = 'q';
constexpr char kTimeLine = 't';
constexpr char kConditionLine = 'w';
constexpr char kColumnLine = 'c';

// Types of one family group, add and hash alike. Division tells numeric from the integers.
const char* family_of_type(Oid type, bool is_computed_with) {
  switch (getBaseType(type)) {
    case INT2OID:
    case INT4OID:
    case INT8OID: return "number";
    case NUMERICOID: return is_computed_with ? "numeric" : "number";
    case VARCHAROID: return "text";
    default: return format_type_be(getBaseType(type));
  }
}

OutlinedColumn outline_of(const Definition& definition, int index) {
  const QueryColumn& column = definition.column(index);
  if (column.is_key()) return {gist_of(definition, as_node(column.expression)), {}};
  Params params{};
  if (definition.shape.column(index).role == ColumnRole::kSketch) find_params_of(column, &params);
  return {measure_gist(definition, definition.shape.column(index).role, column.aggregate),
          {params.log2m, params.regwidth}};
}

}  // namespace

const char* measure_gist(const Definition& definition, ColumnRole role, const Aggref* call) {
  const char* value =
      call->args == NIL
          ? "*"
          : gist_of(definition, as_node(linitial_node(TargetEntry, call->args)->expr));
  const char* gist = psprintf(
      "%s(%s%s)", role == ColumnRole::kBoolAnd ? "bool_and" : get_func_name(call->aggfnoid),
      call->aggdistinct != NIL ? "DISTINCT " : "", value);
  if (call->aggfilter != nullptr) {
    gist = psprintf("%s FILTER (WHERE %s)", gist, gist_of(definition, as_node(call->aggfilter)));
  }
  Params params{};
  if (role != ColumnRole::kSketch || !find_built_params(call, &params)) return gist;
  return psprintf("%s [hash %d]", gist, static_cast<int>(params.hash));
}

const char* gist_of(const Definition& definition, Node* expression) {
  expression = strip_implicit_coercions(expression);
  const char* gist = deparse_expression(
      expression, deparse_context_for("source", definition.source), false, false);
  foreach_ptr (Var, var, vars_in(expression))
    gist = psprintf("%s [%s]", gist, family_of_type(var->vartype, !IsA(expression, Var)));
  return gist;
}

List* conjuncts_of(Expr* condition) {
  check_stack_depth();
  if (!is_andclause(condition)) return make_ands_implicit(condition);
  List* parts = NIL;
  foreach_ptr (Expr, part, castNode(BoolExpr, condition)->args)
    parts = list_concat(parts, conjuncts_of(part));
  return parts;
}

bool find_params_of(const QueryColumn& column, Params* params) {
  const bool is_built = find_built_params(column.aggregate, params);
  if (!is_built) *params = Params::format1(kMaxLog2m, kMaxRegwidth, kAutoCutoff, true);
  const Params built = *params;
  // A cast that cannot take such sketches has been refused before, if they are known.
  if (column.is_cast()) {
    static_cast<void>(target_of_typmod(exprTypmod(as_node(column.expression)), built, params));
  }
  return is_built;
}

Outline Outline::of(const Definition& definition, Oid view) {
  Outline outline{definition.users_sql(view), "", NIL, NIL};
  if (definition.time != nullptr) {
    outline.time_column = get_attname(definition.source, definition.time->varattno, false);
  }
  foreach_ptr (Node, condition, conjuncts_of(definition.condition))
    outline.conditions = lappend(outline.conditions, pstrdup(gist_of(definition, condition)));
  for (int i = 0; i < definition.shape.width(); ++i) {
    outline.columns = lappend(outline.columns, create<OutlinedColumn>(outline_of(definition, i)));
  }
  return outline;
}

Outline Outline::of_array(Datum array) {
  Outline outline{"", "", NIL, NIL};
  ArrayIterator each = array_create_iterator(DatumGetArrayTypeP(array), 0, nullptr);
  for (NullableDatum item{}; array_iterate(each, &item.value, &item.isnull);) {
    char* line = item.isnull ? pstrdup("") : TextDatumGetCString(item.value);
    if (line[0] == kQueryLine) outline.query = line + 1;
    if (line[0] == kTimeLine) outline.time_column = line + 1;
    if (line[0] == kConditionLine) outline.conditions = lappend(outline.conditions, line + 1);
    if (line[0] != kColumnLine) continue;
    char* gist = nullptr;
    const Precision precision = Precision::of_code(strtoul(line + 1, &gist, 10));
    outline.columns =
        lappend(outline.columns,
                create<OutlinedColumn>(OutlinedColumn{gist + strspn(gist, " "), precision}));
  }
  return outline;
}

Datum Outline::array() const {
  ArrayBuildState* lines = nullptr;
  const auto add = [&](char tag, const char* text) {
    lines = accumArrayResult(lines, CStringGetTextDatum(psprintf("%c%s", tag, text)), false,
                             TEXTOID, CurrentMemoryContext);
  };
  add(kQueryLine, query);
  add(kTimeLine, time_column);
  foreach_ptr (char, gist, conditions) add(kConditionLine, gist);
  foreach_ptr (OutlinedColumn, each, columns)
    add(kColumnLine, psprintf("%u %s", each->precision.code(), each->gist));
  return makeArrayResult(lines, CurrentMemoryContext);
}

bool Outline::has_condition(const char* gist) const {
  foreach_ptr (char, own, conditions) {
    if (strcmp(own, gist) == 0) return true;
  }
  return false;
}

}  // namespace hll::pg
