// The roll-ups that are being considered: their sizes, and what each level would cost with them.
#pragma once

#include "pg/suggestions/needs.h"
#include "pg/suggestions/sizes.h"

extern "C" {
#include "utils/hsearch.h"
}

namespace hll::pg {

struct Candidate {
  // What its size has come from. A bound is the size of a smaller roll-up that it covers.
  enum Evidence : uint8_t { kBound, kSmallSample, kLargeSample };

  uint64 signature;
  Bitmapset* terms;
  List* needs;  // Those that it covers, in the order of their levels.
  RollupSize size;
  Evidence evidence;
};

class Candidates {
 public:
  Candidates(const SourceTable& source, const Terms& terms, const Needs& needs, double most_bytes);

  // One for each need that a roll-up may be made for, with sizes from the small sample.
  const List* simple_ones() const { return simple_ones_; }
  // The one candidate with these terms and any missing key.
  Candidate* with(const Bitmapset* terms);
  // One that has the columns of both, but only the time key of the first. Null if that has too
  // many.
  Candidate* merged(const Candidate& first, const Candidate& second);

  // Moves its size on to the next kind of evidence.
  void refine(Candidate* candidate);

  // In the planner's units.
  Cost cost_of(const Need& need, const RollupSize& size) const;

 private:
  const SourceTable& source_;
  const Terms& terms_;
  const Needs& needs_;
  double most_bytes_;
  Cost source_cost_;
  HTAB* by_signature_;
  List* simple_ones_ = NIL;
  Sizer* rough_ = nullptr;
  Sizer* precise_ = nullptr;
};

}  // namespace hll::pg
