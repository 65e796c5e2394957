// The *gain* of a set of roll-ups is the sum of the logarithms of the levels' speed-ups, so that
// ten queries which become ten times as fast count for more than one that becomes a thousand times
// so.
//
// Each round makes the best *move*: it adds a simple candidate, or merges one into a chosen
// roll-up. A move pays for the roll-up and the bytes that it adds, since each write pays for a
// roll-up. Wide roll-ups come about only where merging costs their queries little.
#include <algorithm>
#include <cmath>

#include "pg/suggestions/choice.h"

namespace hll::pg {
namespace {

// As shares of the gain that the levels would have with a roll-up each.
constexpr double kPriceOfRollup = 0.03;
constexpr double kPriceOfBudget = 0.1;
// However few the queries, one more roll-up must be worth making one of them three times as fast.
constexpr double kLeastPriceOfRollup = 1.1;

struct Move {
  Candidate* replaced;  // Null if it adds a roll-up.
  Candidate* added;
  double worth;
};

class Chooser {
 public:
  Chooser(Candidates* candidates, const Needs& needs, Room room)
      : candidates_(*candidates), needs_(needs), room_(room) {
    List* fitting = NIL;
    foreach_ptr (Candidate, candidate, candidates->simple_ones()) {
      if (candidate->size.bytes <= room.bytes) fitting = lappend(fitting, candidate);
    }
    const Cost* least = costs_with(fitting);
    foreach_ptr (WantedLevel, level, needs.levels()) {
      whole_gain_ += std::log(std::max(level->plain_cost / least[level->index], 1.0));
    }
  }

  List* run() {
    // Each move gains, so the rounds end by themselves unless the sizes' errors make them circle.
    constexpr int kMostMoves = 200;
    for (int moves = 0; moves < kMostMoves;) {
      const Move move = best_move();
      if (move.added == nullptr) break;
      if (move.added->evidence != Candidate::kLargeSample) {
        candidates_.refine(move.added);
        continue;
      }
      chosen_ = lappend(list_delete_ptr(chosen_, move.replaced), move.added);
      drop_unused_columns();
      ++moves;
    }
    return chosen_;
  }

 private:
  // Where a roll-up serves already, only what a new one gains beyond the margin counts.
  static Cost present_cost_of(const WantedLevel& level) {
    return std::max(level.studied->rollup != nullptr ? cost_to_beat(level) : level.plain_cost, 1.0);
  }

  // By the levels' indexes.
  Cost* costs_with(const List* rollups) const {
    const Service* services = services_by(rollups, candidates_, needs_);
    Cost* costs = allocate_zeroed<Cost>(list_length(needs_.levels()));
    foreach_ptr (WantedLevel, level, needs_.levels()) {
      const auto [need, rollup] = services[level->index];
      costs[level->index] =
          need == nullptr ? present_cost_of(*level) : candidates_.cost_of(*need, rollup->size);
    }
    return costs;
  }

  struct Gain {
    double amount;
    int new_levels;  // Those that had no roll-up.
  };

  // What a candidate adds where the levels have those costs.
  Gain gain_of(const Candidate* candidate, const Cost* costs) const {
    Gain gain{};
    const WantedLevel* level = nullptr;
    Cost least = 0;
    foreach_ptr (Need, need, candidate == nullptr ? NIL : candidate->needs) {
      if (need->level != level) least = costs[(level = need->level)->index];
      const Cost cost = candidates_.cost_of(*need, candidate->size);
      if (cost >= least || cost >= cost_to_beat(*level)) continue;
      gain.amount += std::log(least / cost);
      gain.new_levels += int{least == level->plain_cost};
      least = cost;
    }
    return gain;
  }

