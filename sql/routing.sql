-- Queries on events are answered from their roll-ups, with the rows and rights of the plain plan.
CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
CREATE SCHEMA routed AUTHORIZATION regress_owner;
GRANT USAGE, CREATE ON SCHEMA routed TO regress_reader;
SET ROLE regress_owner;
SET search_path = routed, public;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
-- ANALYZE then reads every row, so the plans do not depend on chance.
SET default_statistics_target = 300;
SET max_parallel_workers_per_gather = 0;

-- 60 days, with an event each minute.
CREATE TABLE events (id int NOT NULL, ts timestamptz, tenant int, os text, who int, price numeric, status int);
INSERT INTO events SELECT i, timestamptz '2020-01-01' + i * interval '1 minute', i % 2, (ARRAY['ios', 'Web', NULL])[1 + i % 3], i % 1500, i % 7 / 4.0, i % 5
  FROM generate_series(0, 86399) i;
CREATE INDEX ON events (ts);
CREATE TABLE systems AS SELECT * FROM (VALUES ('ios', 'mobile', 2), ('Web', 'desktop', 3)) v(os, family, weight);
ANALYZE events, systems;
SELECT hll_create_rollup('daily', $$
  SELECT (ts AT TIME ZONE 'UTC')::date AS day, tenant, os, lower(os) AS system, sum(price) AS revenue, hll_agg(who) AS users,
         hll_agg(id)::hll(10) AS ids, hll_add_agg(hll_hash_any(who)) AS old_users, count(*) FILTER (WHERE status = 4) AS errors
    FROM events GROUP BY 1, 2, 3, 4 $$);
SELECT hll_create_rollup('hourly', $$SELECT date_trunc('hour', ts, 'UTC') AS hour, count(*) AS n FROM events GROUP BY 1$$);
SELECT hll_create_rollup('failures', 'SELECT status, max(price) FROM events WHERE status >= 3 GROUP BY 1');

