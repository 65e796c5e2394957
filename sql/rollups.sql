-- Roll-ups, each compared with its query over a log of the table's rows and its history.
CREATE ROLE regress_owner;
CREATE SCHEMA rolled AUTHORIZATION regress_owner;
SET ROLE regress_owner;
SET search_path = rolled, public;

CREATE TABLE events (id int PRIMARY KEY, ts timestamptz, os text, user_id int, seconds int, note text);
CREATE TABLE log (LIKE events);
CREATE FUNCTION arrivals(low int, high int) RETURNS SETOF log LANGUAGE sql AS $$
  SELECT i, timestamptz '2026-01-01 UTC' + i % 97 * interval '1 hour', (ARRAY['android', 'ios'])[i % 3],
         nullif(i * 7 % 9001, 5), i % 50, '' FROM generate_series(low, high) i $$;
\set query 'SELECT (ts AT TIME ZONE ''UTC'')::date AS day, os, count(*) AS plays, count(user_id) AS known, sum(seconds) AS seconds, sum(seconds / 7.0) AS weeks, min(ts) AS first, max(os || seconds) AS label, avg(seconds) AS mean, avg(seconds * interval ''1 s'') FILTER (WHERE id > 9) AS span, bool_and(seconds > 0) AS played, bool_or(seconds = 49) AS finished, hll_agg(user_id) AS users, hll_agg(user_id, 10) FILTER (WHERE seconds > 48) AS patient, hll_agg(user_id)::hll(12) AS coarse, hll_add_agg(hll_hash_integer(user_id)) AS old, hll_redis_agg(user_id::text) AS redis, hll_union_agg(hll_of(id)) AS ids FROM events WHERE seconds <> 13 GROUP BY 1, 2'
SELECT replace(:'query', 'FROM events', 'FROM log') AS logged \gset
CREATE VIEW truth AS :logged;
CREATE FUNCTION agrees(rollup text DEFAULT 'daily') RETURNS boolean LANGUAGE sql
  AS $$ SELECT outcome_of('TABLE ' || rollup) = outcome_of('TABLE truth') AND outcome_of('TABLE truth') ~ '^[1-9][0-9]* rows' $$;
CREATE PROCEDURE arrive(low int, high int) LANGUAGE sql
  AS 'INSERT INTO events SELECT * FROM arrivals(low, high); INSERT INTO log SELECT * FROM arrivals(low, high)';

CALL arrive(1, 30000);
SELECT hll_create_rollup('daily', :'query');
SELECT agrees(), hll_refresh_rollup('daily') AS folded;
CALL arrive(30001, 35000);
CALL arrive(35001, 35001);
SELECT agrees();
SELECT hll_refresh_rollup('daily') AS folded_of_4901, agrees();
SELECT count(*) AS pending FROM daily_pending;

-- Other ways in, NULL keys and late events.
COPY events (id, ts, os, user_id, seconds) FROM STDIN;
40001	\N	\N	1	1
40002	2020-01-01 00:00+00	ios	\N	2
\.
INSERT INTO events SELECT * FROM arrivals(34990, 35010) ON CONFLICT DO NOTHING;
INSERT INTO events SELECT * FROM arrivals(35005, 35020) ON CONFLICT (id) DO UPDATE SET note = 'again';
WITH a AS (INSERT INTO events SELECT * FROM arrivals(35021, 35030)) INSERT INTO events SELECT * FROM arrivals(35031, 35040);
BEGIN;
INSERT INTO events SELECT * FROM arrivals(35041, 35050);
SAVEPOINT s;
INSERT INTO events SELECT * FROM arrivals(35051, 39000);
SELECT hll_refresh_rollup('daily') > 0 AS folded;
ROLLBACK TO s;
SELECT error_of('INSERT INTO events SELECT * FROM arrivals(36000, 40001)');
SET LOCAL hll.enable_batching = off;
SET LOCAL work_mem = '64kB';
SET LOCAL TimeZone = 'Asia/Tokyo';
SELECT FROM hll_set_defaults(8, 4, 0, 0);
INSERT INTO events SELECT * FROM arrivals(35051, 39000);
SELECT FROM hll_set_defaults(11, 5, -1, 1);
COMMIT;
INSERT INTO log SELECT * FROM events WHERE id > 35001;
SELECT agrees();
SELECT hll_refresh_rollup('daily') > 0 AS folded, agrees();

