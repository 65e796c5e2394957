#include "pg/suggestions/proposals.h"
#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/rows/inspection.h"
#include "pg/rollup/query/rewriter.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/route.h"
#include "pg/routing/spelling.h"
#include "pg/suggestions/safe_expressions.h"
#include "pg/support/catalog.h"
#include "pg/times/link.h"

extern "C" {
#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "nodes/makefuncs.h"
#include "parser/parsetree.h"
#include "pgtime.h"
#include "rewrite/rewriteManip.h"
#include "rewrite/rowsecurity.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace hll::pg {
namespace {

bool can_be_key(Node* value) {
  const Oid type = exprType(value);
  return type != RECORDOID && OidIsValid(lookup_type_cache(type, TYPECACHE_HASH_PROC)->hash_proc) &&
         are_equal_values_identical(type, exprTypmod(value), exprCollation(value));
}

// As a key, such a column costs little more than an expression of it, and serves more queries.
bool has_few_values(Oid table, const Var* column) {
  constexpr double kFewValues = 100;
  for (const bool with_children : {true, false}) {
    HeapTuple statistics =
        SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table), Int16GetDatum(column->varattno),
                        BoolGetDatum(with_children));
    if (statistics == nullptr) continue;
    const double values = reinterpret_cast<Form_pg_statistic>(GETSTRUCT(statistics))->stadistinct;
    ReleaseSysCache(statistics);
    return values > 0 && values <= kFewValues;
  }
  return false;
}

// The value that the node compares with constants or parameters for equality, or null.
Node* value_filtered_by(Node* node) {
  const bool is_list = IsA(node, ScalarArrayOpExpr);
  if (!is_list && !IsA(node, OpExpr)) return nullptr;
  const Oid test = is_list ? castNode(ScalarArrayOpExpr, node)->opno : castNode(OpExpr, node)->opno;
  const List* sides =
      is_list ? castNode(ScalarArrayOpExpr, node)->args : castNode(OpExpr, node)->args;
  if (!has_name(get_opname(test), {"="}) || list_length(sides) != 2) return nullptr;
  if (is_scalar(as_expr(lsecond(sides)))) return static_cast<Node*>(linitial(sides));
  return is_scalar(as_expr(linitial(sides))) ? static_cast<Node*>(lsecond(sides)) : nullptr;
}

// The level's conditions, policies and outputs. The table's columns have varno 1, and any other
// table's have become parameters.
List* expressions_of(const StudiedLevel& studied) {
  const Query* query = studied.level.query;
  List* all = list_copy(rt_fetch(studied.table, query->rtable)->securityQuals);
  walk(as_node(query->jointree), [&](Node* node) {
    if (IsA(node, FromExpr)) all = lappend(all, castNode(FromExpr, node)->quals);
    if (IsA(node, JoinExpr)) all = lappend(all, castNode(JoinExpr, node)->quals);
    return true;
  });
  foreach_ptr (TargetEntry, output, query->targetList) all = lappend(all, output->expr);
  return castNode(
      List, rewrite(respelled(as_node(all)), [&](Node* node) -> Node* {
        if (!IsA(node, Var)) return nullptr;
        const Var* var = castNode(Var, node);
        if (static_cast<int>(var->varno) != studied.table || var->varlevelsup > 0) {
          return as_node(numbered_parameter(1, node));
        }
        return as_node(makeVar(1, var->varattno, var->vartype, var->vartypmod, var->varcollid, 0));
      }));
}

class Proposer {
 public:
  // `listed` is null, or the column for which an exact set is to stand.
  Proposer(Terms* terms, Var* time, Var* listed) : terms_(*terms), time_(time), listed_(listed) {}

  Proposal* of(const List* expressions) {
    foreach_ptr (Expr, expression, expressions) {
      if (expression != nullptr && aggregate_in(expression) != nullptr) {
        add_aggregate(expression);
      } else {
        add_keys(as_node(expression));
      }
    }
    if (listed_ != nullptr) add_measure(distinct_count_of(&listed_->xpr));
    return create<Proposal>(Proposal{terms_.without_derived_keys(found_), time_, gap_});
  }

