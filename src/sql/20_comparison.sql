-- An hll compares as its plain bytes do, and an hll_hashval as a bigint. The order means nothing;
-- it lets them be sorted and indexed.

CREATE FUNCTION hll_eq(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_eq(hll, hll) IS 'equal bytes';

CREATE FUNCTION hll_ne(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_ne(hll, hll) IS 'different bytes';

CREATE FUNCTION hll_lt(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_lt(hll, hll) IS 'sorts before';

CREATE FUNCTION hll_le(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_le(hll, hll) IS 'sorts before or with';

CREATE FUNCTION hll_ge(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_ge(hll, hll) IS 'sorts after or with';

CREATE FUNCTION hll_gt(a hll, b hll) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_gt(hll, hll) IS 'sorts after';

CREATE FUNCTION hll_cmp(a hll, b hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_cmp(hll, hll) IS 'btree support';

CREATE FUNCTION hll_bucket(value hll) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_bucket(hll) IS 'hash support';

CREATE FUNCTION hll_bucket_extended(value hll, seed bigint) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_bucket_extended(hll, bigint) IS 'hash support';

CREATE OPERATOR = (LEFTARG = hll, RIGHTARG = hll, FUNCTION = hll_eq,
  COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, MERGES, HASHES);
CREATE OPERATOR <> (LEFTARG = hll, RIGHTARG = hll, FUNCTION = hll_ne,
  COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel);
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

CREATE FUNCTION hll_hashval_eq(a hll_hashval, b hll_hashval) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION hll_hashval_eq(hll_hashval, hll_hashval) IS 'equal bytes';

CREATE FUNCTION hll_hashval_ne(a hll_hashval, b hll_hashval) RETURNS boolean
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

CREATE OPERATOR = (LEFTARG = hll_hashval, RIGHTARG = hll_hashval, FUNCTION = hll_hashval_eq,
  COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, MERGES, HASHES);
CREATE OPERATOR <> (LEFTARG = hll_hashval, RIGHTARG = hll_hashval, FUNCTION = hll_hashval_ne,
  COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel);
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