-- An update is followed, and one of other columns leaves nothing pending.
UPDATE events SET note = 'seen', os = os WHERE id < 10;
SELECT count(*) AS pending FROM daily_pending;
UPDATE events SET os = 'web', seconds = NULL WHERE id = 1;
UPDATE log SET os = 'web', seconds = NULL WHERE id = 1;
INSERT INTO events SELECT * FROM arrivals(2, 3) ON CONFLICT (id) DO UPDATE SET ts = events.ts + '2 days', user_id = NULL;
UPDATE log SET ts = ts + '2 days', user_id = NULL WHERE id IN (2, 3);
SELECT agrees();
SELECT hll_rebuild_rollup('daily', $$day = '2026-01-01'$$) = (SELECT sum(plays) FROM truth WHERE day = '2026-01-01') AS recounted;
SELECT agrees();

-- History outlives the events, unless it is given up on purpose.
DELETE FROM events WHERE ts < '2026-01-02 UTC' OR user_id = 77;
SELECT agrees();
SELECT error_of($$SELECT hll_rebuild_rollup('daily')$$), agrees();
SELECT hll_rebuild_rollup('daily', $$day >= '2026-01-02'$$, allow_fewer => true) > 0 AS recounted;
DELETE FROM log WHERE ts >= '2026-01-02 UTC' AND user_id = 77;
SELECT agrees();
TRUNCATE events;
SELECT hll_alter_rollup('daily', follow => '0');
CALL arrive(1, 10);
SELECT agrees();
SELECT error_of(format('SELECT hll_rebuild_rollup(%L, %L)', 'daily', condition))
  FROM unnest(ARRAY['plays > 1', 'random() < 2', 'true; DROP TABLE log', 'true LIMIT 1', 'nowhere', ' ']) condition;

-- A second one, filled later, with odd names.
TRUNCATE events;
INSERT INTO events SELECT * FROM arrivals(1, 100);
SELECT hll_create_rollup('"Odd ""name''; %s"', 'SELECT os AS "a""b", count(*) AS c1, sum(id) AS events FROM events GROUP BY 1', fill => false);
INSERT INTO events SELECT * FROM arrivals(101, 103);
SELECT * FROM "Odd ""name'; %s" ORDER BY 1;
SELECT hll_rebuild_rollup('"Odd ""name''; %s"');
SELECT * FROM "Odd ""name'; %s" ORDER BY 1;
SELECT hll_drop_rollup('"Odd ""name''; %s"');
INSERT INTO log SELECT * FROM events;
SELECT agrees();

-- Renames are followed. What it needs cannot be dropped.
ALTER TABLE events RENAME TO plays;
ALTER TABLE plays RENAME user_id TO visitor;
ALTER VIEW daily RENAME TO renamed;
ALTER TABLE daily_stored RENAME TO kept;
INSERT INTO plays SELECT * FROM arrivals(200, 300);
INSERT INTO log SELECT * FROM arrivals(200, 300);
SELECT hll_refresh_rollup('renamed') > 0 AS folded, agrees('renamed');
SELECT error_of(statement) FROM unnest(ARRAY[
  'ALTER TABLE plays DROP visitor', 'ALTER TABLE plays ALTER visitor TYPE text', 'DROP TABLE plays', 'DROP VIEW renamed',
  $$SELECT hll_refresh_rollup('truth')$$, 'SELECT hll_drop_rollup(NULL)']) statement;

-- A writer needs only INSERT, and a reader only SELECT. Neither's search_path matters.
RESET ROLE;
CREATE ROLE regress_writer;
CREATE ROLE regress_reader;
CREATE SCHEMA hostile AUTHORIZATION regress_writer;
GRANT USAGE ON SCHEMA rolled TO regress_writer, regress_reader;
GRANT INSERT ON plays TO regress_writer;
GRANT SELECT ON renamed TO regress_reader;
SET ROLE regress_writer;
CREATE FUNCTION hostile.timezone(text, timestamptz) RETURNS timestamp LANGUAGE sql AS 'SELECT NULL::timestamp';
SET search_path = hostile, pg_catalog, rolled, public;
INSERT INTO plays SELECT * FROM arrivals(301, 310);
SELECT error_of(statement) FROM unnest(ARRAY[
  'TABLE renamed', 'TABLE daily_pending', 'TABLE daily_state', 'TABLE daily_query', $$SELECT hll_refresh_rollup('renamed')$$,
  $$SELECT hll_drop_rollup('renamed')$$,
  $$SELECT hll_create_rollup('mine', 'SELECT os, count(*) FROM plays GROUP BY 1')$$]) statement;
SET search_path = rolled, public;
SET ROLE regress_reader;
SELECT sum(plays) > 0 AS reads FROM renamed;
SET ROLE regress_owner;
INSERT INTO log SELECT * FROM arrivals(301, 310);
SELECT agrees('renamed');

