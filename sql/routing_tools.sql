-- The spellings that tools write are routed, and each miss says what would route it.
CREATE ROLE regress_owner;
CREATE SCHEMA routed AUTHORIZATION regress_owner;
SET ROLE regress_owner;
SET search_path = routed, public;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET default_statistics_target = 300;
SET max_parallel_workers_per_gather = 0;
SET jit = off;

-- 30 days, with two events a minute. Some have no user, and some no price.
CREATE TABLE events (id int NOT NULL, ts timestamptz, user_id int, name text, country text, rate numeric(3, 2), ms int, price numeric(6, 2), props jsonb);
INSERT INTO events
SELECT i, timestamptz '2020-01-20' + i * interval '30 s', CASE WHEN i % 5000 > 0 THEN i % 1009 + i / 200 END, (ARRAY['view', 'buy'])[1 + i % 2],
       (ARRAY['de', 'fra', 'de '])[1 + i % 3], i % 2 / 4.0, i % 50, nullif(i % 7, 0) / 4.0, (ARRAY['{"os": "ios"}', '{"os": null}', '{"os": 1}'])[1 + i % 3]::jsonb
  FROM generate_series(0, 86399) i;
CREATE INDEX ON events (ts);
CREATE TABLE calendar AS SELECT date '2020-01-15' + i AS day FROM generate_series(0, 44) i;
ANALYZE events, calendar;
SELECT hll_create_rollup('daily', $$
  SELECT date_trunc('day', ts, 'UTC') AS day, name, rate, props ->> 'os' AS os, sum(ms) AS ms, sum(price) AS price, hll_agg(user_id) AS users
    FROM events GROUP BY 1, 2, 3, 4 $$);
SELECT hll_create_rollup('slow', 'SELECT country::char(3), count(*) FROM events WHERE ms >= 40 GROUP BY 1');
CREATE VIEW staged AS WITH source AS (TABLE events), renamed AS (SELECT ts::date AS day, user_id AS who FROM source WHERE name = 'buy') TABLE renamed;

