#include <cctype>

#include "pg/batch/rows/inspection.h"
#include "pg/routing/spelling.h"
#include "pg/support/catalog.h"
#include "pg/times/link.h"

extern "C" {
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

const Const* known_constant(void* node) {
  const bool is_known = IsA(node, Const) && !castNode(Const, node)->constisnull;
  return is_known ? castNode(Const, node) : nullptr;
}

bool is_call_of(const Link& call, std::initializer_list<Oid> functions) {
  return std::find(functions.begin(), functions.end(), call.function) != functions.end();
}

// json #>> '{a, b}' becomes json -> 'a' ->> 'b'. A name that is a number could be an array's index.
Node* as_fields(const Link& call) {
  const bool gives_text = is_call_of(call, {F_JSONB_EXTRACT_PATH_TEXT, F_JSON_EXTRACT_PATH_TEXT});
  if (!gives_text && !is_call_of(call, {F_JSONB_EXTRACT_PATH, F_JSON_EXTRACT_PATH})) return nullptr;
  const Const* path = known_constant(call.argument(1));
  if (path == nullptr) return nullptr;
  Datum* names = nullptr;
  bool* nulls = nullptr;
  int count = 0;
  deconstruct_array(DatumGetArrayTypeP(path->constvalue), TEXTOID, -1, false, TYPALIGN_INT, &names,
                    &nulls, &count);
  Expr* value = as_expr(respelled(call.argument(0)));
  for (int i = 0; i < count; ++i) {
    const char* name = nulls[i] ? "" : TextDatumGetCString(names[i]);
    if (isalpha(static_cast<unsigned char>(name[0])) == 0 && name[0] != '_') return nullptr;
    Const* field =
        makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1, CStringGetTextDatum(name), false, false);
    value = operation_of(gives_text && i == count - 1 ? "->>" : "->", value, &field->xpr);
  }
  return count > 0 && call.collation == DEFAULT_COLLATION_OID ? as_node(value) : nullptr;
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
Node* with_shift_outside(Node* node, const Link& call) {
  if (call.function != F_DATE_TRUNC_TEXT_TIMESTAMP || !IsA(call.argument(1), OpExpr) ||
      !has_name(word_in(call.argument(0)), {"day"})) {
    return nullptr;
  }
  OpExpr* shift = castNode(OpExpr, respelled(call.argument(1)));
  const Oid function = get_opcode(shift->opno);
  if ((function != F_TIMESTAMP_MI_INTERVAL && function != F_TIMESTAMP_PL_INTERVAL) ||
      !is_whole_days(static_cast<Node*>(lsecond(shift->args)))) {
    return nullptr;
  }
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

// Only whether it is true stays the same.
Node* as_provable(Node* condition) {
  return rewrite(condition, [](Node* node) -> Node* {
    if (IsA(node, List) || is_andclause(node) || is_orclause(node)) return nullptr;
    if (IsA(node, BooleanTest) && castNode(BooleanTest, node)->booltesttype == IS_TRUE) {
      return as_provable(as_node(castNode(BooleanTest, node)->arg));
    }
    Node* comparison = as_comparison_with_bigint(node);
    return comparison != nullptr ? comparison : node;
  });
}

}  // namespace

Node* respelled(Node* expressions) {
  return rewrite(expressions, [](Node* node) -> Node* {
    const Link call = call_in(node);
    if (Node* fields = as_fields(call)) return fields;
    return with_shift_outside(node, call);
  });
}

bool implies(const List* conditions, Node* other) {
  if (conditions == NIL || list_member(conditions, other)) return conditions != NIL;
  List* given = const_cast<List*>(conditions);
  return predicate_implied_by(lappend(NIL, other), given, false) ||
         predicate_implied_by(lappend(NIL, as_provable(other)),
                              castNode(List, as_provable(as_node(given))), false);
}

Expr* without_widening(Expr* value) {
  const Link call = call_in(as_node(value));
  const bool widens = is_call_of(call, {F_INT4_INT2, F_INT8_INT2, F_INT8_INT4, F_NUMERIC_INT2,
                                        F_NUMERIC_INT4, F_NUMERIC_INT8});
  if (widens) return without_widening(as_expr(call.argument(0)));
  const bool drops_modifier = IsA(value, RelabelType) && exprType(as_node(value)) == NUMERICOID &&
                              exprType(without_relabeling(as_node(value))) == NUMERICOID;
  return drops_modifier ? as_expr(without_relabeling(as_node(value))) : value;
}

}  // namespace hll::pg
