#include "pg/suggestions/terms.h"
#include "pg/batch/rows/inspection.h"
#include "pg/rollup/query/rewriter.h"
#include "pg/support/calls.h"
#include "pg/support/catalog.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "commands/defrem.h"
#include "utils/ruleutils.h"
}

namespace hll::pg {
namespace {

const char* unit_of(Period period) {
  constexpr const char* kUnits[] = {"month", "day", "hour", "minute"};
  return kUnits[static_cast<int>(period)];
}

const char* period_sql(const char* column, Oid type, Period period, const char* zone) {
  const char* unit = unit_of(period);
  if (type == DATEOID) {
    if (period == Period::kDay) return column;
    return period == Period::kMonth ? psprintf("date_trunc('month', %s::timestamp)::date", column)
                                    : nullptr;
  }
  if (type == TIMESTAMPOID) {
    return period == Period::kDay ? psprintf("%s::date", column)
                                  : psprintf("date_trunc('%s', %s)", unit, column);
  }
  zone = quote_literal_cstr(zone);
  return period == Period::kDay ? psprintf("(%s AT TIME ZONE %s)::date", column, zone)
                                : psprintf("date_trunc('%s', %s, %s)", unit, column, zone);
}

// The last field that it takes from JSON, or else its first column.
const char* subject_of(Node* expression, Oid table) {
  const CallParts call = call_in(expression);
  if (list_length(call.arguments) == 2 && call.type_of(0) == JSONBOID &&
      word_in(call.argument(1))[0] != '\0') {
    return word_in(call.argument(1));
  }
  const List* columns = columns_in(expression);
  return columns == NIL ? "total" : get_attname(table, linitial_int(columns), false);
}

const char* unique_name(const char* wanted, List** taken) {
  const char* name = makeObjectName(wanted, nullptr, nullptr);
  for (int i = 2; list_member(*taken, makeString(pstrdup(name))); ++i) {
    name = makeObjectName(wanted, nullptr, psprintf("%d", i));
  }
  *taken = lappend(*taken, makeString(pstrdup(name)));
  return name;
}

}  // namespace

Expr* Term::value() const {
  return kind == kMeasure ? value_in(aggregate_in(expression)) : expression;
}

const char* visible_name_of(Oid relation) {
  return DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(relation)));
}

// Constants are written so that they read back the same under any settings.
const char* Terms::sql_of(Expr* expression) const {
  const char* sql = nullptr;
  with_own_settings([&] {
    set_for_now("DateStyle", "ISO, MDY");
    set_for_now("IntervalStyle", "postgres");
    set_for_now("extra_float_digits", "1");
    sql = deparse_expression(as_node(expression), deparse_context_for(get_rel_name(table_), table_),
                             false, false);
  });
  return sql;
}

Term& Terms::add(Term::Kind kind, Expr* expression, const char* sql, const char* name) {
  terms_ = lappend(terms_, create<Term>(Term{count(), kind, expression, sql, name, 0, nullptr}));
  columns_ = lappend(columns_, nullptr);
  return at(count() - 1);
}

Term* Terms::find(Term::Kind kind, Expr* expression) const {
  foreach_ptr (Term, term, terms_) {
    if (term->kind == kind && equal(term->expression, expression)) return term;
  }
  return nullptr;
}

Term& Terms::key(Expr* expression) {
  if (Term* known = find(Term::kKey, expression)) return *known;
  Bitmapset* columns = nullptr;
  bool follows_from_columns = !IsA(expression, Var);
  foreach_ptr (Var, column, follows_from_columns ? vars_in(as_node(expression)) : NIL) {
    follows_from_columns &=
        are_equal_values_identical(column->vartype, column->vartypmod, column->varcollid);
    if (follows_from_columns) columns = bms_add_member(columns, key(&column->xpr).number);
  }
  const char* name = subject_of(as_node(expression), table_);
  if (!IsA(expression, Var) && !IsA(expression, Const) &&
      exprType(as_node(expression)) == BOOLOID) {
    name = psprintf("%s_matches", name);
  }
  Term& term = add(Term::kKey, expression, sql_of(expression), name);
  llast(columns_) = follows_from_columns ? columns : nullptr;
  return term;
}