-- Dropping the source leaves the history.
SET client_min_messages = warning;
DROP TABLE plays CASCADE;
SELECT agrees('renamed'), error_of($$SELECT hll_refresh_rollup('renamed')$$);
SELECT hll_drop_rollup('renamed');

-- Partitions: named in a write, made later, with other column orders, and dropped.
TRUNCATE log;
CREATE TABLE events (LIKE log) PARTITION BY RANGE (id);
CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (1000);
INSERT INTO log SELECT i, timestamptz '2026-01-01 UTC' + i % 5 * interval '1 day', 'ios', i, i % 50 FROM generate_series(1, 3999) i;
INSERT INTO events SELECT * FROM log WHERE id < 500;
SELECT hll_create_rollup('daily', :'query'),
       hll_create_rollup('by_os', 'SELECT os, count(*) FROM events GROUP BY 1');
CREATE TABLE later PARTITION OF events FOR VALUES FROM (1000) TO (3000) PARTITION BY HASH (id);
CREATE TABLE later0 PARTITION OF later FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE later1 (note text, seconds int, user_id int, os text, ts timestamptz, id int NOT NULL);
ALTER TABLE later ATTACH PARTITION later1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO early SELECT * FROM log WHERE id BETWEEN 500 AND 999;
INSERT INTO later SELECT * FROM log WHERE id BETWEEN 1000 AND 1999;
INSERT INTO events SELECT * FROM log WHERE id BETWEEN 2000 AND 2999;
CREATE TABLE loaded (LIKE log);
INSERT INTO loaded SELECT * FROM log WHERE id >= 3000;
\c -
SET ROLE regress_owner;
SET search_path = rolled, public;
ALTER TABLE events ATTACH PARTITION loaded FOR VALUES FROM (3000) TO (4000);
SELECT agrees();
SELECT hll_refresh_rollup('daily') > 0 AS folded, hll_refresh_rollup('by_os') > 0 AS folded, agrees();
SELECT count(*) AS pending_before FROM daily_pending;
INSERT INTO loaded SELECT 3999, ts, os, user_id, seconds FROM log WHERE id < 1000;
INSERT INTO log SELECT 3999, ts, os, user_id, seconds FROM log WHERE id < 1000;
SELECT count(*) AS one_for_each_group FROM daily_pending;
-- Moves between partitions, also under a foreign key, and where a trigger drops the row on its way.
CREATE TABLE keyed (id int PRIMARY KEY, os text) PARTITION BY RANGE (id);
CREATE TABLE keyed_low PARTITION OF keyed FOR VALUES FROM (0) TO (10);
CREATE TABLE keyed_high (os text, id int NOT NULL);
ALTER TABLE keyed ATTACH PARTITION keyed_high FOR VALUES FROM (10) TO (99);
CREATE TABLE referring (id int REFERENCES keyed);
SELECT hll_create_rollup('by_key', 'SELECT os, count(*) FROM keyed GROUP BY 1');
INSERT INTO keyed VALUES (1, 'a'), (2, 'a'), (11, 'b');
UPDATE keyed SET id = CASE id WHEN 1 THEN 12 ELSE 3 END, os = 'c' WHERE id <> 2;
SELECT * FROM by_key ORDER BY 1;
SELECT hll_kind, os, sum(count) FROM by_key_pending GROUP BY 1, 2 ORDER BY 1, 2;
UPDATE events SET id = id + 1000, os = 'web' WHERE id < 10;
UPDATE log SET id = id + 1000, os = 'web' WHERE id < 10;
CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER skip BEFORE INSERT ON later FOR EACH ROW EXECUTE FUNCTION skip();
UPDATE events SET id = id + 1000 WHERE id = 10;
DELETE FROM log WHERE id = 10;
SELECT agrees();
-- A rebuild in the middle of a statement that writes.
WITH new AS (INSERT INTO early (id, os) VALUES (1, 'web') RETURNING 1) SELECT hll_rebuild_rollup('by_os') FROM new;
INSERT INTO log (id, os) VALUES (1, 'web');
SELECT hll_drop_rollup('daily');
DROP TABLE early;
ALTER TABLE events DETACH PARTITION loaded;
INSERT INTO loaded TABLE log;
TRUNCATE loaded;
ALTER TABLE events ATTACH PARTITION loaded FOR VALUES FROM (3000) TO (4000);
SELECT os, count, (SELECT count(*) FROM log WHERE log.os = by_os.os) AS logged FROM by_os ORDER BY 1;
SELECT hll_drop_rollup('by_os');
SELECT (SELECT count(*) FROM pg_trigger WHERE tgrelid = 'events'::regclass) AS triggers,
       (SELECT count(*) FROM pg_index WHERE indrelid = 'events'::regclass) AS indexes;

