#include "pg/suggestions/needs.h"
#include "pg/planner/routing.h"
#include "pg/routing/estimate.h"
#include "pg/routing/match.h"
#include "pg/routing/reasons.h"
#include "pg/support/calls.h"
#include "pg/support/catalog.h"
#include "pg/times/times.h"

extern "C" {
#include "access/table.h"
#include "nodes/makefuncs.h"
#include "pgtime.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace hll::pg {
namespace {

// A level that has been matched with a roll-up.
class Trial {
 public:
  Trial(const WantedLevel& level, const Rollup& rollup) : level_(level) {
    const StudiedLevel& studied = *level.studied;
    const Match* match = nullptr;
    level.query->examine([&] { match = Match::best_for(studied.level, studied.table, rollup); });
    if (match == nullptr) return;
    misfit = match->misfit();
    if (misfit != nullptr) return;
    if (studied.has_lost_guards && match->has_failing_condition) misfit = kFenceMayGuard;
    bool runs_often = false;
    const List* values =
        likely_values(match->values, nullptr, studied.level.outer_parameters, &runs_often);
    chains_ = with_values(match->route.chains, values);
    bounds_ = with_values(match->bounds, values);
    access_ = {0, reads_sets(rollup, match->route), match->listed() != nullptr};
  }

  // With the time key of that roll-up in the place of its own.
  PeriodFit fit_of(const Rollup& periods) const {
    PeriodFit fit{1, false, true};
    level_.query->examine([&] { fit = PeriodFit::of(periods, chains_, bounds_); });
    return fit;
  }

  Access access(double raw_share) const {
    return {raw_share, access_.reads_sets, access_.lists_members};
  }

  // A dashboard's bounds move from day to day, and a parameter can stand for any unit.
  bool needs_days() const {
    return bounds_ != NIL || has_node(as_node(chains_), [](Node* node) {
             return IsA(node, Param) || (!IsA(node, List) && exprType(node) == BOOLOID);
           });
  }

  const char* misfit = "matching it has failed";

 private:
  const WantedLevel& level_;
  Access access_{};
  List* chains_ = NIL;
  List* bounds_ = NIL;
};

Bitmapset* with_term(const Bitmapset* terms, const Term& term) {
  return bms_add_member(bms_copy(terms), term.number);
}

Term* months_of(const Var* column, Terms* terms) {
  return terms->time_key(column, Period::kMonth, pg_get_timezone_name(session_timezone));
}

// For a roll-up that needs no key.
Term& constant_key(Terms* terms) { return terms->key(as_expr(makeBoolConst(true, false))); }

Var* first_time_column_of(Oid id) {
  Relation table = table_open(id, AccessShareLock);
  Var* found = nullptr;
  for (int i = RelationGetNumberOfAttributes(table); i > 0; --i) {
    const FormData_pg_attribute* column = TupleDescAttr(RelationGetDescr(table), i - 1);
    if (!column->attisdropped && !is_virtual(column) &&
        is_time_type(getBaseType(column->atttypid))) {
      found = makeVar(1, column->attnum, column->atttypid, column->atttypmod, InvalidOid, 0);
    }
  }
  table_close(table, NoLock);
  return found;
}

}  // namespace

Needs::Needs(const List* queries, Terms* terms, double table_rows)
    : terms_(*terms), table_rows_(table_rows) {
  foreach_ptr (WantedQuery, query, queries) add_query(query);
  choose_default_key();
}

void Needs::add_query(WantedQuery* query) {
  StatementRouting study{};
  query->examine([&] {
    study = study_statement(analyzed_and_rewritten(query->text), query->text, terms_.table());
  });
  if (study.has_lost_guards && study.needs_guards) {
    query->note_reason(kFenceMayGuard);
    return;
  }
  if (study.studied_levels == NIL) {
    query->note_reason(
        study.why_apart != nullptr
            ? study.why_apart
            : psprintf("the query has no aggregate, GROUP BY or DISTINCT over rows of %s",
                       visible_name_of(terms_.table())));
  }
  foreach_ptr (StudiedLevel, studied, study.studied_levels) {
    auto* level = create<WantedLevel>(
        WantedLevel{list_length(levels_), query, studied, studied->plain_cost, studied->events});
    levels_ = lappend(levels_, level);
    if (studied->obstacle != nullptr) {
      query->note_reason(studied->obstacle);
    } else {
      add_level(level);
    }
  }
}

void Needs::add_level(WantedLevel* level) {
  const int known_needs = list_length(needs_);
  const char* first_reason = nullptr;
  List* proposals = NIL;
  level->query->examine([&] { proposals = proposals_for(*level->studied, &terms_); });
  foreach_ptr (Proposal, proposal, proposals) {
    const char* reason = nullptr;
    const ErrorData* refusal = error_of([&] { reason = add_proposal(level, *proposal); });
    if (refusal != nullptr) reason = refusal->message;
    if (first_reason == nullptr) first_reason = reason;
  }
  if (list_length(needs_) == known_needs) level->query->note_reason(first_reason);
}

const char* Needs::add_proposal(WantedLevel* level, const Proposal& proposal) {
  const Term& any_key =
      proposal.time != nullptr ? *months_of(proposal.time, &terms_) : constant_key(&terms_);
  const Trial trial(*level, terms_.rollup_for(with_term(proposal.terms, any_key)));
  if (trial.misfit != nullptr) return proposal.gap != nullptr ? proposal.gap : trial.misfit;
  if (proposal.time == nullptr) {
    needs_ = lappend(needs_, create<Need>(Need{level, proposal.terms, trial.access(0), true}));
    return nullptr;
  }

  // Shorter periods are worth their size only while the longer ones leave much to the table.
  constexpr double kSmallRawShare = 0.02;
  double least_raw_share = 1;
  const List* zones = zones_for(*level->studied);
  for (const Period period : {Period::kMonth, Period::kDay, Period::kHour, Period::kMinute}) {
    const bool is_economical = least_raw_share > kSmallRawShare;
    foreach_ptr (Node, zone, period == Period::kMonth && trial.needs_days() ? NIL : zones) {
      const Term* key = terms_.time_key(proposal.time, period, strVal(zone));
      const PeriodFit fit =
          key == nullptr ? PeriodFit{1, false, false} : trial.fit_of(*key->periods);
      if (fit.raw_share > kMostRawShare) continue;
      least_raw_share = std::min(least_raw_share, fit.raw_share);
      needs_ = lappend(needs_, create<Need>(Need{level, with_term(proposal.terms, *key),
                                                 trial.access(fit.raw_share), is_economical}));
      if (!fit.has_unknown_bound) continue;
      level->plain_cost =
          with_wide_range(level->studied->plain_cost, cost_of_source(terms_.table()));
      level->events = with_wide_range(level->studied->events, table_rows_);
    }
  }
  return least_raw_share < 1
             ? nullptr
             : "the query needs each event's own time, in a way that no period stands for";
}

// The months of the first time column that a query uses, or else of the table's first.
void Needs::choose_default_key() {
  const Var* column = nullptr;
  foreach_ptr (Need, need, needs_) {
    const Term* key = terms_.time_key_in(need->terms);
    if (column == nullptr && key != nullptr) column = key->periods->definition->time;
  }
  if (column == nullptr) column = first_time_column_of(terms_.table());
  default_key_ = column != nullptr ? months_of(column, &terms_) : &constant_key(&terms_);
}

Bitmapset* Needs::whole_rollup_for(const Bitmapset* terms) const {
  bool has_key = false;
  for (int i = -1; (i = bms_next_member(terms, i)) >= 0;) {
    has_key |= terms_.at(i).kind == Term::kTimeKey || terms_.at(i).kind == default_key_->kind;
  }
  return terms_.without_derived_keys(has_key ? terms : with_term(terms, *default_key_));
}

bool Needs::fits(const WantedLevel& level, const Rollup& rollup) {
  const Trial trial(level, rollup);
  return trial.misfit == nullptr && trial.fit_of(rollup).raw_share <= kMostRawShare;
}

}  // namespace hll::pg
