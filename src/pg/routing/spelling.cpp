#include <algorithm>
#include <cctype>
#include <cmath>

#include "pg/batch/rows/inspection.h"
#include "pg/routing/spelling.h"
#include "pg/support/calls.h"
#include "pg/support/catalog.h"

extern "C" {
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/jsonb.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

const Const* known_constant(void* node) {
  const bool is_known = IsA(node, Const) && !castNode(Const, node)->constisnull;
  return is_known ? castNode(Const, node) : nullptr;
}

Expr* text_constant(const char* text) {
  return &makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1, CStringGetTextDatum(text), false, false)
              ->xpr;
}

// Of an array of text or jsonb.
struct Elements {
  const Datum* values;
  const bool* nulls;
  int count;

  static Elements of(const Const* constant) {
    ArrayType* array = DatumGetArrayTypeP(constant->constvalue);
    Datum* values = nullptr;
    bool* nulls = nullptr;
    int count = 0;
    deconstruct_array(array, ARR_ELEMTYPE(array), -1, false, TYPALIGN_INT, &values, &nulls, &count);
    return {values, nulls, count};
  }
};

bool is_call_of(const CallParts& call, std::initializer_list<Oid> functions) {
  return std::find(functions.begin(), functions.end(), call.function) != functions.end();
}

// jsonb #>> '{a, b}' becomes jsonb -> 'a' ->> 'b'. A name that is a number could be an array's
// index. A json value can have one name twice, and a longer path then looks into both.
Node* as_fields(const CallParts& call) {
  const bool gives_text = is_call_of(call, {F_JSONB_EXTRACT_PATH_TEXT, F_JSON_EXTRACT_PATH_TEXT});
  if (!gives_text && !is_call_of(call, {F_JSONB_EXTRACT_PATH, F_JSON_EXTRACT_PATH})) return nullptr;
  const Const* path = known_constant(call.argument(1));
  if (path == nullptr || call.collation != DEFAULT_COLLATION_OID) return nullptr;
  const auto [names, nulls, count] = Elements::of(path);
  if (count == 0 || (count > 1 && call.type_of(0) != JSONBOID)) return nullptr;
  List* fields = NIL;
  for (int i = 0; i < count; ++i) {
    const char* name = nulls[i] ? "" : TextDatumGetCString(names[i]);
    if (isalpha(static_cast<unsigned char>(name[0])) == 0 && name[0] != '_') return nullptr;
    fields = lappend(fields, text_constant(name));
  }
  Expr* value = as_expr(respelled(call.argument(0)));
  foreach_ptr (Expr, field, fields) {
    value = operation_of(gives_text && field == llast(fields) ? "->>" : "->", value, field);
  }
  return as_node(value);
}

// As in interval '1 day' * an integer.
bool is_whole_days(Node* shift) {
  if (!IsA(shift, OpExpr) || get_opcode(castNode(OpExpr, shift)->opno) != F_INTERVAL_MUL) {
    return false;
  }
  const Const* unit = known_constant(linitial(castNode(OpExpr, shift)->args));
  const auto* factor = static_cast<Node*>(lsecond(castNode(OpExpr, shift)->args));
  return unit != nullptr && DatumGetIntervalP(unit->constvalue)->time == 0 &&
         DatumGetIntervalP(unit->constvalue)->month == 0 && IsA(factor, FuncExpr) &&
         castNode(FuncExpr, const_cast<Node*>(factor))->funcid == F_FLOAT8_INT4;
}

// The day of a local time that is shifted by whole days is that time's day, shifted. A shift that
// depends on the time, as one to the start of its week does, then stands outside the rounding.
Node* with_shift_outside(Node* node, const CallParts& call) {
  if (call.function != F_DATE_TRUNC_TEXT_TIMESTAMP || !IsA(node, FuncExpr) ||
      !IsA(call.argument(1), OpExpr) || !has_name(word_in(call.argument(0)), {"day"})) {
    return nullptr;
  }
  const CallParts written = call_in(call.argument(1));
  if (!is_call_of(written, {F_TIMESTAMP_MI_INTERVAL, F_TIMESTAMP_PL_INTERVAL}) ||
      !is_whole_days(written.argument(1))) {
    return nullptr;
  }
  OpExpr* shift = castNode(OpExpr, respelled(call.argument(1)));
  FuncExpr* day = copy_of(castNode(FuncExpr, node));
  lsecond(day->args) = linitial(shift->args);
  linitial(shift->args) = day;
  return as_node(shift);
}

