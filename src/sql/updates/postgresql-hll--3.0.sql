-- From postgresql-hll 2.15 to 2.21, whose catalogs are the same. Its objects are replaced in place,
-- so that views and users' aggregates stay. Released: do not edit.
--
-- 3.0's table and event trigger are left out: 3.1 drops them, and pg_catalog cannot take a table.

\echo Use "ALTER EXTENSION hll UPDATE" to load this file. \quit

CREATE OR REPLACE FUNCTION hll_in(input cstring, type oid, typmod integer) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_in(cstring, oid, integer) IS 'text input';

CREATE OR REPLACE FUNCTION hll_out(sketch hll) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_out(hll) IS 'text output';

CREATE OR REPLACE FUNCTION hll_recv(buffer internal) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_recv(internal) IS 'binary input';

CREATE OR REPLACE FUNCTION hll_send(sketch hll) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_send(hll) IS 'binary output';

CREATE OR REPLACE FUNCTION hll_typmod_in(modifiers cstring[]) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_typmod_in(cstring[]) IS 'type modifier input';

CREATE OR REPLACE FUNCTION hll_typmod_out(typmod integer) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_typmod_out(integer) IS 'type modifier output';

CREATE OR REPLACE FUNCTION hll_hashval_in(input cstring, type oid, typmod integer)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_in(cstring, oid, integer) IS 'text input';

CREATE OR REPLACE FUNCTION hll_hashval_out(hash hll_hashval) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_out(hll_hashval) IS 'text output';

CREATE FUNCTION hll_hashval_recv(buffer internal) RETURNS hll_hashval
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8recv';
COMMENT ON FUNCTION hll_hashval_recv(internal) IS 'binary input';

CREATE FUNCTION hll_hashval_send(hash hll_hashval) RETURNS bytea
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8send';
COMMENT ON FUNCTION hll_hashval_send(hll_hashval) IS 'binary output';

ALTER TYPE hll_hashval SET (RECEIVE = hll_hashval_recv, SEND = hll_hashval_send);
COMMENT ON TYPE hll IS 'HyperLogLog sketch of a set, for counting distinct values';
COMMENT ON TYPE hll_hashval IS '64-bit hash, to be added to a format 1 sketch';

CREATE OR REPLACE FUNCTION hll(sketch hll, typmod integer, is_explicit boolean) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll(hll, integer, boolean) IS 'apply a type modifier';

CREATE FUNCTION hll_from_bytea(bytes bytea) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_from_bytea(bytea) IS 'validate bytes as a sketch';

CREATE OR REPLACE FUNCTION hll_hashval(hash bigint) RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval(bigint) IS 'take a bigint as a ready hash';

CREATE OR REPLACE FUNCTION hll_hashval_int4(hash integer) RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_int4(integer) IS 'take an integer as a ready hash';

-- postgresql-hll's cast lets any bytes in, and there is no ALTER CAST.
WITH changed AS (
  UPDATE pg_catalog.pg_cast
     SET castmethod = 'f', castfunc = 'hll_from_bytea(bytea)'::pg_catalog.regprocedure
   WHERE castsource OPERATOR(pg_catalog.=) 'bytea'::pg_catalog.regtype::pg_catalog.oid
     AND casttarget OPERATOR(pg_catalog.=) 'hll'::pg_catalog.regtype::pg_catalog.oid
  RETURNING tableoid AS catalog, oid, castfunc)
INSERT INTO pg_catalog.pg_depend
  SELECT catalog, oid, 0, 'pg_catalog.pg_proc'::pg_catalog.regclass, castfunc, 0, 'n' FROM changed;
CREATE CAST (hll AS bytea) WITHOUT FUNCTION;
-- Both types compare as their bytes do. The order means nothing; it lets them be sorted and indexed.

