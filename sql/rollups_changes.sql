-- Changing a roll-up in place, detaching it, tiers and expiry. `log` has every event, and is the
-- oracle. Each case starts afresh, after retention has removed January and half of February 1.
CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
CREATE SCHEMA kept AUTHORIZATION regress_owner;
GRANT USAGE, CREATE ON SCHEMA kept TO regress_reader;
SET ROLE regress_owner;
SET search_path = kept, public;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET IntervalStyle = 'postgres';
\set SHOW_CONTEXT never

CREATE TABLE arrivals AS
SELECT timestamptz '2020-01-30' + i * interval '5 minutes' AS ts, (ARRAY['ios', 'web', NULL])[1 + i % 3] AS os,
       i % 7 AS region, i % 500 AS who, nullif(i % 11, 0) AS amount
  FROM generate_series(0, 1439) i;
\set day '(ts AT TIME ZONE ''UTC'')::date'
CREATE PROCEDURE afresh(keys text DEFAULT $$(ts AT TIME ZONE 'UTC')::date AS day, os$$) LANGUAGE plpgsql
  SET client_min_messages = warning AS $$
BEGIN
  PERFORM hll_drop_rollup(rollup, cascade => true) FROM hll_rollups() WHERE rollup::text !~ '\.';
  DROP TABLE IF EXISTS e, log;
  CREATE TABLE e AS TABLE arrivals;
  CREATE TABLE log AS TABLE arrivals;
  PERFORM hll_create_rollup('r', format(
    'SELECT %s, count(*) AS n, sum(amount) AS amount, hll_agg(who) AS users FROM e GROUP BY 1, 2', keys));
  DELETE FROM e WHERE ts < '2020-01-31';
  PERFORM hll_refresh_rollup('r');
  DELETE FROM e WHERE ts < '2020-02-01 12:00';
END $$;
CREATE PROCEDURE arrive(day date) LANGUAGE plpgsql AS $$
BEGIN
  WITH added AS (INSERT INTO log SELECT day + time '23:59:30', 'ios', i % 7, 1000 + i, i FROM generate_series(1, 9) i RETURNING *)
  INSERT INTO e TABLE added;