// False unless the constant is a whole number that stays clear of bigint's ends.
bool find_whole_number(const Const* constant, int64* number) {
  constexpr double kLargest = 1e15;
  if (constant == nullptr) return false;
  switch (constant->consttype) {
    case INT2OID: *number = DatumGetInt16(constant->constvalue); return true;
    case INT4OID: *number = DatumGetInt32(constant->constvalue); return true;
    case INT8OID:
      *number = DatumGetInt64(constant->constvalue);
      return *number > PG_INT64_MIN && *number < PG_INT64_MAX;
    case NUMERICOID: break;
    default: return false;
  }
  const Datum value = constant->constvalue;
  if (!(std::abs(DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value))) <
        kLargest)) {
    return false;
  }
  *number = DatumGetInt64(DirectFunctionCall1(numeric_int8, value));
  return DatumGetBool(DirectFunctionCall2(
      numeric_eq, value, DirectFunctionCall1(int8_numeric, Int64GetDatum(*number))));
}

// PostgreSQL's proofs do not know that nothing lies between two integers, nor look through casts.
Node* as_comparison_with_bigint(Node* node) {
  if (!IsA(node, OpExpr) || list_length(castNode(OpExpr, node)->args) != 2 ||
      castNode(OpExpr, node)->opno >= FirstGenbkiObjectId) {
    return nullptr;
  }
  OpExpr* comparison = copy_of(castNode(OpExpr, node));
  if (IsA(linitial(comparison->args), Const) && OidIsValid(get_commutator(comparison->opno))) {
    CommuteOpExpr(comparison);
  }
  const char* name = get_opname(comparison->opno);
  Expr* value = without_widening(as_expr(linitial(comparison->args)));
  const Oid type = exprType(as_node(value));
  int64 number = 0;
  if ((type != INT2OID && type != INT4OID && type != INT8OID) ||
      !has_name(name, {"<", "<=", "=", "<>", ">=", ">"}) ||
      !find_whole_number(known_constant(lsecond(comparison->args)), &number)) {
    return nullptr;
  }
  if (has_name(name, {"<=", ">"})) {
    name = name[0] == '<' ? "<" : ">=";
    ++number;
  }
  return as_node(operation_of(name, value, bigint_constant(number)));
}

// IS TRUE and its like, or a COALESCE that means one of them, perhaps under NOT. Otherwise null.
BooleanTest* as_boolean_test(Node* node) {
  if (IsA(node, BooleanTest)) return castNode(BooleanTest, node);
  if (is_notclause(node)) {
    BooleanTest* inner = as_boolean_test(as_node(get_notclausearg(node)));
    return inner == nullptr ? nullptr : castNode(BooleanTest, negate_clause(as_node(inner)));
  }
  const List* values = IsA(node, CoalesceExpr) ? castNode(CoalesceExpr, node)->args : NIL;
  const Const* if_null = list_length(values) == 2 ? known_constant(lsecond(values)) : nullptr;
  if (if_null == nullptr) return nullptr;
  BooleanTest* test = makeNode(BooleanTest);
  test->arg = as_expr(linitial(values));
  test->booltesttype = DatumGetBool(if_null->constvalue) ? IS_NOT_FALSE : IS_TRUE;
  return test;
}

// With NOT, OR and IS NULL, which PostgreSQL's proofs understand.
Node* as_plain_logic(const BooleanTest& test) {
  const BoolTestType kind = test.booltesttype;
  Node* is_known = as_node(is_not_null(test.arg));
  if (kind == IS_UNKNOWN || kind == IS_NOT_UNKNOWN) {
    return kind == IS_UNKNOWN ? negate_clause(is_known) : is_known;
  }
  const bool wants_true = kind == IS_TRUE || kind == IS_NOT_FALSE;
  Node* known =
      respelled_condition(wants_true ? as_node(test.arg) : negate_clause(as_node(test.arg)));
  if (kind == IS_TRUE || kind == IS_FALSE) return known;
  return as_node(make_orclause(lappend(lappend(NIL, known), negate_clause(is_known))));
}

