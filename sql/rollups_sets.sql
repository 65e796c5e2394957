-- Roll-ups that keep exact sets: routing at default settings, history, changes of query, and erasure.
CREATE ROLE regress_owner;
CREATE SCHEMA exact AUTHORIZATION regress_owner;
SET ROLE regress_owner;
SET search_path = exact, public;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET default_statistics_target = 300;
SET max_parallel_workers_per_gather = 0;
SET jit = off;

-- 30 days. Each has 200 users, of whom 20 are new. Some events have no user.
CREATE TABLE log AS
SELECT timestamptz '2020-01-20' + i * interval '30 s' AS ts, CASE WHEN i % 5000 > 0 THEN i / 2 % 200 + i / 2880 * 20 END AS user_id,
       (ARRAY['cart', 'buy'])[1 + i % 2] AS name, i % 50 AS ms
  FROM generate_series(0, 86399) i WHERE i % 2 = 0 OR i / 2 % 200 < 150;
CREATE TABLE events AS TABLE log;
CREATE INDEX ON events (ts);
CREATE TABLE users AS SELECT i AS id, i % 3 AS plan FROM generate_series(1, 900) i;
ALTER TABLE users ADD PRIMARY KEY (id);
ANALYZE events, users;
\set day '(ts AT TIME ZONE ''UTC'')::date AS day'
SELECT hll_create_rollup('daily', format('SELECT %s, name, count(DISTINCT user_id) AS users, count(DISTINCT user_id::text) FILTER (WHERE ms > 40) AS slow,
                                                 count(*) FILTER (WHERE ms > 40) AS waits FROM events GROUP BY 1, 2', :'day'));

CREATE TABLE spellings AS SELECT unnest(ARRAY[
  $$SELECT date_trunc('month', ts), name, count(DISTINCT user_id) FROM events GROUP BY CUBE (1, 2) ORDER BY 1, 2$$,
  $$SELECT count(DISTINCT CASE WHEN name = 'buy' THEN user_id END), count(user_id) FROM events WHERE ts >= '2020-01-25 12:00'$$,
  $$SELECT ts::date, count(DISTINCT user_id::text) FROM events WHERE ms > 40 GROUP BY 1$$,
  $$SELECT name, hll_count_distinct(user_id), hll_agg(user_id, 10), hll_exact_agg(user_id), count(DISTINCT user_id) FROM events GROUP BY 1$$,
  $$SELECT d, (SELECT count(DISTINCT user_id) FROM events WHERE ts >= d - interval '6 days' AND ts < d + interval '1 day')
      FROM generate_series(timestamptz '2020-01-19', '2020-02-20', '1 day') d$$,
  -- These need the ids themselves.
  $$SELECT count(*) FROM (SELECT DISTINCT user_id FROM events WHERE ts >= '2020-02-01') s$$,
  $$WITH days AS (SELECT DISTINCT user_id, ts::date AS day FROM events) SELECT day, count(*) FROM days GROUP BY 1$$,
  $$SELECT plan, count(DISTINCT users.id) FROM events LEFT JOIN users ON users.id = user_id WHERE ts >= '2020-02-01' GROUP BY 1$$,
  $$SELECT name, count(DISTINCT user_id) FROM events WHERE user_id NOT IN (SELECT id FROM users WHERE id < 50) GROUP BY 1$$,
  $$SELECT count(*) FROM (SELECT user_id FROM events WHERE name = 'cart' INTERSECT SELECT user_id FROM events WHERE name = 'buy') s$$,
  $$WITH first AS (SELECT user_id, min(date_trunc('week', ts)) AS cohort FROM events GROUP BY 1)
    SELECT cohort, date_trunc('week', ts), count(DISTINCT user_id) FROM events JOIN first USING (user_id) GROUP BY 1, 2$$,
  $$SELECT plan, count(*) FROM users WHERE NOT EXISTS (SELECT FROM events WHERE user_id = id AND name = 'buy') GROUP BY 1$$,
  $$SELECT name, min(user_id), max(user_id) FROM events GROUP BY 1$$]) AS query;
\set faults 'SELECT count(*) AS queries, string_agg(fault_of(query) || '': '' || query, E''\\n'') AS faults FROM spellings'
:faults;
EXPLAIN (COSTS off) SELECT max(user_id) FROM events WHERE name = 'buy';
-- The total comes after the group whose key is NULL, as in PostgreSQL's own plan.
\set subtotals 'SELECT nullif(name, ''buy''), count(DISTINCT user_id) FROM events GROUP BY ROLLUP (1)'
SELECT fault_of(:'subtotals');
:subtotals;
-- The same with pending rows, and with a day in doubt.
BEGIN;
INSERT INTO events SELECT ts, user_id + 5000, name, ms FROM events WHERE user_id % 97 = 0;
:faults;
DELETE FROM events WHERE ts::date = '2020-02-01' AND user_id % 2 = 0;
:faults;
ROLLBACK;
-- Here duplicates matter.
SELECT fault_of(query) FROM unnest(ARRAY[
  'SELECT user_id, count(*) FROM events GROUP BY 1', 'SELECT plan, sum(id) FROM events JOIN users ON id = user_id GROUP BY 1',
  'SELECT user_id, min(ts) FROM events GROUP BY 1', 'SELECT DISTINCT user_id FROM events WHERE ms > 40',
  $$SELECT user_id FROM events WHERE name = 'cart' EXCEPT ALL SELECT user_id FROM events WHERE name = 'buy'$$]) query;

-- History outlasts retention, and each change of query. `log` still has all events.
CREATE FUNCTION differences(shown text, truth text, OUT count bigint) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SELECT count(*) FROM ((%1$s EXCEPT ALL %2$s) UNION ALL (%2$s EXCEPT ALL %1$s)) wrong', shown, truth) INTO count;
END $$;
CREATE FUNCTION changed_to(measure text) RETURNS bigint LANGUAGE plpgsql SET client_min_messages = warning AS $$
BEGIN
  PERFORM hll_alter_rollup('daily', format($q$SELECT (ts AT TIME ZONE 'UTC')::date AS day, name, %s AS users FROM events GROUP BY 1, 2$q$, measure));
  RETURN differences('TABLE daily', format('SELECT ts::date, name, %s FROM log GROUP BY 1, 2', measure));
END $$;
DELETE FROM events WHERE ts < '2020-01-25 12:00';
SELECT differences('SELECT day, name, users FROM daily', 'SELECT ts::date, name, count(DISTINCT user_id) FROM log GROUP BY 1, 2');
SELECT hll_create_rollup('weekly', $$SELECT date_trunc('week', day::timestamp) AS week, sum(users) FROM daily GROUP BY 1$$);
SELECT changed_to('hll_exact_agg(user_id)');
SELECT hll_create_rollup('weekly', $$SELECT date_trunc('week', day::timestamp) AS week, hll_union_agg(users) AS users FROM daily GROUP BY 1$$);
SELECT differences('TABLE weekly', $$SELECT date_trunc('week', ts::timestamp), hll_exact_agg(user_id) FROM log GROUP BY 1$$);
SELECT hll_create_rollup('sketched', $$SELECT name, date_trunc('year', day::timestamp) AS year, hll_union_agg(users)::hll(12) AS users FROM daily GROUP BY 1, 2$$);
SELECT differences('SELECT name, users FROM sketched', 'SELECT name, hll_agg(user_id, 12) FROM log GROUP BY 1'), hll_drop_rollup('sketched');
SELECT changed_to('count(DISTINCT user_id)');
-- The sets stay, although history has no count of the new sum's values.
SET client_min_messages = warning;
SELECT FROM hll_alter_rollup('daily', format('SELECT %s, name, sum(user_id), count(DISTINCT user_id) AS users FROM events GROUP BY 1, 2', :'day'));
RESET client_min_messages;
SELECT changed_to('count(DISTINCT user_id)');
-- A new distinct count is unknown in history, whether the view merges its rows or a refresh does.
BEGIN;
SELECT FROM hll_alter_rollup('daily', format('SELECT %s, name, count(DISTINCT user_id) AS users, count(DISTINCT ms) AS times FROM events GROUP BY 1, 2', :'day'));
SELECT day, users, times FROM daily WHERE name = 'cart' AND day IN ('2020-01-20', '2020-01-30') ORDER BY 1;
SELECT FROM hll_refresh_rollup('daily');
SELECT day, users, times FROM daily WHERE name = 'cart' AND day IN ('2020-01-20', '2020-01-30') ORDER BY 1;
ROLLBACK;
-- A count of values does not give a distinct count.
SELECT hll_create_rollup('plain', format('SELECT %s, count(user_id) AS users FROM events GROUP BY 1', :'day'));
BEGIN;
DELETE FROM events WHERE ts < '2020-01-27';
SELECT error_of(format('SELECT hll_alter_rollup(%L, %L)', 'plain', format('SELECT %s, count(DISTINCT user_id) AS users FROM events GROUP BY 1', :'day')));
ROLLBACK;
SELECT FROM hll_drop_rollup('plain');

-- User 3 has only history, user 150 also events on the day that retention has cut, and 9999 nothing.
CREATE VIEW kept AS SELECT * FROM log WHERE (user_id IN (3, 150) AND ts < '2020-01-25 12:00') IS NOT TRUE;
SELECT hll_erase_from_rollup('daily', 'users', hll_exact_agg(id)) AS found FROM unnest('{3, 150, 9999}'::int[]) id;
SELECT differences('TABLE daily', 'SELECT ts::date, name, count(DISTINCT user_id) FROM kept GROUP BY 1, 2');
-- A tier has its own history.
SELECT hll_erase_from_rollup('weekly', 'users', hll_exact_agg(id)) AS found FROM unnest('{3, 150}'::int[]) id;
SELECT differences('TABLE weekly', $$SELECT date_trunc('week', ts::timestamp), hll_exact_agg(user_id) FROM kept GROUP BY 1$$);
-- Once the user's events are deleted too, no row of the roll-up has the id.
DELETE FROM events WHERE user_id = 150;
SELECT hll_erase_from_rollup('daily', 'users', hll_exact_agg(150)) AS found;
SELECT count(*) FILTER (WHERE member IN (3, 150)) AS erased, count(*) FILTER (WHERE member = 151) > 0 AS others_stay
  FROM (SELECT hll_set_3 FROM daily_stored UNION ALL SELECT hll_set_3 FROM daily_pending) rows, hll_members(hll_set_3, 0) member;
DELETE FROM log WHERE user_id IN (3, 150);
SELECT differences('TABLE daily', 'SELECT ts::date, name, count(DISTINCT user_id) FROM log GROUP BY 1, 2'), status FROM hll_rollups() WHERE rollup = 'daily'::regclass;
ANALYZE daily_stored;
SELECT count(*) FILTER (WHERE attname ~ 'set') AS statistics_of_sets, count(*) > 0 AS of_others FROM pg_stats WHERE tablename = 'daily_stored';
-- A union of the table's own sets can be erased from too.
CREATE TABLE uploads AS SELECT date '2020-01-01' AS day, hll_exact_agg(i)::hll(exact) AS ids FROM generate_series(1, 5) i;
SELECT hll_create_rollup('united', 'SELECT day, hll_union_agg(ids) AS ids FROM uploads GROUP BY 1');
TRUNCATE uploads;
SELECT hll_erase_from_rollup('united', 'ids', hll_exact_agg(2)) AS found;
SELECT array_agg(member) FROM united, hll_members(ids, 0) member;
-- A detached roll-up has no table to go by, so all its groups lose the id.
SET client_min_messages = error;
SELECT FROM hll_detach_rollup('weekly');
SELECT hll_erase_from_rollup('weekly', 'users', hll_exact_agg(600)) AS found;
SELECT array_agg(DISTINCT member) FROM weekly, hll_members(users, 0) member WHERE member BETWEEN 599 AND 601;
RESET client_min_messages;

\pset format unaligned
\pset tuples_only on
SELECT error_of('SELECT hll_erase_from_rollup(''daily'', ' || arguments || ')') FROM unnest(ARRAY[
  $$'nothing', hll_exact_agg(1)$$, $$'name', hll_exact_agg(1)$$, $$'users', hll_agg(1)$$, $$'users', hll_exact_agg('1'::text)$$,
  $$NULL, hll_exact_agg(1)$$, $$'users', NULL$$]) arguments;
-- A set can become a sketch, but not the other way round.
SELECT changed_to('hll_exact_agg(user_id)::hll(14)');
SELECT changed_to('hll_agg(user_id, 12)');
SELECT error_of($$SELECT changed_to('count(DISTINCT user_id)')$$), error_of($$SELECT hll_erase_from_rollup('daily', 'users', hll_exact_agg(1))$$);

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA exact CASCADE;
DROP ROLE regress_owner;
