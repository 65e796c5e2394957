-- What helps a newcomer with roll-ups: or_replace, scans, the notices at creation, and the hints.
CREATE ROLE regress_newcomer;
CREATE ROLE regress_other;
CREATE SCHEMA guidance AUTHORIZATION regress_newcomer;
GRANT ALL ON SCHEMA guidance TO PUBLIC;
SET search_path = guidance, public;
SET ROLE regress_newcomer;
\pset format unaligned
\pset tuples_only on

CREATE TABLE events AS
SELECT date '2026-01-01' + i % 10 AS day, timestamptz '2026-01-01 00:00+00' + i * interval '1 s' AS ts, i % 500 AS user_id, i AS id,
       i % 3 * 1.5 AS price, 'name' || i % 2 AS name FROM generate_series(1, 50000) i;
ANALYZE events;
CREATE FUNCTION state() RETURNS text LANGUAGE plpgsql AS $$ BEGIN
  RETURN (SELECT concat_ws(' ', source, status, extract(day FROM follow), history, (SELECT sum(n) FROM daily)) FROM hll_rollups());
END $$;
\set query '$$SELECT day, count(*) AS n, hll_agg(user_id) AS users FROM events GROUP BY 1$$'

-- or_replace creates it, and then does nothing for the same query in any spelling.
SELECT hll_create_rollup('daily', :query, follow => '1 day', or_replace => true);
SELECT 'daily_stored'::regclass::oid AS first \gset
BEGIN;
SELECT hll_create_rollup('guidance.daily', 'select e.day, count(*) n, hll_agg(user_id) users from guidance.events e group by day',
                         follow => '1 day', or_replace => true);