  // Keeps the move in `best` if it is better. The rest of the chosen roll-ups give those costs.
  void consider(Candidate* replaced, Candidate* added, const Cost* costs, Move* best) {
    if (added == nullptr || added == replaced) return;
    const double bytes = added->size.bytes - (replaced == nullptr ? 0 : replaced->size.bytes);
    if (used_bytes() + bytes > room_.bytes) return;
    const Gain gain = gain_of(added, costs);
    const Gain loss = gain_of(replaced, costs);
    const double of_rollup = std::max(kPriceOfRollup * whole_gain_, kLeastPriceOfRollup);
    const double price =
        (replaced == nullptr ? of_rollup : 0) + kPriceOfBudget * whole_gain_ * bytes / room_.bytes;
    const double worth = gain.amount - loss.amount - price;
    // While there is room, no query goes without a roll-up for the sake of a price.
    const bool is_wanted =
        gain.amount > loss.amount && (worth > 0 || gain.new_levels > loss.new_levels);
    if (!is_wanted || (best->added != nullptr && worth <= best->worth)) return;
    if (added->evidence != Candidate::kBound) {
      *best = {replaced, added, worth};
      return;
    }
    candidates_.refine(added);
    consider(replaced, added, costs, best);
  }

  Move best_move() {
    Move best{};
    const Cost* costs = costs_with(chosen_);
    List* useful = NIL;
    foreach_ptr (Candidate, simple, candidates_.simple_ones()) {
      if (simple->size.bytes > room_.bytes || gain_of(simple, costs).amount == 0) continue;
      useful = lappend(useful, simple);
      if (list_length(chosen_) < room_.rollups) consider(nullptr, simple, costs, &best);
    }
    foreach_ptr (Candidate, chosen, chosen_) {
      const Cost* of_others = costs_with(list_delete_ptr(list_copy(chosen_), chosen));
      foreach_ptr (Candidate, simple, useful) {
        consider(chosen, candidates_.merged(*chosen, *simple), of_others, &best);
        consider(chosen, candidates_.merged(*simple, *chosen), of_others, &best);
      }
    }
    return best;
  }

  // A later roll-up can take over the levels for which an earlier one had grown.
  void drop_unused_columns() {
    const Service* services = services_by(chosen_, candidates_, needs_);
    List* kept = NIL;
    foreach_ptr (Candidate, rollup, chosen_) {
      Bitmapset* used = nullptr;
      bool is_used = false;
      foreach_ptr (WantedLevel, level, needs_.levels()) {
        if (services[level->index].rollup != rollup) continue;
        used = bms_add_members(used, services[level->index].need->terms);
        is_used = true;
      }
      if (is_used) kept = list_append_unique_ptr(kept, smaller_of(rollup, candidates_.with(used)));
    }
    chosen_ = kept;
  }

  Candidate* smaller_of(Candidate* rollup, Candidate* trimmed) {
    while (trimmed->evidence != Candidate::kLargeSample) candidates_.refine(trimmed);
    return trimmed->size.bytes <= rollup->size.bytes ? trimmed : rollup;
  }

  double used_bytes() const {
    double bytes = 0;
    foreach_ptr (Candidate, rollup, chosen_) bytes += rollup->size.bytes;
    return bytes;
  }

  Candidates& candidates_;
  const Needs& needs_;
  Room room_;
  double whole_gain_ = 0;
  List* chosen_ = NIL;
};

}  // namespace

// The margins cover the difference between these estimates and the router's own.
Cost cost_to_beat(const WantedLevel& level) {
  return level.studied->rollup != nullptr ? level.studied->routed_cost / 4 : level.plain_cost / 1.5;
}

Service* services_by(const List* chosen, const Candidates& candidates, const Needs& needs) {
  auto* services = allocate_zeroed<Service>(list_length(needs.levels()));
  foreach_ptr (Candidate, rollup, chosen) {
    foreach_ptr (Need, need, rollup->needs) {
      Service& best = services[need->level->index];
      const Cost least = best.need == nullptr ? cost_to_beat(*need->level)
                                              : candidates.cost_of(*best.need, best.rollup->size);
      if (candidates.cost_of(*need, rollup->size) < least) best = {need, rollup};
    }
  }
  return services;
}

List* choose_rollups(Candidates* candidates, const Needs& needs, Room room) {
  return Chooser(candidates, needs, room).run();
}

}  // namespace hll::pg