-- A writer's output settings do not split a group.
CREATE TABLE readings (bytes bytea, value float8);
SELECT hll_create_rollup('spelled', 'SELECT bytes::text, value::text, count(*) FROM readings GROUP BY 1, 2');
INSERT INTO readings VALUES ('a', 0.1::float8 + 0.2);
SET bytea_output = escape;
SET extra_float_digits = 0;
INSERT INTO readings TABLE readings;
TABLE spelled;

-- An error in the query names it. Once CASCADE has taken the query, a drop still leaves nothing.
SELECT hll_create_rollup('ratios', 'SELECT 1 / value AS ratio, count(*) FROM readings GROUP BY 1'), hll_drop_rollup('spelled');
INSERT INTO readings VALUES ('a', 0);
SET client_min_messages = warning;
ALTER TABLE readings DROP value CASCADE;
SELECT hll_drop_rollup('ratios');
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'readings'::regclass;

-- A dense sketch stays in its row, and a WHERE on the first key uses its index.
CREATE TABLE visits AS SELECT date '2026-01-01' + least(i, 1000) AS day, i FROM generate_series(1, 60000) i;
SELECT hll_create_rollup('visitors', 'SELECT day, hll_agg(i) AS users FROM visits GROUP BY 1');
SELECT (SELECT max(length(users::bytea)) > 6000 FROM visitors) AS dense, pg_relation_size(reltoastrelid) AS toasted
  FROM pg_class WHERE relname = 'visitors_stored';
SELECT DISTINCT scan ->> 'Node Type' AS scan FROM jsonb_path_query(plan_of($$SELECT * FROM visitors WHERE day = '2026-02-01'$$),
  'strict $.** ? (@."Relation Name" == "visitors_stored")') scan;

SELECT hll_refresh_rollup('visitors');
SELECT query, scan ->> 'Node Type' AS scan, (scan -> 'Actual Rows')::float8 AS rows
  FROM unnest(ARRAY['SELECT max(day) FROM visitors', 'SELECT * FROM visitors ORDER BY day DESC LIMIT 10']) query,
       jsonb_path_query(plan_of(query, 'ANALYZE'), 'strict $.** ? (@."Relation Name" == "visitors_stored")') scan;

-- History moves to a roll-up with fewer keys. Rows without their bookkeeping are refused.
INSERT INTO visits VALUES ('2026-01-02', 60001);
TRUNCATE visits;
SELECT hll_refresh_rollup('visitors');
\set whole 'SELECT hll_create_rollup(''whole'', ''SELECT day IS NULL AS undated, hll_agg(i)::hll(12, compact) AS users FROM visits GROUP BY 1'', fill => false)'
CREATE TABLE whole_stored ();
:whole;
DROP TABLE whole_stored;
:whole;
SELECT error_of('INSERT INTO whole_pending SELECT false, users, hll_events FROM visitors_stored');
INSERT INTO whole_pending
SELECT false, users, hll_events, hll_events, hll_earliest, hll_latest, hll_origin, hll_stamp, hll_moment, hll_leaf, hll_protected, hll_shown, hll_kind
  FROM visitors_stored;
SELECT hll_refresh_rollup('whole');
SELECT users::bytea = ids(1, 60001)::hll(12, compact)::bytea AS same FROM whole;

-- Keys of any length, and of a domain over an enum. Names that the bookkeeping has too.
CREATE TYPE size AS ENUM ('s', 'l');
CREATE DOMAIN sized AS size NOT NULL;
CREATE TABLE odd (n numeric, size sized, amount numeric, price money);
SELECT hll_create_rollup('odds', 'SELECT n AS hll_kind, size AS kind, sum(amount) AS hll_count_3, sum(price) AS latest FROM odd GROUP BY 1, 2');
INSERT INTO odd SELECT string_agg(abs(hashint4(i))::text, '')::numeric, 's', 1, 1 FROM generate_series(1, 1000) i;
INSERT INTO odd VALUES (1, 'l', 'infinity', 2), (1, 'l', 5, NULL), (2, 'l', NULL, NULL), (2, 'l', 7, 3);
SELECT hll_refresh_rollup('odds');
-- Infinity cannot be subtracted from a sum, and a sum without values is NULL.
DELETE FROM odd WHERE amount = 'infinity';
UPDATE odd SET amount = NULL, price = NULL WHERE n = 2;
SELECT length(hll_kind::text) > 9000 AS long, kind, hll_count_3, latest::numeric FROM odds ORDER BY hll_kind;
SELECT hll_rebuild_rollup('odds', 'hll_kind = 1 AND kind::size = ''l''', allow_fewer => true);
SELECT hll_count_3, latest::numeric FROM odds WHERE hll_kind = 1;
SELECT hll_create_rollup('broad', (SELECT format('SELECT %s, count(*) FROM visits GROUP BY %1$s', string_agg(format('(i + %s)', k), ', '))
                                     FROM generate_series(1, 31) k));
