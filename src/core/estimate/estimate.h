// From a sketch to a count. docs/accuracy.md gives the formulas' sources and measured errors.
#pragma once

#include "core/sketch/sketch.h"

namespace hll {

enum class Estimator : uint8_t { kImproved, kClassic, kLinearCounting, kLogLog };

// All that the estimators need to know of a sketch. Undefined sketches have no summary.
struct Summary {
  Params params;
  bool is_list;         // Or an exact set.
  size_t items;         // If it is a list.
  Histogram histogram;  // If it is not.

  // Settles the sketch first.
  static Summary of(Sketch& sketch, Arena* scratch);
  size_t filled() const { return params.registers() - histogram.counts[0]; }
};

// For a parsed, stored sketch.
Status summarize(const View& view, Arena* scratch, Summary* summary);

// Never NaN or negative. Infinity when the estimator has no information left.
double estimate(const Summary& summary, Estimator estimator = Estimator::kImproved);

// The relative standard error at large counts.
double standard_error(const Params& params);

// The chance that two different values become the same list item.
double collision_chance(const Params& params);

// How many of the values behind a list are expected to be hidden by such collisions.
double hidden_items(const Params& params, size_t items);

// Ertl's improved estimate, the two series in it, and the factor by which it runs high.
double ertl_estimate(const Summary& summary);
double sigma(double x);
double tau(double x);
double bias_factor(double count, double registers);

}  // namespace hll
