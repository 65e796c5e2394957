// hll_suggest_rollups. README.md in this folder explains the steps.
#include <algorithm>
#include <cmath>

#include "pg/routing/costs.h"
#include "pg/suggestions/choice.h"
#include "pg/suggestions/statement.h"
#include "pg/support/datum.h"
#include "pg/support/table_sizes.h"

extern "C" {
#include "funcapi.h"
}

namespace hll::pg {
namespace {

constexpr NullableDatum kNoField{0, true};

NullableDatum numbers_field(const Bitmapset* numbers) {
  ArrayBuildState* array = initArrayResult(INT4OID, CurrentMemoryContext, false);
  for (int i = -1; (i = bms_next_member(numbers, i)) >= 0;) {
    accumArrayResult(array, Int32GetDatum(i), false, INT4OID, CurrentMemoryContext);
  }
  return {makeArrayResult(array, CurrentMemoryContext), false};
}

NullableDatum rounded_field(double amount) { return {Int64GetDatum(std::llround(amount)), false}; }

// The roll-ups that serve some of the queries already take their part of the limits.
Room room_left(const Needs& needs, Oid table, double budget_bytes) {
  Room room{kMostSuggestions, budget_bytes};
  List* counted = NIL;
  foreach_ptr (WantedLevel, level, needs.levels()) {
    const Rollup* rollup = level->studied->rollup;
    if (rollup == nullptr || rollup->source != table || list_member_oid(counted, rollup->view)) {
      continue;
    }
    counted = lappend_oid(counted, rollup->view);
    room = {room.rollups - 1,
            std::max(room.bytes - static_cast<double>(rollup->description.bytes()), 0.0)};
  }
  return room;
}

class Advisor {
 public:
  Advisor(const SourceTable& source, const List* queries, double budget)
      : source_(source),
        queries_(queries),
        terms_(source.id),
        needs_(queries, &terms_, source.rows),
        room_(room_left(needs_, source.id, budget * source.bytes)),
        candidates_(source, terms_, needs_, source.bytes),
        chosen_(choose_rollups(&candidates_, needs_, room_)),
        services_(services_by(chosen_, candidates_, needs_)) {}

  void report(FunctionCallInfo fcinfo) {
    Bitmapset* served = nullptr;
    List* names = NIL;
    foreach_ptr (Candidate, rollup, chosen_) {
      const Bitmapset* numbers = queries_served_by(*rollup);
      if (numbers == nullptr) continue;
      served = bms_add_members(served, numbers);
      room_ = {room_.rollups - 1, room_.bytes - rollup->size.bytes};
      add_result_row(fcinfo,
                     {{CStringGetTextDatum(statement_for(rollup->terms, terms_, &names)), false},
                      numbers_field(numbers),
                      rounded_field(rollup->size.groups),
                      rounded_field(rollup->size.bytes),
                      kNoField});
    }
    foreach_ptr (WantedQuery, query, queries_) {
      if (bms_is_member(query->number, served)) continue;
      add_result_row(fcinfo, {kNoField,
                              numbers_field(bms_make_singleton(query->number)),
                              kNoField,
                              kNoField,
                              {CStringGetTextDatum(why_without_statement(*query)), false}});
    }
  }

 private:
  // Each promise is checked against the roll-up's final query.
  Bitmapset* queries_served_by(const Candidate& candidate) const {
    const Rollup& rollup = terms_.rollup_for(candidate.terms);
    Bitmapset* numbers = nullptr;
    foreach_ptr (WantedLevel, level, needs_.levels()) {
      if (services_[level->index].rollup == &candidate && Needs::fits(*level, rollup)) {
        numbers = bms_add_member(numbers, level->query->number);
      }
    }
    return numbers;
  }

  const char* why_without_statement(const WantedQuery& query) const {
    foreach_ptr (WantedLevel, level, needs_.levels()) {
      if (level->query == &query && level->studied->rollup != nullptr) {
        return psprintf("the roll-up %s serves it already",
                        visible_name_of(level->studied->rollup->view));
      }
    }
    const auto [need, smallest] = smallest_rollup_for(query);
    if (need == nullptr) {
      const bool may_lack_constants = strstr(query.text, "$1") != nullptr;
      return psprintf(
          "%s%s", query.why_unserved,
          may_lack_constants ? "; it may help to pass the query with its constants" : "");
    }
    if (cost_to_beat(*need->level) <= kLeastRouteCost) {
      return "it reads so few rows that no roll-up is faster";
    }
    const char* what = psprintf("a roll-up by %s would have about %.0f groups", keys_of(*smallest),
                                smallest->size.groups);
    if (smallest->size.bytes >= source_.bytes) {
      return psprintf("%s, and be larger than the table", what);
    }
    what = psprintf("%s and %s", what, size_text(std::llround(smallest->size.bytes)));
    if (candidates_.cost_of(*need, smallest->size) >= cost_to_beat(*need->level)) {
      return psprintf("%s, and be hardly faster than the table", what);
    }
    if (room_.rollups <= 0) return psprintf("%s, and %d others gain more", what, kMostSuggestions);
    if (smallest->size.bytes <= room_.bytes) {
      return psprintf("%s, and did not suit the other suggestions; ask for this query alone", what);
    }
    return psprintf("%s, and the budget has %s left; raise it", what,
                    size_text(std::llround(room_.bytes)));
  }

  const char* keys_of(const Candidate& candidate) const {
    const char* keys = nullptr;
    foreach_ptr (Term, term, terms_.in_order(candidate.terms)) {
      if (term->kind == Term::kMeasure) continue;
      const char* key = term->kind == Term::kTimeKey ? term->name : term->sql;
      keys = keys == nullptr ? key : psprintf("%s, %s", keys, key);
    }
    return keys;
  }

  Service smallest_rollup_for(const WantedQuery& query) const {
    Service smallest{};
    foreach_ptr (Candidate, simple, candidates_.simple_ones()) {
      foreach_ptr (Need, need, simple->needs) {
        if (need->level->query == &query &&
            (smallest.need == nullptr || simple->size.bytes < smallest.rollup->size.bytes)) {
          smallest = {need, simple};
        }
      }
    }
    return smallest;
  }

  const SourceTable& source_;
  const List* queries_;
  Terms terms_;
  Needs needs_;
  Room room_;
  Candidates candidates_;
  List* chosen_;
  const Service* services_;
};

}  // namespace

// (source, queries, budget)
HLL_FUNCTION(hll_suggest_rollups) {
  InitMaterializedSRF(fcinfo, 0);
  if (PG_ARGISNULL(0) || PG_ARGISNULL(2)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
            errmsg("source and budget must not be null"),
            errhint("Pass a table's name, such as 'events'."));
  }
  const double budget = PG_GETARG_FLOAT8(2);
  if (!(budget > 0 && budget <= 1)) {
    ereport(
        ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("budget cannot be %g", budget),
        errhint("Pass a share of the table's size that is over 0 and at most 1, such as 0.25."));
  }
  const SourceTable source = SourceTable::open(PG_GETARG_OID(0));
  const List* queries =
      PG_ARGISNULL(1) ? recorded_queries_on(source.id) : queries_in(PG_GETARG_ARRAYTYPE_P(1));
  Advisor(source, queries, budget).report(fcinfo);
  return 0;
}

}  // namespace hll::pg