SELECT hll_create_rollup('broad', (SELECT format('SELECT %s, count(*) FROM visits GROUP BY %s', string_agg(format('i + %s AS k%1$s', k), ', '), string_agg(k::text, ', '))
                                     FROM generate_series(1, 30) k));
INSERT INTO visits SELECT NULL, generate_series(1, 3);
UPDATE visits SET i = 3 WHERE i < 3;
SELECT k1, k30, count FROM broad;

-- A named zone, and no writer's abbreviations.
CREATE TABLE timed (ts timestamptz);
SELECT hll_create_rollup('zoned', $$SELECT date_trunc('day', ts, 'Asia/Kolkata') AS day, (ts AT TIME ZONE 'IST')::date AS israel, count(*)
                                      FROM timed GROUP BY 1, 2$$, follow => '1 day');
INSERT INTO timed VALUES ('2026-01-01 20:00+00');
SET timezone_abbreviations = 'India';
SET TimeZone = 'Asia/Kolkata';
SET DateStyle = 'ISO';
INSERT INTO timed VALUES ('2026-01-01 20:00+00');
TABLE zoned;
-- A rebuild's condition is in the caller's zone.
SELECT hll_rebuild_rollup('zoned', $$day = date '2026-01-02'$$) AS recounted;
RESET timezone_abbreviations;
RESET TimeZone;

-- What is refused, and the way out.
\pset format unaligned
SELECT error_of(statement), hint_of(statement) FROM unnest(ARRAY[
  'SELECT os, avg(seconds::real) FROM log GROUP BY 1',
  'SELECT os, sum(DISTINCT user_id) FROM log GROUP BY 1', 'SELECT os, count(DISTINCT user_id::numeric) FROM log GROUP BY 1',
  'SELECT os, hll_count_distinct(user_id) FROM log GROUP BY 1',
  'SELECT os, hll_count(hll_agg(user_id)) FROM log GROUP BY 1',
  'SELECT os, hll_agg(user_id, id) FROM log GROUP BY 1',
  'SELECT os, sum(seconds::float8) FROM log GROUP BY 1',
  'SELECT os, array_agg(id) FROM log GROUP BY 1',
  'SELECT ts::date, count(*) FROM log GROUP BY 1',
  'SELECT os, count(*) FROM log WHERE random() < 2 GROUP BY 1',
  'SELECT os, count(*) FROM log GROUP BY 1 HAVING count(*) > 1',
  'SELECT os, count(*) FROM log GROUP BY CUBE (1)',
  'SELECT os, count(*) FROM log GROUP BY 1 ORDER BY 1',
  'SELECT count(*) FROM log',
  'SELECT count(*) FROM log GROUP BY os',
  'SELECT os, count(*) FROM log JOIN loaded USING (os) GROUP BY 1',
  'SELECT os, count(*) FROM truth GROUP BY 1',
  'SELECT os, count(*) FROM log WHERE id IN (SELECT 1) GROUP BY 1',
  'SELECT os, count(*), count(id) FROM log GROUP BY 1',
  'SELECT os, count(*) AS hll_events FROM log GROUP BY 1',
  'SELECT os, hll_agg(id)::hll(16) FROM log WHERE false GROUP BY 1',
  'SELECT os, hll_trino_agg(id)::hll(14, compact) FROM log WHERE false GROUP BY 1',
  'SELECT os, hll_union_agg(hll_of(id, 5 + 5))::hll(12) FROM log WHERE false GROUP BY 1',
  'SELECT os, hll_union_agg(hll_of_elements(ARRAY[id]))::hll(15) FROM log WHERE false GROUP BY 1',
  'SELECT os, hll_add_agg(hll_hash_integer(id))::hll(11, 6) FROM log WHERE false GROUP BY 1',
  'SELECT os, hll_add_agg(hll_hash_integer(id))::hll(11, compact) FROM log WHERE false GROUP BY 1',
  'SELECT day, count(*) FROM visitors_stored GROUP BY 1',
  'DELETE FROM log']) query, format('SELECT hll_create_rollup(%L, %L)', 'refused', query) statement;

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_owner, regress_writer, regress_reader CASCADE;
DROP ROLE regress_owner, regress_writer, regress_reader;
