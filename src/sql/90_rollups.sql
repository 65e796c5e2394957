-- Roll-ups.

CREATE FUNCTION hll_refresh_rollup(rollup regclass) RETURNS bigint
  LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_refresh_rollup(regclass) IS
  'fold new events into a roll-up, which makes reading it cheaper';

CREATE FUNCTION hll_create_rollup(
  name text, query text, fill boolean DEFAULT true, follow interval DEFAULT NULL,
  history boolean DEFAULT NULL, expire interval DEFAULT NULL, row_security boolean DEFAULT NULL,
  or_replace boolean DEFAULT false)
  RETURNS regclass LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION
  hll_create_rollup(text, text, boolean, interval, boolean, interval, boolean, boolean) IS
  'create a roll-up that follows its table';

CREATE FUNCTION hll_suggest_rollups(
  source regclass, queries text[] DEFAULT NULL, budget float8 DEFAULT 0.25)
  RETURNS TABLE (statement text, queries integer[], groups bigint, bytes bigint, reason text)
  LANGUAGE c VOLATILE ROWS 10 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_suggest_rollups(regclass, text[], float8) IS
  'suggest the roll-ups that would serve some queries on a table';

CREATE FUNCTION hll_alter_rollup(
  rollup regclass, query text DEFAULT NULL, follow interval DEFAULT NULL,
  history boolean DEFAULT NULL, expire interval DEFAULT NULL, row_security boolean DEFAULT NULL,
  reset text[] DEFAULT NULL) RETURNS void
  LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_alter_rollup(regclass, text, interval, boolean, interval, boolean, text[]) IS
  'change the query or options of a roll-up';

CREATE FUNCTION hll_detach_rollup(rollup regclass) RETURNS text
  LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_detach_rollup(regclass) IS
  'free the source of a roll-up for any change, and return its query';

CREATE FUNCTION hll_drop_rollup(rollup regclass, cascade boolean DEFAULT false) RETURNS void
  LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_drop_rollup(regclass, boolean) IS 'drop a roll-up and its history';

CREATE FUNCTION hll_rebuild_rollup(
  rollup regclass, condition text DEFAULT NULL, allow_fewer boolean DEFAULT false,
  keep_history boolean DEFAULT false, reloaded boolean DEFAULT false) RETURNS bigint
  LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rebuild_rollup(regclass, text, boolean, boolean, boolean) IS
  'count the matching groups of a roll-up again from its source';

CREATE FUNCTION hll_follow_deletes() RETURNS void LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_follow_deletes() IS
  'make roll-ups forget the rows that the rest of this transaction deletes';

CREATE FUNCTION hll_rollups()
  RETURNS TABLE (rollup regclass, source regclass, query text, status text, problem text,
                 pending_events bigint, history_until timestamptz, last_refresh timestamptz,
                 bytes bigint, follow interval, history boolean, expire interval,
                 row_security boolean, scans bigint)
  LANGUAGE c VOLATILE ROWS 10 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollups() IS 'list your roll-ups, and what each needs';

-- What a roll-up's triggers call.

CREATE FUNCTION hll_rollup_capture(
  description regclass, rollup regclass, old_table oid, old_row tid, new_table oid, new_row tid)
  RETURNS boolean LANGUAGE c VOLATILE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_capture(regclass, regclass, oid, tid, oid, tid) IS
  'internal: shows a roll-up a changed row';

CREATE FUNCTION hll_rollup_flush() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_flush() IS 'internal: writes what roll-ups have been shown';

-- What its view calls.

CREATE FUNCTION hll_rollup_support(request internal) RETURNS internal
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_support(internal) IS 'internal: plans the view of a roll-up';

CREATE FUNCTION hll_rollup_is_open(description regclass) RETURNS boolean
  LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT hll_rollup_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_is_open(regclass) IS
  'internal: whether this role may see all groups of a roll-up';

CREATE FUNCTION hll_rollup_rows(description regclass, secret uuid, is_open boolean)
  RETURNS SETOF record LANGUAGE c STABLE PARALLEL RESTRICTED ROWS 10 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_rows(regclass, uuid, boolean) IS
  'internal: the groups of a roll-up that differ from the stored ones';

CREATE FUNCTION hll_rollup_keeps(description regclass, secret uuid, place tid) RETURNS boolean
  LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT hll_rollup_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_keeps(regclass, uuid, tid) IS
  'internal: whether a stored group of a roll-up still holds';

-- What keeps other writes out of its tables. Their owner needs the right to create the triggers.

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

-- What answers queries from it.

CREATE FUNCTION hll_rollup_beacon(description regclass, anything boolean) RETURNS boolean
  LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_beacon(regclass, boolean) IS
  'internal: loads the library when the source of a roll-up is queried';

CREATE FUNCTION hll_rollup_scan(route internal, VARIADIC arguments "any") RETURNS SETOF record
  LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_scan(internal, "any") IS
  'internal: stands for a roll-up in a query that is answered from it';

-- What a dump from version 3.1 names.

CREATE FUNCTION hll_rollup_row() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
CREATE FUNCTION hll_rollup_statement() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
CREATE FUNCTION hll_rollup_guard() RETURNS boolean
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_rollup_row() IS 'internal: for roll-ups from version 3.1';
COMMENT ON FUNCTION hll_rollup_statement() IS 'internal: for roll-ups from version 3.1';
COMMENT ON FUNCTION hll_rollup_guard() IS 'internal: for roll-ups from version 3.1';
