-- The batch node where generated queries do not reach. versus_stock() runs both plans.
SET max_parallel_workers_per_gather = 0;
SET jit = off;
CREATE TABLE hits (id int PRIMARY KEY, g int, page text, n numeric, f float8);
INSERT INTO hits SELECT i, i % 10, 'page ' || i % 7, round(i % 3, i % 4), 1.0 / i FROM generate_series(1, 20000) i;
ANALYZE hits;
CREATE FUNCTION node_of(query text) RETURNS jsonb LANGUAGE sql AS $$
  SELECT jsonb_path_query_first(plan_of(query, 'ANALYZE, TIMING OFF'), 'strict $.** ? (exists (@."Custom Plan Provider"))') $$;

-- A new connection gets it for its first query, with no preloading.
\connect
EXPLAIN (COSTS OFF) SELECT g % 5, page, count(*), hll_agg(id) FROM hits WHERE g > 1 GROUP BY 1, 2 HAVING count(*) > 1;
SET max_parallel_workers_per_gather = 0;
SET jit = off;
SELECT node -> 'Input Rows' AS input, node -> 'Groups' AS groups, node -> 'Disk Usage' AS disk,
       (node -> 'Peak Memory Usage')::int > 0 AS memory, (node #> '{Plans, 0, Actual Rows}')::float8 AS scanned,
       node #> '{Plans, 0, Rows Removed by Filter}' AS removed
  FROM node_of('SELECT hll_agg(id) FROM hits WHERE g > 1 GROUP BY g') node;
BEGIN;
SELECT pg_stat_get_xact_tuples_returned('hits'::regclass) AS before \gset
SELECT hll_count_distinct(g) FROM hits;
SELECT pg_stat_get_xact_tuples_returned('hits'::regclass) - :before AS counted_as_read;
COMMIT;

CREATE SEQUENCE ticks;
CREATE FUNCTION tick() RETURNS bigint LANGUAGE sql AS $$ SELECT nextval('ticks') % 20000 $$;
SELECT name, v.* FROM (VALUES
  ('a column that the key determines', 'SELECT id, page, hll_agg(g) FROM hits GROUP BY id'),
  ('a key that WHERE fixes', 'SELECT g, hll_agg(id) FROM hits WHERE g = 3 GROUP BY g'),
  ('the same without rows', 'SELECT g, hll_agg(id) FROM hits WHERE g = 30 GROUP BY g'),
  ('a constant key', 'SELECT 1, hll_agg(id) FROM hits WHERE g = 30 GROUP BY 1'),
  ('an outer join', 'SELECT one, hll_agg(one), count(one) FROM hits LEFT JOIN (SELECT 1 AS one, 3 AS g) x USING (g) GROUP BY 1'),
  ('a set-returning key', 'SELECT generate_series(1, g), hll_agg(id) FROM hits GROUP BY 1'),
  ('a whole row', 'SELECT hll_agg(hits), hll_agg(ctid) FROM hits GROUP BY g'),
  ('system columns', $$SELECT tableoid, hll_agg(ctid), hll_agg(id) FROM hits WHERE g > 1 AND ctid::text LIKE '%1)' GROUP BY 1$$),
  ('subqueries', 'SELECT (SELECT hits.g + count(*) FROM hits h WHERE id < 3), hll_agg(id) FROM hits GROUP BY g HAVING g IN (SELECT id FROM hits WHERE id < 4)'),
  ('a subquery as a key', 'SELECT (SELECT 1 + g), hll_agg(id) FROM hits GROUP BY 1'),
  ('a window above', 'SELECT g, hll_union_agg(hll_agg(id)) OVER (ORDER BY g) FROM hits GROUP BY g'),
  ('rescans with parameters', 'SELECT p, x.* FROM generate_series(4, 9) p, LATERAL (SELECT g, hll_agg(id + p, p) FROM hits WHERE g < p GROUP BY g) x'),
  ('a parameter as a key', 'SELECT x.* FROM generate_series(1, 3) p, LATERAL (SELECT p AS k, hll_agg(id % (p + 1)) FROM hits GROUP BY 1, g) x'),
  ('rescans without', 'SELECT (SELECT max(c + p) FROM (SELECT hll_count_distinct(id) AS c FROM hits GROUP BY g OFFSET 0) x) FROM generate_series(1, 3) p'),
  ('a volatile condition', 'SELECT hll_agg(id) FROM hits WHERE tick() % 2 = 0 AND g > 4'),
  ('a volatile key', 'SELECT tick() % 4, hll_agg(id) FROM hits GROUP BY 1'),
  ('volatile arguments', 'SELECT hll_agg(tick() + id), hll_agg(tick() + id) FROM hits'),
  ('DISTINCT', 'SELECT hll_agg(id), sum(DISTINCT g) FROM hits'),
  ('another aggregate', 'SELECT hll_agg(id), mode() WITHIN GROUP (ORDER BY g) FROM hits'),
  ('a key without a hash', 'SELECT hll_agg(id) FROM hits GROUP BY g::money'),
  ('no sketch', 'SELECT count(*) FROM hits'),
  ('a filter guards its argument', 'SELECT hll_agg(10 / g) FILTER (WHERE g > 0) FROM hits'),
  ('and WHERE its keys', 'SELECT hll_agg(id) FROM hits WHERE g > 0 GROUP BY 10 / g'),
  ('division by zero', 'SELECT hll_agg(10 / g) FROM hits'),
  ('overflow', 'SELECT hll_agg(id), sum(id * 1000000) FROM hits'),
  ('overflow in a sum', 'SELECT hll_agg(id), sum(f * 1e308) FROM hits'),
  ('a bad log2m', 'SELECT hll_agg(id, 3) FROM hits'),
  ('the same without rows', 'SELECT hll_agg(id, 3), hll_agg(point(g, g)) FROM hits WHERE g < 0'),
  ('a bad type', 'SELECT hll_agg(CASE WHEN g < 0 THEN point(g, g) END) FROM hits'),
  ('different hashes', 'SELECT hll_union_agg(CASE WHEN id < 9 THEN hll_of(g) ELSE hll_empty() || id::hll_hashval END) FROM hits')
  ) cases(name, query), versus_stock(query) v;

-- Each group shows its first row's spelling of a key, and floats add up in the order of the rows,
-- also through a spill. That is what a hash aggregate gives.
SET enable_sort = off;
SET work_mem = '64kB';
SELECT v.*, (node_of(query) -> 'Disk Usage')::int > 0 AS spilled
  FROM unnest(ARRAY['SELECT n, id % 500, hll_agg(id) FROM hits GROUP BY 1, 2',
                    'SELECT id % 999, sum(f), avg(f), sum(f::real), hll_agg(id) FROM hits GROUP BY 1',
                    'SELECT g, sum(f), hll_union_agg(hll_empty(17, 5, 0) || id::hll_hashval) FILTER (WHERE id % 101 = 0) FROM hits GROUP BY 1']) query, versus_stock(query) v;
RESET enable_sort;
RESET work_mem;

-- Needs ICU, which a server may lack.
DO $$
BEGIN
  IF error_of($c$CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)$c$) = 'no error' THEN
    ASSERT versus_stock($q$SELECT hll_agg(id) FROM (SELECT id, CASE WHEN g < 5 THEN upper(page) ELSE page END COLLATE blind AS p FROM hits) x
                            WHERE p <> 'PAGE 1' GROUP BY p$q$)::text = '(t,t,"6 rows")';
  END IF;