CREATE OR REPLACE FUNCTION hll_eq(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_eq(hll, hll) IS 'equal bytes';

CREATE OR REPLACE FUNCTION hll_ne(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_ne(hll, hll) IS 'different bytes';

CREATE FUNCTION hll_lt(a hll, b hll) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'bytealt';
COMMENT ON FUNCTION hll_lt(hll, hll) IS 'sorts before';

CREATE FUNCTION hll_le(a hll, b hll) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteale';
COMMENT ON FUNCTION hll_le(hll, hll) IS 'sorts before or with';

CREATE FUNCTION hll_ge(a hll, b hll) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteage';
COMMENT ON FUNCTION hll_ge(hll, hll) IS 'sorts after or with';

CREATE FUNCTION hll_gt(a hll, b hll) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteagt';
COMMENT ON FUNCTION hll_gt(hll, hll) IS 'sorts after';

CREATE FUNCTION hll_cmp(a hll, b hll) RETURNS integer
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteacmp';
COMMENT ON FUNCTION hll_cmp(hll, hll) IS 'btree support';

CREATE FUNCTION hll_bucket(value hll) RETURNS integer
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashvarlena';
COMMENT ON FUNCTION hll_bucket(hll) IS 'hash support';

CREATE FUNCTION hll_bucket_extended(value hll, seed bigint) RETURNS bigint
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashvarlenaextended';
COMMENT ON FUNCTION hll_bucket_extended(hll, bigint) IS 'hash support';

CREATE OPERATOR < (LEFTARG = hll, RIGHTARG = hll, FUNCTION = hll_lt,
  COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel);
CREATE OPERATOR <= (LEFTARG = hll, RIGHTARG = hll, FUNCTION = hll_le,
  COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel);
CREATE OPERATOR >= (LEFTARG = hll, RIGHTARG = hll, FUNCTION = hll_ge,
  COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel);
CREATE OPERATOR > (LEFTARG = hll, RIGHTARG = hll, FUNCTION = hll_gt,
  COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel);

CREATE OPERATOR CLASS hll_ops DEFAULT FOR TYPE hll USING btree AS
  OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
  FUNCTION 1 hll_cmp(hll, hll);
CREATE OPERATOR CLASS hll_ops DEFAULT FOR TYPE hll USING hash AS
  OPERATOR 1 =, FUNCTION 1 hll_bucket(hll),
  FUNCTION 2 hll_bucket_extended(hll, bigint);

CREATE OR REPLACE FUNCTION hll_hashval_eq(a hll_hashval, b hll_hashval) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_eq(hll_hashval, hll_hashval) IS 'equal bytes';

CREATE OR REPLACE FUNCTION hll_hashval_ne(a hll_hashval, b hll_hashval) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_ne(hll_hashval, hll_hashval) IS 'different bytes';

CREATE FUNCTION hll_hashval_lt(a hll_hashval, b hll_hashval) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8lt';
COMMENT ON FUNCTION hll_hashval_lt(hll_hashval, hll_hashval) IS 'sorts before';

CREATE FUNCTION hll_hashval_le(a hll_hashval, b hll_hashval) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8le';
COMMENT ON FUNCTION hll_hashval_le(hll_hashval, hll_hashval) IS 'sorts before or with';

CREATE FUNCTION hll_hashval_ge(a hll_hashval, b hll_hashval) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8ge';
COMMENT ON FUNCTION hll_hashval_ge(hll_hashval, hll_hashval) IS 'sorts after or with';

CREATE FUNCTION hll_hashval_gt(a hll_hashval, b hll_hashval) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8gt';
COMMENT ON FUNCTION hll_hashval_gt(hll_hashval, hll_hashval) IS 'sorts after';

CREATE FUNCTION hll_hashval_cmp(a hll_hashval, b hll_hashval) RETURNS integer
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'btint8cmp';
COMMENT ON FUNCTION hll_hashval_cmp(hll_hashval, hll_hashval) IS 'btree support';

CREATE FUNCTION hll_hashval_bucket(value hll_hashval) RETURNS integer
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashint8';
COMMENT ON FUNCTION hll_hashval_bucket(hll_hashval) IS 'hash support';

CREATE FUNCTION hll_hashval_bucket_extended(value hll_hashval, seed bigint) RETURNS bigint
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashint8extended';
COMMENT ON FUNCTION hll_hashval_bucket_extended(hll_hashval, bigint) IS 'hash support';

CREATE OPERATOR < (LEFTARG = hll_hashval, RIGHTARG = hll_hashval, FUNCTION = hll_hashval_lt,
  COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel);
CREATE OPERATOR <= (LEFTARG = hll_hashval, RIGHTARG = hll_hashval, FUNCTION = hll_hashval_le,
  COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel);
CREATE OPERATOR >= (LEFTARG = hll_hashval, RIGHTARG = hll_hashval, FUNCTION = hll_hashval_ge,
  COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel);
CREATE OPERATOR > (LEFTARG = hll_hashval, RIGHTARG = hll_hashval, FUNCTION = hll_hashval_gt,
  COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel);

CREATE OPERATOR CLASS hll_hashval_ops DEFAULT FOR TYPE hll_hashval USING btree AS
  OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
  FUNCTION 1 hll_hashval_cmp(hll_hashval, hll_hashval);
CREATE OPERATOR CLASS hll_hashval_ops DEFAULT FOR TYPE hll_hashval USING hash AS
  OPERATOR 1 =, FUNCTION 1 hll_hashval_bucket(hll_hashval),
  FUNCTION 2 hll_hashval_bucket_extended(hll_hashval, bigint);

-- ALTER OPERATOR cannot set HASHES before PostgreSQL 17.
UPDATE pg_catalog.pg_operator SET oprcanhash = true
 WHERE oid OPERATOR(pg_catalog.=) ANY (
   '{"=(hll,hll)", "=(hll_hashval,hll_hashval)"}'::pg_catalog.regoperator[]::pg_catalog.oid[]);
-- Making and combining sketches.

CREATE FUNCTION hll_of(value "any") RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_of("any") IS 'sketch of one value';

CREATE FUNCTION hll_of(value "any", log2m integer) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_of("any", integer) IS 'sketch of one value, with 2^log2m registers';

CREATE OR REPLACE FUNCTION hll_union(a hll, b hll) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_union(hll, hll) IS 'union of two sketches; a NULL side is skipped';

CREATE OR REPLACE FUNCTION hll_add(sketch hll, hash hll_hashval) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add(hll, hll_hashval) IS 'add a hash to a format 1 sketch';

CREATE OR REPLACE FUNCTION hll_add_rev(hash hll_hashval, sketch hll) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_rev(hll_hashval, hll) IS 'add a hash to a format 1 sketch';

CREATE OR REPLACE FUNCTION hll_empty() RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_empty0';
COMMENT ON FUNCTION hll_empty() IS 'empty format 1 sketch';

CREATE OR REPLACE FUNCTION hll_empty(log2m integer) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_empty1';
COMMENT ON FUNCTION hll_empty(integer) IS 'empty format 1 sketch';

CREATE OR REPLACE FUNCTION hll_empty(log2m integer, regwidth integer) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_empty2';
COMMENT ON FUNCTION hll_empty(integer, integer) IS 'empty format 1 sketch';

CREATE OR REPLACE FUNCTION hll_empty(log2m integer, regwidth integer, expthresh bigint)
  RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_empty3';
COMMENT ON FUNCTION hll_empty(integer, integer, bigint) IS 'empty format 1 sketch';

CREATE OR REPLACE FUNCTION hll_empty(
  log2m integer, regwidth integer, expthresh bigint, sparseon integer) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_empty4';
COMMENT ON FUNCTION hll_empty(integer, integer, bigint, integer) IS 'empty format 1 sketch';

CREATE FUNCTION hll_from_redis(value bytea) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_from_redis(bytea) IS 'sketch from what Redis''s GET returns';

CREATE FUNCTION hll_to_redis(sketch hll) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_to_redis(hll) IS 'value for Redis''s SET';
-- Counts, bounds and overlaps.

CREATE FUNCTION hll_count(sketch hll) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_count(hll) IS 'estimated distinct count, rounded; 0 for NULL';

-- The estimator has no default: Citus must find one hll_cardinality with one argument.
CREATE OR REPLACE FUNCTION hll_cardinality(sketch hll) RETURNS float8
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_cardinality(hll) IS 'estimated distinct count';

CREATE FUNCTION hll_cardinality(sketch hll, estimator text) RETURNS float8
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_cardinality(hll, text) IS
  'distinct count by the improved, classic, linear_counting or loglog estimator';

CREATE FUNCTION hll_bounds(
  sketch hll, confidence float8 DEFAULT 0.95,
  OUT estimate float8, OUT lower_bound float8, OUT upper_bound float8)
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_bounds(hll, float8) IS 'distinct count with a confidence interval';

CREATE FUNCTION hll_intersection_count(a hll, b hll) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_intersection_count2';
COMMENT ON FUNCTION hll_intersection_count(hll, hll) IS
  'estimated count of items in both sketches';

CREATE FUNCTION hll_intersection_count(a hll, b hll, c hll) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_intersection_count3';
COMMENT ON FUNCTION hll_intersection_count(hll, hll, hll) IS
  'estimated count of items in all three sketches';

CREATE FUNCTION hll_difference_count(a hll, b hll) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_difference_count(hll, hll) IS 'estimated count of items in a but not in b';

CREATE FUNCTION hll_overlap(
  a hll, b hll, confidence float8 DEFAULT 0.95,
  OUT only_a bigint, OUT only_b bigint, OUT shared bigint, OUT shared_lower bigint,
  OUT shared_upper bigint, OUT jaccard float8)
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_overlap(hll, hll, float8) IS
  'how two sketches overlap, with a confidence interval';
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

CREATE OR REPLACE FUNCTION hll_add_trans0(state internal, hash hll_hashval) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans0(internal, hll_hashval) IS 'transition: add a hash';

CREATE OR REPLACE FUNCTION hll_add_trans1(state internal, hash hll_hashval, log2m integer)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans1(internal, hll_hashval, integer) IS 'transition: add a hash';

CREATE OR REPLACE FUNCTION hll_add_trans2(
  state internal, hash hll_hashval, log2m integer, regwidth integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans2(internal, hll_hashval, integer, integer) IS
  'transition: add a hash';

CREATE OR REPLACE FUNCTION hll_add_trans3(
  state internal, hash hll_hashval, log2m integer, regwidth integer, expthresh bigint)
  RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans3(internal, hll_hashval, integer, integer, bigint) IS
  'transition: add a hash';

CREATE OR REPLACE FUNCTION hll_add_trans4(
  state internal, hash hll_hashval, log2m integer, regwidth integer, expthresh bigint,
  sparseon integer) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_trans4(internal, hll_hashval, integer, integer, bigint, integer) IS
  'transition: add a hash';

CREATE OR REPLACE FUNCTION hll_union_trans(state internal, sketch hll) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_union_trans(internal, hll) IS 'transition: merge a sketch';

CREATE OR REPLACE FUNCTION hll_union_internal(state internal, other internal) RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_union_internal(internal, internal) IS 'combine two states';

CREATE OR REPLACE FUNCTION hll_serialize(state internal) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_serialize(internal) IS 'serialize a state';

CREATE OR REPLACE FUNCTION hll_deserialize(bytes bytea, unused internal) RETURNS internal
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_deserialize(bytea, internal) IS 'deserialize a state';

CREATE OR REPLACE FUNCTION hll_pack(state internal) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_pack(internal) IS 'final: the sketch';

CREATE FUNCTION hll_count_final(state internal) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_count_final(internal) IS 'final: the count; 0 for no rows';

CREATE OR REPLACE FUNCTION hll_card_unpacked(state internal) RETURNS float8
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_card_unpacked(internal) IS 'final: the estimate';

CREATE OR REPLACE FUNCTION hll_floor_card_unpacked(state internal) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_floor_card_unpacked(internal) IS 'final: the estimate, rounded down';

CREATE OR REPLACE FUNCTION hll_ceil_card_unpacked(state internal) RETURNS bigint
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

CREATE OR REPLACE AGGREGATE hll_union_agg(sketch hll) (
  SFUNC = hll_union_trans, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  MSFUNC = hll_window_push, MINVFUNC = hll_window_pop, MSTYPE = internal,
  MFINALFUNC = hll_window_final,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_union_agg(hll) IS 'union of the sketches, at the coarsest precision';

CREATE OR REPLACE AGGREGATE hll_add_agg(hash hll_hashval) (
  SFUNC = hll_add_trans0, STYPE = internal, SSPACE = 3600, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval) IS 'format 1 sketch of the hashes';

CREATE OR REPLACE AGGREGATE hll_add_agg(hash hll_hashval, log2m integer) (
  SFUNC = hll_add_trans1, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer) IS 'format 1 sketch of the hashes';

CREATE OR REPLACE AGGREGATE hll_add_agg(hash hll_hashval, log2m integer, regwidth integer) (
  SFUNC = hll_add_trans2, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer, integer) IS 'format 1 sketch of the hashes';

CREATE OR REPLACE AGGREGATE hll_add_agg(
  hash hll_hashval, log2m integer, regwidth integer, expthresh bigint) (
  SFUNC = hll_add_trans3, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer, integer, bigint) IS
  'format 1 sketch of the hashes';

CREATE OR REPLACE AGGREGATE hll_add_agg(
  hash hll_hashval, log2m integer, regwidth integer, expthresh bigint, sparseon integer) (
  SFUNC = hll_add_trans4, STYPE = internal, SSPACE = 16500, FINALFUNC = hll_pack,
  COMBINEFUNC = hll_union_internal, SERIALFUNC = hll_serialize, DESERIALFUNC = hll_deserialize,
  PARALLEL = SAFE);
COMMENT ON AGGREGATE hll_add_agg(hll_hashval, integer, integer, bigint, integer) IS
  'format 1 sketch of the hashes';
-- MurmurHash3, for format 1 sketches.

CREATE OR REPLACE FUNCTION hll_hash_boolean(value boolean, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_1byte';
COMMENT ON FUNCTION hll_hash_boolean(boolean, integer) IS 'hash of a boolean';

CREATE OR REPLACE FUNCTION hll_hash_smallint(value smallint, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_2byte';
COMMENT ON FUNCTION hll_hash_smallint(smallint, integer) IS 'hash of a smallint';

CREATE OR REPLACE FUNCTION hll_hash_integer(value integer, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_4byte';
COMMENT ON FUNCTION hll_hash_integer(integer, integer) IS 'hash of an integer';

CREATE OR REPLACE FUNCTION hll_hash_bigint(value bigint, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_8byte';
COMMENT ON FUNCTION hll_hash_bigint(bigint, integer) IS 'hash of a bigint';

CREATE OR REPLACE FUNCTION hll_hash_bytea(value bytea, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_varlena';
COMMENT ON FUNCTION hll_hash_bytea(bytea, integer) IS 'hash of a bytea';

CREATE OR REPLACE FUNCTION hll_hash_text(value text, seed integer DEFAULT 0) RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_varlena';
COMMENT ON FUNCTION hll_hash_text(text, integer) IS 'hash of a text';

CREATE OR REPLACE FUNCTION hll_hash_any(value anyelement, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hash_any(anyelement, integer) IS 'hash of any value';
-- Describing sketches, and the format 1 settings.

CREATE FUNCTION hll_info(
  sketch hll,
  OUT format integer, OUT hash text, OUT encoding text, OUT log2m integer,
  OUT bytes integer, OUT standard_error float8)
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_info(hll) IS 'how a sketch is stored, and how precise it is';

CREATE OR REPLACE FUNCTION hll_print(sketch hll) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_print(hll) IS 'contents of a sketch, for debugging';

CREATE OR REPLACE FUNCTION hll_schema_version(sketch hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_schema_version(hll) IS 'format number';

CREATE OR REPLACE FUNCTION hll_type(sketch hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_type(hll) IS '0 undefined, 1 empty, 2 list, 3 sparse, 4 dense';

CREATE OR REPLACE FUNCTION hll_log2m(sketch hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_log2m(hll) IS 'log2 of the number of registers';

CREATE OR REPLACE FUNCTION hll_regwidth(sketch hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_regwidth(hll) IS 'bits per register';

CREATE OR REPLACE FUNCTION hll_sparseon(sketch hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_sparseon(hll) IS '1 if the sparse encoding is allowed';

CREATE OR REPLACE FUNCTION hll_expthresh(sketch hll, OUT specified bigint, OUT effective bigint)
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_expthresh(hll) IS 'most items kept as a list';

CREATE OR REPLACE FUNCTION hll_set_defaults(
  i_log2m integer, i_regwidth integer, i_expthresh bigint, i_sparseon integer,
  OUT o_log2m integer, OUT o_regwidth integer, OUT o_expthresh bigint,
  OUT o_sparseon integer)
  LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_set_defaults(integer, integer, bigint, integer) IS
  'set the format 1 defaults, and return the old ones';

CREATE OR REPLACE FUNCTION hll_set_max_sparse(max_sparse integer) RETURNS integer
  LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_set_max_sparse(integer) IS 'set hll.max_sparse, and return the old value';

CREATE OR REPLACE FUNCTION hll_set_output_version(version integer) RETURNS integer
  LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_set_output_version(integer) IS 'accepts only 1';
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
