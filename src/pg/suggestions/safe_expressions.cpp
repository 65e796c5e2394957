#include "pg/suggestions/safe_expressions.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/spelling.h"
#include "pg/support/calls.h"
#include "pg/support/catalog.h"
#include "pg/support/guarded.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

bool is_positive_integer(Node* node) {
  return IsA(node, Const) && exprType(node) == INT4OID && !castNode(Const, node)->constisnull &&
         DatumGetInt32(castNode(Const, node)->constvalue) > 0;
}

// LIKE fails only for the values that get as far as a pattern's last backslash.
bool is_sound_pattern(const CallParts& call, bool is_like) {
  const char* pattern = word_in(call.argument(1));
  if (pattern[0] == '\0') return false;
  if (is_like) return pattern[strlen(pattern) - 1] != '\\';
  return try_arithmetic([&] {
    OidFunctionCall2Coll(call.function, call.collation, CStringGetTextDatum(""),
                         castNode(Const, call.argument(1))->constvalue);
  });
}

// PostgreSQL's functions that are not leakproof, but fail only for values near a type's size limit.
bool never_fails(const CallParts& call) {
  if (!OidIsValid(call.function) || call.function >= FirstGenbkiObjectId) return false;
  const bool ends_in_positive =
      call.arguments != NIL && is_positive_integer(static_cast<Node*>(llast(call.arguments)));
  if (is_named(call.function, {"int4div", "int84div", "int24div", "int4mod", "split_part", "substr",
                               "substring"})) {
    return ends_in_positive;
  }
  const bool is_like =
      is_named(call.function, {"textlike", "textnlike", "texticlike", "texticnlike"});
  if (is_like ||
      is_named(call.function, {"textregexeq", "textregexne", "texticregexeq", "texticregexne"})) {
    return is_sound_pattern(call, is_like);
  }
  return is_named(call.function, {"jsonb_object_field",
                                  "jsonb_object_field_text",
                                  "jsonb_array_element",
                                  "jsonb_array_element_text",
                                  "jsonb_extract_path",
                                  "jsonb_extract_path_text",
                                  "jsonb_contains",
                                  "jsonb_exists",
                                  "jsonb_eq",
                                  "jsonb_ne",
                                  "jsonb_typeof",
                                  "lower",
                                  "upper",
                                  "btrim",
                                  "left",
                                  "right",
                                  "textcat",
                                  "replace",
                                  "strpos",
                                  "enum_eq",
                                  "enum_ne",
                                  "numeric_eq",
                                  "numeric_ne",
                                  "numeric_lt",
                                  "numeric_le",
                                  "numeric_gt",
                                  "numeric_ge",
                                  "numeric_add",
                                  "numeric_sub",
                                  "numeric_mul"}) ||
         (is_named(call.function, {"length", "char_length"}) && list_length(call.arguments) == 1);
}

bool is_own_hash(Oid function) {
  return own_code(function) != nullptr && strncmp(get_func_name(function), "hll_hash_", 9) == 0;
}

bool is_unsafe(Node* node) {
  if (IsA(node, Param) || IsA(node, Aggref)) return true;
  if (IsA(node, Var)) return castNode(Var, node)->varattno <= 0;
  if (!may_raise_error(node) || without_widening(as_expr(node)) != as_expr(node)) return false;
  if (IsA(node, NullIfExpr)) {
    return !get_func_leakproof(get_opcode(castNode(NullIfExpr, node)->opno));
  }
  if (IsA(node, ScalarArrayOpExpr)) {
    const ScalarArrayOpExpr* test = castNode(ScalarArrayOpExpr, node);
    return !never_fails({get_opcode(test->opno), test->inputcollid, test->args});
  }
  // may_differ_for_reader() refuses the texts that follow a setting.
  if (IsA(node, CoerceViaIO)) return exprType(node) != TEXTOID;
  const CallParts call = call_in(node);
  return !never_fails(call) && !is_own_hash(call.function);
}

}  // namespace

bool is_safe_for_every_row(Node* expression) {
  return !has_node(expression, is_unsafe) && !contain_mutable_functions(expression) &&
         !may_differ_for_reader(expression);
}

}  // namespace hll::pg
