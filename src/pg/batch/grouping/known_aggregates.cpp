#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/grouping/aggregate_catalog.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/support/catalog.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

enum Argument : uint8_t {
  kInteger = 1,
  kTime = 2,
  kFloat = 4,
  kNumeric = 8,
  kOther = 16,
  kAny = 31
};

// This goes by the function's signature, since Citus fills in the call's own list of types wrongly.
Argument argument_of(const Aggref* call) {
  Oid* types = nullptr;
  int count = 0;
  get_func_signature(call->aggfnoid, &types, &count);
  switch (count == 0 ? InvalidOid : types[0]) {
    case INT2OID:
    case INT4OID:
    case INT8OID: return kInteger;
    case DATEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID: return kTime;
    case FLOAT4OID:
    case FLOAT8OID: return kFloat;
    case NUMERICOID: return kNumeric;
    default: return kOther;
  }
}

struct BuiltIn {
  const char* name;
  int arguments;
  KnownAggregate facts;
};

// PostgreSQL's aggregates that can combine states. The first row that fits counts, and one without
// a name fits any.
// clang-format off
constexpr BuiltIn kBuiltIns[] = {
    //                             method               merged by  order-sensitive
    {"count", kAny,               {Method::kCount,      "sum",     false}},
    {"sum",   kInteger,           {Method::kIntegerSum, "sum",     false}},
    {"sum",   kFloat,             {Method::kStock,      "sum",     true}},
    {"sum",   kNumeric,           {Method::kNumericSum, "sum",     false}},
    {"sum",   kAny,               {Method::kStock,      "sum",     false}},
    {"avg",   kInteger,           {Method::kIntegerSum, "avg",     false}},
    {"avg",   kFloat,             {Method::kStock,      "avg",     true}},
    {"avg",   kNumeric,           {Method::kNumericSum, "avg",     false}},
    {"avg",   kAny,               {Method::kStock,      "avg",     false}},
    {"min",   kInteger | kTime,   {Method::kIntegerMin, "min",     false}},
    {"min",   kAny,               {Method::kStock,      "min",     false}},
    {"max",   kInteger | kTime,   {Method::kIntegerMax, "max",     false}},
    {"max",   kAny,               {Method::kStock,      "max",     false}},
    {"bool_and", kAny,            {Method::kIntegerMin, "bool_and", false}},
    {"every", kAny,               {Method::kIntegerMin, "bool_and", false}},
    {"bool_or", kAny,             {Method::kIntegerMax, "bool_or", false}},
    {"any_value", kAny,           {Method::kStock,      nullptr,   true}},
    {"array_agg", kAny,           {Method::kStock,      nullptr,   true, true}},
    {"string_agg", kAny,          {Method::kStock,      nullptr,   true, true}},
    {nullptr, kFloat,             {Method::kStock,      nullptr,   true}},
    {nullptr, kAny,               {Method::kStock,      nullptr,   false}},
};
// clang-format on

// Ours, and any that users have built on our transition functions.
constexpr KnownAggregate kGivesSketch{Method::kSketch, "hll_union_agg", false};
constexpr KnownAggregate kReadsSketch{Method::kSketch, nullptr, false};

constexpr KnownAggregate kExactCount{Method::kExactCount, nullptr, false};

std::optional<MemberType> member_type_of(const Aggref* call) {
  const Node* value = reinterpret_cast<Node*>(linitial_node(TargetEntry, call->args)->expr);
  return MemberType::of(exprType(value), exprCollation(value));
}

}  // namespace

bool has_member_type(const Aggref* call) { return member_type_of(call).has_value(); }

std::optional<MemberType> counted_type_of(const Aggref* call) {
  if (call->aggfnoid != F_COUNT_ANY || call->aggdistinct == NIL || call->aggorder != NIL) return {};
  return member_type_of(call);
}

const KnownAggregate* known_aggregate(const Aggref* call) {
  if (counted_type_of(call) || is_own_function(call->aggfnoid, "hll_rollup_count_members")) {
    return &kExactCount;
  }
  if (is_sketch_aggregate(call->aggfnoid)) {
    const bool gives_sketch = is_named(AggregateEntry::of(call->aggfnoid).final, {"hll_pack"});
    return gives_sketch ? &kGivesSketch : &kReadsSketch;
  }
  if (call->aggfnoid >= FirstGenbkiObjectId ||
      !OidIsValid(AggregateEntry::of(call->aggfnoid).combine)) {
    return nullptr;
  }
  const char* name = get_func_name(call->aggfnoid);
  for (const BuiltIn& row : kBuiltIns) {
    const bool has_name = row.name == nullptr || strcmp(row.name, name) == 0;
    if (has_name && (row.arguments & argument_of(call)) != 0) return &row.facts;
  }
  return nullptr;
}

}  // namespace hll::pg
