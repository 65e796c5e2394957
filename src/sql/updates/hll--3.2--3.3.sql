-- From 3.2 to 3.3.

\echo Use "ALTER EXTENSION hll UPDATE" to load this file. \quit

-- What keeps other writes out of a roll-up's tables. Their owner needs the right to create the triggers.

CREATE FUNCTION hll_rollup_check_write() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_check_write() IS 'internal: guards the tables of a roll-up';
GRANT EXECUTE ON FUNCTION hll_rollup_check_write() TO PUBLIC;

-- What lets its triggers and view call their functions for a role without the right to.

CREATE TYPE hll_rollup_call;
CREATE FUNCTION hll_rollup_call_in(text cstring) RETURNS hll_rollup_call
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int4in';
CREATE FUNCTION hll_rollup_call_out(value hll_rollup_call) RETURNS cstring
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int4out';
CREATE FUNCTION hll_rollup_call_handler(request internal) RETURNS internal
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
CREATE TYPE hll_rollup_call (
  INPUT = hll_rollup_call_in, OUTPUT = hll_rollup_call_out, SUBSCRIPT = hll_rollup_call_handler,
  LIKE = pg_catalog.int4);
COMMENT ON TYPE hll_rollup_call IS 'internal: stands for a call in the triggers or view of a roll-up';
COMMENT ON FUNCTION hll_rollup_call_in(cstring) IS 'internal: reads an hll_rollup_call';
COMMENT ON FUNCTION hll_rollup_call_out(hll_rollup_call) IS 'internal: writes an hll_rollup_call';
COMMENT ON FUNCTION hll_rollup_call_handler(internal) IS 'internal: makes an hll_rollup_call';

ALTER FUNCTION hll_rollup_capture(regclass, regclass, oid, tid, oid, tid) SUPPORT hll_rollup_support;

CREATE FUNCTION hll_rebuild_rollup(
  rollup regclass, condition text DEFAULT NULL, allow_fewer boolean DEFAULT false,
  keep_history boolean DEFAULT false, reloaded boolean DEFAULT false) RETURNS bigint
  LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rebuild_rollup(regclass, text, boolean, boolean, boolean) IS
  'count the matching groups of a roll-up again from its source';

CREATE FUNCTION hll_create_rollup(
  name text, query text, fill boolean DEFAULT true, follow interval DEFAULT NULL,
  history boolean DEFAULT NULL, expire interval DEFAULT NULL, row_security boolean DEFAULT NULL,
  or_replace boolean DEFAULT false)
  RETURNS regclass LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION
  hll_create_rollup(text, text, boolean, interval, boolean, interval, boolean, boolean) IS
  'create a roll-up that follows its table';

CREATE FUNCTION hll_rollups_with_scans()
  RETURNS TABLE (rollup regclass, source regclass, query text, status text, problem text,
                 pending_events bigint, history_until timestamptz, last_refresh timestamptz,
                 bytes bigint, follow interval, history boolean, expire interval,
                 row_security boolean, scans bigint)
  LANGUAGE c VOLATILE ROWS 10 AS 'MODULE_PATHNAME', 'hll_rollups';
COMMENT ON FUNCTION hll_rollups_with_scans() IS 'list your roll-ups, and what each needs';

-- Each successor takes over the old function's name and privileges, and the views and functions that call it.
CREATE FUNCTION hll_replace_function(function regprocedure, successor regprocedure) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME';
SELECT hll_replace_function(
  'hll_rebuild_rollup(regclass, text, boolean, boolean)'::regprocedure,
  'hll_rebuild_rollup(regclass, text, boolean, boolean, boolean)'::regprocedure);
SELECT hll_replace_function(
  'hll_create_rollup(text, text, boolean, interval, boolean, interval, boolean)'::regprocedure,
  'hll_create_rollup(text, text, boolean, interval, boolean, interval, boolean, boolean)'::regprocedure);
SELECT hll_replace_function('hll_rollups()'::regprocedure, 'hll_rollups_with_scans()'::regprocedure);
DROP FUNCTION hll_replace_function(regprocedure, regprocedure);

CREATE FUNCTION hll_suggest_rollups(
  source regclass, queries text[] DEFAULT NULL, budget float8 DEFAULT 0.25)
  RETURNS TABLE (statement text, queries integer[], groups bigint, bytes bigint, reason text)
  LANGUAGE c VOLATILE ROWS 10 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_suggest_rollups(regclass, text[], float8) IS
  'suggest the roll-ups that would serve some queries on a table';

-- Exact sets.

CREATE FUNCTION hll_exact_trans(state internal, value "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_exact_trans(internal, "any") IS 'transition: add a value to an exact set';

CREATE AGGREGATE hll_exact_agg(value "any") (
  SFUNC = hll_exact_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_exact_agg("any") IS 'exact set of the integers, uuids or texts';

CREATE FUNCTION hll_members(set hll, "like" anyelement) RETURNS SETOF anyelement
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_members(hll, anyelement) IS 'members of an exact set that have that type';

CREATE AGGREGATE hll_rollup_count_members(set hll) (
  SFUNC = hll_union_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_count_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_rollup_count_members(hll) IS
  'internal: count(DISTINCT) from the sets of a roll-up';

CREATE AGGREGATE hll_rollup_set(value "any") (
  SFUNC = hll_exact_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_rollup_set("any") IS
  'internal: hll_exact_agg, but a large group may give several rows';

CREATE FUNCTION hll_rollup_part(set hll, part integer, parts integer) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_part(hll, integer, integer) IS
  'internal: one part of the members of a large exact set';

CREATE FUNCTION hll_rollup_without(set hll, members hll) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_without(hll, hll) IS 'internal: an exact set less those members';

CREATE FUNCTION hll_erase_from_rollup(rollup regclass, measure name, members hll) RETURNS bigint
  LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_erase_from_rollup(regclass, name, hll) IS
  'take the given values out of the history of an exact set in a roll-up';

-- Converts and protects the parts of the existing roll-ups. One that has been tampered with must not stop the
-- update for the rest.
DO $$
DECLARE
  old regclass;
BEGIN
  FOR old IN SELECT rollup FROM hll_rollups() LOOP
    BEGIN
      PERFORM hll_alter_rollup(old, NULL::text, NULL::interval, NULL::boolean, NULL::interval,
                               NULL::boolean, NULL::text[]);
    EXCEPTION WHEN OTHERS THEN
      RAISE WARNING 'could not upgrade roll-up %: %', old, SQLERRM
        USING HINT = 'It answers no queries on its source. Mend the cause, and refresh it.';
    END;
  END LOOP;
END $$;