 private:
  static Expr* distinct_count_of(Expr* value) {
    Aggref* count = make_aggregate(F_COUNT_ANY, lappend(NIL, value));
    SortGroupClause* clause = makeNode(SortGroupClause);
    clause->tleSortGroupRef = linitial_node(TargetEntry, count->args)->ressortgroupref = 1;
    count->aggdistinct = lappend(NIL, clause);
    return &count->xpr;
  }

  // The time and a listed column are there without a key.
  bool has_given_column(Node* expression) const {
    const List* columns = vars_in(expression);
    return list_member(columns, time_) || list_member(columns, listed_);
  }

  bool has_only_small_columns(Node* expression) const {
    foreach_ptr (Var, column, vars_in(expression)) {
      if (!can_be_key(as_node(column)) || !has_few_values(terms_.table(), column)) return false;
    }
    return true;
  }

  // A key that held a tested constant would serve no other value of a dashboard's filter.
  bool suits_as_key(Node* node) const {
    if (IsA(node, List) || IsA(node, CaseWhen) || IsA(node, TargetEntry) || IsA(node, BoolExpr) ||
        IsA(node, RelabelType) || has_given_column(node)) {
      return false;
    }
    if (IsA(node, Var)) return castNode(Var, node)->varattno > 0 && can_be_key(node);
    Node* filtered = value_filtered_by(node);
    return (filtered == nullptr || !can_be_key(filtered)) && !has_only_small_columns(node) &&
           !has_loose_case_test(node) && is_safe_for_every_row(node) && can_be_key(node);
  }

  // The tests of "CASE x WHEN ..." mean nothing outside their CASE.
  static bool has_loose_case_test(Node* expression) {
    bool found = false;
    walk(expression, [&](Node* node) {
      found |= IsA(node, CaseTestExpr);
      return !IsA(node, CaseExpr) || castNode(CaseExpr, node)->arg == nullptr;
    });
    return found;
  }

  void add_keys(Node* expression) {
    Node* filtered = nullptr;
    walk(expression, [&](Node* node) {
      if (!contain_var_clause(node)) return false;
      if (Node* value = value_filtered_by(node)) filtered = without_relabeling(value);
      if (!suits_as_key(node)) {
        if (IsA(node, Var) && !has_given_column(node)) note_unusable(castNode(Var, node));
        return true;
      }
      Term& key = terms_.key(as_expr(node));
      key.filters += int{node == filtered};
      found_ = bms_add_member(found_, key.number);
      return false;
    });
  }

  void note_unusable(const Var* column) {
    if (column->varattno <= 0) return;
    gap_ = psprintf(
        "%s has a type that cannot be a key, and the query computes nothing from it that is safe "
        "as one",
        sql_name_of_column(terms_.table(), column->varattno));
  }

  void add_measure(Expr* measure) {
    found_ = bms_add_member(found_, terms_.measure(measure).number);
  }

  void add_aggregate(Expr* output) {
    const Aggref* call = aggregate_in(output);
    add_keys(as_node(call->aggfilter));
    const KnownAggregate* known = known_aggregate(call);
    const bool can_be_kept =
        known != nullptr && listed_ == nullptr && call->aggorder == NIL &&
        (call->aggdistinct != NIL ? is_exact_count(call)
                                  : known->fits_rollup() || is_estimated_count(call));
    if (can_be_kept) {
      add_values(output, value_in(call));
    } else if (call->aggdistinct != NIL || listed_ != nullptr) {
      add_keys(as_node(call->args));
    }
  }

  // Routing can take a choice apart if its conditions are on keys.
  void add_values(Expr* output, Expr* value) {
    const Aggref* call = aggregate_in(output);
    if (value == nullptr || is_scalar(value)) return;
    if (IsA(value, CaseExpr) && skips_null(call)) {
      const CaseExpr* choice = castNode(CaseExpr, value);
      add_keys(as_node(choice->arg));
      foreach_ptr (CaseWhen, branch, choice->args) {
        add_keys(as_node(branch->expr));
        add_values(output, branch->result);
      }
      add_values(output, choice->defresult);
    } else if (equal(value, time_) && is_named(call->aggfnoid, {"min", "max", "count"})) {
      return;
    } else if (is_safe_for_every_row(as_node(value))) {
      if (Expr* measure = measure_for(output, value)) add_measure(measure);
    } else {
      add_keys(as_node(value));
    }
  }

