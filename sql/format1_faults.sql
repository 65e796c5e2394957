-- Where postgresql-hll goes wrong. Binary COPY and replication are in test/tap.

-- Wide and narrow registers give neither NaN nor nonsense.
SELECT n, regwidth, near(#s, n, 0.07) AS improved, hll_cardinality(s, 'classic') <> 'NaN' AS classic
  FROM (VALUES (100000, 6), (100000, 7), (100000, 8), (10000, 2), (200000, 3)) v(n, regwidth),
       old_ids(1, n, 11, regwidth) s;

-- No bias near 2.5 m, where the classic estimator is over 2% high.
SELECT near(#s, 328428, 0.006) AS improved, hll_cardinality(s, 'classic') > 328428 * 1.015 AS classic_is_high
  FROM old_ids(1, 328428, 17) s;

-- Workers see the leader's defaults, and their states combine by the serial rules.
CREATE TABLE numbers AS SELECT i FROM generate_series(1, 500000) i;
CREATE TABLE widths AS SELECT i, old_ids(i * 500 - 499, i * 500, 11, 4 + (i > 1000)::int) AS s FROM generate_series(1, 2000) i;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SELECT hll_set_defaults(11, 4, -1, 1);
SELECT hll_add_agg(hll_hash_integer(i)) AS parallel FROM numbers \gset
SELECT hll_union_agg(s) AS mixed FROM widths \gset
SELECT plan_of('SELECT hll_add_agg(hll_hash_integer(i)) FROM numbers') @? '$.**."Workers Planned"' AS has_workers,
       :'parallel' = old_ids(1, 500000, 11, 4) AS defaults, :'mixed' = old_ids(1, 1000000, 11, 4) AS widths;
RESET ALL;
SELECT DISTINCT provolatile FROM pg_proc WHERE proname LIKE 'hll\_set\_%';

-- An upsert whose FILTER matched nothing keeps the stored sketch. One that adds nothing new can be
-- skipped, and then writes no row version.
CREATE TABLE totals (id int PRIMARY KEY, s hll);
INSERT INTO totals VALUES (1, old_ids(1, 9000));
INSERT INTO totals SELECT 1, hll_add_agg(hll_hash_integer(1)) FILTER (WHERE false)
    ON CONFLICT (id) DO UPDATE SET s = totals.s || excluded.s RETURNING s = old_ids(1, 9000) AS kept;
UPDATE totals SET s = s || hll_hash_integer(7) WHERE s <> (s || hll_hash_integer(7)) RETURNING id;

-- Different parameters have a way out.
SELECT (old_ids(1, 9000) || hll_empty(9, 3, 0, 0)) = old_ids(1, 9000) AS with_empty,
       (old_ids(1, 500) || old_ids(501, 9000, 11, 5, 0, 0)) = old_ids(1, 9000) AS other_encodings,
       (SELECT hll_union_agg(s) FROM unnest(ARRAY[old_ids(1, 3, 12, 6, 1024, 0), old_ids(4, 5, 10)]) s)
         = old_ids(1, 5, 10, 5, -1, 0) AS aggregate;
ALTER TABLE totals ALTER s TYPE hll(10);
SELECT s = old_ids(1, 9000, 10) AS folded FROM totals;

-- Bad bytes and bad parameters are refused.
SELECT call, error_of('SELECT ' || call)
  FROM unnest(ARRAY[$$'\xdeadbeef'::bytea::hll$$, $$'\x'::hll$$, 'hll_add_agg(1::hll_hashval, NULL)',
                    'hll_add_agg(1::hll_hashval, 11, NULL)', 'hll_empty(11, 0)', 'hll_empty(3)',
                    'hll_empty(11, 5, 3)', 'hll_empty(11, 5, 262144)', 'hll_empty(11, 5, -1, 2)',
                    'hll_set_defaults(11, 9, -1, 1)', 'NULL::hll(4294967307)']) call;

-- Sparse entries narrower than a byte: the padding does not erase register 0.
SELECT s, s || hll_empty() = s AS kept, #s >= 1 AS counted FROM hll_add(hll_empty(4, 3, 0, 1), 16::hll_hashval) one,
       hll_add(one, 17::hll_hashval) s;
SELECT s, s || hll_empty() AS rewritten FROM unnest('{\\x13044008c0, \\x138b7f00220021}'::hll[]) s;

-- The whole range of parameters works.
SELECT near(#old_ids(1, 100000, 18, 8), 100000, 0.01) AS log2m_18, near(#old_ids(1, 100000, 24), 100000, 0.001) AS log2m_24,
       #old_ids(1, 131072, 11, 5, 131072) AS longest_list, hll_type(old_ids(1, 131073, 11, 5, 131072)) AS promoted;

-- hll_hash_any hashes values, not pointers or this connection's numbers for row shapes.
SELECT hll_hash_any(textout('hello')) = hll_hash_text('hello') AS cstring,
       hll_hash_any(macaddr8 '01:02:03:04:05:06:07:08') = hll_hash_bytea('\x0102030405060708') AS macaddr8;
SELECT hll_hash_any(ROW(1, 2)) AS plain, hll_hash_any(ROW(ARRAY[ROW('a'::text, ROW(1))])) AS nested \gset
\connect
SELECT ROW(true, 1.5), ROW(ROW(1::bigint));
SELECT hll_hash_any(ROW(ARRAY[ROW('a'::text, ROW(1))])) = :'nested' AS nested, hll_hash_any(ROW(1, 2)) = :'plain' AS plain;

-- A seed equal to the value's width.
SELECT hll_hash_bigint(1, 8);
SELECT call, error_of('SELECT ' || call)
  FROM unnest(ARRAY['hll_hash_integer(1, 4)', 'hll_hash_smallint(1::int2, 2)', 'hll_hash_any(1.5::float8, 8)',
                    $$hll_hash_text('abcde', 5)$$, 'hll_hash_integer(1, 8)', $$hll_hash_text('a', 1)$$,
                    $$hll_hash_text('123456789', 9)$$]) call;

-- Both types can be grouped and joined, and hll cast to bytea.
WITH v(s, h) AS (SELECT old_ids(1, i % 3 + 1), hll_hash_integer(i % 3) FROM generate_series(1, 6) i)
SELECT (SELECT count(DISTINCT s) + count(DISTINCT h) FROM v) AS distinct,
       (SELECT count(*) FROM (TABLE v UNION TABLE v) u) AS union,
       (SELECT count(*) FROM (SELECT FROM v GROUP BY s, h) g) AS grouped,
       (SELECT count(*) FROM v a FULL JOIN v b USING (s)) AS joined,
       (SELECT count(*) FROM v a FULL JOIN v b USING (h)) AS joined_by_hash, hll_empty()::bytea;

-- The extension can move, and a role without USAGE on its schema is not disturbed.
BEGIN;
CREATE SCHEMA elsewhere;
ALTER EXTENSION hll SET SCHEMA elsewhere;
SELECT elsewhere.hll_count_distinct(i) FROM generate_series(1, 3) i;
SELECT column_name, new_distinct FROM elsewhere.hll_analyze('totals', '{id}');
CREATE ROLE regress_hll_outsider;
GRANT SELECT ON totals TO regress_hll_outsider;
SET ROLE regress_hll_outsider;
SELECT length(s::text) FROM totals;
SELECT 1 AS fine;
ROLLBACK;
