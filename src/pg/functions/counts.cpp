// Counts, bounds and overlaps. A NULL sketch counts as empty, except in hll_cardinality, and an
// undefined one makes the result NULL.
#include <cmath>
#include <iterator>

#include "core/estimate/overlap.h"

#include "pg/support/datum.h"

extern "C" {
#include "utils/array.h"
}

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

bool has_undefined(Views views) {
  return std::any_of(views.data, views.data + views.count,
                     [](const View& view) { return view.kind == Kind::kUndefined; });
}

// The items in all of the first `required` arguments, and in none of the others.
Datum count_segment(FunctionCallInfo fcinfo, size_t required) {
  View views[3];
  const auto count = static_cast<size_t>(PG_NARGS());
  for (int i = 0; i < PG_NARGS(); ++i) views[i] = view_argument(fcinfo, i);
  if (has_undefined({views, count})) PG_RETURN_NULL();
  Estimate result{};
  check(segment({views, required}, {views + required, count - required}, kNoBounds, current_arena(),
                &result));
  return count_datum(result.value);
}

Views array_argument(FunctionCallInfo fcinfo, int position) {
  if (PG_ARGISNULL(position)) return {};
  ArrayType* array = PG_GETARG_ARRAYTYPE_P(position);
  const size_t count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
  View* views = allocate<View>(current_arena(), count);
  ArrayIterator elements = array_create_iterator(array, 0, nullptr);
  Datum element = 0;
  bool is_null = false;
  for (View* view = views; array_iterate(elements, &element, &is_null); ++view) {
    CHECK_FOR_INTERRUPTS();
    *view = is_null ? View{} : View{view_of(element)};
  }
  return {views, count};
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

HLL_FUNCTION(hll_intersection_count2) { return count_segment(fcinfo, 2); }
HLL_FUNCTION(hll_intersection_count3) { return count_segment(fcinfo, 3); }
HLL_FUNCTION(hll_difference_count) { return count_segment(fcinfo, 1); }

// (estimate, lower_bound, upper_bound)
HLL_FUNCTION(hll_segment) {
  const double confidence = confidence_argument(fcinfo, 2);
  const Views required = array_argument(fcinfo, 0);
  if (required.count == 0 || required.count > kMostRequired) {
    ereport(
        ERROR,
        errcode(required.count == 0 ? ERRCODE_INVALID_PARAMETER_VALUE
                                    : ERRCODE_PROGRAM_LIMIT_EXCEEDED),
        errmsg("all_of must have 1 to %zu sketches, not %zu", kMostRequired, required.count),
        errhint("%s",
                required.count == 0
                    ? "To count who is in none of some sets, require the set of everyone."
                    : "Leave out the sets that contain another, such as a funnel's early steps."));
  }
  const Views excluded = array_argument(fcinfo, 1);
  if (has_undefined(required) || has_undefined(excluded)) PG_RETURN_NULL();
  Estimate result{};
  check(segment(required, excluded, confidence, current_arena(), &result));
  return result_row(fcinfo, {count_datum(result.value), count_datum(result.bounds.lower),
                             count_datum(result.bounds.upper)});
}

// (only_a, only_b, shared, shared_lower, shared_upper, jaccard)
HLL_FUNCTION(hll_overlap) {
  const double confidence = confidence_argument(fcinfo, 2);
  const View views[] = {view_argument(fcinfo, 0), view_argument(fcinfo, 1)};
  if (has_undefined({views, 2})) PG_RETURN_NULL();
  Overlap result{};
  check(overlap(views[0], views[1], confidence, current_arena(), &result));
  const double either = result.only_a + result.only_b + result.shared;
  return result_row(
      fcinfo, {count_datum(result.only_a), count_datum(result.only_b), count_datum(result.shared),
               count_datum(result.shared_bounds.lower), count_datum(result.shared_bounds.upper),
               Float8GetDatum(either == 0 ? 0 : result.shared / either)});
}

}  // namespace hll::pg