CREATE TABLE spellings AS SELECT unnest(ARRAY[
  -- Wrappers
  $$WITH e AS (TABLE events), counted AS (SELECT ts::date, hll_count_distinct(user_id) FROM e GROUP BY 1) TABLE counted$$,
  $$WITH e AS (SELECT * FROM events WHERE name = 'buy') SELECT (SELECT count(*) FROM e), (SELECT sum(price) FROM e)$$,
  $$SELECT day, hll_count_distinct(who) FROM staged GROUP BY 1$$,
  $$SELECT count(*) FROM (SELECT id FROM events WHERE ts >= '2020-01-22' OFFSET 0) sub$$,
  $$SELECT name, count(*) FROM (SELECT * FROM events ORDER BY ts) sorted GROUP BY 1$$,
  -- Calendars
  $$SELECT day, hll_count_distinct(user_id), count(id), count(*) FROM calendar LEFT JOIN events ON ts::date = day GROUP BY 1$$,
  $$SELECT day, hll_count_distinct(user_id), sum(ms) FROM calendar JOIN events ON ts >= day - 6 AND ts < day + 1 GROUP BY 1$$,
  $$SELECT day, name, hll_count_distinct(user_id), min(ts) FROM calendar LEFT JOIN events ON ts >= day - 27 AND ts < day + 1 GROUP BY 1, 2$$,
  $$SELECT day, (SELECT hll_count_distinct(user_id) FROM events WHERE ts >= day - 6 AND ts < day + 1) FROM calendar$$,
  $$SELECT day, n FROM calendar, LATERAL (SELECT avg(price) AS n FROM events WHERE ts::date BETWEEN day - 6 AND day) week$$,
  -- Conditions
  $$SELECT count(*) FROM events WHERE 4 * 10 <= ms$$, $$SELECT count(*) FROM events WHERE ms > 39::bigint$$,
  $$SELECT count(*) FROM events WHERE ms::numeric >= 40.0 AND ('All' = 'All' OR user_id = 1)$$,
  $$SELECT ts::date, hll_count_distinct(user_id) FROM events WHERE user_id IS NOT NULL GROUP BY 1$$,
  $$SELECT hll_count_distinct(CASE WHEN ts >= (SELECT timestamptz '2020-02-10' - (6 || ' day')::interval) THEN user_id END) FROM events$$,
  $$SELECT count(*) FROM events WHERE props #> '{os}' = '"ios"'$$, $$SELECT count(*) FROM events WHERE props -> 'os' IN ('"ios"', '"web"')$$,
  -- Measures
  $$SELECT name, hll_count_distinct(user_id) + max(CASE WHEN user_id IS NULL THEN 1 ELSE 0 END) FROM events GROUP BY 1$$,
  $$SELECT name, sum(ms::decimal), sum(ms::bigint), min(ts), max(ts) FROM events GROUP BY 1$$,
  $$SELECT ts::date, sum(CASE WHEN name = 'buy' THEN ms ELSE 0.0 END), sum(coalesce(price, 0)), sum(coalesce(price, 1.500)) FROM events GROUP BY 1$$,
  -- Keys
  $$SELECT country::char(3), count(*) FROM events WHERE ms >= 40 GROUP BY 1$$, $$SELECT rate, count(*) FROM events GROUP BY 1$$,
  $$SELECT (props #>> ARRAY['os']::text[])::text, hll_count_distinct(user_id) FROM events GROUP BY 1$$,
  $$SELECT date_trunc('day', ts + interval '1 month'), count(*) FROM events GROUP BY 1$$,
  $$SELECT date_trunc('day', ts AT TIME ZONE 'UTC' - interval '1 day' * ((7 + extract(dow FROM ts AT TIME ZONE 'UTC')::int) % 7))::date, count(*) FROM events GROUP BY 1$$,
  $$SELECT floor(extract(epoch FROM ts - timestamptz '2020-01-06') / extract(epoch FROM interval '2 weeks')), count(*) FROM events GROUP BY 1$$]) AS query;
\set faults 'SELECT count(*) AS queries, string_agg(fault_of(query) || '': '' || query, E''\\n'') AS faults FROM spellings'
:faults;
-- The same with pending rows, and with a day in doubt.
BEGIN;
INSERT INTO events SELECT id, ts, user_id + 5000, name, country, rate, ms, price, props FROM events WHERE id % 97 = 0;
:faults;
DELETE FROM events WHERE ts::date = '2020-02-01' AND id % 2 = 0;
:faults;
ROLLBACK;
-- Windows that find no room for their merged rows.
SET work_mem = '64kB';
SELECT count(*) AS queries, count(fault_of(query)) AS faults FROM spellings WHERE query ~ 'calendar';
RESET work_mem;

\pset format unaligned
\pset tuples_only on
-- These look like the spellings above, and mean something else.
SELECT fault_of(query) FROM unnest(ARRAY[
  $$SELECT count(*) FROM events WHERE props -> 'os' = '"1"'$$, $$SELECT count(*) FROM events WHERE NOT props -> 'os' = '"ios"'$$,
  $$SELECT count(*) FROM events WHERE ms > 38$$, $$SELECT count(*) FROM events WHERE ms >= 39.5 - 1$$,
  $$SELECT sum(ms) FROM events WHERE user_id IS NOT NULL$$, $$SELECT props #>> '{0}', count(*) FROM events GROUP BY 1$$,
  $$SELECT count(*) FROM (SELECT id FROM events OFFSET 1) sub$$,
  $$SELECT day, sum(coalesce(ms, 1)) FROM calendar LEFT JOIN (SELECT ts, coalesce(ms, 7) AS ms FROM events) e ON ts::date = day GROUP BY 1$$,
  $$SELECT count(*) FROM (SELECT rate FROM events WHERE rate <> 0 OFFSET 0) guarded WHERE 1 / rate > 1$$]) query;

-- Reasons. `slow` would have the same one each time.
SELECT FROM hll_drop_rollup('slow');
SET hll.approximate_count_distinct = on;
\set why 'EXPLAIN (VERBOSE)'
\o /dev/null
:why SELECT country, count(*) FROM events GROUP BY 1;
:why SELECT max(price) FROM events;
:why SELECT count(DISTINCT id) FROM events;
:why SELECT stddev(ms) FROM events;
:why SELECT sum(ms) FILTER (WHERE country = 'de') FROM events;
:why SELECT date_trunc('hour', ts), count(*) FROM events GROUP BY 1;
:why SELECT count(DISTINCT ts) FROM events;
:why WITH e AS (TABLE events) SELECT (SELECT max(ms) FROM e), (SELECT max(ms) FROM e);
:why WITH e AS MATERIALIZED (TABLE events) SELECT count(*) FROM e;
:why SELECT count(*) FROM (SELECT name FROM events UNION ALL SELECT name FROM events) both_halves;
:why SELECT max(place) FROM (SELECT row_number() OVER () AS place FROM events) numbered;
:why SELECT count(*) FROM events WHERE random() < 0.5;
:why SELECT count(*) FROM (SELECT rate FROM events WHERE rate <> 0 OFFSET 0) guarded WHERE 1 / rate > 1;
:why SELECT count(*) FROM events WHERE ts >= '2020-02-18 23:59';
RESET hll.approximate_count_distinct;
:why SELECT count(DISTINCT user_id) FROM events;
\o

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA routed CASCADE;
DROP ROLE regress_owner;
