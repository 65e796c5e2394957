#include <algorithm>

#include "pg/batch/grouping/grouping_plan.h"
#include "pg/routing/costs.h"
#include "pg/suggestions/candidates.h"

extern "C" {
#include "common/hashfn.h"
#include "optimizer/optimizer.h"
}

namespace hll::pg {
namespace {

uint64 signature_of(const Bitmapset* terms) {
  uint64 signature = 0;
  for (int i = -1; (i = bms_next_member(terms, i)) >= 0;) {
    signature += hash_bytes_uint32_extended(i, 0);
  }
  return signature;
}

HTAB* new_table_of_candidates() {
  HASHCTL options{};
  options.keysize = sizeof(uint64);
  options.entrysize = sizeof(Candidate);
  options.hcxt = CurrentMemoryContext;
  return hash_create("hll candidates", 1024, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

}  // namespace

Candidates::Candidates(const SourceTable& source, const Terms& terms, const Needs& needs,
                       double most_bytes)
    : source_(source),
      terms_(terms),
      needs_(needs),
      most_bytes_(most_bytes),
      source_cost_(cost_of_source(source.id)),
      by_signature_(new_table_of_candidates()) {
  Bitmapset* used = nullptr;
  foreach_ptr (Need, need, needs.all()) {
    if (!need->is_economical) continue;
    simple_ones_ = list_append_unique_ptr(simple_ones_, with(need->terms));
    used = bms_add_members(used, with(need->terms)->terms);
  }
  if (used == nullptr) return;
  used = bms_add_members(used, needs.whole_rollup_for(nullptr));
  const auto* samples = create<Samples>(Samples::of(source, terms, used));
  rough_ = create<Sizer>(samples->small, terms);
  precise_ = create<Sizer>(samples->large, terms);
  foreach_ptr (Candidate, candidate, simple_ones_) refine(candidate);
}

Candidate* Candidates::with(const Bitmapset* terms) {
  CHECK_FOR_INTERRUPTS();
  Bitmapset* whole = needs_.whole_rollup_for(terms);
  const uint64 signature = signature_of(whole);
  bool is_known = false;
  auto* candidate =
      static_cast<Candidate*>(hash_search(by_signature_, &signature, HASH_ENTER, &is_known));
  if (is_known) {
    bms_free(whole);
    return candidate;
  }
  *candidate = {signature, whole, NIL, {}, Candidate::kBound};
  foreach_ptr (Need, need, needs_.all()) {
    if (terms_.covers(whole, need->terms)) candidate->needs = lappend(candidate->needs, need);
  }
  return candidate;
}

Candidate* Candidates::merged(const Candidate& first, const Candidate& second) {
  Bitmapset* terms = bms_union(first.terms, second.terms);
  const Term* lost_key = terms_.time_key_in(second.terms);
  const bool loses_key = lost_key != terms_.time_key_in(first.terms);
  if (loses_key) terms = bms_del_member(terms, lost_key->number);
  Candidate* both = bms_num_members(terms) > kMostKeys ? nullptr : with(terms);
  bms_free(terms);
  if (both == nullptr || both->evidence != Candidate::kBound) return both;
  for (const RollupSize& part : {first.size, loses_key ? first.size : second.size}) {
    both->size = {std::max(both->size.groups, part.groups), std::max(both->size.bytes, part.bytes),
                  std::max(both->size.members, part.members)};
  }
  return both;
}

void Candidates::refine(Candidate* candidate) {
  const bool is_first = candidate->evidence == Candidate::kBound;
  candidate->size = (is_first ? rough_ : precise_)->size_of(candidate->terms, most_bytes_);
  candidate->evidence = is_first ? Candidate::kSmallSample : Candidate::kLargeSample;
}

// The router will have the roll-up's statistics, and will plan the level's joins and grouping over
// it. Here those are taken to be half the plain plan's cost, and to shrink with their input.
Cost Candidates::cost_of(const Need& need, const RollupSize& size) const {
  const WantedLevel& level = *need.level;
  const Access& access = need.access;
  const double events = std::max(source_.rows, 1.0);
  const double selected = std::min(level.events / events, 1.0);
  // Conditions spare the roll-up's pages only where they also spare the table's.
  const double read =
      std::max(selected, std::min(level.plain_cost / std::max(source_cost_, 1.0), 1.0));
  const double pages = size.bytes / BLCKSZ;

  Cost cost = kLeastRouteCost +
              cost_of_raw_share(access.raw_share, level.plain_cost, source_cost_) +
              cost_of_merging(selected * size.groups);
  const double row_pages = std::min(pages, size.groups);
  cost += read * row_pages * seq_page_cost;
  if (access.reads_sets) {
    cost += cost_of_set_pages((access.lists_members ? read : selected) * pages);
  }
  if (access.lists_members) cost += cost_of_listing(read * size.members);
  const double rows = access.lists_members ? size.members : size.groups;
  return cost + level.plain_cost / 2 * rows / events;
}

}  // namespace hll::pg
