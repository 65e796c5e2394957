-- hll_suggest_rollups. Each suggestion is created, and then judged by the plans, results and sizes.
CREATE ROLE regress_analyst;
CREATE ROLE regress_visitor;
CREATE SCHEMA advice AUTHORIZATION regress_analyst;
GRANT USAGE ON SCHEMA advice TO PUBLIC;
SET search_path = advice, public;
SET ROLE regress_analyst;
SET TimeZone = 'America/New_York';
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION dice(i int, salt int) RETURNS int LANGUAGE sql RETURN hashint8(i::bigint * salt) & 2147483647;
-- A city has one country, and a visit has about eight events.
CREATE TABLE events AS
SELECT timestamptz '2026-01-01 00:00+00' + i * interval '40 seconds' AS ts, dice(i / 8, 1) % 30000 AS user_id, md5((i / 8)::text)::uuid AS visit,
       dice(i / 8, 3) % 40 AS city, 'c' || dice(i / 8, 3) % 40 / 4 AS country, (ARRAY['view', 'view', 'cart', 'buy'])[1 + dice(i, 5) % 4] AS name,
       '/p/' || dice(i, 7) % 50000 AS page, dice(i, 11) % 5000 AS ms, (dice(i, 13) % 1000 / 10.0)::numeric(6, 1) AS price,
       jsonb_build_object('os', (ARRAY['ios', 'web'])[1 + dice(i / 8, 17) % 2], 'n', i % 7) AS props
  FROM generate_series(1, 200000) i;
CREATE INDEX ON events (ts);
CREATE TABLE countries AS SELECT 'c' || i AS code, 'region ' || i % 3 AS region FROM generate_series(0, 9) i;
CREATE TABLE users AS SELECT i AS id, i % 3 AS plan FROM generate_series(0, 29999) i;
CREATE VIEW purchases AS SELECT * FROM events WHERE name = 'buy';
ANALYZE events, countries, users;

