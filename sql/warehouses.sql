-- What the real libraries wrote.
CREATE TEMP TABLE vectors (system text, name text, input text, first bigint, last bigint, log2m int, variant text, theirs float8, hex text);
\copy vectors (name, input, first, last, log2m, variant, theirs, hex) FROM 'test/golden/datasketches.csv' (FORMAT csv, HEADER)
UPDATE vectors SET system = 'datasketches';
\copy vectors (name, input, first, last, log2m, variant, theirs, hex) FROM 'test/golden/trino.csv' (FORMAT csv, HEADER)
UPDATE vectors SET system = 'trino' WHERE system IS NULL;
\copy vectors (name, input, first, last, log2m, variant, theirs, hex) FROM 'test/golden/bigquery.csv' (FORMAT csv, HEADER)
UPDATE vectors SET system = 'bigquery' WHERE system IS NULL;

CREATE FUNCTION pg_temp.imported(system text, bytes bytea) RETURNS hll LANGUAGE sql
  RETURN CASE system WHEN 'datasketches' THEN hll_from_datasketches(bytes) WHEN 'trino' THEN hll_from_trino(bytes) ELSE hll_from_bigquery(bytes) END;
CREATE FUNCTION pg_temp.exported(system text, s hll) RETURNS bytea LANGUAGE sql
  RETURN CASE system WHEN 'datasketches' THEN hll_to_datasketches(s) WHEN 'trino' THEN hll_to_trino(s) ELSE hll_to_bigquery(s) END;
CREATE FUNCTION pg_temp.built(v vectors) RETURNS hll LANGUAGE plpgsql AS $$
DECLARE
  s hll;
BEGIN
  EXECUTE format('SELECT hll_%s_agg(%s, %s %s) FROM (SELECT generate_series($1, $2) AS i) input', v.system,
                 CASE v.input WHEN 'bigint' THEN 'i' ELSE $u$'u' || i$u$ END, v.log2m,
                 CASE v.input WHEN 'text_utf16' THEN ', true' END) INTO s USING v.first, v.last;
  RETURN s;
END $$;
-- One side can be a list where the other has registers. Then neither may raise any of the other's.
CREATE FUNCTION pg_temp.alike(a hll, b hll) RETURNS boolean LANGUAGE sql
  RETURN coalesce(a = b, hll_count(a) + hll_count(b) = 0)
      OR (hll_type(a) <> hll_type(b) AND (a || b) IN (a, b) AND hll_difference_count(a, b) + hll_difference_count(b, a) = 0);

CREATE TEMP TABLE sketches AS
SELECT system, name, variant, log2m, theirs, bytes, pg_temp.imported(system, bytes) AS import, pg_temp.built(v) AS ours
  FROM vectors v, decode(hex, 'hex') bytes;
SELECT system, count(*), bool_and(hll_log2m(import) = log2m AND near(hll_count(import), theirs, 2 / sqrt(2 ^ log2m))) AS counts
  FROM sketches GROUP BY 1 ORDER BY 1;
-- Trino keeps only the higher of two tokens with one index.
SELECT system, name, hll_count(ours) - hll_count(import) AS more, hll_to_trino(ours) = bytes AS same_export
  FROM sketches WHERE NOT pg_temp.alike(import, ours);
SELECT system, name FROM sketches, unnest(ARRAY[import, ours]) s
 WHERE s IS NOT NULL AND (system <> 'bigquery' OR log2m >= 10)
   AND NOT pg_temp.alike(import, pg_temp.imported(system, pg_temp.exported(system, s)));
-- Where the choices are the same, so are the bytes.
SELECT system, count(*) FILTER (WHERE pg_temp.exported(system, ours) = bytes) AS identical
  FROM sketches WHERE name IN ('one', 'one_text', 'negative', 'same_as_bigquery_a', 'same_as_bigquery_b', 'overflows', 'million_p12')
   AND system <> 'datasketches' GROUP BY 1 ORDER BY 1;

-- Each folds by its own rule, and takes the batch path.
CREATE TEMP TABLE numbers AS SELECT i, i % 7 AS part FROM generate_series(1, 60000) i;
SELECT hll_datasketches_agg(i, 14)::hll(9) = hll_datasketches_agg(i, 9) AS datasketches,
       hll_trino_agg(i, 14)::hll(9) = hll_trino_agg(i, 9) AS trino,
       hll_bigquery_agg(i)::hll(10) = hll_bigquery_agg(i, 10) AS bigquery,
       ARRAY[hll_log2m(hll_datasketches_agg(i)), hll_log2m(hll_trino_agg(i)), hll_log2m(hll_bigquery_agg(i))] AS defaults
  FROM numbers;
SELECT * FROM versus_stock($$SELECT part, hll_datasketches_agg(repeat(i::text, part), 12, true), hll_trino_agg(i), hll_bigquery_agg(i) FROM numbers GROUP BY 1$$);

SELECT system, compared.* FROM unnest(ARRAY['bigquery', 'datasketches', 'trino']) system, versus_stock(format($$
  SELECT hll_union_agg(hll_from_%s(nullif(bytes, ''))) FROM sketches
   WHERE system = %1$L AND log2m <= 16 GROUP BY (hll_info(import)).hash, length(name) %% 9$$, system)) compared;

