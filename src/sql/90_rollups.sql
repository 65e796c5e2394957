-- Roll-ups that keep themselves current.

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