CREATE FUNCTION rollups_in(query text) RETURNS text[] LANGUAGE sql AS $$
  SELECT array_agg(name #>> '{}') FROM jsonb_path_query(plan_of(query), 'strict $.** ? (exists (@."Roll-up"))."Roll-up"') name $$;

-- Creates what is suggested. Gives what is wrong with it, and the reasons for the queries that it leaves out.
CREATE FUNCTION try(source regclass, queries text[], budget float8 DEFAULT 0.25) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  advice record;
  created regclass;
  query text;
  real record;
  promised text[] := '{}';
  expected_bytes float8 := 0;
  routed text;
BEGIN
  FOR advice IN SELECT * FROM hll_suggest_rollups(source, queries, budget) LOOP
    IF advice.statement IS NULL THEN
      RETURN NEXT format('%s: %s', advice.queries, regexp_replace(advice.reason, '\d+( groups| [kM]B| bytes)', 'N\1', 'g'));
      CONTINUE;
    END IF;
    EXECUTE advice.statement INTO created;
    EXECUTE format('SELECT (SELECT count(*) FROM %s) AS groups, bytes, history FROM hll_rollups() WHERE rollup = $1', created) INTO real USING created;
    IF real.history OR abs(ln(advice.groups::float8 / real.groups)) > ln(1.5) OR abs(ln(advice.bytes::float8 / real.bytes)) > ln(1.5) THEN
      RETURN NEXT format('WRONG: %s is %s', advice, real);
    END IF;
    expected_bytes := expected_bytes + advice.bytes;
    promised := promised || ARRAY(SELECT queries[i] FROM unnest(advice.queries) i);
  END LOOP;
  IF expected_bytes > budget * (SELECT sum(pg_table_size(oid)) FROM pg_class WHERE oid = source OR oid IN (SELECT relid FROM pg_partition_tree(source))) THEN
    RETURN NEXT 'OVER BUDGET';
  END IF;
  FOREACH query IN ARRAY promised LOOP
    CONTINUE WHEN query ~ '\$\d';
    IF rollups_in(query) IS NULL THEN RETURN NEXT 'NOT ROUTED: ' || query; END IF;
    routed := outcome_of(query);
    SET LOCAL hll.enable_rollups = off;
    IF routed <> outcome_of(query) OR routed !~ '^\d+ rows' THEN RETURN NEXT 'DIFFERENT: ' || query; END IF;
    SET LOCAL hll.enable_rollups = on;
  END LOOP;
  RETURN NEXT format('%s served', (SELECT count(DISTINCT q) FROM unnest(promised) q));
END $$;
CREATE PROCEDURE drop_rollups() LANGUAGE sql AS 'SELECT hll_drop_rollup(rollup) FROM hll_rollups()';
CREATE FUNCTION query_for(query text) RETURNS text LANGUAGE sql
  AS $f$ SELECT coalesce(substring(statement FROM '\$\$(.*)\$\$'), reason) FROM hll_suggest_rollups('events', ARRAY[query], 1) $f$;

-- A dashboard. It gets several narrow roll-ups, and a second call finds nothing to add.
CREATE TABLE dashboard AS SELECT ARRAY[
  'SELECT count(DISTINCT user_id) FROM events',
  $$SELECT ts::date, count(DISTINCT user_id), count(*) FROM events WHERE ts >= '2026-01-15' GROUP BY 1$$,
  $$SELECT country, city, sum(price), avg(price), max(ms) FROM events GROUP BY ROLLUP (1, 2)$$,
  $$SELECT date_trunc('week', ts), count(DISTINCT CASE WHEN name = 'cart' THEN user_id END),
           count(DISTINCT user_id) FILTER (WHERE name = 'buy') FROM events GROUP BY 1$$,
  $$SELECT props ->> 'os', count(DISTINCT visit) FROM events WHERE page LIKE '/p/1%' OR ms > 4000 GROUP BY 1$$,
  'SELECT region, count(DISTINCT user_id) FROM events JOIN countries ON code = country GROUP BY 1',
  'SELECT extract(hour FROM ts), count(*) FROM purchases GROUP BY 1',
  $$WITH e AS (SELECT * FROM events) SELECT (SELECT count(DISTINCT user_id) FROM e WHERE name = 'buy'), (SELECT min(ts) FROM e WHERE city = 3)$$,
  'SELECT DISTINCT country FROM events'] AS queries;
SELECT count(*) BETWEEN 2 AND 8, max(groups) < 20000 FROM dashboard d, hll_suggest_rollups('events', d.queries);
SELECT count(*) AS created_so_far FROM hll_rollups();
SELECT try('events', queries) FROM dashboard;
SELECT count(statement), count(*) FILTER (WHERE reason ~ '^the roll-up events_by_\w+ serves it already$')
  FROM dashboard d, hll_suggest_rollups('events', d.queries);
CALL drop_rollups();

-- With little room, the largest roll-ups are left out.
SELECT count(statement) > 0, sum(bytes) <= 0.02 * pg_table_size('events'), bool_and(reason ~ 'the budget has .* left; raise it'), count(reason) > 0
  FROM dashboard d, hll_suggest_rollups('events', d.queries, 0.02);

-- No more than eight, even for queries that have nothing in common.
SELECT count(statement), count(*) FILTER (WHERE reason ~ '8 others gain more') > 0 FROM hll_suggest_rollups('events',
  ARRAY(SELECT format('SELECT user_id %% %s, count(*) FROM events GROUP BY 1', 1000 + i) FROM generate_series(1, 12) i), 1);

-- What a single query gets.
SELECT query_for(query) FROM unnest(ARRAY[
  -- A filter on a column serves its other values too, and that key comes first.
  $$SELECT count(*) FROM events WHERE country = 'c1' AND ms > 100$$,
  $$SELECT (ts AT TIME ZONE 'Asia/Kolkata')::date, hll_count_distinct(page) FROM events GROUP BY 1$$,
  $$SELECT floor(extract(epoch FROM ts) / 3600), sum(ms::bigint), count(ts) FROM events GROUP BY 1$$,
  'SELECT plan, count(DISTINCT id) FROM users JOIN events ON user_id = id GROUP BY 1',
  'SELECT sum(DISTINCT city) FROM events',
  -- As an application or pg_stat_statements has them.
  'SELECT name, count(DISTINCT user_id) FROM events WHERE ts BETWEEN $1 AND $2 AND country = ANY ($3) GROUP BY 1 LIMIT $4',
  'SELECT date_trunc($1, ts AT TIME ZONE $2), count($3), sum(CASE WHEN name = $4 THEN $5 ELSE $6 END) FROM events
    WHERE ts < now() - interval $7 AND ts > timestamp with time zone $8 GROUP BY date_trunc($9, ts AT TIME ZONE $10)',
  $$SELECT extract($1 FROM ts), count(*) FROM events /* interval $2 */ GROUP BY 1$$ ]) query;
SELECT statement FROM hll_suggest_rollups('events', ARRAY[$$SELECT count(*) FROM events WHERE page LIKE 'count($1) $'' $'$$]);
SET hll.approximate_count_distinct = on;
SELECT query_for('SELECT country, count(DISTINCT visit) FROM events GROUP BY 1');
RESET hll.approximate_count_distinct;

-- A key that makes a set needless, and one that a policy needs.
SELECT query_for('SELECT city, count(DISTINCT city) FROM events GROUP BY 1');
BEGIN;
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON events USING (EXISTS (SELECT FROM countries WHERE code = country AND region = current_user));
SELECT query_for('SELECT name, count(*) FROM events GROUP BY 1');
ROLLBACK;

-- Of two joined tables' roll-ups, the one with the cheaper plan is taken.
BEGIN;
SELECT hll_create_rollup('plans', 'SELECT plan, count(DISTINCT id) FROM users GROUP BY 1'),
       hll_create_rollup('visitors', 'SELECT name, count(DISTINCT user_id) FROM events GROUP BY 1');
SELECT rollups_in('SELECT plan, count(DISTINCT id) FROM users JOIN events ON user_id = id GROUP BY 1');
ROLLBACK;

-- Queries that nothing serves. None of them runs.
CREATE TABLE calls (i int);
CREATE FUNCTION note_call() RETURNS int LANGUAGE sql VOLATILE AS 'INSERT INTO calls VALUES (1) RETURNING 1';
CREATE FUNCTION sly() RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN note_call(); END';
SELECT try('events', ARRAY[
  'SELECT stddev(ms) FROM events', 'SELECT ts, count(*) FROM events GROUP BY 1', 'SELECT page, ms, count(*) FROM events GROUP BY 1, 2',
  $$SELECT (props ->> 'n')::int, count(*) FROM events GROUP BY 1$$, 'SELECT props ->> $1, count(*) FROM events GROUP BY 1',
  $$SELECT count(*) FROM events WHERE ts BETWEEN '2026-01-05' AND '2026-01-05 00:10'$$,
  'SELECT * FROM events', 'SELECT count(*) FROM users', 'SELECT count(*) FROM (SELECT * FROM events LIMIT 10) e',
  'SELECT count(*) FROM events WHERE ms > note_call()', 'SELECT count(*) FROM events WHERE ms > sly()',
  'SELECT count(*) FROM (SELECT * FROM events WHERE city <> 0 OFFSET 0) e WHERE 6 / city > 1',
  'DELETE FROM events', 'SELECT 1; DROP TABLE events', 'SELECT count(*) INTO copy FROM events', 'SELECT count(*) FROM nowhere', 'SELEC', '',
  $$SELECT page ~ '(', count(*) FROM events GROUP BY 1$$, $$SELECT count(*) FROM events WHERE props::text LIKE 'zz\'$$,
  $$SELECT avg(ms * interval '1 s') FROM events$$]);
SELECT count(*) FROM calls;

-- Sizes from a thin sample: correlated keys, ids that repeat within a visit, sparse ids and sketches.
CREATE TABLE wide (day date, city int, country int, user_id bigint, sparse bigint, name text) PARTITION BY RANGE (day);
CREATE TABLE wide_old PARTITION OF wide FOR VALUES FROM (MINVALUE) TO ('2026-02-01');
CREATE TABLE wide_new PARTITION OF wide DEFAULT;
INSERT INTO wide SELECT date '2026-01-01' + i / 4000, dice(i / 10, 1) % 300, dice(i / 10, 1) % 300 / 10, dice(i / 10, 3) % 100000,
                        hashint8extended(i / 3, 0), 'user ' || floor(50000 ^ (dice(i, 5) / 2147483648.0::float8)) FROM generate_series(0, 299999) i;
ANALYZE wide;
SET maintenance_work_mem = '1MB';
SELECT try('wide', ARRAY[query], 1) FROM unnest(ARRAY[
  'SELECT city, country, count(DISTINCT user_id) FROM wide GROUP BY 1, 2', 'SELECT count(DISTINCT sparse) FROM wide',
  'SELECT day, count(DISTINCT name) FROM wide GROUP BY 1', 'SELECT day, country, hll_count_distinct(sparse) FROM wide GROUP BY 1, 2']) query;
RESET maintenance_work_mem;
CALL drop_rollups();

-- Names and literals stay text, also for a table outside the search path that has no time.
CREATE TABLE "odd; ""table" AS SELECT i % 5 AS "select", 'it''s $$' || i AS "a ""b""", i % 1000 AS hll_events FROM generate_series(1, 100000) i;
ANALYZE "odd; ""table";
SELECT try('"odd; ""table"', ARRAY[$q$SELECT "select", count(DISTINCT hll_events) FROM "odd; ""table" WHERE "a ""b""" LIKE 'it''s $$1%' GROUP BY 1$q$,
                                   'SELECT hll_events, count(*) FROM "odd; ""table" GROUP BY 1']);
CALL drop_rollups();
SET search_path = pg_catalog;
SELECT statement FROM public.hll_suggest_rollups('advice."odd; ""table"', '{"SELECT count(*) FROM advice.\"odd; \"\"table\""}') \gset
\echo :statement
:statement;
SET search_path = advice, public;
CALL drop_rollups();

-- Bad arguments, and rights.
CREATE TABLE empty (LIKE events);
SELECT reason FROM hll_suggest_rollups('empty', '{"SELECT count(DISTINCT user_id) FROM empty"}');
SELECT count(*) FROM hll_suggest_rollups('events', '{}');
SELECT error_of(format('SELECT hll_suggest_rollups(%s)', arguments)) FROM unnest(ARRAY[
  'NULL', $$'events'$$, $$'purchases', '{}'$$, $$0, '{}'$$, $$'events', '{NULL}'$$, $$'events', '{}', 25$$, $$'events', '{}', 'NaN'$$,
  $$'events', array_fill('SELECT 1'::text, '{1001}')$$]) arguments;
\set ask 'SELECT count(statement) FROM hll_suggest_rollups(''events'', ''{"SELECT count(DISTINCT user_id) FROM events"}'')'
SET ROLE regress_visitor;
SELECT error_of(:'ask');
SET ROLE regress_analyst;
GRANT SELECT ON events TO regress_visitor;
SET ROLE regress_visitor;
BEGIN READ ONLY;
:ask;
COMMIT;
SET ROLE regress_analyst;
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
SET ROLE regress_visitor;
SELECT error_of(:'ask');

RESET ROLE;
DROP SCHEMA advice CASCADE;
DROP ROLE regress_analyst, regress_visitor;