END $$;
-- The rows in which a roll-up differs from a query, before and after a refresh, and its status.
CREATE FUNCTION differences(rollup text, truth text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  compare text := format('SELECT count(*) FROM (SELECT r::text FROM %s r) r(x) FULL JOIN (SELECT t::text FROM (%s) t) t(y) ON x = y
                           WHERE x IS NULL OR y IS NULL', rollup, truth);
  before int;
  after int;
BEGIN
  EXECUTE compare INTO before;
  PERFORM hll_refresh_rollup(to_regclass(rollup));
  EXECUTE compare INTO after;
  RETURN concat_ws(' ', before, after, (SELECT status FROM hll_rollups() l WHERE l.rollup = to_regclass(differences.rollup)));
END $$;
-- For a query whose every column can be had from the old ones.
CREATE FUNCTION alter_to(query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  PERFORM hll_alter_rollup('r', query);
  CALL arrive('2020-02-03');
  RETURN differences('r', regexp_replace(query, 'FROM (kept\.)?e ', 'FROM log '));
END $$;
CREATE FUNCTION refusal_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  detail text;
BEGIN
  EXECUTE query;
  RETURN 'no error';
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RETURN concat_ws(' ', SQLSTATE, coalesce(nullif(detail, ''), SQLERRM));
END $$;
\pset format unaligned
\pset tuples_only on

-- Each of these keeps all history: 0 0 current.
CALL afresh();
SELECT alter_to(format('SELECT %s AS day, os, count(*) AS n, sum(amount) AS amount, hll_agg(who)::hll(14, compact) AS users FROM e GROUP BY 1, 2', :'day'));
CALL afresh();
SELECT alter_to(format('SELECT %s AS day, os, hll_agg(who, 10) AS users, count(*) AS n FROM e GROUP BY 1, 2', :'day'));
CALL afresh();
SELECT alter_to(format($$SELECT %s AS day, avg(amount) AS mean, count(amount) AS priced, max(os) AS last_os, hll_agg(os) AS systems,
  count(*) FILTER (WHERE os = 'ios') AS on_ios, hll_agg(who) FILTER (WHERE os IS NULL) AS unknown, sum(length(os)) AS letters FROM e GROUP BY 1$$, :'day'));
CALL afresh();
SELECT alter_to($$SELECT upper(os) AS system, date_trunc('month', ts, 'UTC') AS month, count(*) AS n FROM e GROUP BY 1, 2$$);
SELECT alter_to($$SELECT upper(os) AS system, count(*) AS n FROM e GROUP BY 1$$);
CALL afresh($$date_trunc('hour', ts, 'UTC') AS hour, os$$);
SELECT alter_to($$SELECT (ts AT TIME ZONE 'Asia/Tokyo')::date AS day, os, hll_agg(who) AS users FROM e GROUP BY 1, 2$$);

-- A new key or measure is NULL in history. That holds also for what goes before the first refresh.
CALL afresh();
SELECT hll_alter_rollup('r', format('SELECT %s AS day, os, region, count(*) AS n, count(region) AS placed, sum(who) AS total, hll_agg(region) AS regions FROM e GROUP BY 1, 2, 3', :'day'));
CALL arrive('2020-02-03');
ALTER TABLE e DISABLE TRIGGER r_rollup_delete;
DELETE FROM e WHERE ts < '2020-02-01 18:00';
ALTER TABLE e ENABLE ALWAYS TRIGGER r_rollup_delete;
SELECT differences('r', format($$
  SELECT %s, os, region, count(*), CASE WHEN region IS NOT NULL THEN count(region) END, sum(who), CASE WHEN region IS NOT NULL THEN hll_agg(region) END
    FROM (SELECT ts, os, CASE WHEN ts >= '2020-02-01 18:00' THEN region END AS region, CASE WHEN ts >= '2020-02-01 18:00' THEN who END AS who FROM log) l
   GROUP BY 1, 2, 3 $$, :'day'));
-- An average of which history has only the count covers the table's rows.
CALL afresh();
SELECT hll_alter_rollup('r', format('SELECT %s AS day, count(amount) AS priced FROM e GROUP BY 1', :'day'));
SELECT hll_alter_rollup('r', format('SELECT %s AS day, avg(amount) AS mean FROM e GROUP BY 1', :'day'));
SELECT differences('r', $$SELECT ts::date, avg(amount) FILTER (WHERE ts >= '2020-02-01 12:00') FROM log GROUP BY 1$$);
-- A first time key is NULL in history too.
CALL afresh('region, os');
SELECT hll_alter_rollup('r', format('SELECT %s AS day, os, count(*) AS n FROM e GROUP BY 1, 2', :'day'));
SELECT differences('r', $$SELECT CASE WHEN ts >= '2020-02-01 12:00' THEN ts::date END, os, count(*) FROM log GROUP BY 1, 2$$);

-- What would make history untrue is refused, and nothing changes.
CALL afresh();
SELECT refusal_of(format('SELECT hll_alter_rollup(%L, %L)', 'r', replace(query, '@', :'day'))) FROM unnest(ARRAY[
  $$SELECT @ AS day, os, count(*) AS n FROM e WHERE who > 0 GROUP BY 1, 2$$,
  $$SELECT @ AS day, os, count(*) AS n FROM e WHERE os = 'ios' GROUP BY 1, 2$$,
  $$SELECT (ts AT TIME ZONE 'Asia/Tokyo')::date AS day, os, count(*) AS n FROM e GROUP BY 1, 2$$,
  $$SELECT date_trunc('hour', ts, 'UTC') AS hour, os, count(*) AS n FROM e GROUP BY 1, 2$$,
  $$SELECT @ AS day, os, hll_agg(region) AS users FROM e GROUP BY 1, 2$$,
  $$SELECT @ AS day, os, hll_agg(who, 16) AS users FROM e GROUP BY 1, 2$$]) query;
SELECT differences('r', format('SELECT %s, os, count(*), sum(amount), hll_agg(who) FROM log GROUP BY 1, 2', :'day'));
-- A query that fails on a row can be taken back, and a move must not lose row-level security.
SELECT hll_alter_rollup('r', format('SELECT %s AS day, os, count(*) AS n, sum(1 / region) FROM e GROUP BY 1, 2', :'day'));
SELECT error_of('TABLE r'), status FROM hll_rollups() WHERE rollup = 'r'::regclass;
SELECT alter_to(format('SELECT %s AS day, os, count(*) AS n FROM e GROUP BY 1, 2', :'day'));
ALTER TABLE e ENABLE ROW LEVEL SECURITY;
SELECT hll_detach_rollup('r') IS NOT NULL, error_of($$SELECT hll_alter_rollup('r', 'SELECT os, count(*) AS n FROM log GROUP BY 1')$$);
-- Without history, anything goes.
\set tokyo 'SELECT (ts AT TIME ZONE ''Asia/Tokyo'')::date AS day, count(*) AS n FROM e WHERE who > 9 GROUP BY 1'
SELECT hll_alter_rollup('r', :'tokyo', history => false), differences('r', :'tokyo');
SELECT hll_alter_rollup('r', reset => '{history}');
SELECT hll_alter_rollup('r', replace(:'tokyo', 'Asia/Tokyo', 'Asia/Kolkata')), differences('r', replace(:'tokyo', 'Asia/Tokyo', 'Asia/Kolkata'));

-- Grants, comments, indexes and other roles' views stay, whether columns are added or moved.
CALL afresh();
GRANT SELECT ON r TO regress_reader WITH GRANT OPTION;
GRANT SELECT (day, n) ON r TO PUBLIC;
COMMENT ON VIEW r IS 'daily';
COMMENT ON COLUMN r.n IS 'events';
CREATE INDEX ON r_stored (os, day);
SET ROLE regress_reader;
CREATE VIEW mine AS SELECT day, n, users FROM r WHERE os = 'ios';
CREATE MATERIALIZED VIEW copied AS SELECT sum(n) FROM r;
GRANT SELECT ON mine TO regress_owner;
SET ROLE regress_owner;
CREATE VIEW belongings AS
SELECT has_table_privilege('regress_reader', 'r'::text, 'SELECT WITH GRANT OPTION'), has_column_privilege('public', 'r'::text, 'n', 'SELECT'),
       NOT has_column_privilege('public', 'r'::text, 'users', 'SELECT') AS not_all, obj_description(to_regclass('r')),
       (SELECT string_agg(description, ',') FROM pg_description WHERE objoid = to_regclass('r') AND objsubid > 0),
       (SELECT count(*) FROM pg_indexes WHERE tablename = 'r_stored' AND indexdef ~ 'btree \(os, day\)'),
       (SELECT sum(n) FROM mine) = (SELECT count(*) FROM log WHERE os = 'ios') AS is_right;
SELECT alter_to(format('SELECT %s AS day, os, count(*) AS n, sum(amount) AS amount, hll_agg(who)::hll(12) AS users, count(os) FROM e GROUP BY 1, 2', :'day'));
TABLE belongings;
-- No command gives a materialized view a new definition, so it must go before columns move.
SELECT error_of($$SELECT hll_alter_rollup('r', 'SELECT os, count(*) AS n FROM e GROUP BY 1')$$);
DROP MATERIALIZED VIEW copied;
SELECT alter_to(format('SELECT os, hll_agg(who)::hll(11, compact) AS users, %s AS day, count(*) AS n FROM e GROUP BY 1, 3', :'day'));
TABLE belongings;
SELECT string_agg(relname, ' ' ORDER BY relname COLLATE "C") FROM pg_class WHERE relnamespace = 'kept'::regnamespace AND relkind <> 'i' AND relname ~ '^r';
SELECT refusal_of($$SELECT hll_alter_rollup('r', 'SELECT os, count(*) AS n FROM e GROUP BY 1')$$);
SELECT left(refusal_of($$SELECT hll_drop_rollup('r')$$), 5);

-- Detached, the source can be migrated. Rows that come meanwhile count, also under a new key.
CALL afresh();
SELECT hll_detach_rollup('r') AS query \gset
ALTER TABLE e ALTER who TYPE bigint, ALTER amount TYPE bigint, ALTER os TYPE varchar(9);
CALL arrive('2020-02-03');
SELECT status, query = :'query', source IS NULL FROM hll_rollups() WHERE rollup = 'r'::regclass;
SELECT alter_to(:'query');
SELECT hll_detach_rollup('r') IS NOT NULL;
CALL arrive('2020-02-03');
SELECT hll_alter_rollup('r', format('SELECT %s AS day, region, count(*) AS n FROM e GROUP BY 1, 2', :'day'));
SELECT differences('r', $$SELECT ts::date, CASE WHEN ts >= '2020-02-01 12:00' THEN region END, count(*) FROM log GROUP BY 1, 2$$);
-- A type that hashes otherwise would count each user twice.
CALL afresh();
SELECT hll_detach_rollup('r') IS NOT NULL;
ALTER TABLE e ALTER who TYPE text;
SELECT refusal_of(format('SELECT hll_alter_rollup(%L, %L)', 'r', :'query'));
-- After CASCADE.
CALL afresh();
ALTER TABLE e RENAME who TO person;
ALTER TABLE log RENAME who TO person;
SELECT hll_refresh_rollup('r');
SET client_min_messages = warning;
ALTER TABLE e DROP amount CASCADE, ADD amount int;
RESET client_min_messages;
CALL arrive('2020-02-03');
SELECT alter_to(format('SELECT %s AS day, os, count(*) AS n, hll_agg(person) AS users FROM e GROUP BY 1, 2', :'day'));
-- Another table: what it lacks is history, and what it has more is new.
CALL afresh();
ALTER TABLE e RENAME TO former;
CREATE TABLE e (LIKE former) PARTITION BY RANGE (ts);
CREATE TABLE only_part PARTITION OF e DEFAULT;
INSERT INTO e SELECT * FROM former WHERE ts >= '2020-02-02 06:00';
CALL arrive('2020-02-09');
SELECT alter_to(:'query');
DROP TABLE former;
SELECT alter_to(format('SELECT %s AS day, count(*) AS n FROM e GROUP BY 1', :'day'));

-- Tiers start with the finer one's history and options, and outlive it.
CALL afresh($$date_trunc('hour', ts, 'UTC') AS hour, os$$);
SELECT hll_alter_rollup('r', follow => '2 days', row_security => false);
DELETE FROM e WHERE ts < '2020-02-01 13:00';
SELECT hll_create_rollup('days', $$
  SELECT (hour AT TIME ZONE 'UTC')::date AS day, os, sum(n) AS n, sum(amount) AS amount, hll_union_agg(users)::hll(12) AS users
    FROM r GROUP BY 1, 2 $$);
SELECT hll_create_rollup('months', $$
  SELECT date_trunc('month', day::timestamp)::date AS month, sum(n)::bigint AS n, sum(n) FILTER (WHERE os = 'web') AS on_web,
         max(day) AS last_day, hll_union_agg(users) AS users FROM days WHERE os IS NOT NULL GROUP BY 1 $$, fill => false, follow => '1 day');
SELECT rollup, source, follow, row_security FROM hll_rollups() WHERE source = 'e'::regclass ORDER BY rollup::text;
SELECT refusal_of(format('SELECT hll_create_rollup(%L, %L)', 'bad', query)) FROM unnest(ARRAY[
  'SELECT os, count(*) FROM days GROUP BY 1', 'SELECT os, max(n) FROM days GROUP BY 1', 'SELECT day, avg(amount) FROM days GROUP BY 1',
  'SELECT day, hll_agg(users) FROM days GROUP BY 1', 'SELECT day, sum(n) FROM days WHERE n > 1 GROUP BY 1',
  'SELECT n, sum(amount) FROM days GROUP BY 1', 'SELECT day, sum(n + 1) FROM days GROUP BY 1', 'SELECT os, sum(n) FROM days GROUP BY 1',
  'SELECT day, sum(n) FROM days_stored GROUP BY 1', 'SELECT day, sum(n) FROM days GROUP BY 1 HAVING sum(n) > 1']) query;
SELECT hint_of($$SELECT hll_create_rollup('bad', 'SELECT date_trunc(''month'', day), sum(n) FROM days GROUP BY 1')$$);

-- A new measure is worked out from the old columns as routing would do it, also through CASE: 0, 12 and 9.
CREATE TABLE cased AS SELECT date '2020-01-01' AS day, i % 2 AS side, i AS seconds FROM generate_series(1, 6) i;
SELECT hll_create_rollup('cases', 'SELECT day, side, count(*) AS n, sum(seconds) AS seconds FROM cased GROUP BY 1, 2');
DELETE FROM cased WHERE seconds > 1;
SELECT hll_alter_rollup('cases', $$SELECT day, count(CASE WHEN side = 7 THEN 1 END) AS never, sum(CASE side WHEN 0 THEN seconds ELSE 0 END) AS even,
                                          sum(CASE WHEN side = 1 THEN 1 ELSE 2 END) AS weight FROM cased GROUP BY 1$$);
SELECT never, even, weight FROM cases;
SELECT hll_drop_rollup('cases');
-- Expiry drops whole periods, and a late event brings none back.
SELECT hll_alter_rollup('r', expire => now() - '2020-02-02 06:30'), hll_refresh_rollup('r') >= 0;
\set hours 'SELECT date_trunc(''hour'', ts), os, count(*), sum(amount), hll_agg(who) FROM log WHERE ts >= ''2020-02-02 06:00'' OR ts IS NULL GROUP BY 1, 2'
CALL arrive('2020-02-01');
CALL arrive(NULL);
SELECT differences('r', :'hours');
SELECT hll_rebuild_rollup('r', keep_history => true) > 0, differences('r', :'hours');
SELECT hll_alter_rollup('r', query), differences('r', :'hours') FROM hll_rollups() WHERE rollup = 'r'::regclass;
SELECT hll_create_rollup('late', 'SELECT hour, sum(n) AS n FROM r GROUP BY 1');
-- A longer one brings back what the table still has, at once.
\set hours 'SELECT date_trunc(''hour'', ts), os, count(*), sum(amount), hll_agg(who) FROM (SELECT * FROM log WHERE ts >= ''2020-02-02 06:00'' OR ts IS NULL UNION ALL SELECT * FROM e WHERE ts < ''2020-02-02 06:00'' AND ts >= ''%s'') kept GROUP BY 1, 2'
SELECT hll_alter_rollup('r', expire => now() - '2020-02-01 03:30');
SELECT count(*) > 0 FROM r WHERE hour < '2020-02-02 06:00';
SELECT differences('r', format(:'hours', '2020-02-01 03:00'));
SELECT hll_alter_rollup('r', reset => '{expire}');
SELECT differences('r', format(:'hours', '-infinity'));
SELECT refusal_of($$SELECT hll_alter_rollup('r', expire => '-1 day')$$);
SELECT refusal_of($$SELECT hll_create_rollup('bad', 'SELECT os, count(*) FROM e GROUP BY 1', expire => '1 day')$$);
SELECT hll_drop_rollup('r');
TRUNCATE e;
SELECT differences('days', 'SELECT ts::date, os, count(*), sum(amount), hll_agg(who)::hll(12) FROM log GROUP BY 1, 2');
SELECT differences('months', $$SELECT date_trunc('month', ts)::date, count(*), count(*) FILTER (WHERE os = 'web'), max(ts::date), hll_agg(who)::hll(12)
                                 FROM log WHERE os IS NOT NULL GROUP BY 1$$);

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA kept CASCADE;
DROP ROLE regress_owner, regress_reader;
