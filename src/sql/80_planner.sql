-- Planner statistics from sketches.

CREATE FUNCTION hll_profile_trans(state internal, fields record, with_groups boolean)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_profile_trans(internal, record, boolean) IS 'transition: add a row';

CREATE FUNCTION hll_profile_combine(state internal, other internal) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_profile_combine(internal, internal) IS 'combine two profiles';

CREATE FUNCTION hll_profile_serialize(state internal) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_profile_serialize(internal) IS 'serialize a profile';

CREATE FUNCTION hll_profile_deserialize(bytes bytea, unused internal) RETURNS internal
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_profile_deserialize(bytea, internal) IS 'deserialize a profile';

CREATE AGGREGATE hll_profile(fields record, with_groups boolean) (
  SFUNC = hll_profile_trans, STYPE = internal, FINALFUNC = hll_profile_serialize,
  COMBINEFUNC = hll_profile_combine, SERIALFUNC = hll_profile_serialize,
  DESERIALFUNC = hll_profile_deserialize, PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_profile(record, boolean) IS
  'internal: the scan of hll_analyze and hll_correlations';

-- Unlogged and not dumped, since it can be rebuilt and its OIDs mean nothing in another cluster.
CREATE UNLOGGED TABLE hll_sketch_cache (
  relation oid,
  attnum smallint,
  identity text NOT NULL,
  pages bigint NOT NULL,
  counters text NOT NULL,
  lsn pg_lsn NOT NULL,
  row_count bigint NOT NULL,
  sketch hll NOT NULL,
  CONSTRAINT hll_sketch_cache_pkey PRIMARY KEY (relation, attnum)
) USING heap;
-- Small sketches reveal their members. Having no policy, this holds after GRANT ON ALL TABLES too.
ALTER TABLE hll_sketch_cache ENABLE ROW LEVEL SECURITY;
COMMENT ON TABLE hll_sketch_cache IS 'internal: the sketches that hll_analyze keeps of partitions';

CREATE FUNCTION hll_forget_dropped() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_forget_dropped() IS 'remove the cached sketches of dropped tables';
CREATE EVENT TRIGGER hll_forget_dropped ON sql_drop EXECUTE FUNCTION hll_forget_dropped();

CREATE FUNCTION hll_analyze(relation regclass, columns text[] DEFAULT NULL)
  RETURNS TABLE (column_name text, old_distinct bigint, new_distinct bigint, n_distinct float8,
                 status text, tables_scanned integer)
  LANGUAGE c VOLATILE ROWS 20 SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_analyze(regclass, text[]) IS
  'give the planner distinct counts from sketches';

CREATE FUNCTION hll_analyze_reset(relation regclass) RETURNS void
  LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_analyze_reset(regclass) IS 'undo hll_analyze';

CREATE FUNCTION hll_correlations(relation regclass, columns text[] DEFAULT NULL)
  RETURNS TABLE (column_names text[], distinct_count bigint, if_independent bigint,
                 strength float8, statement text)
  LANGUAGE c VOLATILE ROWS 20 SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_correlations(regclass, text[]) IS
  'find correlated columns, each group with a CREATE STATISTICS statement';
