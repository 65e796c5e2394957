#include "core/estimate/estimate.h"

#include <cmath>

namespace hll {
namespace {

double registers_of(const Summary& summary) {
  return static_cast<double>(summary.params.registers());
}

// The sum of counts[k] * 2^-k for k from 1 to `last`. Two integers hold it exactly.
double halving_sum(const Histogram& histogram, unsigned last) {
  const auto scaled = [&](unsigned first) {
    uint64_t sum = 0;
    for (unsigned k = first; k < first + 32; ++k) {
      sum = 2 * sum + (k <= last ? histogram.counts[k] : 0);
    }
    return static_cast<double>(static_cast<int64_t>(sum));
  };
  return scaled(1) * 0x1p-32 + (last > 32 ? scaled(33) * 0x1p-64 : 0);
}

double improved(const Summary& summary) {
  const double raw = ertl_estimate(summary);
  if (summary.params.log2m == summary.params.family().biased_at_log2m) return raw;
  return std::max(raw / bias_factor(raw, registers_of(summary)),
                  static_cast<double>(summary.filled()));
}

double linear_counting(const Summary& summary) {
  const double m = registers_of(summary);
  const uint32_t zeros = summary.histogram.counts[0];
  return zeros == 0 ? INFINITY : m * std::log(m / zeros);
}

double classic_alpha(double m) {
  if (m == 16) return 0.673;
  if (m == 32) return 0.697;
  if (m == 64) return 0.709;
  return 0.7213 / (1 + 1.079 / m);
}

// Flajolet's estimator, with postgresql-hll's choice of the range for its last correction.
double classic(const Summary& summary) {
  const double m = registers_of(summary);
  const uint32_t zeros = summary.histogram.counts[0];
  const double sum = zeros + halving_sum(summary.histogram, kLevels - 1);
  const double raw = classic_alpha(m) * m * m / sum;
  if (zeros != 0 && raw < 2.5 * m) return linear_counting(summary);
  const double range = std::ldexp(m, static_cast<int>(summary.params.last_exact_value()));
  if (raw <= range / 30) return raw;
  return raw < range ? -range * std::log(1 - raw / range) : INFINITY;
}

double loglog(const Summary& summary) {
  double total = 0;
  for (unsigned k = 1; k < kLevels; ++k) total += 1.0 * k * summary.histogram.counts[k];
  const double m = registers_of(summary);
  return 0.39701 * m * std::exp2(total / m);
}

}  // namespace

Summary Summary::of(Sketch& sketch, Arena* scratch) {
  if (sketch.kind() == Kind::kSet) return {sketch.params(), true, sketch.as_set().count(), {}};
  Sketch spare(scratch);
  const View view = sketch.settled(spare).view();
  const Summary summary{
      view.params, view.kind != Kind::kRegisters, view.count,
      view.kind == Kind::kRegisters ? Histogram::of(view.body.data, view.body.size) : Histogram{}};
  spare.clear();
  return summary;
}

Status summarize(const View& view, Arena* scratch, Summary* summary) {
  if (view.kind != Kind::kRegisters) {
    *summary = {view.params, true, view.count, {}};
    return {};
  }
  Sketch sketch(scratch);
  const Status status = sketch.merge(view);
  *summary = Summary::of(sketch, scratch);
  sketch.clear();
  return status;
}

double sigma(double x) {
  if (x == 1) return INFINITY;
  double sum = x;
  double weight = 1;
  double before = 0;
  while (sum != before) {
    before = sum;
    x *= x;
    sum += weight * x;
    weight *= 2;
  }
  return sum;
}

double tau(double x) {
  if (x == 0 || x == 1) return 0;
  double sum = 1 - x;
  double weight = 1;
  double before = 0;
  while (sum != before) {
    before = sum;
    x = std::sqrt(x);
    weight *= 0.5;
    sum -= weight * (1 - x) * (1 - x);
  }
  return sum / 3;
}

double ertl_estimate(const Summary& summary) {
  const Histogram& histogram = summary.histogram;
  const double m = registers_of(summary);
  const unsigned q = summary.params.last_exact_value();
  uint32_t capped = 0;
  for (unsigned k = q + 1; k < kLevels; ++k) capped += histogram.counts[k];
  const double beyond = capped == 0 ? 0 : std::ldexp(m * tau(1 - capped / m), -static_cast<int>(q));
  const double z = m * sigma(histogram.counts[0] / m) + halving_sum(histogram, q) + beyond;
  return z == 0 ? INFINITY : m * m / (2 * M_LN2) / z;
}

// A fit between 0.5 / m when nearly empty and (3 ln 2 - 1) / m when full.
double bias_factor(double count, double registers) {
  const double load = std::min(count / registers, 200.0);  // Higher ones would only underflow.
  return 1 + (1.0794 - 0.5794 * std::exp(-0.4 * load)) / registers;
}

double collision_chance(const Params& params) {
  if (params.has_prefixes()) return 1.0 / (1U << params.prefix_bits());
  // Two tokens agree in 26 index bits, and then in their value one time in three.
  return params.format() == 1 || params.is_exact() ? 0 : 1.0 / (3U << kTokenLog2m);
}

double hidden_items(const Params& params, size_t items) {
  const auto count = static_cast<double>(items);
  const double chance = collision_chance(params);
  // Prefixes can be too crowded for counting pairs. This is linear counting, as in BigQuery.
  if (params.has_prefixes()) return -std::log1p(-count * chance) / chance - count;
  return count * std::max(count - 1, 0.0) / 2 * chance;
}

double estimate(const Summary& summary, Estimator estimator) {
  if (summary.is_list) {
    return static_cast<double>(summary.items) +
           std::round(hidden_items(summary.params, summary.items));
  }
  if (summary.filled() == 0) return 0;
  switch (estimator) {
    case Estimator::kClassic: return classic(summary);
    case Estimator::kLinearCounting: return linear_counting(summary);
    case Estimator::kLogLog: return loglog(summary);
    default: return improved(summary);
  }
}

double standard_error(const Params& params) {
  return params.is_exact() ? 0 : 1.04 / std::sqrt(static_cast<double>(params.registers()));
}

}  // namespace hll
