SET client_min_messages = error;
SET hll.auto_refresh = off;
SET TimeZone = 'UTC';
CREATE SCHEMA hll_test;
SET search_path = hll_test, public;
CREATE TABLE events (ts timestamptz NOT NULL, os text, who bigint);
CREATE FUNCTION some_events(first timestamptz, count int) RETURNS SETOF events LANGUAGE sql
  AS $$ SELECT first + i * interval '30 s', 'os' || i % 3, i % 5000 FROM generate_series(0, count - 1) i $$;
INSERT INTO events SELECT * FROM some_events('2020-01-02', 100000);
SELECT hll_create_rollup('daily', $$SELECT time_bucket('1 day', ts) AS day, os, count(*) AS n, hll_agg(who) AS users FROM events GROUP BY 1, 2$$);

CREATE FUNCTION rows_of(query text, rollups text, batching text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  PERFORM set_config('hll.enable_rollups', rollups, true), set_config('hll.enable_batching', batching, true);
  EXECUTE format('SELECT md5(string_agg(q::text, '''' ORDER BY q::text)) FROM (%s) q', query) INTO result;
  PERFORM set_config('hll.enable_rollups', 'on', true), set_config('hll.enable_batching', 'on', true);
  RETURN result;
END $$;
CREATE FUNCTION is_right(query text) RETURNS boolean LANGUAGE sql
  AS $$ SELECT rows_of(query, 'off', 'off') = ALL (ARRAY[rows_of(query, 'on', 'on'), rows_of(query, 'off', 'on')]) $$;
CREATE FUNCTION rollup_rows_in(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  RETURN coalesce(jsonb_path_query_first(plan, 'strict $.**."Rows From Roll-up"')::int, 0);
END $$;
-- The roll-up's events, those beyond the table's, and whether a query is right and uses it.
CREATE VIEW report AS
SELECT sum(n) AS events, sum(n) - (SELECT count(who + 0) FROM events) AS history,
       (SELECT status FROM hll_rollups() WHERE rollup = 'daily'::regclass), is_right(query), rollup_rows_in(query) > 0 AS routed
  FROM daily, (VALUES ($$SELECT time_bucket('1 week', ts), count(*), hll_agg(who) FROM events GROUP BY 1$$)) q(query) GROUP BY query;
CREATE PROCEDURE settle() LANGUAGE plpgsql AS $$
BEGIN
  FOR round IN 1..2 LOOP
    PERFORM hll_refresh_rollup('daily');
    COMMIT;
  END LOOP;
END $$;

-- Conversion. One period is partly history.
DELETE FROM events WHERE ts < '2020-01-03' AND who % 2 = 0;
SELECT FROM hll_refresh_rollup('daily');
SELECT FROM create_hypertable('events', 'ts', migrate_data => true);
INSERT INTO events VALUES ('2020-01-05 12:00', 'between', 1);
SELECT events, history, status, is_right FROM report;
CALL settle();
ANALYZE events;
TABLE report;

-- A new chunk puts only its own times in doubt.
INSERT INTO events SELECT * FROM some_events('2020-03-01', 1000);
COPY events FROM STDIN;
2020-01-03 10:00	copied	1
2020-04-03 10:00	copied	2
\.
TABLE report;
CALL settle();
TABLE report;
SELECT count(*) FILTER (WHERE tgenabled <> 'A') AS not_always FROM pg_trigger WHERE tgname LIKE 'daily_rollup%';

-- Compression, and changes to compressed rows.
ALTER TABLE events SET (timescaledb.compress, timescaledb.compress_segmentby = 'os');
SELECT count(compress_chunk(chunk)) > 5 AS compressed FROM show_chunks('events') chunk;
SELECT events, history, is_right FROM report;
CALL settle();
SELECT abs(new_distinct - 99561) < 3000 AS sees_compressed_rows FROM hll_analyze('events') WHERE column_name = 'ts';
-- Neither this setting nor a decompression after its snapshot makes a refresh take a chunk for empty.
SET timescaledb.enable_columnarscan = off;
SELECT FROM hll_rebuild_rollup('daily', $$day >= '2020-01-09'$$);
RESET timescaledb.enable_columnarscan;
\setenv PGDATABASE :DBNAME
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT FROM pg_class LIMIT 0;
\! psql -Xqc "SELECT FROM show_chunks('hll_test.events', newer_than => timestamptz '2020-01-22', older_than => timestamptz '2020-01-31') c, decompress_chunk(c)"
SELECT FROM hll_rebuild_rollup('daily', keep_history => true);
COMMIT;
SELECT FROM hll_rebuild_rollup('daily', $$day >= '2020-01-09'$$);
UPDATE events SET os = 'other' WHERE who = 7;
DELETE FROM events WHERE os = 'os1' AND ts >= '2020-03-01';
INSERT INTO events VALUES ('2020-01-20 12:00', 'late', 3);
SELECT events, history, is_right FROM report;
SELECT count(decompress_chunk(chunk, true)) AS decompressed FROM show_chunks('events', older_than => timestamptz '2020-01-17') chunk;
CALL settle();
TABLE report;
SELECT NOT EXISTS (SELECT time_bucket('1 day', ts), os, count(*), hll_agg(who) FROM events WHERE ts >= '2020-01-03' AND ts < '2020-03-01' AND who + 0 >= 0 GROUP BY 1, 2
                   EXCEPT TABLE daily) AS equals_its_query;

-- The worker waits to mend a chunk's triggers, while compression takes ever stronger locks on it.
CREATE FUNCTION makes_worker_wait() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
  FOR i IN 1 .. 500 LOOP
    PERFORM pg_stat_clear_snapshot(), pg_sleep(0.02) FROM hll_rollups();
    IF EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'hll refresh' AND wait_event_type = 'Lock') THEN RETURN true; END IF;
  END LOOP;
  RETURN false;
END $$;
SELECT chunk FROM show_chunks('events', older_than => timestamptz '2020-01-17') chunk LIMIT 1 \gset
ALTER TABLE events ENABLE TRIGGER USER;
BEGIN;
LOCK :chunk IN EXCLUSIVE MODE;
\! psql -XAtc "SELECT hll_test.makes_worker_wait()"
SELECT compress_chunk(:'chunk') = :'chunk'::regclass AS compressed;
COMMIT;
CALL settle();
TABLE report;

-- Retention, and a chunk that is attached with its rows.
SELECT count(*) AS dropped FROM drop_chunks('events', older_than => timestamptz '2020-01-09');
TABLE report;
CREATE TABLE loaded (LIKE events);
INSERT INTO loaded SELECT * FROM some_events('2020-06-04', 500);
CALL attach_chunk('events', 'loaded', '{"ts": ["2020-06-04 00:00+00", "2020-06-11 00:00+00"]}');
TABLE report;
CALL settle();
CALL detach_chunk('loaded');
INSERT INTO loaded VALUES ('2020-06-05', 'away', 1);
CALL settle();
TABLE report;

-- A chunk that no refresh has seen is truncated, and another is split. Only the first adds history: 300 events.
INSERT INTO events SELECT * FROM some_events('2020-08-01', 300);
SELECT format('TRUNCATE %s', chunk) AS statement FROM show_chunks('events', newer_than => timestamptz '2020-07-20') chunk \gset
:statement;
SELECT chunk AS split FROM show_chunks('events', newer_than => timestamptz '2020-01-09', older_than => timestamptz '2020-01-17') chunk \gset
CALL split_chunk(:'split', split_at => '2020-01-12 12:00');
INSERT INTO events VALUES ('2020-01-12 18:00', 'between', 1), ('2020-01-12 06:00', 'between', 1);
SELECT events, history, status, is_right FROM report;
CALL settle();
TABLE report;

-- Every form of time_bucket gives the stock plan's result, also where clocks change.
INSERT INTO events SELECT * FROM some_events('2020-03-27', 12000);
SELECT bucket, is_right(query), rollup_rows_in(query) > 0 AS routed
  FROM unnest(ARRAY[$$'1 month', ts$$, $$'2 days', ts, origin => '2020-01-01'::timestamptz$$, $$'1 day', ts, interval '6 hours'$$, $$'1 week', ts, 'UTC'$$,
                    $$'45 minutes', ts, 'Europe/London'$$, $$'1 day', ts, 'Europe/London', "offset" => interval '90 minutes'$$, $$'1 week', ts::date$$]) bucket,
       format('SELECT time_bucket(%s), count(*), hll_agg(who) FROM events GROUP BY 1', bucket) query;
SELECT FROM hll_drop_rollup('daily', cascade => true);
SELECT count(*) AS triggers FROM pg_trigger WHERE tgname LIKE 'daily_rollup%';
DROP TABLE events CASCADE;
DROP SCHEMA hll_test CASCADE;
