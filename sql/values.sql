SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS citext;
RESET client_min_messages;
CREATE TYPE mood AS ENUM ('sad', 'happy');
CREATE TYPE pair AS (a int, gone text, b text);
ALTER TYPE pair DROP ATTRIBUTE gone;
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN tag AS citext;

-- Each row lists spellings of one value.
CREATE TABLE spellings (id serial, expressions text[]);
INSERT INTO spellings (expressions) VALUES
  (ARRAY['1::int2', '1', '1::int8', '1.0', '1.000', '1::float4', '1::float8', '1::positive', '1::oid', '1::regclass']),
  (ARRAY['-1::int2', '-1', '-1::int8', '-1.0']),
  (ARRAY['0', '0.00', $$'-0'::float8$$, $$'-0'::float4$$]),
  (ARRAY['10000000000', '1e10', '1e10::float8']),
  (ARRAY['(-9223372036854775808)::int8', '-9223372036854775808.0']),
  (ARRAY['1e30', '1000000000000000000000000000000.00']),
  (ARRAY['0.1', '0.100']), (ARRAY['-0.1']),
  (ARRAY['0.25::float4', '0.25::float8']),
  (ARRAY[$$'NaN'::float4$$, $$'NaN'::float8$$, $$-'NaN'::float8$$, $$'NaN'::numeric$$]),
  (ARRAY[$$'inf'::float4$$, $$'inf'::numeric$$]), (ARRAY[$$'-inf'::float8$$, $$'-inf'::numeric$$]),
  (ARRAY[$$'sad'$$, $$'sad'::text$$, $$'sad'::varchar(9)$$, $$'sad'::name$$, $$'sad'::char(9)$$,
         $$'sad'::mood$$, $$'SaD'::citext$$, $$'SAD'::tag$$, $$'sad' COLLATE "C"$$]),
  (ARRAY[$$'sad '::text$$]), (ARRAY[$$'Sad'$$]), (ARRAY[$$'sad'::bytea$$]), (ARRAY[$$'1'$$]),
  (ARRAY[$$'s'::"char"$$, $$'s'$$]), (ARRAY[$$'1'::xid$$, $$'1'::xid8$$]), (ARRAY[$$'0/1'::pg_lsn$$]),
  (ARRAY[$$'b a:1'::tsvector$$, $$'a:1 b b'::tsvector$$]), (ARRAY[$$'a:1A b'::tsvector$$]),
  (ARRAY[$$'a & b'::tsquery$$, $$'(a:* & b:A)'::tsquery$$]), (ARRAY[$$'a <2> b'::tsquery$$]), (ARRAY[$$'a <-> b'::tsquery$$]),
  (ARRAY['true']), (ARRAY['false']),
  (ARRAY[$$interval '1 day'$$, $$interval '24 hours'$$, $$interval '1 month -29 days'$$,
         $$interval '2 days -24 hours'$$]),
  (ARRAY[$$interval '23 hours'$$, $$interval '1 day -1 hour'$$]),
  (ARRAY[$$date '2026-01-02'$$, $$timestamp '2026-01-02'$$, $$timestamptz '2026-01-02 01:00+01'$$]),
  (ARRAY[$$date 'infinity'$$, $$timestamp 'infinity'$$]),
  (ARRAY[$$time '12:00'$$]), (ARRAY[$$timetz '12:00+00'$$]), (ARRAY[$$timetz '13:00+01'$$]),
  (ARRAY[$$inet '10.0.0.0/8'$$, $$cidr '10/8'$$]), (ARRAY[$$inet '10.0.0.0'$$]),
  (ARRAY[$$macaddr '08:00:2b:01:02:03'$$, $$macaddr8 '08:00:2b:01:02:03'$$]),
  (ARRAY[$$B'10'$$, $$B'10'::varbit$$]), (ARRAY[$$B'100'$$]), (ARRAY['1::money']),
  (ARRAY[$$uuid 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'$$, $$uuid 'a0eebc999c0b4ef8bb6d6bb9bd380a11'$$]),
  (ARRAY[$$jsonb '{"a": 1.0, "b": [2]}'$$, $$jsonb '{"b":[2.00],"a":0,"a":1}'$$]),
  (ARRAY[$$jsonb '{"a": [2], "b": 1}'$$]), (ARRAY[$$jsonb '[1]'$$]), (ARRAY[$$jsonb '[[1]]'$$]),
  (ARRAY[$$jsonb '[]'$$]), (ARRAY[$$jsonb '{}'$$]), (ARRAY[$$jsonb 'null'$$]),
  (ARRAY['ARRAY[1, 2]', 'ARRAY[1, 2]::int8[]', 'ARRAY[1.0, 2.00]', 'ARRAY[1, 2]::positive[]']),
  (ARRAY['ARRAY[2, 1]']), (ARRAY['ARRAY[[1, 2]]']), (ARRAY[$$'[0:1]={1,2}'::int[]$$]),
  (ARRAY['ARRAY[1, 2, NULL]']), (ARRAY[$$'{}'::int[]$$, $$'{}'::text[]$$]),
  (ARRAY[$$(1, 'x')$$, $$(1.0, 'x'::varchar)$$, $$(1, 'x')::pair$$, $$(1, 'X'::citext)$$]),
  (ARRAY[$$('ab', 'c')$$]), (ARRAY[$$('a', 'bc')$$]), (ARRAY['(1, 2)']), (ARRAY['ROW(1)']),
  (ARRAY[$$(NULL, 'x')$$]), (ARRAY[$$('', 'x')$$]), (ARRAY[$$('x', NULL)$$]),
  (ARRAY['int4range(1, 3)', $$int8range(1, 2, '[]')$$, 'numrange(1.0, 3.00)']),
  (ARRAY[$$numrange(1, 3, '[]')$$]), (ARRAY['int4range(1, NULL)']),
  (ARRAY['int4range(1, 1)', 'numrange(5, 5)']),
  (ARRAY[$$'{[1,2),[2,3)}'::int4multirange$$, $$'{[1,3)}'::int8multirange$$]);

CREATE FUNCTION sketch_of(expression text) RETURNS hll LANGUAGE plpgsql AS $$
DECLARE
  single hll;
  aggregated hll;
BEGIN
  EXECUTE format('SELECT hll_of(%s), hll_agg(%1$s)', expression) INTO single, aggregated;
  ASSERT single = aggregated;
  RETURN single;
END $$;
CREATE TABLE hashed AS SELECT id, e, sketch_of(e) AS s FROM spellings, unnest(expressions) e;

-- No pair is listed: spellings of a value hash alike, and different values differ.
SELECT a.e, b.e FROM hashed a, hashed b WHERE (a.id = b.id) <> (a.s = b.s);
SELECT count(DISTINCT id), hll_count(hll_union_agg(s)) FROM hashed;

-- The encoding is frozen.
CREATE TABLE golden_values (expression text, sketch text);
\copy golden_values FROM 'test/golden/values.tsv' (FORMAT csv, HEADER, DELIMITER E'\t', QUOTE '`', ENCODING 'UTF8')
SELECT count(*), count(*) FILTER (WHERE sketch_of(expression)::bytea = decode(sketch, 'hex')) AS unchanged
  FROM golden_values;

-- Settings and storage do not matter.
SET TimeZone = 'Asia/Tokyo';
SET extra_float_digits = -3;
CREATE TABLE long_values (plain text, compressed text, outside text);
ALTER TABLE long_values ALTER outside SET STORAGE external;
INSERT INTO long_values VALUES ('short', repeat('ab', 9000), repeat('ab', 9000));
SELECT hll_of(timestamptz '2026-01-02 00:00+00') = hll_of(date '2026-01-02') AS same_instant,
       hll_of(compressed) = hll_of(repeat('ab', 9000)) AS compressed,
       hll_of(outside) = hll_of(compressed) AS outside,
       hll_of(long_values) = hll_of(('short', repeat('ab', 9000), repeat('ab', 9000))) AS whole_row
  FROM long_values;

-- Values whose halves cancel in PostgreSQL's own hash functions.
SELECT hll_count_distinct(a::bigint << 32 | b) FROM generate_series(0, 31) a, generate_series(0, 31) b;

-- A numeric hashes as its shortest text does, so it matches a float only when it is whole.
SELECT count(*), count(DISTINCT x) = hll_count_distinct(x, 20) AS counted,
       bool_and(hll_of(x) = hll_of(round(x, 200))) AS any_scale,
       bool_and(hll_of(x) = hll_of(x::bigint)) FILTER (WHERE x = trunc(x) AND abs(x) < 2 ^ 63) AS whole
  FROM unnest('{1, -1, 1001, 12345678, -90000009}'::numeric[]) digits, generate_series(-150, 150) power,
       CAST(digits || 'e' || power AS numeric) x;

-- What cannot be promised is refused.
SELECT hll_agg(point(1, 2));
SELECT hll_agg(hll_of(1));
SELECT hll_count_distinct(hll_hash_integer(1));
SELECT e, error_of(format('SELECT hll_of(%s)', e))
  FROM unnest(ARRAY[$$'{}'::json$$, 'NULL::json', $$ARRAY['{}'::json]$$, '(1, NULL::point)']) e;

-- Needs ICU, which a server may lack.
DO $$
BEGIN
  IF error_of($c$CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2',
                                            deterministic = false)$c$) = 'no error' THEN
    ASSERT error_of($c$SELECT hll_agg('a' COLLATE caseless)$c$) LIKE '0A000 %"caseless"';
    ASSERT error_of($c$SELECT hll_of(ARRAY['a' COLLATE caseless])$c$) LIKE '0A000 %';
    ASSERT error_of($c$SELECT hll_of((1, 'a' COLLATE caseless))$c$) LIKE '0A000 %';
  END IF;
END $$;

-- Deep nesting meets the stack check.
CREATE TABLE deep AS SELECT (repeat('[', 4000) || repeat(']', 4000))::jsonb AS document;
CREATE FUNCTION nested(depth int, in_arrays boolean) RETURNS record LANGUAGE plpgsql AS $$
DECLARE
  value record := ROW(1);
BEGIN
  FOR i IN 1..depth LOOP
    IF in_arrays THEN value := ROW(ARRAY[value]); ELSE value := ROW(value); END IF;
  END LOOP;
  RETURN value;
END $$;
SELECT hll_count(hll_of(document) || hll_of(nested(2000, false)) || hll_of(nested(2000, true))) FROM deep;
SET max_stack_depth = '100kB';
SELECT error_of('SELECT ' || call)
  FROM unnest(ARRAY['hll_of(document) FROM deep', 'hll_of(nested(2000, false))',
                    'hll_of(nested(2000, true))', 'hll_hash_any(nested(2000, true))']) call;