-- Whether the rows are the plain plan's, the roll-up, and the ranges that are read from the table.
CREATE FUNCTION routed(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  scan jsonb := jsonb_path_query_first(plan_of(query), 'strict $.** ? (exists (@."Roll-up"))');
  all_rows text := format('SELECT array_agg(q::text ORDER BY q::text COLLATE "C") FROM (%s) q', query);
  routed text[];
  plain text[];
BEGIN
  EXECUTE all_rows INTO routed;
  SET LOCAL hll.enable_rollups = off;
  EXECUTE all_rows INTO plain;
  IF plan_of(query)::text ~ 'HllRollupScan' THEN RAISE 'the setting is ignored'; END IF;
  SET LOCAL hll.enable_rollups = on;
  RETURN concat_ws(' ', CASE WHEN routed = plain THEN 'same' ELSE 'DIFFERENT' END, coalesce(scan ->> 'Roll-up', '-'), nullif(scan -> 'Ranges From Table', '[]'));
END $$;
\pset format unaligned
\pset tuples_only on

EXPLAIN (COSTS off, VERBOSE) SELECT date_trunc('month', ts), hll_count_distinct(who) FROM events WHERE ts >= '2020-01-20 18:00' GROUP BY 1;

-- These are all read from daily alone.
CREATE VIEW plays AS SELECT ts AS at, os, price * 2 AS doubled, who FROM events WHERE tenant = 1;
SELECT routed(query) FROM unnest(ARRAY[
  $$SELECT to_char(ts, 'YYYY-MM'), os, count(id), sum(price), avg(price), count(DISTINCT tenant) FROM events GROUP BY ROLLUP (1, 2) HAVING count(*) > 9$$,
  $$SELECT os, lower(os), grouping(os), hll_agg(who) FROM events WHERE ts >= '2020-01-05' AND ts < '2020-02-01' GROUP BY CUBE (os)$$,
  $$SELECT lower(os), hll_agg(id)::hll(10), round(hll_cardinality(hll_add_agg(hll_hash_any(who)))) FROM events GROUP BY 1$$,
  $$SELECT count(*) FILTER (WHERE status = 4 AND os = 'ios'), count(CASE WHEN status = 4 THEN 1 END), sum(CASE WHEN os = 'ios' THEN 1 ELSE 0 END) FROM events$$,
  $$SELECT family, sum(weight), hll_count_distinct(who), rank() OVER (ORDER BY count(*), family) FROM events LEFT JOIN systems USING (os) GROUP BY 1$$,
  $$SELECT os, hll_count_distinct(who) FROM (SELECT * FROM plays) p WHERE at <= now() GROUP BY 1$$,
  $$WITH totals AS (SELECT os, count(*) AS n FROM events GROUP BY 1) SELECT os, n, (SELECT sum(price) FROM events) FROM totals$$,
  $$SELECT DISTINCT os, ts::date FROM events$$,
  $$SELECT count(*) FILTER (WHERE ts > current_date - interval '7 days') FROM events WHERE CASE WHEN now() IS NULL THEN os = (SELECT os FROM systems) ELSE os > '' END$$,
  $$SELECT os, count(*) FROM events WHERE EXISTS (SELECT FROM systems s WHERE s.os = events.os) GROUP BY 1$$,
  $$SELECT family, count(*) FROM systems LEFT JOIN events USING (os) GROUP BY 1$$,
  $$SELECT (SELECT count(*) FROM events e WHERE e.os = s.os) FROM systems s$$]) query;
-- The cheapest that fits is taken. Ragged ends and split hours come from the table.
SELECT routed(query) FROM unnest(ARRAY[
  $$SELECT count(*) FROM events WHERE ts BETWEEN '2020-01-10 10:30' AND '2020-02-20 11:15'$$,
  $$SELECT (ts AT TIME ZONE 'America/New_York')::date, count(*) FROM events GROUP BY 1$$,
  $$SELECT max(price) FROM events WHERE status = 4$$]) query;
-- So few events would not pay for a route with gaps.
BEGIN;
SET LOCAL cpu_operator_cost = 0.05;
SELECT routed($$SELECT (ts AT TIME ZONE 'Asia/Kolkata')::date, count(*) FROM events WHERE ts >= '2020-02-27' GROUP BY 1$$);
COMMIT;
-- None fits these, or gains.
CREATE VIEW guarded WITH (security_barrier) AS TABLE events;
SET app.start = '';
SELECT DISTINCT routed(query) FROM unnest(ARRAY[
  $$SELECT count(*) FROM events WHERE CASE WHEN current_setting('app.start') = '' THEN true ELSE ts > current_setting('app.start')::date END$$,
  $$SELECT count(*) FROM events WHERE CASE WHEN now() IS NULL THEN ts > (SELECT ts FROM events) ELSE true END$$,
  $$SELECT who, count(*) FROM events GROUP BY 1$$, $$SELECT count(DISTINCT who) FROM events$$, $$SELECT hll_agg(who, 12) FROM events$$,
  $$SELECT hll_agg(id) FROM events$$, $$SELECT max(price) FROM events WHERE status >= 2$$, $$SELECT sum(doubled) FROM plays$$,
  $$SELECT date_trunc('minute', ts), count(*) FROM events GROUP BY 1$$, $$SELECT count(*) FROM events WHERE ts >= '2020-02-29 23:10'$$,
  $$SELECT count(*) FROM events WHERE random() < 2$$, $$SELECT count(*) FROM events TABLESAMPLE system (50) REPEATABLE (1)$$,
  $$SELECT count(*) FROM guarded$$, $$SELECT count(*) FROM (SELECT * FROM events LIMIT 5) e$$, $$SELECT count(e) FROM events e$$,
  $$SELECT max(ts) FROM events$$, $$SELECT string_agg(os, '' ORDER BY os) FROM events$$]) query;
EXPLAIN (COSTS off, VERBOSE) SELECT count(DISTINCT who) FROM events \g /dev/null
SET hll.approximate_count_distinct = on;
EXPLAIN (COSTS off) SELECT count(DISTINCT who) FROM events;
SELECT count(DISTINCT who), hll_count_distinct(who) FROM events;
RESET hll.approximate_count_distinct;

-- One generic plan follows its parameters, the zone, and each change. There are 1,440 events a day.
SET plan_cache_mode = force_generic_plan;
PREPARE since(timestamptz) AS SELECT count(*), count(DISTINCT ts::date), max(os) FROM events WHERE ts >= $1;
SELECT plan_of($$EXECUTE since('2020-01-01')$$)::text ~ 'HllRollupScan';
EXECUTE since('2020-02-27 12:00');
EXECUTE since(NULL);
SET TimeZone = 'Asia/Tokyo';
EXECUTE since('2020-02-27 12:00+00');
SET TimeZone = 'UTC';
BEGIN;
INSERT INTO events VALUES (0, '2020-03-05', 0, 'zos');
EXECUTE since('2020-02-27 12:00');
DELETE FROM events WHERE ts::date = '2020-02-28' AND id % 4 < 2;
EXECUTE since('2020-02-27 12:00');
SELECT hll_refresh_rollup('daily'), routed('SELECT os, hll_agg(who) FROM events GROUP BY 1');
SELECT hll_alter_rollup('daily', expire => now() - '2020-01-03 05:00'), hll_refresh_rollup('daily');
SELECT left(routed('SELECT os, hll_agg(who) FROM events GROUP BY 1'), 40);
SELECT hll_drop_rollup('daily');
EXECUTE since('2020-02-27 12:00');
ROLLBACK;
\set rows_used 'SELECT jsonb_path_query(plan_of($$EXECUTE since(''2020-02-27'')$$), ''strict $.**."Rows From Roll-up"'');'
:rows_used
BEGIN ISOLATION LEVEL SERIALIZABLE;
:rows_used
ROLLBACK;
RESET plan_cache_mode;
BEGIN;
CREATE TABLE child () INHERITS (events);
INSERT INTO child VALUES (1);
SELECT routed('SELECT count(*) FROM events'), routed('SELECT count(*) FROM ONLY events');
ROLLBACK;

-- A reader needs the rights of the plain plan, and no others.
GRANT SELECT (ts, os) ON events TO regress_reader;
GRANT SELECT ON plays TO regress_reader;
SET ROLE regress_reader;
SELECT routed('SELECT os, count(*) FROM events GROUP BY 1'), routed('SELECT hll_agg(who) FROM plays');
SELECT error_of('SELECT sum(price) FROM events'), left(error_of($$SELECT * FROM hll_rollup_scan('x', 1) AS t(a int)$$), 2) <> 'no' AS is_refused;
SET ROLE regress_owner;
REVOKE SELECT ON plays FROM regress_reader;
GRANT SELECT ON events TO regress_reader;
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON events USING (tenant = current_setting('app.tenant')::int);
SET ROLE regress_reader;
SELECT error_of('SELECT hll_agg(who) FROM plays');
SET app.tenant = 1;
CREATE FUNCTION peek(tenant int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.0001 AS $$
BEGIN
  IF tenant <> 1 THEN RAISE 'saw tenant %', tenant; END IF;
  RETURN true;
END $$;
SELECT routed($$SELECT tenant, count(*) FROM events WHERE peek(tenant) AND ts > '2020-01-03 05:00' GROUP BY 1$$);
SET ROLE regress_owner;
ALTER POLICY own ON events USING (who < 10);
SET ROLE regress_reader;
SELECT routed('SELECT os, count(*) FROM events GROUP BY 1');

-- Some releases prune a default partition wrongly where IS NOT NULL meets several ranges.
SET ROLE regress_owner;
CREATE TABLE strays (ts timestamptz, who int) PARTITION BY RANGE (ts);
CREATE TABLE strays_in PARTITION OF strays FOR VALUES FROM ('2020-01-10') TO ('2020-01-20');
CREATE TABLE strays_out PARTITION OF strays DEFAULT;
INSERT INTO strays SELECT timestamptz '2020-01-01' + i * interval '1 minute', i FROM generate_series(0, 43199) i;
CREATE INDEX ON strays (ts);
ANALYZE strays;
SELECT hll_create_rollup('stray_days', $$SELECT (ts AT TIME ZONE 'UTC')::date AS day, count(*) AS n, max(who)
                                           FROM strays WHERE ts IS NOT NULL GROUP BY 1$$, history => false);
DELETE FROM strays WHERE ts IN ('2020-01-02 23:59', '2020-01-15 23:59');
SELECT routed('SELECT max(who), count(*) FROM strays WHERE ts IS NOT NULL');
SELECT sum(n) AS all_but_two FROM stray_days;
SELECT FROM hll_refresh_rollup('stray_days');
SELECT sum(n) AS all_but_two FROM stray_days;

-- A connection's first statement loads the library, and is routed too.
\connect -
EXPLAIN (COSTS off) SELECT count(*) FROM routed.events WHERE os = 'ios';
\connect -
SELECT count(*) FROM routed.events WHERE os = 'ios';
SET client_min_messages = warning;
DROP SCHEMA routed CASCADE;
DROP ROLE regress_owner, regress_reader;
