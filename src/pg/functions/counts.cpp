// Counts, bounds and overlaps. A NULL sketch counts as empty, except in hll_cardinality, and an
// undefined one makes the result NULL.
#include <cmath>
#include <iterator>

#include "core/estimate/overlap.h"

#include "pg/support/datum.h"

namespace hll::pg {
namespace {

Summary summary_of(const View& view) {
  Summary summary;
  check(summarize(view, current_arena(), &summary));
  return summary;
}

Estimator estimator_argument(FunctionCallInfo fcinfo, int position) {
  // In the order of the enum.
  constexpr const char* kNames[] = {"improved", "classic", "linear_counting", "loglog"};
  if (PG_NARGS() <= position) return Estimator::kImproved;
  const char* name = text_to_cstring(PG_GETARG_TEXT_PP(position));
  for (size_t i = 0; i < std::size(kNames); ++i) {
    if (pg_strcasecmp(name, kNames[i]) == 0) return static_cast<Estimator>(i);
  }
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("unknown estimator \"%s\"", name),
          errhint("The estimators are improved, classic, linear_counting and loglog."));
}

double confidence_argument(FunctionCallInfo fcinfo, int position) {
  const bool missing = PG_ARGISNULL(position);
  const double confidence = missing ? 0 : PG_GETARG_FLOAT8(position);
  if (confidence > 0 && confidence < 1) return confidence;
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("confidence must be above 0 and below 1, not %s",
                 missing ? "null" : psprintf("%g", confidence)),
          errhint("For 95%%, write 0.95."));
}

// False if either of the first two arguments is undefined.
bool overlap_arguments(FunctionCallInfo fcinfo, double confidence, Overlap* result) {
  const View a = view_argument(fcinfo, 0);
  const View b = view_argument(fcinfo, 1);
  if (a.kind == Kind::kUndefined || b.kind == Kind::kUndefined) return false;
  check(overlap(a, b, confidence, current_arena(), result));
  return true;
}

}  // namespace

// The estimate: (sketch [, estimator]).
HLL_FUNCTION(hll_cardinality) {
  const Estimator estimator = estimator_argument(fcinfo, 1);
  const View view = view_of(PG_GETARG_DATUM(0));
  if (view.kind == Kind::kUndefined) PG_RETURN_NULL();
  PG_RETURN_FLOAT8(estimate(summary_of(view), estimator));
}

// The estimate as a bigint.
HLL_FUNCTION(hll_count) {
  const View view = view_argument(fcinfo, 0);
  if (view.kind == Kind::kUndefined) PG_RETURN_NULL();
  return count_datum(estimate(summary_of(view)));
}

// (estimate, lower_bound, upper_bound)
HLL_FUNCTION(hll_bounds) {
  const double confidence = confidence_argument(fcinfo, 1);
  const View view = view_argument(fcinfo, 0);
  if (view.kind == Kind::kUndefined) PG_RETURN_NULL();
  const Summary summary = summary_of(view);
  const Interval interval = bounds(summary, confidence);
  return result_row(fcinfo, {Float8GetDatum(std::round(estimate(summary))),
                             Float8GetDatum(interval.lower), Float8GetDatum(interval.upper)});
}

// The items in both of two sketches.
HLL_FUNCTION(hll_intersection_count2) {
  Overlap result{};
  if (!overlap_arguments(fcinfo, kNoBounds, &result)) PG_RETURN_NULL();
  return count_datum(result.shared);
}

// The items in all of three sketches.
HLL_FUNCTION(hll_intersection_count3) {
  const View views[] = {view_argument(fcinfo, 0), view_argument(fcinfo, 1),
                        view_argument(fcinfo, 2)};
  for (const View& view : views) {
    if (view.kind == Kind::kUndefined) PG_RETURN_NULL();
  }
  double shared = 0;
  check(intersect_three(views, current_arena(), &shared));
  return count_datum(shared);
}

// The items in the first sketch but not the second.
HLL_FUNCTION(hll_difference_count) {
  Overlap result{};
  if (!overlap_arguments(fcinfo, kNoBounds, &result)) PG_RETURN_NULL();
  return count_datum(result.only_a);
}

// (only_a, only_b, shared, shared_lower, shared_upper, jaccard)
HLL_FUNCTION(hll_overlap) {
  Overlap result{};
  if (!overlap_arguments(fcinfo, confidence_argument(fcinfo, 2), &result)) PG_RETURN_NULL();
  const double either = result.only_a + result.only_b + result.shared;
  return result_row(
      fcinfo, {count_datum(result.only_a), count_datum(result.only_b), count_datum(result.shared),
               count_datum(result.shared_bounds.lower), count_datum(result.shared_bounds.upper),
               Float8GetDatum(either == 0 ? 0 : result.shared / either)});
}

}  // namespace hll::pg
