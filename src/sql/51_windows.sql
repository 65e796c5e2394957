-- Support functions of the aggregates' moving mode.

CREATE FUNCTION hll_window_push(state internal, sketch hll) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push(internal, hll) IS 'moving transition: a row enters';

CREATE FUNCTION hll_window_pop(state internal, sketch hll) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_pop(internal, hll) IS 'moving transition: a row leaves';

CREATE FUNCTION hll_window_final(state internal) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_final(internal) IS 'moving final: the sketch';

CREATE FUNCTION hll_window_push_value(state internal, value "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_value(internal, "any") IS 'moving transition: a row enters';

CREATE FUNCTION hll_window_pop_value(state internal, value "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_window_pop';
COMMENT ON FUNCTION hll_window_pop_value(internal, "any") IS 'moving transition: a row leaves';

CREATE FUNCTION hll_window_push_value(state internal, value "any", log2m integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_value(internal, "any", integer) IS
  'moving transition: a row enters';

CREATE FUNCTION hll_window_pop_value(state internal, value "any", log2m integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_window_pop';
COMMENT ON FUNCTION hll_window_pop_value(internal, "any", integer) IS
  'moving transition: a row leaves';

CREATE FUNCTION hll_window_push_hash(state internal, hash hll_hashval) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_hash(internal, hll_hashval) IS
  'moving transition: a row enters';

CREATE FUNCTION hll_window_pop_hash(state internal, hash hll_hashval) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_window_pop';
COMMENT ON FUNCTION hll_window_pop_hash(internal, hll_hashval) IS 'moving transition: a row leaves';

CREATE FUNCTION hll_window_push_hash(
  state internal, hash hll_hashval, log2m integer)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_hash(internal, hll_hashval, integer) IS
  'moving transition: a row enters';

CREATE FUNCTION hll_window_pop_hash(
  state internal, hash hll_hashval, log2m integer)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_window_pop';
COMMENT ON FUNCTION hll_window_pop_hash(internal, hll_hashval, integer) IS
  'moving transition: a row leaves';

CREATE FUNCTION hll_window_push_hash(
  state internal, hash hll_hashval, log2m integer, regwidth integer)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_hash(internal, hll_hashval, integer, integer) IS
  'moving transition: a row enters';

CREATE FUNCTION hll_window_pop_hash(
  state internal, hash hll_hashval, log2m integer, regwidth integer)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_window_pop';
COMMENT ON FUNCTION hll_window_pop_hash(internal, hll_hashval, integer, integer) IS
  'moving transition: a row leaves';

CREATE FUNCTION hll_window_push_hash(
  state internal, hash hll_hashval, log2m integer, regwidth integer, expthresh bigint)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_hash(internal, hll_hashval, integer, integer, bigint) IS
  'moving transition: a row enters';

CREATE FUNCTION hll_window_pop_hash(
  state internal, hash hll_hashval, log2m integer, regwidth integer, expthresh bigint)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_window_pop';
COMMENT ON FUNCTION hll_window_pop_hash(internal, hll_hashval, integer, integer, bigint) IS
  'moving transition: a row leaves';

CREATE FUNCTION hll_window_push_hash(
  state internal, hash hll_hashval, log2m integer, regwidth integer, expthresh bigint, sparseon integer)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_hash(internal, hll_hashval, integer, integer, bigint, integer) IS
  'moving transition: a row enters';

CREATE FUNCTION hll_window_pop_hash(
  state internal, hash hll_hashval, log2m integer, regwidth integer, expthresh bigint, sparseon integer)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_window_pop';
COMMENT ON FUNCTION hll_window_pop_hash(internal, hll_hashval, integer, integer, bigint, integer) IS
  'moving transition: a row leaves';

CREATE FUNCTION hll_window_count(state internal) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_count(internal) IS 'moving final: the count';
