-- Describing sketches, and the format 1 settings.

CREATE FUNCTION hll_info(
  sketch hll,
  OUT format integer, OUT hash text, OUT encoding text, OUT log2m integer,
  OUT bytes integer, OUT standard_error float8)
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_info(hll) IS 'how a sketch is stored, and how precise it is';

CREATE FUNCTION hll_print(sketch hll) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_print(hll) IS 'contents of a sketch, for debugging';

CREATE FUNCTION hll_schema_version(sketch hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_schema_version(hll) IS 'format number';

CREATE FUNCTION hll_type(sketch hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_type(hll) IS '0 undefined, 1 empty, 2 list, 3 sparse, 4 dense';

CREATE FUNCTION hll_log2m(sketch hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_log2m(hll) IS 'log2 of the number of registers';

CREATE FUNCTION hll_regwidth(sketch hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_regwidth(hll) IS 'bits per register';

CREATE FUNCTION hll_sparseon(sketch hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_sparseon(hll) IS '1 if the sparse encoding is allowed';

CREATE FUNCTION hll_expthresh(sketch hll, OUT specified bigint, OUT effective bigint)
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_expthresh(hll) IS 'most items kept as a list';

CREATE FUNCTION hll_set_defaults(
  i_log2m integer, i_regwidth integer, i_expthresh bigint, i_sparseon integer,
  OUT o_log2m integer, OUT o_regwidth integer, OUT o_expthresh bigint,
  OUT o_sparseon integer)
  LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_set_defaults(integer, integer, bigint, integer) IS
  'set the format 1 defaults, and return the old ones';

CREATE FUNCTION hll_set_max_sparse(max_sparse integer) RETURNS integer
  LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_set_max_sparse(integer) IS 'set hll.max_sparse, and return the old value';

CREATE FUNCTION hll_set_output_version(version integer) RETURNS integer
  LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_set_output_version(integer) IS 'accepts only 1';
