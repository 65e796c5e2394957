-- The aggregates' support functions.

CREATE FUNCTION hll_planner_support(request internal) RETURNS internal
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_planner_support(internal) IS 'loads the library while a query is planned';

CREATE FUNCTION hll_agg_trans(state internal, value "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_agg_trans(internal, "any") IS 'transition: add a value';

CREATE FUNCTION hll_agg_trans(state internal, value "any", log2m integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_agg_trans(internal, "any", integer) IS 'transition: add a value';

CREATE FUNCTION hll_add_trans0(state internal, hash hll_hashval) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans0(internal, hll_hashval) IS 'transition: add a hash';

CREATE FUNCTION hll_add_trans1(state internal, hash hll_hashval, log2m integer)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans1(internal, hll_hashval, integer) IS 'transition: add a hash';

CREATE FUNCTION hll_add_trans2(
  state internal, hash hll_hashval, log2m integer, regwidth integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans2(internal, hll_hashval, integer, integer) IS
  'transition: add a hash';

CREATE FUNCTION hll_add_trans3(
  state internal, hash hll_hashval, log2m integer, regwidth integer, expthresh bigint)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans3(internal, hll_hashval, integer, integer, bigint) IS
  'transition: add a hash';

CREATE FUNCTION hll_add_trans4(
  state internal, hash hll_hashval, log2m integer, regwidth integer, expthresh bigint,
  sparseon integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans4(internal, hll_hashval, integer, integer, bigint, integer) IS
  'transition: add a hash';

CREATE FUNCTION hll_union_trans(state internal, sketch hll) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT hll_planner_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_union_trans(internal, hll) IS 'transition: merge a sketch';

CREATE FUNCTION hll_union_internal(state internal, other internal) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_union_internal(internal, internal) IS 'combine two states';

CREATE FUNCTION hll_serialize(state internal) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_serialize(internal) IS 'serialize a state';

CREATE FUNCTION hll_deserialize(bytes bytea, unused internal) RETURNS internal
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_deserialize(bytea, internal) IS 'deserialize a state';

CREATE FUNCTION hll_pack(state internal) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_pack(internal) IS 'final: the sketch';

CREATE FUNCTION hll_count_final(state internal) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_count_final(internal) IS 'final: the count; 0 for no rows';

CREATE FUNCTION hll_card_unpacked(state internal) RETURNS float8
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_card_unpacked(internal) IS 'final: the estimate';

CREATE FUNCTION hll_floor_card_unpacked(state internal) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_floor_card_unpacked(internal) IS 'final: the estimate, rounded down';

CREATE FUNCTION hll_ceil_card_unpacked(state internal) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_ceil_card_unpacked(internal) IS 'final: the estimate, rounded up';
