-- Counts, bounds and overlaps.

CREATE FUNCTION hll_count(sketch hll) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_count(hll) IS 'estimated distinct count, rounded; 0 for NULL';

-- The estimator has no default: Citus must find one hll_cardinality with one argument.
CREATE FUNCTION hll_cardinality(sketch hll) RETURNS float8
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_cardinality(hll) IS 'estimated distinct count';

CREATE FUNCTION hll_cardinality(sketch hll, estimator text) RETURNS float8
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_cardinality(hll, text) IS
  'distinct count by the improved, classic, linear_counting or loglog estimator';

CREATE OPERATOR # (RIGHTARG = hll, FUNCTION = hll_cardinality);

CREATE FUNCTION hll_bounds(
  sketch hll, confidence float8 DEFAULT 0.95,
  OUT estimate float8, OUT lower_bound float8, OUT upper_bound float8)
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_bounds(hll, float8) IS 'distinct count with a confidence interval';

CREATE FUNCTION hll_intersection_count(a hll, b hll) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_intersection_count2';
COMMENT ON FUNCTION hll_intersection_count(hll, hll) IS
  'estimated count of items in both sketches';

CREATE FUNCTION hll_intersection_count(a hll, b hll, c hll) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_intersection_count3';
COMMENT ON FUNCTION hll_intersection_count(hll, hll, hll) IS
  'estimated count of items in all three sketches';

CREATE FUNCTION hll_difference_count(a hll, b hll) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_difference_count(hll, hll) IS 'estimated count of items in a but not in b';

CREATE FUNCTION hll_overlap(
  a hll, b hll, confidence float8 DEFAULT 0.95,
  OUT only_a bigint, OUT only_b bigint, OUT shared bigint, OUT shared_lower bigint,
  OUT shared_upper bigint, OUT jaccard float8)
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_overlap(hll, hll, float8) IS
  'how two sketches overlap, with a confidence interval';

CREATE FUNCTION hll_segment(
  all_of hll[], none_of hll[] DEFAULT '{}', confidence float8 DEFAULT 0.95,
  OUT estimate bigint, OUT lower_bound bigint, OUT upper_bound bigint)
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_segment(hll[], hll[], float8) IS
  'estimated count of items in all of some sketches and none of others, with a confidence interval';
