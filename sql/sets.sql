-- Exact sets as values: their bytes, their members, and how they meet sketches.
CREATE FUNCTION exact(low bigint, high bigint, step int DEFAULT 1) RETURNS hll LANGUAGE sql
  AS 'SELECT hll_exact_agg(i) FROM generate_series(low, high, step) i';

-- test/clients/test_format.py has written these from the specification.
CREATE TABLE golden_sets (query text, hex text);
\copy golden_sets FROM 'test/golden/sets.tsv' (FORMAT csv, HEADER, DELIMITER E'\t')
CREATE FUNCTION result_of(query text, OUT result hll) LANGUAGE plpgsql AS 'BEGIN EXECUTE query INTO result; END';
SELECT hll_count(decode(hex, 'hex')::hll) AS members, result_of(query)::bytea = decode(hex, 'hex') AS built_alike FROM golden_sets;
SELECT * FROM hll_info(exact(1, 100000));

-- Any width, order and way of splitting gives the same bytes.
SELECT hll_exact_agg(i::smallint) = exact(-50, 5000) AS smallints, hll_exact_agg(i ORDER BY i % 7 DESC) = exact(-50, 5000) AS reordered,
       (SELECT hll_union_agg(exact(-50 + j, 5000, 3)) FROM generate_series(0, 4) j) = exact(-50, 5000) AS united
  FROM generate_series(-50, 5000) i;
SELECT hll_exact_agg('ab'::char(5)) = hll_exact_agg('ab'::text) AS trimmed, hll_exact_agg('ab'::varchar) = hll_exact_agg('ab') AS varchars,
       hll_count(hll_exact_agg('1'::text) || hll_exact_agg(1)) AS text_is_no_integer;
SELECT hll_count(hll_exact_agg(NULL::int)) AS of_nulls, hll_count(hll_exact_agg(1) FILTER (WHERE false)) AS of_no_rows;

SELECT array_agg(m) FROM hll_members(exact(-70000, 70000, 35000), NULL::int) m;
SELECT count(*), sum(m) = 5000050000 AS all_there FROM hll_members(exact(1, 100000), NULL::bigint) m;
SELECT hll_members(s, NULL::text), hll_members(s, NULL::uuid), hll_members(s, NULL::smallint)
  FROM (SELECT hll_exact_agg(t) || hll_exact_agg(md5(t)::uuid) || hll_exact_agg(length(t)) FROM unnest('{b, a, Zug}'::text[]) t) v(s);
SELECT (SELECT count(*) FROM hll_members(NULL, 1)) AS of_null, (SELECT count(*) FROM hll_members(hll_of(NULL::int), 1)) AS of_empty;

-- Multiples of 2, 3 and 5 up to 600,000 overlap without any error.
SELECT * FROM hll_bounds(exact(2, 600000, 2));
SELECT * FROM hll_overlap(exact(2, 600000, 2), exact(3, 600000, 3));
SELECT * FROM hll_segment(ARRAY[exact(2, 600000, 2), exact(3, 600000, 3)], ARRAY[exact(5, 600000, 5)]);
SELECT hll_intersection_count(a, b, c) AS all_three, hll_difference_count(a, b) AS only_first, hll_count(a || b || c) AS any_of_them
  FROM exact(2, 600000, 2) a, exact(3, 600000, 3) b, exact(5, 600000, 5) c;
SELECT day, hll_count(hll_union_agg(exact(day * 10000, day * 10000 + 24999)) OVER (ORDER BY day ROWS 1 PRECEDING)) AS two_days
  FROM generate_series(1, 4) day;

-- Beside a sketch, a set becomes the very sketch of its members.
SELECT n, exact(1, n)::hll(14) = ids(1, n) AS cast_alike, exact(1, n)::hll(9) = ids(1, n, 9) AS coarse_alike,
       exact(1, n) || ids(0, 0, 12) = ids(0, n, 12) AS united_alike, exact(1, n) = ids(1, n) AS is_equal,
       hll_intersection_count(exact(1, n), ids(1, 900)) = hll_intersection_count(ids(1, n), ids(1, 900)) AS overlaps_alike
  FROM unnest('{3, 1500, 50000}'::int[]) n;
SELECT hll_exact_agg(md5(i::text))::hll(14) = hll_agg(md5(i::text)) AS texts, hll_exact_agg(md5(i::text)::uuid)::hll(14) = hll_agg(md5(i::text)::uuid) AS uuids
  FROM generate_series(1, 5000) i;

CREATE TABLE audiences (members hll(exact));
INSERT INTO audiences VALUES (exact(1, 3)), (hll_of(NULL::int)), (NULL);
SELECT format_type(atttypid, atttypmod), (SELECT hll_count(hll_union_agg(members::text::hll)) FROM audiences)
  FROM pg_attribute WHERE attrelid = 'audiences'::regclass AND attnum = 1;

\pset format unaligned
\pset tuples_only on
SELECT error_of(statement) FROM unnest(ARRAY[
  'INSERT INTO audiences VALUES (ids(1, 3))', 'SELECT hll_members(ids(1, 3), 1)', 'SELECT hll_members(exact(1, 3), NULL::text)',
  'SELECT hll_members(exact(1, 40000), NULL::smallint)', 'SELECT hll_exact_agg(1.5)', 'SELECT hll_exact_agg(now())',
  'SELECT exact(1, 3) || old_ids(1, 3)', 'SELECT hll_to_redis(exact(1, 3))', 'SELECT hll_to_datasketches(exact(1, 3))',
  $$SELECT '\x26010000010200000006000000000102000100'::hll$$, 'SELECT hll_rollup_part(exact(1, 3), 2, 2)']) statement;

DROP TABLE golden_sets, audiences;
DROP FUNCTION exact, result_of;
