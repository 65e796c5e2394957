-- From 3.0 to 3.1.

\echo Use "ALTER EXTENSION hll UPDATE" to load this file. \quit

-- 3.0's event trigger and table, under whatever names they have now. A database that came from
-- postgresql-hll has neither.
DO $$
DECLARE
  member record;
BEGIN
  FOR member IN
    SELECT type, identity
      FROM pg_catalog.pg_depend, pg_catalog.pg_identify_object(classid, objid, 0)
     WHERE deptype = 'e' AND refclassid = 'pg_catalog.pg_extension'::pg_catalog.regclass::pg_catalog.oid
       AND refobjid = (SELECT oid FROM pg_catalog.pg_extension WHERE extname = 'hll')
       AND (type = 'event trigger' OR type = 'table') ORDER BY type
  LOOP
    EXECUTE 'DROP ' || member.type || ' ' || member.identity;
  END LOOP;
END $$;
DROP FUNCTION IF EXISTS hll_forget_dropped();

-- Planner statistics.

CREATE FUNCTION hll_profile_trans(state internal, fields record) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_profile_trans(internal, record) IS 'transition: add a row';

CREATE AGGREGATE hll_profile(fields record) (
  SFUNC = hll_profile_trans, STYPE = internal, FINALFUNC = hll_profile_serialize,
  COMBINEFUNC = hll_profile_combine, SERIALFUNC = hll_profile_serialize,
  DESERIALFUNC = hll_profile_deserialize, PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_profile(record) IS 'internal: the scan of hll_correlations';

-- Those two take over the privileges of the ones that had one more argument.
CREATE FUNCTION hll_replace_function(function regprocedure, successor regprocedure) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME';
SELECT hll_replace_function(
  'hll_profile(record, boolean)'::regprocedure,
  'hll_profile(record)'::regprocedure);
SELECT hll_replace_function(
  'hll_profile_trans(internal, record, boolean)'::regprocedure,
  'hll_profile_trans(internal, record)'::regprocedure);
DROP FUNCTION hll_replace_function(regprocedure, regprocedure);

ALTER FUNCTION hll_analyze_reset(regclass) RESET search_path;
ALTER FUNCTION hll_correlations(regclass, text[]) RESET search_path;

-- No command adds a parameter, and dropping hll_analyze would take its views and grants along. So
-- it is given the signature of a pattern.
CREATE FUNCTION hll_analyze_pattern(
  relation regclass, columns text[] DEFAULT NULL, keep_in text DEFAULT NULL)
  RETURNS TABLE (column_name text, old_distinct bigint, new_distinct bigint, n_distinct float8,
                 status text, tables_scanned integer)
  LANGUAGE c VOLATILE ROWS 20 AS 'MODULE_PATHNAME', 'hll_analyze';
UPDATE pg_catalog.pg_proc
   SET (pronargs, pronargdefaults, proargtypes, proallargtypes, proargmodes, proargnames,
        proargdefaults, proconfig) = (
       SELECT pronargs, pronargdefaults, proargtypes, proallargtypes, proargmodes, proargnames,
              proargdefaults, proconfig
         FROM pg_catalog.pg_proc
        WHERE oid = 'hll_analyze_pattern(regclass, text[], text)'::pg_catalog.regprocedure::pg_catalog.oid)
 WHERE oid = 'hll_analyze(regclass, text[])'::pg_catalog.regprocedure::pg_catalog.oid;
DROP FUNCTION hll_analyze_pattern(regclass, text[], text);

-- The moving mode.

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

CREATE OR REPLACE AGGREGATE hll_agg(value "any") (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_value, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE hll_agg(value "any", log2m integer) (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_value, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE hll_count_distinct(value "any") (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_count_final,
  MSFUNC = hll_window_push_value, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_count,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE hll_count_distinct(value "any", log2m integer) (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_count_final,
  MSFUNC = hll_window_push_value, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_count,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE hll_add_agg(hash hll_hashval) (
  SFUNC = hll_add_trans0, STYPE = internal, SSPACE = 3600, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_hash, MINVFUNC = hll_window_pop_hash, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE hll_add_agg(hash hll_hashval, log2m integer) (
  SFUNC = hll_add_trans1, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_hash, MINVFUNC = hll_window_pop_hash, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE hll_add_agg(hash hll_hashval, log2m integer, regwidth integer) (
  SFUNC = hll_add_trans2, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_hash, MINVFUNC = hll_window_pop_hash, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE hll_add_agg(
  hash hll_hashval, log2m integer, regwidth integer, expthresh bigint) (
  SFUNC = hll_add_trans3, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_hash, MINVFUNC = hll_window_pop_hash, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE hll_add_agg(
  hash hll_hashval, log2m integer, regwidth integer, expthresh bigint, sparseon integer) (
  SFUNC = hll_add_trans4, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_hash, MINVFUNC = hll_window_pop_hash, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);

CREATE FUNCTION hll_window_push_redis(
  state internal, element text) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push_redis(internal, text) IS
  'moving transition: a row enters';

CREATE OR REPLACE AGGREGATE hll_redis_agg(element text) (
  SFUNC = hll_redis_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_redis, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);

-- Batch aggregation.

CREATE FUNCTION hll_planner_support(request internal) RETURNS internal
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_planner_support(internal) IS 'loads the library while a query is planned';

ALTER FUNCTION hll_agg_trans(internal, "any") SUPPORT hll_planner_support;
ALTER FUNCTION hll_agg_trans(internal, "any", integer) SUPPORT hll_planner_support;
ALTER FUNCTION hll_redis_trans(internal, text) SUPPORT hll_planner_support;
ALTER FUNCTION hll_add_trans0(internal, hll_hashval) SUPPORT hll_planner_support;
ALTER FUNCTION hll_add_trans1(internal, hll_hashval, integer) SUPPORT hll_planner_support;
ALTER FUNCTION hll_add_trans2(internal, hll_hashval, integer, integer) SUPPORT hll_planner_support;
ALTER FUNCTION hll_add_trans3(internal, hll_hashval, integer, integer, bigint)
  SUPPORT hll_planner_support;
ALTER FUNCTION hll_add_trans4(internal, hll_hashval, integer, integer, bigint, integer)
  SUPPORT hll_planner_support;
ALTER FUNCTION hll_union_trans(internal, hll) SUPPORT hll_planner_support;

-- Roll-ups.

CREATE FUNCTION hll_create_rollup(name text, query text, fill boolean DEFAULT true) RETURNS regclass
  LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_create_rollup(text, text, boolean) IS
  'create a roll-up that stays current as rows arrive';

CREATE FUNCTION hll_refresh_rollup(rollup regclass) RETURNS bigint
  LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_refresh_rollup(regclass) IS
  'fold new events into a roll-up, which makes reading it cheaper';

CREATE FUNCTION hll_rebuild_rollup(
  rollup regclass, condition text DEFAULT NULL, allow_fewer boolean DEFAULT false) RETURNS bigint
  LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rebuild_rollup(regclass, text, boolean) IS
  'count the matching groups of a roll-up again from its source';

CREATE FUNCTION hll_drop_rollup(rollup regclass) RETURNS void
  LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_drop_rollup(regclass) IS 'drop a roll-up and its history';

CREATE FUNCTION hll_rollup_row() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_row() IS 'internal: shows a roll-up each row of its source';

CREATE FUNCTION hll_rollup_statement() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_statement() IS 'internal: lets roll-ups group a statement''s rows';

CREATE FUNCTION hll_rollup_guard() RETURNS boolean
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_guard() IS 'internal: loads the library when a partition is attached';

-- Arrays and segments.

CREATE FUNCTION hll_of_elements(elements anyarray) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_of_elements(anyarray) IS 'sketch of an array''s elements';

CREATE FUNCTION hll_of_elements(elements anyarray, log2m integer) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_of_elements(anyarray, integer) IS
  'sketch of an array''s elements, with 2^log2m registers';

CREATE FUNCTION hll_segment(
  all_of hll[], none_of hll[] DEFAULT '{}', confidence float8 DEFAULT 0.95,
  OUT estimate bigint, OUT lower_bound bigint, OUT upper_bound bigint)
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_segment(hll[], hll[], float8) IS
  'estimated count of items in all of some sketches and none of others, with a confidence interval';

-- Other systems' sketches.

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

-- Compact sketches sort and hash as their plain bytes do.

CREATE OR REPLACE FUNCTION hll_lt(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';

CREATE OR REPLACE FUNCTION hll_le(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';

CREATE OR REPLACE FUNCTION hll_ge(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';

CREATE OR REPLACE FUNCTION hll_gt(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';

CREATE OR REPLACE FUNCTION hll_cmp(a hll, b hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';

CREATE OR REPLACE FUNCTION hll_bucket(value hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';

CREATE OR REPLACE FUNCTION hll_bucket_extended(value hll, seed bigint) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
