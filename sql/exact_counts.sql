-- count(DISTINCT) in the batch node gives the stock plan's rows, in its order.
SET jit = off;
SET max_parallel_workers_per_gather = 0;
CREATE TABLE visits AS
SELECT i % 7 AS region, i % 5003 AS page, nullif(i % 30011, 5) AS dense, hashint8(i % 40009)::bigint << 20 AS sparse, md5((i % 25013)::text)::uuid AS id,
       repeat('é', i % 3) || i % 9973 AS name, (i % 50 || repeat(' ', i % 3))::bpchar AS padded, i % 100 / 4.0 AS amount
  FROM generate_series(1, 60000) i;
CREATE TABLE regions AS SELECT i AS region, i % 2 AS side FROM generate_series(0, 7) i;
ANALYZE visits, regions;
LOAD 'hll';

-- The counts follow from the moduli above.
SELECT count(DISTINCT dense) AS dense, count(DISTINCT id) AS ids, count(DISTINCT name) AS names, count(DISTINCT padded) AS padded FROM visits;

-- The rows in the order in which they come.
CREATE FUNCTION ordered_rows(query text, batching boolean, OUT result text) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config('hll.enable_batching', batching::text, true);
  EXECUTE format('CREATE TEMP TABLE listed AS %s', query);
  SELECT md5(string_agg(listed::text, '' ORDER BY ctid)) INTO result FROM listed;
  DROP TABLE listed;
  SET LOCAL hll.enable_batching = on;
END $$;
CREATE TABLE counted (name text, query text);
INSERT INTO counted VALUES
  ('one group', 'SELECT count(DISTINCT dense) a, count(DISTINCT sparse) b, count(DISTINCT id) c, count(DISTINCT name) d FROM visits'),
  ('large groups', 'SELECT region, count(DISTINCT sparse) a, count(DISTINCT id) b, count(*) FROM visits GROUP BY 1'),
  ('tiny groups', 'SELECT page, count(DISTINCT name) a, count(DISTINCT dense) b FROM visits GROUP BY 1'),
  ('a filter', 'SELECT padded::text, count(DISTINCT id) FILTER (WHERE region < 3), sum(amount) FROM visits GROUP BY 1 HAVING count(DISTINCT page) > 5'),
  ('grouping sets', 'SELECT region, page % 3 AS third, count(DISTINCT sparse) FROM visits GROUP BY ROLLUP (1, 2)'),
  ('NULL keys', 'SELECT nullif(region, 0) AS a, nullif(page % 3, 1) AS b, count(DISTINCT sparse) FROM visits GROUP BY ROLLUP (1, 2)'),
  ('a join', 'SELECT side, count(DISTINCT dense) FROM regions LEFT JOIN visits USING (region) GROUP BY 1'),
  ('no rows', 'SELECT count(DISTINCT dense) FROM visits WHERE page < 0'),
  ('rescans', 'SELECT p, (SELECT count(DISTINCT id) FROM visits WHERE region < p) FROM generate_series(1, 3) p'),
  ('numeric', 'SELECT region, count(DISTINCT amount) FROM visits GROUP BY 1'),
  ('a row', 'SELECT count(DISTINCT (region, page)) FROM visits');
CREATE VIEW compared AS
SELECT name, is_batched(query) AS batched, ordered_rows(query, true) = ordered_rows(query, false) AS same,
       plan_of(query, 'ANALYZE') @? 'strict $.** ? (@."Disk Usage" > 0)' AS spilled, plan_of(query)::text ~ 'Partial HllBatch' AS parallel
  FROM counted;
TABLE compared;
SET work_mem = '64kB';
TABLE compared;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT bool_and(same) AS same, count(*) FILTER (WHERE parallel) >= 4 AS many_parallel FROM compared;
RESET work_mem;
SELECT bool_and(same) AS same, count(*) FILTER (WHERE parallel) >= 4 AS many_parallel FROM compared;

-- The planner takes each of these keys for unique. Putting their few groups in order must not seem to cost too much.
RESET ALL;
CREATE TABLE clicks AS
SELECT timestamp '2020-01-01' + i * interval '1 minute' AS at, i::bigint AS serial, jsonb_build_object('os', i % 3, 'n', i) AS doc, i % 997 AS who
  FROM generate_series(1, 30000) i;
ANALYZE clicks;
SELECT key, is_batched(query) AS batched, ordered_rows(query, true) = ordered_rows(query, false) AS same
  FROM unnest(ARRAY['at::date', 'serial / 1000', $$doc ->> 'os'$$, 'ROLLUP (at::date, who % 2)', 'ROLLUP (serial / 1000, serial % 2)']) key,
       format('SELECT count(DISTINCT who) a, count(*), min(at), max(at), avg(who), sum(who), stddev(who) FROM clicks GROUP BY %s', key) query;

-- Needs ICU, which a server may lack.
DO $$
BEGIN
  IF error_of($c$CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)$c$) = 'no error' THEN
    ASSERT (SELECT count(DISTINCT t COLLATE caseless) FROM (SELECT chr(65 + region % 2 * 32) FROM visits) v(t)) = 1;
    ASSERT error_of($q$SELECT hll_exact_agg('a'::text COLLATE caseless)$q$) ~ '^0A000';
    DROP COLLATION caseless;
  END IF;
END $$;

DROP VIEW compared;
DROP TABLE visits, regions, counted, clicks;
DROP FUNCTION ordered_rows;