-- Imports in a window and in a roll-up, against the aggregate over the same ids.
CREATE TABLE shipped (day int, datasketches bytea, trino bytea, bigquery bytea);
SELECT hll_create_rollup('received', $$SELECT day / 4 AS period, hll_union_agg(hll_from_datasketches(datasketches)) AS datasketches,
  hll_union_agg(hll_from_trino(trino))::hll(12, compact) AS trino, hll_union_agg(hll_from_bigquery(bigquery)) AS bigquery FROM shipped GROUP BY 1$$);
CREATE TEMP VIEW seen AS SELECT day, generate_series(day * 900, day * 900 + ('{1, 300, 9000}'::int[])[1 + day % 3]) AS id FROM generate_series(0, 11) day;
INSERT INTO shipped SELECT day, hll_to_datasketches(hll_datasketches_agg(id)), hll_to_trino(hll_trino_agg(id)), hll_to_bigquery(hll_bigquery_agg(id))
  FROM seen GROUP BY 1;
WITH built AS (SELECT day / 4 AS period, hll_datasketches_agg(id), hll_trino_agg(id), hll_bigquery_agg(id) FROM seen GROUP BY 1),
windowed AS (
  SELECT day, hll_union_agg(hll_from_datasketches(datasketches)) OVER w, hll_union_agg(hll_from_trino(trino)) OVER w,
         hll_union_agg(hll_from_bigquery(bigquery)) OVER w FROM shipped WINDOW w AS (ORDER BY day ROWS 3 PRECEDING))
SELECT period, (period, a, b, c) = built AS in_window, (SELECT r FROM received r WHERE r.period = built.period)::record = built AS in_rollup
  FROM built JOIN windowed w(day, a, b, c) ON day = period * 4 + 3 ORDER BY 1;
SELECT hll_drop_rollup('received');
DROP TABLE shipped;

-- Types, empty strings and zeros.
SELECT hll_datasketches_agg(i::smallint) = hll_datasketches_agg(i::bigint) AS widened,
       hll_trino_agg(i::real) = hll_trino_agg(i::float8) AS floats,
       hll_bigquery_agg(i::varchar) = hll_bigquery_agg(i::text::bytea) AS strings
  FROM generate_series(-5, 5) i;
SELECT hll_count(hll_datasketches_agg(t)) AS datasketches, hll_count(hll_trino_agg(t)) AS trino, hll_count(hll_bigquery_agg(t)) AS bigquery,
       hll_count(hll_datasketches_agg(f)) AS datasketches, hll_count(hll_trino_agg(f)) AS trino
  FROM (VALUES ('', 0::float8), ('a', '-0'), (NULL, 'NaN'), (NULL, -'NaN'::float8)) v(t, f);
SELECT hll_to_trino(hll_trino_agg(''::text)) AS top_value, hll_bigquery_agg('a') = hll_bigquery_agg('a'::text) AS literal,
       hll_datasketches_agg(U&'a\00e9\+01F600'::text, 12, true) = hll_datasketches_agg('\x6100e9003dd800de'::bytea) AS utf16;

-- No part of a value passes for one, though an unused table of exceptions may be missing. Any field
-- order does.
SELECT system, count(*) AS prefixes, count(*) FILTER (WHERE error_of(format('SELECT pg_temp.imported(%L, %L)', system, substr(bytes, 1, n))) LIKE '22P03%') AS refused
  FROM sketches, LATERAL (SELECT DISTINCT n FROM unnest(ARRAY[0, 1, 3, 7, 11, 39, length(bytes) / 2, length(bytes) - 1]) n WHERE n < length(bytes)) cut
 WHERE variant NOT LIKE '%/hll/hll4/updatable' GROUP BY 1 ORDER BY 1;
SELECT hll_from_bigquery('\x82070b320396a32e2014180f10014801200818021001 0870') = hll_from_bigquery('\x087010011802200882070b1001180f2014320396a32e') AS reordered;

\pset format unaligned
SELECT error_of(statement), hint_of(statement) FROM unnest(ARRAY[
  'hll_bigquery_agg(1) || hll_bigquery_agg(''1''::text)', 'hll_trino_agg(1) || hll_datasketches_agg(1)',
  'hll_bigquery_agg(1.5::float8)', 'hll_trino_agg(''a''::bytea)', 'hll_datasketches_agg(1.0)', 'hll_datasketches_agg(1, 12, NULL)',
  'hll_datasketches_agg(''a'', 12, i = 1) FROM generate_series(1, 2) i',
  'hll_to_trino(hll_of(1))', 'hll_to_trino(hll_trino_agg(1, 17))', 'hll_to_bigquery(hll_bigquery_agg(1, 9))',
  'hll_to_trino(hll_trino_agg(1))::hll', 'hll_to_bigquery(hll_bigquery_agg(1))::hll',
  'hll_from_trino(hll_to_datasketches(hll_datasketches_agg(1)))', 'hll_from_datasketches(hll_to_redis(hll_empty()))',
  'hll_from_bigquery(hll_of(1)::bytea)', 'hll_from_trino(''AgwBAIADRAA='')',
  'hll_from_datasketches(''\x0301070c05080009ffffffff'')']) call, concat('SELECT ', call) statement;
SELECT hll_to_datasketches(hll_empty()), hll_to_trino(hll_of(NULL, 20)), hll_to_bigquery(hll_of(NULL));
