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