END $$;

-- Time keys, in zones that have stepped back across midnight, skipped a day, or shift by half an hour.
CREATE TABLE moments AS
SELECT i, start + i * interval '97 seconds' AS tz
  FROM unnest('{1987-10-24, 2011-12-29, 2026-04-03, 2026-10-24, 1883-11-17, 2018-02-16}'::timestamptz[]) start, generate_series(1, 2000) i
UNION ALL SELECT 0, unnest('{infinity, -infinity, 200000-01-01, 4000-01-01 BC, NULL}'::timestamptz[]);
CREATE FUNCTION in_zone(zone text, key text) RETURNS boolean LANGUAGE sql AS $$
  SELECT set_config('TimeZone', zone, true);
  SELECT batched AND same AND outcome LIKE '% rows' FROM versus_stock(format('SELECT %s, count(*), hll_agg(i) FROM moments GROUP BY 1', format(key, zone)))
$$;
SELECT key, count(*) FILTER (WHERE in_zone(zone, key)) AS of_7_zones
  FROM unnest('{America/St_Johns, Pacific/Apia, Australia/Lord_Howe, America/Sao_Paulo, America/New_York, CET, <-0317>3:17}'::text[]) zone,
       unnest(ARRAY['tz::date', 'tz::timestamp::date', $$date_trunc('hour', tz)$$, $$date_trunc('Days', tz)$$, $$date_trunc('month', tz)$$,
                    $$date_trunc('day', tz, %L)$$, $$date_trunc('hour', tz AT TIME ZONE %L)$$, $$(tz AT TIME ZONE 'MSK')::date$$,
                    $$date_bin('50 minutes', tz, '2000-01-01 00:00:07')$$, 'tz::date::timestamptz',
                    'floor(extract(epoch FROM tz) / 3600) * 3600', $$date_part('hour', tz)$$, $$to_char(tz, 'Dy HH24')$$,
                    $$date_trunc('week', tz + interval '1 day') - interval '1 day'$$, $$date_trunc('day', tz AT TIME ZONE %L) AT TIME ZONE %1$L$$]) key
 GROUP BY 1 ORDER BY key COLLATE "C";