Term& Terms::measure(Expr* aggregate) {
  if (Term* known = find(Term::kMeasure, aggregate)) return *known;
  const Aggref* call = aggregate_in(aggregate);
  const char* kind = call->aggdistinct != NIL ? "distinct" : get_func_name(call->aggfnoid);
  if (strncmp(kind, "hll_", 4) == 0) kind = "sketch";
  Expr* value = value_in(call);
  const int column = call->aggdistinct != NIL && IsA(value, Var) ? key(value).number : -1;
  Term& term = add(Term::kMeasure, aggregate, sql_of(aggregate),
                   psprintf("%s_%s", kind, subject_of(as_node(value), table_)));
  if (column >= 0) llast(columns_) = bms_make_singleton(column);
  return term;
}

Term* Terms::time_key(const Var* column, Period period, const char* zone) {
  const char* name = sql_name_of_column(table_, column->varattno);
  const char* sql = period_sql(name, getBaseType(column->vartype), period, zone);
  if (sql == nullptr) return nullptr;
  foreach_ptr (Term, term, terms_) {
    if (term->kind == Term::kTimeKey && strcmp(term->sql, sql) == 0) return term;
  }
  const Rollup& periods =
      rollup_of(psprintf("SELECT %s FROM %s GROUP BY 1", sql, visible_name_of(table_)));
  Term& term = add(Term::kTimeKey, periods.definition->time_key(), sql, unit_of(period));
  term.periods = &periods;
  return &term;
}

const Term* Terms::time_key_in(const Bitmapset* set) const {
  for (int i = -1; (i = bms_next_member(set, i)) >= 0;) {
    if (at(i).kind == Term::kTimeKey) return &at(i);
  }
  return nullptr;
}

// The first key gets an index, so it is the one that most queries test. A key that rounds a time
// cannot stand there, since it would become the time key.
List* Terms::in_order(const Bitmapset* set) const {
  List* ordered = NIL;
  Term* first = nullptr;
  for (const Term::Kind kind : {Term::kTimeKey, Term::kKey, Term::kMeasure}) {
    for (int i = -1; (i = bms_next_member(set, i)) >= 0;) {
      if (at(i).kind != kind) continue;
      ordered = lappend(ordered, &at(i));
      if (at(i).filters > (first == nullptr ? 0 : first->filters) &&
          column_rounded_by(at(i).expression) == nullptr) {
        first = &at(i);
      }
    }
  }
  return first == nullptr ? ordered : lcons(first, list_delete_ptr(ordered, first));
}

bool Terms::follows_from(const Term& key, const Bitmapset* set) const {
  const auto* columns = static_cast<Bitmapset*>(list_nth(columns_, key.number));
  return columns != nullptr && bms_is_subset(columns, set);
}

bool Terms::covers(const Bitmapset* set, const Bitmapset* other) const {
  for (int i = -1; (i = bms_next_member(other, i)) >= 0;) {
    if (!bms_is_member(i, set) && !follows_from(at(i), set)) return false;
  }
  return true;
}

Bitmapset* Terms::without_derived_keys(const Bitmapset* set) const {
  Bitmapset* kept = nullptr;
  for (int i = -1; (i = bms_next_member(set, i)) >= 0;) {
    if (!follows_from(at(i), set)) kept = bms_add_member(kept, i);
  }
  return kept;
}

const char* Terms::query_for(const Bitmapset* set) const {
  StringInfo columns = makeStringInfo();
  StringInfo keys = makeStringInfo();
  List* names =
      lappend(lappend(NIL, makeString(pstrdup(kLinkColumn))), makeString(pstrdup(kEventsColumn)));
  int position = 0;
  foreach_ptr (Term, term, in_order(set)) {
    const char* comma = position++ == 0 ? "" : ", ";
    const char* name = quote_identifier(unique_name(term->name, &names));
    appendStringInfo(columns, "%s%s", comma, term->sql);
    if (strcmp(name, term->sql) != 0) appendStringInfo(columns, " AS %s", name);
    if (term->kind != Term::kMeasure) appendStringInfo(keys, "%s%d", comma, position);
  }
  return psprintf("SELECT %s FROM %s GROUP BY %s", columns->data, visible_name_of(table_),
                  keys->data);
}

const Rollup& Terms::rollup_of(const char* query) const {
  auto* rollup = create<Rollup>(Rollup{});
  rollup->definition = Definition::of_anyones_query(analyze_select(query));
  rollup->shape = rollup->definition->shape;
  rollup->source = table_;
  return *rollup;
}

const Rollup& Terms::rollup_for(const Bitmapset* set) const { return rollup_of(query_for(set)); }

}  // namespace hll::pg