SELECT pg_current_xact_id_if_assigned() IS NULL AS wrote_nothing;
COMMIT;
-- An option that is left out goes back to its default.
DELETE FROM events WHERE day = '2026-01-01';
SELECT hll_create_rollup('daily', :query, or_replace => true);
SELECT state(), 'daily_stored'::regclass::oid = :first;
-- A new query keeps the history, and one that would make it untrue is refused.
SELECT hll_create_rollup('daily', 'SELECT day, count(*) AS n, hll_agg(user_id) AS users, max(id) FROM events GROUP BY 1', or_replace => true);
SELECT state(), (SELECT max(max) FROM daily);
SELECT error_of($$SELECT hll_create_rollup('daily', 'SELECT day, count(*) AS n FROM events WHERE id > 5 GROUP BY 1', or_replace => true)$$);
-- Unlike hll_alter_rollup, it drops neither the history nor a column of it.
SELECT error_of(format('SELECT hll_create_rollup(''daily'', %L, history => %L, or_replace => true)', :query, history)) FROM unnest('{t, f}'::bool[]) history;
SELECT hll_alter_rollup('daily', :query);
-- A tier keeps the options that it started with.
\set tier 'SELECT hll_create_rollup(''total'', ''SELECT day, sum(n) AS n FROM daily GROUP BY 1'', or_replace => true)'
:tier;
BEGIN;
SELECT hll_alter_rollup('daily', history => false);
:tier;
SELECT sum(n) FROM total;
ROLLBACK;
SELECT hll_drop_rollup('total');
-- It takes up a table that has replaced its own, before or after that one is dropped.
CREATE TABLE new_events AS TABLE events;
ALTER TABLE events RENAME TO old_events;
ALTER TABLE new_events RENAME TO events;
SELECT hll_create_rollup('daily', :query, or_replace => true);
SELECT state();
SET client_min_messages = warning;
DROP TABLE events CASCADE;
RESET client_min_messages;
ALTER TABLE old_events RENAME TO events;
SELECT hll_create_rollup('daily', :query, or_replace => true);
INSERT INTO events (day) VALUES ('2026-01-05');
SELECT state();
SELECT hll_alter_rollup('daily', history => false);
SELECT state(), (SELECT count(*) FROM events);
CREATE TABLE tags (tag varchar(9), day date);
\set tagged 'SELECT hll_create_rollup(''tagged'', $$SELECT day FROM tags WHERE tag IN (''a'', ''b'') GROUP BY 1$$, or_replace => true)'
:tagged;
SELECT 'tagged_stored'::regclass::oid AS first \gset
:tagged;
SELECT 'tagged_stored'::regclass::oid = :first, hll_drop_rollup('tagged');
-- Only a roll-up is replaced, and only by its owner.
SELECT error_of(call), hint_of(call) FROM unnest(ARRAY['''daily'', %L', '''events'', %L', '''events'', %L, or_replace => true']) arguments,
  format('SELECT hll_create_rollup(' || arguments || ')', :query) call;
SET ROLE regress_other;
CREATE TABLE own (day date);
SELECT error_of($$SELECT hll_create_rollup('daily', 'SELECT day FROM own GROUP BY 1', or_replace => true)$$);
SET ROLE regress_newcomer;

-- scans counts each query that reads it, and nothing else.
SELECT hll_refresh_rollup('daily') >= 0;
BEGIN;
SELECT scans AS before FROM hll_rollups() \gset
SELECT count(*) FROM events;
SELECT count(*) FROM daily;
SELECT scans - :before FROM hll_rollups();
SELECT max(name), plan_of('SELECT count(*) FROM events')::text ~ 'HllRollupScan' FROM events;
INSERT INTO events (day) VALUES ('2026-01-05');
SELECT hll_refresh_rollup('daily');
SELECT scans - :before FROM hll_rollups();
-- Both halves of the view make one read, in batches too: 3.
SET LOCAL cpu_operator_cost = 10;
SELECT hll_count(hll_union_agg(users)) > 0, plan_of('SELECT hll_union_agg(users) FROM daily')::text ~ '"Reads": "pages"' FROM daily;
SELECT scans - :before FROM hll_rollups();
COMMIT;

-- Dropping a column that was added to a part undoes the fault. A change of query keeps TOAST's parameters too.
SELECT hll_alter_rollup('daily', history => true);
SELECT format('ALTER TABLE daily_%s ADD remark text', part) FROM unnest('{stored, pending, state}'::text[]) part \gexec
SELECT error_of($$INSERT INTO events (day) VALUES ('2026-01-05')$$);
SELECT format('ALTER TABLE daily_%s DROP remark', part) FROM unnest('{stored, pending, state}'::text[]) part \gexec
INSERT INTO events (day, user_id) VALUES ('2026-01-05', 1000);
UPDATE events SET user_id = 1001 WHERE id = 3;
DELETE FROM events WHERE day = '2026-01-02';
SELECT (SELECT sum(n) FROM daily), count(*), hll_count_distinct(user_id) FROM events;
SELECT hll_refresh_rollup('daily') > 0;
SELECT state(), count(*), plan_of('SELECT count(*) FROM events')::text ~ 'HllRollupScan' FROM events;
ALTER TABLE daily_stored SET (toast.autovacuum_enabled = false);
SELECT hll_alter_rollup('daily', :query);
SELECT sum(n), (SELECT t.reloptions FROM pg_class c JOIN pg_class t ON t.oid = c.reltoastrelid WHERE c.oid = 'daily_stored'::regclass) FROM daily;

-- Notices.
CREATE FUNCTION initial(name text) RETURNS text LANGUAGE sql IMMUTABLE RETURN left(name, 1);
SELECT hll_create_rollup('odd_keys', 'SELECT day, name, price, initial(name) FROM events GROUP BY 1, 2, 3, 4');
\set VERBOSITY terse
SELECT hll_create_rollup('large', 'SELECT day, id, count(*) FROM events GROUP BY 1, 2');
SELECT hll_create_rollup('small', 'SELECT day, user_id % 300, count(*) FROM events GROUP BY 1, 2');
\set VERBOSITY default

-- Each refusal names its own cause.
CREATE VIEW recent AS TABLE events;
CREATE FUNCTION unmarked(i int) RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN i; END';
\set SHOW_CONTEXT never
SELECT format('SELECT hll_create_rollup(''r'', %L)', query) FROM unnest(ARRAY[
  $$SELECT day, count(*) FROM events WHERE ts > now() - interval '7 days' GROUP BY 1$$,
  'SELECT day, count(*) FROM events WHERE day > current_date - 7 GROUP BY 1',
  $$SELECT to_char(ts, 'YYYY-MM'), count(*) FROM events GROUP BY 1$$,
  'SELECT ts::date, count(*) FROM events GROUP BY 1',
  $$SELECT date_trunc('month', day), count(*) FROM events GROUP BY 1$$,
  'SELECT concat(name, ts), count(*) FROM events GROUP BY 1',
  'SELECT name::date, count(*) FROM events GROUP BY 1',
  'SELECT day, count(*) FROM events WHERE random() < 0.5 GROUP BY 1',
  'SELECT unmarked(id), count(*) FROM events GROUP BY 1',
  'SELECT day, percentile_cont(0.5) WITHIN GROUP (ORDER BY id) FROM events GROUP BY 1',
  'SELECT day, array_agg(id ORDER BY id) FROM events GROUP BY 1',
  'SELECT day, sum(id ORDER BY id) FROM events GROUP BY 1',
  'SELECT day, sum(DISTINCT id) FROM events GROUP BY 1',
  'SELECT day, count(DISTINCT price) FROM events GROUP BY 1',
  'SELECT day, count(*) FROM events GROUP BY 1 ORDER BY 1',
  'SELECT day, count(*) FROM recent GROUP BY 1']) query \gexec

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA guidance CASCADE;
DROP ROLE regress_newcomer, regress_other;