-- Uncommitted rows, a cursor, and a prepared statement that prunes partitions as it runs.
CREATE TABLE split (k int, v int) PARTITION BY LIST (k);
CREATE TABLE split_1 PARTITION OF split FOR VALUES IN (1);
CREATE TABLE split_2 (v int, k int);
ALTER TABLE split ATTACH PARTITION split_2 FOR VALUES IN (2);
INSERT INTO split SELECT 1 + i % 2, i FROM generate_series(1, 100) i;
BEGIN;
INSERT INTO split VALUES (1, 101);
SAVEPOINT undone;
INSERT INTO split VALUES (1, 102);
ROLLBACK TO undone;
DECLARE earlier SCROLL CURSOR FOR SELECT k, hll_count_distinct(v) FROM split GROUP BY k;
DELETE FROM split WHERE v > 50;
FETCH ALL earlier;
FETCH PRIOR earlier;
SET LOCAL plan_cache_mode = force_generic_plan;
PREPARE pruned(int, int) AS SELECT hll_log2m(hll_agg(v, $2)), max(v) FROM split WHERE k = $1;
EXECUTE pruned(1, 10);
EXECUTE pruned(2, 12);
SELECT is_batched('EXECUTE pruned(2, 12)'), plan_of('EXECUTE pruned(2, 12)') #> '{Plans, 0, Subplans Removed}' AS pruned;
SET LOCAL hll.enable_batching = off;
SELECT is_batched('EXECUTE pruned(2, 12)');
ROLLBACK;

-- Rights: a policy's condition runs before the query's own, and every function is checked.
CREATE ROLE regress_hll_analyst;
GRANT SELECT (id, g) ON hits TO regress_hll_analyst;
ALTER TABLE hits ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON hits USING (g % 2 = 1);
CREATE FUNCTION pry(g int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE STRICT COST 0.0001
  AS $$ BEGIN ASSERT g % 2 = 1; RETURN true; END $$;
BEGIN;
REVOKE EXECUTE ON FUNCTION hll_agg("any"), hll_of("any"), hll_hash_integer FROM PUBLIC;
SET LOCAL ROLE regress_hll_analyst;
SELECT is_batched(query), outcome_of(query) = outcome_of('SELECT 5::bigint') AS five
  FROM format('SELECT hll_count_distinct(g) FROM hits WHERE pry(g)') query;
SELECT error_of(format('SELECT %s FROM hits WHERE id < 0', call))
  FROM unnest(ARRAY['hll_count_distinct(page)', 'hll_agg(g)', 'hll_union_agg(hll_of(g))', 'hll_add_agg(hll_hash_integer(g))']) call;
ROLLBACK;
DROP OWNED BY regress_hll_analyst;
DROP ROLE regress_hll_analyst;

-- Memory stays within twice the limit of 2 MB, at any log2m and when groups grow late.
SET work_mem = '1MB';
SET hash_mem_multiplier = 2;
CREATE TABLE late AS SELECT i % 3000 AS g, CASE WHEN i < 6000 THEN 0 ELSE i END AS v FROM generate_series(1, 900000) i;
CREATE TABLE fine AS SELECT i % 60 AS g, CASE WHEN i < 120 THEN hll_empty(18) || i::hll_hashval ELSE old_ids(i, i + 1, 18, 5, 0) END AS s
  FROM generate_series(1, 400) i;
SELECT v.*, (node_of(query) -> 'Peak Memory Usage')::int <= 4096 AS bounded
  FROM unnest(ARRAY['SELECT hll_count_distinct(v) FROM late GROUP BY g', 'SELECT hll_agg(v, 18) FROM late GROUP BY g % 20',
                    'SELECT #hll_union_agg(s) FROM fine GROUP BY g', 'SELECT hll_count_distinct(v) FROM late GROUP BY ROLLUP (g % 7, g)']) query,
       versus_stock(query) v;
DROP TABLE hits, moments, split, late, fine;

-- A volatile condition can change what a key means from row to row.
CREATE TEMP TABLE evenings AS SELECT i, timestamptz '2020-01-01 20:00+00' AS ts FROM generate_series(1, 1000) i;
SELECT * FROM versus_stock($$SELECT ts::date, hll_count_distinct(i) FROM evenings
  WHERE set_config('timezone', (ARRAY['UTC', 'Asia/Tokyo'])[1 + i % 2], true) <> '' GROUP BY 1$$);
