-- The aggregates.
--
-- A hash aggregate checks its memory only when it adds a group, so SSPACE has to be what a state
-- grows to at the default precision, not what it starts as.

CREATE AGGREGATE hll_agg(value "any") (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_value, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_agg("any") IS 'sketch of the values';

CREATE AGGREGATE hll_agg(value "any", log2m integer) (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_value, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_agg("any", integer) IS 'sketch of the values, with 2^log2m registers';

CREATE AGGREGATE hll_count_distinct(value "any") (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_count_final,
  MSFUNC = hll_window_push_value, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_count,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_count_distinct("any") IS 'approximate count(DISTINCT value)';

CREATE AGGREGATE hll_count_distinct(value "any", log2m integer) (
  SFUNC = hll_agg_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_count_final,
  MSFUNC = hll_window_push_value, MINVFUNC = hll_window_pop_value, MSTYPE = internal,
  MFINALFUNC = hll_window_count,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_count_distinct("any", integer) IS
  'approximate count(DISTINCT value), with 2^log2m registers';

CREATE AGGREGATE hll_union_agg(sketch hll) (
  SFUNC = hll_union_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push, MINVFUNC = hll_window_pop, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_union_agg(hll) IS 'union of the sketches, at the coarsest precision';

CREATE AGGREGATE hll_add_agg(hash hll_hashval) (
  SFUNC = hll_add_trans0, STYPE = internal, SSPACE = 3600, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_hash, MINVFUNC = hll_window_pop_hash, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval) IS 'format 1 sketch of the hashes';

CREATE AGGREGATE hll_add_agg(hash hll_hashval, log2m integer) (
  SFUNC = hll_add_trans1, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_hash, MINVFUNC = hll_window_pop_hash, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer) IS 'format 1 sketch of the hashes';

CREATE AGGREGATE hll_add_agg(hash hll_hashval, log2m integer, regwidth integer) (
  SFUNC = hll_add_trans2, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_hash, MINVFUNC = hll_window_pop_hash, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer, integer) IS 'format 1 sketch of the hashes';

CREATE AGGREGATE hll_add_agg(
  hash hll_hashval, log2m integer, regwidth integer, expthresh bigint) (
  SFUNC = hll_add_trans3, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_hash, MINVFUNC = hll_window_pop_hash, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer, integer, bigint) IS
  'format 1 sketch of the hashes';

CREATE AGGREGATE hll_add_agg(
  hash hll_hashval, log2m integer, regwidth integer, expthresh bigint, sparseon integer) (
  SFUNC = hll_add_trans4, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push_hash, MINVFUNC = hll_window_pop_hash, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer, integer, bigint, integer) IS
  'format 1 sketch of the hashes';
