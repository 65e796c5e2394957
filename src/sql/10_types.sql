-- The install script and the updates from postgresql-hll are both made from these parts, in order.
-- An object that postgresql-hll has too is marked /*inherited*/, and the updates replace it in
-- place. Lines between "begin install" and "end install" go only into the install script, and
-- likewise for "update".

\echo Use "CREATE EXTENSION hll" or "ALTER EXTENSION hll UPDATE" to load this file. \quit

-- begin install
CREATE TYPE hll;
CREATE TYPE hll_hashval;
-- end install

CREATE /*inherited*/ FUNCTION hll_in(input cstring, type oid, typmod integer) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_in(cstring, oid, integer) IS 'text input';

CREATE /*inherited*/ FUNCTION hll_out(sketch hll) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_out(hll) IS 'text output';

CREATE /*inherited*/ FUNCTION hll_recv(buffer internal) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_recv(internal) IS 'binary input';

CREATE /*inherited*/ FUNCTION hll_send(sketch hll) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_send(hll) IS 'binary output';

CREATE /*inherited*/ FUNCTION hll_typmod_in(modifiers cstring[]) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_typmod_in(cstring[]) IS 'type modifier input';

CREATE /*inherited*/ FUNCTION hll_typmod_out(typmod integer) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_typmod_out(integer) IS 'type modifier output';

CREATE /*inherited*/ FUNCTION hll_hashval_in(input cstring, type oid, typmod integer)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_in(cstring, oid, integer) IS 'text input';

CREATE /*inherited*/ FUNCTION hll_hashval_out(hash hll_hashval) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_out(hll_hashval) IS 'text output';

CREATE FUNCTION hll_hashval_recv(buffer internal) RETURNS hll_hashval
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8recv';
COMMENT ON FUNCTION hll_hashval_recv(internal) IS 'binary input';

CREATE FUNCTION hll_hashval_send(hash hll_hashval) RETURNS bytea
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8send';
COMMENT ON FUNCTION hll_hashval_send(hll_hashval) IS 'binary output';

-- begin install
-- Registers do not compress, so storage is external rather than extended.
CREATE TYPE hll (
  INPUT = hll_in, OUTPUT = hll_out, RECEIVE = hll_recv, SEND = hll_send,
  TYPMOD_IN = hll_typmod_in, TYPMOD_OUT = hll_typmod_out,
  INTERNALLENGTH = VARIABLE, STORAGE = external);
CREATE TYPE hll_hashval (INPUT = hll_hashval_in, OUTPUT = hll_hashval_out, LIKE = bigint);
-- end install
ALTER TYPE hll_hashval SET (RECEIVE = hll_hashval_recv, SEND = hll_hashval_send);
COMMENT ON TYPE hll IS 'HyperLogLog sketch of a set, for counting distinct values';
COMMENT ON TYPE hll_hashval IS '64-bit hash, to be added to a format 1 sketch';

CREATE /*inherited*/ FUNCTION hll(sketch hll, typmod integer, is_explicit boolean) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll(hll, integer, boolean) IS 'apply a type modifier';

CREATE FUNCTION hll_from_bytea(bytes bytea) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_from_bytea(bytea) IS 'validate bytes as a sketch';

CREATE /*inherited*/ FUNCTION hll_hashval(hash bigint) RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval(bigint) IS 'take a bigint as a ready hash';

CREATE /*inherited*/ FUNCTION hll_hashval_int4(hash integer) RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_int4(integer) IS 'take an integer as a ready hash';

-- begin install
CREATE CAST (hll AS hll) WITH FUNCTION hll(hll, integer, boolean) AS IMPLICIT;
CREATE CAST (bytea AS hll) WITH FUNCTION hll_from_bytea(bytea);
CREATE CAST (bigint AS hll_hashval) WITHOUT FUNCTION;
CREATE CAST (integer AS hll_hashval) WITH FUNCTION hll_hashval_int4(integer);
-- end install
-- begin update
-- postgresql-hll's cast lets any bytes in, and there is no ALTER CAST.
WITH changed AS (
  UPDATE pg_catalog.pg_cast
     SET castmethod = 'f', castfunc = 'hll_from_bytea(bytea)'::pg_catalog.regprocedure
   WHERE castsource OPERATOR(pg_catalog.=) 'bytea'::pg_catalog.regtype::pg_catalog.oid
     AND casttarget OPERATOR(pg_catalog.=) 'hll'::pg_catalog.regtype::pg_catalog.oid
  RETURNING tableoid AS catalog, oid, castfunc)
INSERT INTO pg_catalog.pg_depend
  SELECT catalog, oid, 0, 'pg_catalog.pg_proc'::pg_catalog.regclass, castfunc, 0, 'n' FROM changed;
-- end update
CREATE CAST (hll AS bytea) WITHOUT FUNCTION;
