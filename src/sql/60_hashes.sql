-- MurmurHash3, for format 1 sketches.

CREATE FUNCTION hll_hash_boolean(value boolean, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_1byte';
COMMENT ON FUNCTION hll_hash_boolean(boolean, integer) IS 'hash of a boolean';

CREATE FUNCTION hll_hash_smallint(value smallint, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_2byte';
COMMENT ON FUNCTION hll_hash_smallint(smallint, integer) IS 'hash of a smallint';

CREATE FUNCTION hll_hash_integer(value integer, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_4byte';
COMMENT ON FUNCTION hll_hash_integer(integer, integer) IS 'hash of an integer';

CREATE FUNCTION hll_hash_bigint(value bigint, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_8byte';
COMMENT ON FUNCTION hll_hash_bigint(bigint, integer) IS 'hash of a bigint';

CREATE FUNCTION hll_hash_bytea(value bytea, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_varlena';
COMMENT ON FUNCTION hll_hash_bytea(bytea, integer) IS 'hash of a bytea';

CREATE FUNCTION hll_hash_text(value text, seed integer DEFAULT 0) RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_hash_varlena';
COMMENT ON FUNCTION hll_hash_text(text, integer) IS 'hash of a text';

CREATE FUNCTION hll_hash_any(value anyelement, seed integer DEFAULT 0)
  RETURNS hll_hashval
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hash_any(anyelement, integer) IS 'hash of any value';