  // Null if every roll-up has what it takes.
  Expr* measure_for(Expr* output, Expr* value) const {
    const Aggref* call = aggregate_in(output);
    if (call->aggdistinct != NIL) return distinct_count_of(value);
    if (call->aggfnoid == F_COUNT_ANY && IsA(value, Var) &&
        is_never_null(terms_.table(), true, castNode(Var, value)->varattno)) {
      return nullptr;
    }
    if (is_named(call->aggfnoid, {"sum", "avg"})) {
      return &call_of_built_in("sum", without_widening(value))->xpr;
    }
    Aggref* measure = with_value(call, value);
    measure->aggfilter = nullptr;
    if (is_estimated_count(call)) measure->aggfnoid = sketch_behind(call);
    if (&call->xpr == output) return &measure->xpr;
    FuncExpr* cast = copy_of(castNode(FuncExpr, output));
    linitial(cast->args) = measure;
    return &cast->xpr;
  }

  Terms& terms_;
  Var* time_;
  Var* listed_;
  Bitmapset* found_ = nullptr;
  const char* gap_ = nullptr;
};

// A roll-up can serve the readers whom policies restrict only if it has the policies' columns.
List* columns_of_policies(Oid id) {
  Relation table = table_open(id, AccessShareLock);
  List* columns = NIL;
  foreach_ptr (RowSecurityPolicy, policy,
               table->rd_rsdesc == nullptr ? NIL : table->rd_rsdesc->policies) {
    if (policy->polcmd != ACL_SELECT_CHR && policy->polcmd != '*') continue;
    foreach_ptr (Var, var, pull_vars_of_level(as_node(policy->qual), 0)) {
      columns = lappend(columns,
                        makeVar(1, var->varattno, var->vartype, var->vartypmod, var->varcollid, 0));
    }
  }
  table_close(table, NoLock);
  return columns;
}

// Those of a proposal's keys for which an exact set could stand instead.
List* listable_columns_in(const Proposal& proposal, const Terms& terms) {
  List* columns = NIL;
  foreach_ptr (Term, term, terms.in_order(proposal.terms)) {
    if (term->kind != Term::kKey || !IsA(term->expression, Var)) continue;
    Var* column = castNode(Var, term->expression);
    if (MemberType::of(column->vartype, column->varcollid) &&
        !has_few_values(terms.table(), column)) {
      columns = lappend(columns, column);
    }
  }
  return columns;
}

}  // namespace

List* proposals_for(const StudiedLevel& studied, Terms* terms) {
  const List* expressions =
      list_concat(expressions_of(studied), columns_of_policies(terms->table()));
  List* times = NIL;
  foreach_ptr (Var, column, vars_in(as_node(const_cast<List*>(expressions)))) {
    if (is_time_type(getBaseType(column->vartype))) times = lappend(times, column);
  }
  List* proposals = NIL;
  foreach_ptr (Var, time, times == NIL ? lappend(NIL, nullptr) : times) {
    Proposal* merging = Proposer(terms, time, nullptr).of(expressions);
    proposals = lappend(proposals, merging);
    foreach_ptr (Var, column, listable_columns_in(*merging, *terms)) {
      proposals = lappend(proposals, Proposer(terms, time, column).of(expressions));
    }
  }
  return proposals;
}

List* zones_for(const StudiedLevel& studied) {
  List* zones = NIL;
  walk(as_node(expressions_of(studied)), [&](Node* node) {
    const CallParts call = call_in(node);
    const int position = zone_argument_of(call);
    if (position < 0 || word_in(call.argument(position))[0] == '\0') return true;
    char* name = TextDatumGetCString(castNode(Const, call.argument(position))->constvalue);
    if (pg_tzset(name) != nullptr) zones = list_append_unique(zones, makeString(name));
    return true;
  });
  return list_append_unique(zones, makeString(pstrdup(pg_get_timezone_name(session_timezone))));
}

}  // namespace hll::pg
