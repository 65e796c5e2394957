-- Making and combining sketches.

CREATE FUNCTION hll_of(value "any") RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_of("any") IS 'sketch of one value';

CREATE FUNCTION hll_of(value "any", log2m integer) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_of("any", integer) IS 'sketch of one value, with 2^log2m registers';

CREATE FUNCTION hll_of_elements(elements anyarray) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_of_elements(anyarray) IS 'sketch of an array''s elements';

CREATE FUNCTION hll_of_elements(elements anyarray, log2m integer) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_of_elements(anyarray, integer) IS
  'sketch of an array''s elements, with 2^log2m registers';

CREATE FUNCTION hll_union(a hll, b hll) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_union(hll, hll) IS 'union of two sketches; a NULL side is skipped';

CREATE FUNCTION hll_add(sketch hll, hash hll_hashval) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add(hll, hll_hashval) IS 'add a hash to a format 1 sketch';

CREATE FUNCTION hll_add_rev(hash hll_hashval, sketch hll) RETURNS hll
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_add_rev(hll_hashval, hll) IS 'add a hash to a format 1 sketch';

CREATE FUNCTION hll_empty() RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_empty0';
COMMENT ON FUNCTION hll_empty() IS 'empty format 1 sketch';

CREATE FUNCTION hll_empty(log2m integer) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_empty1';
COMMENT ON FUNCTION hll_empty(integer) IS 'empty format 1 sketch';

CREATE FUNCTION hll_empty(log2m integer, regwidth integer) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_empty2';
COMMENT ON FUNCTION hll_empty(integer, integer) IS 'empty format 1 sketch';

CREATE FUNCTION hll_empty(log2m integer, regwidth integer, expthresh bigint)
  RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_empty3';
COMMENT ON FUNCTION hll_empty(integer, integer, bigint) IS 'empty format 1 sketch';

CREATE FUNCTION hll_empty(
  log2m integer, regwidth integer, expthresh bigint, sparseon integer) RETURNS hll
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'hll_empty4';
COMMENT ON FUNCTION hll_empty(integer, integer, bigint, integer) IS 'empty format 1 sketch';

CREATE OPERATOR || (LEFTARG = hll, RIGHTARG = hll, FUNCTION = hll_union);
CREATE OPERATOR || (LEFTARG = hll, RIGHTARG = hll_hashval, FUNCTION = hll_add);
CREATE OPERATOR || (LEFTARG = hll_hashval, RIGHTARG = hll, FUNCTION = hll_add_rev);
