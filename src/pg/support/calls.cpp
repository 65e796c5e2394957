#include <algorithm>

#include "pg/support/calls.h"

extern "C" {
#include "catalog/pg_type.h"
#include "parser/scansup.h"
}

namespace hll::pg {

bool has_name(const char* name, std::initializer_list<const char*> names) {
  return std::any_of(names.begin(), names.end(),
                     [=](const char* each) { return strcmp(name, each) == 0; });
}

Node* without_relabeling(Node* node) {
  while (IsA(node, RelabelType)) node = as_node(castNode(RelabelType, node)->arg);
  return node;
}

CallParts call_in(Node* node) {
  if (IsA(node, FuncExpr)) {
    const FuncExpr* call = castNode(FuncExpr, node);
    return {call->funcid, call->inputcollid, call->args};
  }
  if (!IsA(node, OpExpr)) return {};
  const OpExpr* call = castNode(OpExpr, node);
  return {OidIsValid(call->opfuncid) ? call->opfuncid : get_opcode(call->opno), call->inputcollid,
          call->args};
}

const char* word_in(Node* node) {
  if (!IsA(node, Const) || castNode(Const, node)->constisnull || exprType(node) != TEXTOID) {
    return "";
  }
  const char* word = TextDatumGetCString(castNode(Const, node)->constvalue);
  return downcase_identifier(word, static_cast<int>(strlen(word)), false, false);
}

}  // namespace hll::pg
