// Looking at calls of functions and operators in expression trees.
#pragma once

#include <initializer_list>

#include "pg/support/nodes.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace hll::pg {

struct CallParts {
  Oid function = InvalidOid;
  Oid collation = InvalidOid;
  List* arguments = NIL;

  Node* argument(int index) const { return static_cast<Node*>(list_nth(arguments, index)); }
  Oid type_of(int index) const { return getBaseType(exprType(argument(index))); }
};

// The parts of a call of a function or an operator. For any other node, the function is InvalidOid.
CallParts call_in(Node* node);

bool has_name(const char* name, std::initializer_list<const char*> names);
Node* without_relabeling(Node* node);
// The value of a constant text, in lower case. For any other node it is "".
const char* word_in(Node* node);

}  // namespace hll::pg
