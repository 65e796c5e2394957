-- The install script is these parts, in order. A change here needs its twin in the newest script of
-- updates/.

\echo Use "CREATE EXTENSION hll" to load this file. \quit

CREATE TYPE hll;
CREATE TYPE hll_hashval;

CREATE FUNCTION hll_in(input cstring, type oid, typmod integer) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_in(cstring, oid, integer) IS 'text input';

CREATE FUNCTION hll_out(sketch hll) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_out(hll) IS 'text output';

CREATE FUNCTION hll_recv(buffer internal) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_recv(internal) IS 'binary input';

CREATE FUNCTION hll_send(sketch hll) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_send(hll) IS 'binary output';

CREATE FUNCTION hll_typmod_in(modifiers cstring[]) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_typmod_in(cstring[]) IS 'type modifier input';

CREATE FUNCTION hll_typmod_out(typmod integer) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_typmod_out(integer) IS 'type modifier output';

CREATE FUNCTION hll_hashval_in(input cstring, type oid, typmod integer)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_in(cstring, oid, integer) IS 'text input';

CREATE FUNCTION hll_hashval_out(hash hll_hashval) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_out(hll_hashval) IS 'text output';

CREATE FUNCTION hll_hashval_recv(buffer internal) RETURNS hll_hashval
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8recv';
COMMENT ON FUNCTION hll_hashval_recv(internal) IS 'binary input';

CREATE FUNCTION hll_hashval_send(hash hll_hashval) RETURNS bytea
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8send';
COMMENT ON FUNCTION hll_hashval_send(hll_hashval) IS 'binary output';

-- Registers do not compress, so storage is external rather than extended.
CREATE TYPE hll (
  INPUT = hll_in, OUTPUT = hll_out, RECEIVE = hll_recv, SEND = hll_send,
  TYPMOD_IN = hll_typmod_in, TYPMOD_OUT = hll_typmod_out,
  INTERNALLENGTH = VARIABLE, STORAGE = external);
CREATE TYPE hll_hashval (
  INPUT = hll_hashval_in, OUTPUT = hll_hashval_out,
  RECEIVE = hll_hashval_recv, SEND = hll_hashval_send, LIKE = bigint);
COMMENT ON TYPE hll IS 'HyperLogLog sketch of a set, for counting distinct values';
COMMENT ON TYPE hll_hashval IS '64-bit hash, to be added to a format 1 sketch';

CREATE FUNCTION hll(sketch hll, typmod integer, is_explicit boolean) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll(hll, integer, boolean) IS 'apply a type modifier';

CREATE FUNCTION hll_from_bytea(bytes bytea) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_from_bytea(bytea) IS 'validate bytes as a sketch';

CREATE FUNCTION hll_hashval(hash bigint) RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval(bigint) IS 'take a bigint as a ready hash';

CREATE FUNCTION hll_hashval_int4(hash integer) RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_int4(integer) IS 'take an integer as a ready hash';

CREATE CAST (hll AS hll) WITH FUNCTION hll(hll, integer, boolean) AS IMPLICIT;
CREATE CAST (bytea AS hll) WITH FUNCTION hll_from_bytea(bytea);
CREATE CAST (bigint AS hll_hashval) WITHOUT FUNCTION;
CREATE CAST (integer AS hll_hashval) WITH FUNCTION hll_hashval_int4(integer);
CREATE CAST (hll AS bytea) WITHOUT FUNCTION;
