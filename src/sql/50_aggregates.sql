-- Aggregates and their support functions.

CREATE FUNCTION hll_agg_trans(state internal, value "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_agg_trans(internal, "any") IS 'transition: add a value';

CREATE FUNCTION hll_agg_trans(state internal, value "any", log2m integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_agg_trans(internal, "any", integer) IS 'transition: add a value';

CREATE FUNCTION hll_redis_trans(state internal, element text) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_redis_trans(internal, text) IS 'transition: add as PFADD does';

CREATE /*inherited*/ FUNCTION hll_add_trans0(state internal, hash hll_hashval) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans0(internal, hll_hashval) IS 'transition: add a hash';

CREATE /*inherited*/ FUNCTION hll_add_trans1(state internal, hash hll_hashval, log2m integer)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans1(internal, hll_hashval, integer) IS 'transition: add a hash';

CREATE /*inherited*/ FUNCTION hll_add_trans2(
  state internal, hash hll_hashval, log2m integer, regwidth integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans2(internal, hll_hashval, integer, integer) IS
  'transition: add a hash';

CREATE /*inherited*/ FUNCTION hll_add_trans3(
  state internal, hash hll_hashval, log2m integer, regwidth integer, expthresh bigint)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans3(internal, hll_hashval, integer, integer, bigint) IS
  'transition: add a hash';

CREATE /*inherited*/ FUNCTION hll_add_trans4(
  state internal, hash hll_hashval, log2m integer, regwidth integer, expthresh bigint,
  sparseon integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans4(internal, hll_hashval, integer, integer, bigint, integer) IS
  'transition: add a hash';

CREATE /*inherited*/ FUNCTION hll_union_trans(state internal, sketch hll) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_union_trans(internal, hll) IS 'transition: merge a sketch';

CREATE /*inherited*/ FUNCTION hll_union_internal(state internal, other internal) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_union_internal(internal, internal) IS 'combine two states';

CREATE /*inherited*/ FUNCTION hll_serialize(state internal) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_serialize(internal) IS 'serialize a state';

CREATE /*inherited*/ FUNCTION hll_deserialize(bytes bytea, unused internal) RETURNS internal
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_deserialize(bytea, internal) IS 'deserialize a state';

CREATE /*inherited*/ FUNCTION hll_pack(state internal) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_pack(internal) IS 'final: the sketch';

CREATE FUNCTION hll_count_final(state internal) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_count_final(internal) IS 'final: the count; 0 for no rows';

CREATE /*inherited*/ FUNCTION hll_card_unpacked(state internal) RETURNS float8
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_card_unpacked(internal) IS 'final: the estimate';

CREATE /*inherited*/ FUNCTION hll_floor_card_unpacked(state internal) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_floor_card_unpacked(internal) IS 'final: the estimate, rounded down';

CREATE /*inherited*/ FUNCTION hll_ceil_card_unpacked(state internal) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_ceil_card_unpacked(internal) IS 'final: the estimate, rounded up';

CREATE FUNCTION hll_window_push(state internal, sketch hll) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_push(internal, hll) IS 'moving transition: a row enters';

CREATE FUNCTION hll_window_pop(state internal, sketch hll) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_pop(internal, hll) IS 'moving transition: a row leaves';

CREATE FUNCTION hll_window_final(state internal) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_window_final(internal) IS 'moving final: the sketch';

-- A hash aggregate checks its memory only when it adds a group, so SSPACE has to be what a state
-- grows to at the default precision, not what it starts as.

CREATE AGGREGATE hll_agg(value "any") (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_agg("any") IS 'sketch of the values';

CREATE AGGREGATE hll_agg(value "any", log2m integer) (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_agg("any", integer) IS 'sketch of the values, with 2^log2m registers';

CREATE AGGREGATE hll_count_distinct(value "any") (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_count_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_count_distinct("any") IS 'approximate count(DISTINCT value)';

CREATE AGGREGATE hll_count_distinct(value "any", log2m integer) (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_count_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_count_distinct("any", integer) IS
  'approximate count(DISTINCT value), with 2^log2m registers';

CREATE AGGREGATE hll_redis_agg(element text) (
  SFUNC = hll_redis_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_redis_agg(text) IS 'the sketch that PFADD would build';

CREATE /*inherited*/ AGGREGATE hll_union_agg(sketch hll) (
  SFUNC = hll_union_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push, MINVFUNC = hll_window_pop, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_union_agg(hll) IS 'union of the sketches, at the coarsest precision';

CREATE /*inherited*/ AGGREGATE hll_add_agg(hash hll_hashval) (
  SFUNC = hll_add_trans0, STYPE = internal, SSPACE = 3600, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval) IS 'format 1 sketch of the hashes';

CREATE /*inherited*/ AGGREGATE hll_add_agg(hash hll_hashval, log2m integer) (
  SFUNC = hll_add_trans1, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer) IS 'format 1 sketch of the hashes';

CREATE /*inherited*/ AGGREGATE hll_add_agg(hash hll_hashval, log2m integer, regwidth integer) (
  SFUNC = hll_add_trans2, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer, integer) IS 'format 1 sketch of the hashes';

CREATE /*inherited*/ AGGREGATE hll_add_agg(
  hash hll_hashval, log2m integer, regwidth integer, expthresh bigint) (
  SFUNC = hll_add_trans3, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer, integer, bigint) IS
  'format 1 sketch of the hashes';

CREATE /*inherited*/ AGGREGATE hll_add_agg(
  hash hll_hashval, log2m integer, regwidth integer, expthresh bigint, sparseon integer) (
  SFUNC = hll_add_trans4, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer, integer, bigint, integer) IS
  'format 1 sketch of the hashes';
