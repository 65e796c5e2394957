SET client_min_messages = error;
SET hll.auto_refresh = off;
SET TimeZone = 'UTC';
CREATE SCHEMA hll_test;
SET search_path = hll_test, public;
CREATE TABLE twin AS
SELECT date_trunc('day', now()) - i * interval '10 s' AS ts, 'os' || i % 3 AS os, i % 5000 AS device,
       CASE WHEN i % 3 > 0 THEN i % 20011 END AS who
  FROM generate_series(1, 100000) i;
CREATE TABLE events (LIKE twin);
SELECT FROM create_distributed_table('events', 'device');
INSERT INTO events TABLE twin;

-- The workers build the sketches, and the results are those of one server.
CREATE FUNCTION on_shards(query text, OUT same boolean, OUT rows_sent_at_most_one_a_group boolean) LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE format('SELECT (SELECT array_agg(q::text ORDER BY q::text) FROM (%s) q) = (SELECT array_agg(q::text ORDER BY q::text) FROM (%s) q)',
                 query, replace(query, 'events', 'twin')) INTO same;
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  rows_sent_at_most_one_a_group := plan @? 'strict $.** ? (@."Actual Rows" <= 3 * @."Distributed Query"."Job"."Task Count")';
END $$;
SELECT FROM hll_empty();
SELECT call, s.* FROM unnest(ARRAY['hll_agg(who)', 'hll_count_distinct(who)', 'hll_agg((who, os), 10)', 'hll_count_distinct(DISTINCT ts, 8) FILTER (WHERE device < 9)',
                                   'hll_agg(who), avg(who), sum(device::bigint), count(*)', 'hll_add_agg(hll_hash_integer(who))']) call,
       on_shards(format('SELECT os, %s FROM events GROUP BY 1', call)) s;
SELECT hll_agg(who) IS NULL AS no_sketch, hll_count_distinct(who) AS nobody FROM events WHERE device < 0;
SET hll.approximate_count_distinct = on;
SELECT count(DISTINCT who) AS approximated FROM events \gset
CREATE TABLE stored AS SELECT count(DISTINCT who) FROM events;
RESET hll.approximate_count_distinct;
SELECT :approximated = hll_count_distinct(who) AS is_estimate, :approximated <> count(DISTINCT who) AS is_not_exact,
       (TABLE stored) = count(DISTINCT who) AS stored_is_exact FROM twin;

-- A roll-up of a distributed table is polled.
\set query 'SELECT (ts AT TIME ZONE ''UTC'')::date AS day, os, count(*) AS n, avg(device), hll_agg(who) AS users FROM %s GROUP BY 1, 2'
SELECT hll_create_rollup('daily', format(:'query', 'events'));
SELECT hll_create_rollup('daily', format(:'query', 'events'), follow => '3 days');
SELECT hll_create_rollup('twin_daily', format(:'query', 'twin'), follow => '3 days');
CREATE VIEW report AS
SELECT (SELECT sum(n) FROM daily) AS events, NOT EXISTS (TABLE daily EXCEPT TABLE twin_daily) AS as_on_one_server,
       (SELECT status FROM hll_rollups() WHERE rollup = 'daily'::regclass);
TABLE report;
INSERT INTO events VALUES (now(), 'new', 1, 1);
INSERT INTO twin VALUES (now(), 'new', 1, 1);
DELETE FROM events WHERE ts < now() - interval '8 days' OR ts > now() - interval '1 day' AND device = 2;
DELETE FROM twin WHERE ts < now() - interval '8 days' OR ts > now() - interval '1 day' AND device = 2;
SELECT events, as_on_one_server FROM report;
SELECT FROM hll_refresh_rollup('daily');
SELECT as_on_one_server, status FROM report;

-- More shards are a new table. Retention has taken part of a day that is sealed, which stays whole.
SELECT sum(n) AS before_resharding FROM daily \gset
DROP VIEW report;
SELECT FROM alter_distributed_table('events', shard_count => 8);
SELECT sum(n) = :before_resharding AS same FROM daily;
SELECT FROM hll_rebuild_rollup('daily', reloaded => true);
SELECT status, (SELECT sum(n) FROM daily) = :before_resharding AS same FROM hll_rollups() WHERE rollup = 'daily'::regclass;

-- Distributing a table that has a roll-up takes three steps, and keeps its history.
SELECT create_distributed_table('twin', 'device');
SELECT hll_detach_rollup('twin_daily') AS detached \gset
SELECT FROM create_distributed_table('twin', 'device');
SELECT FROM hll_alter_rollup('twin_daily', :'detached');
SELECT FROM hll_refresh_rollup('twin_daily');
SELECT status, NOT EXISTS (TABLE daily EXCEPT TABLE twin_daily) AS same, history_until IS NOT NULL AS has_history
  FROM hll_rollups() WHERE rollup = 'twin_daily'::regclass;

-- The same steps serve for the way back.
SELECT FROM hll_detach_rollup('twin_daily');
SELECT FROM undistribute_table('twin');
SELECT FROM hll_alter_rollup('twin_daily', :'detached');
SELECT FROM hll_refresh_rollup('twin_daily');
SELECT status, NOT EXISTS (TABLE daily EXCEPT TABLE twin_daily) AS same FROM hll_rollups() WHERE rollup = 'twin_daily'::regclass;

-- A columnar table can have no row triggers.
CREATE TABLE archive (LIKE twin) USING columnar;
SELECT hll_create_rollup('archived', format(:'query', 'archive'));
DROP SCHEMA hll_test CASCADE;