// The constant's text, if it is a JSON string that no other kind of JSON value has as its text.
Expr* as_unmistakable_text(Datum json) {
  JsonbValue value{};
  if (!JsonbExtractScalar(&DatumGetJsonbP(json)->root, &value) || value.type != jbvString) {
    return nullptr;
  }
  const char* text = pnstrdup(value.val.string.val, value.val.string.len);
  const bool is_word = isalpha(static_cast<unsigned char>(text[0])) != 0;
  return is_word && !has_name(text, {"true", "false"}) ? text_constant(text) : nullptr;
}

// jsonb -> 'a' = '"b"' becomes jsonb ->> 'a' = 'b', and an IN list an OR of those.
Node* as_comparison_with_text(Node* node) {
  const bool is_list = IsA(node, ScalarArrayOpExpr) && castNode(ScalarArrayOpExpr, node)->useOr;
  const CallParts test = is_list ? CallParts{get_opcode(castNode(ScalarArrayOpExpr, node)->opno),
                                             InvalidOid, castNode(ScalarArrayOpExpr, node)->args}
                                 : call_in(node);
  if (test.function != F_JSONB_EQ) return nullptr;
  const CallParts field = call_in(test.argument(0));
  const Const* wanted = known_constant(test.argument(1));
  if (field.function != F_JSONB_OBJECT_FIELD || wanted == nullptr) return nullptr;
  const Elements values =
      is_list ? Elements::of(wanted) : Elements{&wanted->constvalue, nullptr, 1};
  List* tests = NIL;
  for (int i = 0; i < values.count; ++i) {
    Expr* text = is_list && values.nulls[i] ? nullptr : as_unmistakable_text(values.values[i]);
    if (text == nullptr) return nullptr;
    Expr* own = operation_of("->>", as_expr(field.argument(0)), as_expr(field.argument(1)));
    tests = lappend(tests, operation_of("=", own, text));
  }
  if (tests == NIL) return nullptr;
  return as_node(list_length(tests) == 1 ? linitial(tests) : make_orclause(tests));
}

}  // namespace

Node* respelled_condition(Node* condition) {
  return rewrite(condition, [](Node* node) -> Node* {
    if (IsA(node, List) || is_andclause(node) || is_orclause(node)) return nullptr;
    if (const BooleanTest* test = as_boolean_test(node)) return as_plain_logic(*test);
    if (Node* of_text = as_comparison_with_text(node)) return of_text;
    Node* comparison = as_comparison_with_bigint(node);
    return comparison != nullptr ? comparison : node;
  });
}

Node* respelled(Node* expressions) {
  return rewrite(expressions, [](Node* node) -> Node* {
    const CallParts call = call_in(node);
    if (Node* fields = as_fields(call)) return fields;
    return with_shift_outside(node, call);
  });
}

bool implies(const List* conditions, Node* other) {
  if (conditions == NIL || list_member(conditions, other)) return conditions != NIL;
  List* given = const_cast<List*>(conditions);
  return predicate_implied_by(lappend(NIL, other), given, false) ||
         predicate_implied_by(lappend(NIL, respelled_condition(other)),
                              castNode(List, respelled_condition(as_node(given))), false);
}

Expr* without_widening(Expr* value) {
  const CallParts call = call_in(as_node(value));
  const bool widens = is_call_of(call, {F_INT4_INT2, F_INT8_INT2, F_INT8_INT4, F_NUMERIC_INT2,
                                        F_NUMERIC_INT4, F_NUMERIC_INT8});
  if (widens) return without_widening(as_expr(call.argument(0)));
  const bool drops_modifier = IsA(value, RelabelType) && exprType(as_node(value)) == NUMERICOID &&
                              exprType(without_relabeling(as_node(value))) == NUMERICOID;
  return drops_modifier ? as_expr(without_relabeling(as_node(value))) : value;
}

}  // namespace hll::pg
