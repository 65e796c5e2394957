-- Import, export, and the aggregates that hash as other systems do.

CREATE FUNCTION hll_from_redis(value bytea) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_from_redis(bytea) IS 'sketch from what Redis''s GET returns';

CREATE FUNCTION hll_to_redis(sketch hll) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_to_redis(hll) IS 'value for Redis''s SET';

CREATE FUNCTION hll_redis_trans(state internal, element text) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_redis_trans(internal, text) IS 'transition: add as PFADD does';

CREATE FUNCTION hll_window_push_redis(
  state internal, element text) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_redis(internal, text) IS
  'moving transition: a row enters';

CREATE AGGREGATE hll_redis_agg(element text) (
  SFUNC = hll_redis_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_redis, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_redis_agg(text) IS 'the sketch that PFADD would build';

CREATE FUNCTION hll_from_datasketches(value bytea) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_from_datasketches(bytea) IS 'import a sketch from DataSketches';

CREATE FUNCTION hll_to_datasketches(sketch hll) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_to_datasketches(hll) IS 'export a sketch to DataSketches';

CREATE FUNCTION hll_datasketches_trans(state internal, value "any")
  RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_datasketches_trans(internal, "any") IS 'transition: add as DataSketches does';

CREATE FUNCTION hll_window_push_datasketches(
  state internal, value "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_datasketches(internal, "any") IS
  'moving transition: a row enters';

CREATE AGGREGATE hll_datasketches_agg(value "any") (
  SFUNC = hll_datasketches_trans, STYPE = internal, SSPACE = 4200, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_datasketches, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_datasketches_agg("any") IS 'the sketch that DataSketches would build';

CREATE FUNCTION hll_datasketches_trans(state internal, value "any", log2m integer)
  RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_datasketches_trans(internal, "any", integer) IS 'transition: add as DataSketches does';

CREATE FUNCTION hll_window_push_datasketches(
  state internal, value "any", log2m integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_datasketches(internal, "any", integer) IS
  'moving transition: a row enters';

CREATE AGGREGATE hll_datasketches_agg(value "any", log2m integer) (
  SFUNC = hll_datasketches_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_datasketches, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_datasketches_agg("any", integer) IS 'the sketch that DataSketches would build';

CREATE FUNCTION hll_datasketches_trans(state internal, value "any", log2m integer, utf16 boolean)
  RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_datasketches_trans(internal, "any", integer, boolean) IS 'transition: add as DataSketches does';

CREATE FUNCTION hll_window_pop_value(
  state internal, value "any", log2m integer, utf16 boolean) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_window_pop';
COMMENT ON FUNCTION hll_window_pop_value(internal, "any", integer, boolean) IS
  'moving transition: a row leaves';

CREATE FUNCTION hll_window_push_datasketches(
  state internal, value "any", log2m integer, utf16 boolean) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_datasketches(internal, "any", integer, boolean) IS
  'moving transition: a row enters';

CREATE AGGREGATE hll_datasketches_agg(value "any", log2m integer, utf16 boolean) (
  SFUNC = hll_datasketches_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_datasketches, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_datasketches_agg("any", integer, boolean) IS 'the sketch that DataSketches would build';

CREATE FUNCTION hll_from_trino(value bytea) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_from_trino(bytea) IS 'import a sketch from Trino';

CREATE FUNCTION hll_to_trino(sketch hll) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_to_trino(hll) IS 'export a sketch to Trino';

CREATE FUNCTION hll_trino_trans(state internal, value "any")
  RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_trino_trans(internal, "any") IS 'transition: add as Trino does';

CREATE FUNCTION hll_window_push_trino(
  state internal, value "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_trino(internal, "any") IS
  'moving transition: a row enters';

CREATE AGGREGATE hll_trino_agg(value "any") (
  SFUNC = hll_trino_trans, STYPE = internal, SSPACE = 4200, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_trino, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_trino_agg("any") IS 'the sketch that Trino would build';

CREATE FUNCTION hll_trino_trans(state internal, value "any", log2m integer)
  RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_trino_trans(internal, "any", integer) IS 'transition: add as Trino does';

CREATE FUNCTION hll_window_push_trino(
  state internal, value "any", log2m integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_trino(internal, "any", integer) IS
  'moving transition: a row enters';

CREATE AGGREGATE hll_trino_agg(value "any", log2m integer) (
  SFUNC = hll_trino_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_trino, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_trino_agg("any", integer) IS 'the sketch that Trino would build';

CREATE FUNCTION hll_from_bigquery(value bytea) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_from_bigquery(bytea) IS 'import a sketch from BigQuery';

CREATE FUNCTION hll_to_bigquery(sketch hll) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_to_bigquery(hll) IS 'export a sketch to BigQuery';

CREATE FUNCTION hll_bigquery_trans(state internal, value "any")
  RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_bigquery_trans(internal, "any") IS 'transition: add as BigQuery does';

CREATE FUNCTION hll_window_push_bigquery(
  state internal, value "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_bigquery(internal, "any") IS
  'moving transition: a row enters';

CREATE AGGREGATE hll_bigquery_agg(value "any") (
  SFUNC = hll_bigquery_trans, STYPE = internal, SSPACE = 32900, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_bigquery, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_bigquery_agg("any") IS 'the sketch that BigQuery would build';

CREATE FUNCTION hll_bigquery_trans(state internal, value "any", log2m integer)
  RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_bigquery_trans(internal, "any", integer) IS 'transition: add as BigQuery does';

CREATE FUNCTION hll_window_push_bigquery(
  state internal, value "any", log2m integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_bigquery(internal, "any", integer) IS
  'moving transition: a row enters';

CREATE AGGREGATE hll_bigquery_agg(value "any", log2m integer) (
  SFUNC = hll_bigquery_trans, STYPE = internal, SSPACE = 32900, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_bigquery, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_bigquery_agg("any", integer) IS 'the sketch that BigQuery would build';
