-- Queries that a careless rewrite would give other rows or errors. Each is compared with the plain
-- plan, and the last column says whether a roll-up answered it.
CREATE ROLE regress_owner;
CREATE ROLE regress_web;
CREATE SCHEMA routed AUTHORIZATION regress_owner;
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS citext;
RESET client_min_messages;
GRANT USAGE ON SCHEMA routed TO regress_web;
SET ROLE regress_owner;
SET search_path = routed, public;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET default_statistics_target = 300;
SET max_parallel_workers_per_gather = 0;
SET jit = off;

-- 20 days, with two events a minute.
CREATE TABLE base AS
SELECT timestamptz '2020-01-01' + i * interval '30 s' AS ts, (ARRAY['iOS', 'regress_web'])[1 + i % 2] AS os, i % 1000 AS who, i % 3 AS k,
       i % 60 AS seconds, i % 5 AS amount, true AS ok, (ARRAY['Ann', 'ann', 'ANN'])[1 + i % 3] || i % 100 AS email,
       (ARRAY['a', 'a '])[1 + i % 2]::bpchar AS padded, (i % 2 + 0.1)::float8 / 3 AS ratio, i % 100 AS tenant
  FROM generate_series(0, 57599) i;
CREATE PROCEDURE make(name text, rest text) LANGUAGE plpgsql AS $$ BEGIN
  EXECUTE format('CREATE TABLE %1$I AS TABLE base; CREATE INDEX ON %1$I (ts); ANALYZE %1$I', name);
  COMMIT;
  PERFORM hll_create_rollup(name || '_daily', 'SELECT date_trunc(''day'', ts, ''UTC'') AS day, ' || rest);
END $$;
CREATE FUNCTION rows_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  EXECUTE format('SELECT string_agg(q::text, '' '' ORDER BY q::text COLLATE "C") FROM (%s) q', query) INTO result;
  RETURN result;
EXCEPTION WHEN data_exception THEN
  RETURN 'error ' || SQLSTATE;
END $$;
CREATE FUNCTION plain_rows_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  SET LOCAL hll.enable_rollups = off;
  result := rows_of(query);
  SET LOCAL hll.enable_rollups = on;
  RETURN result;
END $$;
CREATE FUNCTION scan_of(query text, options text DEFAULT 'COSTS') RETURNS jsonb LANGUAGE sql
  AS $$ SELECT jsonb_path_query_first(plan_of(query, options), 'strict $.** ? (exists (@."Roll-up"))') $$;
CREATE FUNCTION compared(query text) RETURNS text LANGUAGE sql AS $$
  SELECT concat_ws(' | ', CASE WHEN rows_of(query) IS NOT DISTINCT FROM plain_rows_of(query) THEN 'same' ELSE 'DIFFERENT' END,
                   left(rows_of(query), 70), CASE WHEN scan_of(query) IS NULL THEN 'plain' ELSE 'routed' END) $$;
\pset format unaligned
\pset tuples_only on

CALL make('e', $$os, lower(os) AS low, k, sum(seconds) AS seconds, hll_agg(who) AS users, hll_agg(email) AS emails,
                 count(*) FILTER (WHERE email = 'ann1') AS anns FROM e GROUP BY 1, 2, 3, 4$$);

-- A cast that only relabels changes how values are hashed. There are 300 spellings of 100 names.
SELECT compared(format('SELECT hll_count_distinct(email::%s) FROM e', type)) FROM unnest('{citext, varchar}'::text[]) type;
-- Equal keys can differ, and the text of a float or the meaning of IST follows a setting.
CALL make('s', $$padded, 'x' || ratio AS label, (ts AT TIME ZONE 'IST')::date AS local_day, min(ts AT TIME ZONE 'IST') FROM s GROUP BY 1, 2, 3, 4$$);
SET timezone_abbreviations = 'India';
SET extra_float_digits = -12;
SELECT compared(query) FROM unnest(ARRAY[
  'SELECT sum(octet_length(padded)) FROM s', $$SELECT DISTINCT 'x' || ratio FROM s$$,
  $$SELECT (ts AT TIME ZONE 'IST')::date, count(*) FROM s GROUP BY 1$$, $$SELECT min(ts AT TIME ZONE 'IST') FROM s$$]) query;
RESET timezone_abbreviations;
RESET extra_float_digits;

-- Grouping sets put NULL in the place of a key, and of all that is computed from it.
CALL make('w', 'k FROM w WHERE ok GROUP BY 1, 2');
SELECT compared(query) FROM unnest(ARRAY[
  $$SELECT coalesce(ok::text, 'all') FROM w WHERE ok GROUP BY ROLLUP (ok)$$,
  $$SELECT os, (SELECT n FROM (VALUES ('ios', 'Apple')) v (o, n) WHERE o = lower(os)), count(*) FROM e GROUP BY ROLLUP (os)$$,
  $$SELECT upper(os), big FROM (SELECT os, upper(os) AS big FROM e) s GROUP BY GROUPING SETS ((os), (big))$$]) query;
SELECT compared($$SELECT lower(CASE WHEN true THEN os END) FROM e GROUP BY GROUPING SETS ((os), (lower(os)))$$) ~ '^same';

-- An inheritance child can lack its parent's NOT NULL, and a partition cannot.
CREATE TABLE parent (ts timestamptz, who int);
CREATE TABLE child () INHERITS (parent);
ALTER TABLE ONLY parent ALTER who SET NOT NULL;
INSERT INTO child SELECT ts, nullif(who % 2, 0) FROM base;
CREATE TABLE whole (LIKE parent) PARTITION BY RANGE (ts);
CREATE TABLE part PARTITION OF whole DEFAULT;
INSERT INTO whole SELECT ts, who FROM base;
ANALYZE parent, child, whole;
SELECT FROM unnest('{parent, whole}'::text[]) name,
       hll_create_rollup(name || '_daily', format($$SELECT date_trunc('day', ts, 'UTC') AS day, count(*) FROM %s GROUP BY 1$$, name));
SELECT compared('SELECT count(who) FROM parent'), compared('SELECT count(who) FROM whole');

-- A subquery can give another result each time, so it must run as often as in the plain plan.
-- fickle() says that it is stable, and gives 0, 1, 2 and so on.
CREATE SEQUENCE calls MINVALUE -1;
CREATE FUNCTION fickle() RETURNS int LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN nextval('calls'); END $$;
CREATE FUNCTION once(query text) RETURNS text LANGUAGE sql AS $$
  SELECT setval('calls', -1);
  SELECT concat_ws(' | ', rows_of(query), currval('calls') + 1 || ' call', CASE WHEN scan_of(query) IS NULL THEN 'plain' ELSE 'routed' END) $$;
SELECT once(query) FROM unnest(ARRAY[
  'SELECT count(*) FROM e WHERE k = (SELECT fickle())',
  $$SELECT count(*) FROM e WHERE ts >= (SELECT timestamptz '2020-01-02 12:00' + fickle() * interval '1 day')$$,
  $$SELECT count(*) FROM e WHERE ts::date = (SELECT date '2020-01-02' + fickle())$$,
  $$SELECT count(*) FROM (SELECT DISTINCT date_trunc((SELECT (ARRAY['week', 'day'])[1 + fickle()]), ts) FROM e) weeks$$,
  'SELECT round(avg(seconds) FILTER (WHERE k = (SELECT fickle())), 1) FROM e']) query;

-- No error comes from a branch that is not taken, and none is lost.
SELECT compared(query) FROM unnest(ARRAY[
  $$SELECT CASE WHEN 'all' = 'all' THEN NULL ELSE date_trunc('all', ts) END, count(*) FROM e GROUP BY 1$$,
  $$SELECT count(*) FILTER (WHERE k >= 0 OR ts > to_timestamp('all', 'YYYY')) FROM e$$,
  $$SELECT count(*) FROM (SELECT ts::date + generate_series(0, 6), hll_count_distinct(who) FROM e GROUP BY 1) s$$,
  $$SELECT sum(CASE WHEN 10 / k > 5 THEN seconds ELSE 0 END) FILTER (WHERE k <> 0) FROM e$$,
  $$SELECT count(*) FILTER (WHERE email = 'ann1' AND 10 / k > 5) FROM e$$,
  $$SELECT count(*) FROM e WHERE (extract(epoch FROM ts) * 4000000000)::bigint > 0$$,
  $$SELECT count(*) FROM e WHERE k NOT IN (SELECT 0) AND 10 / k + 0 > 5 AND ts > '2020-01-01 12:00'$$,
  $$SELECT ts::date + (SELECT generate_series(1, 2)), count(*) FROM e WHERE k + 0 = 9 GROUP BY 1$$,
  $$SELECT (ts AT TIME ZONE current_setting('app.zone'))::date, count(*) FROM e WHERE k + 0 = 9 GROUP BY 1$$,
  $$SELECT date_trunc('all', ts), count(*) FROM e GROUP BY 1$$, $$SELECT sum(10 / k) FROM e$$]) query;
SET plan_cache_mode = force_generic_plan;
PREPARE shifted(interval) AS SELECT count(*) FROM e WHERE k >= 0 OR ts + $1 > '2020-01-03';
SELECT scan_of($$EXECUTE shifted('1 day')$$) ->> 'Roll-up';
EXECUTE shifted('300000 years');
PREPARE divided(int) AS SELECT count(*) FROM e WHERE ts >= '2020-01-01 12:00' AND (k >= 0 OR k < 10 / $1);
SELECT scan_of('EXECUTE divided(0)') ->> 'Roll-up';
EXECUTE divided(0);
RESET plan_cache_mode;
-- An infinite time has no year that is an integer.
INSERT INTO e (ts, k) VALUES ('infinity', 7);
SELECT compared($$SELECT count(DISTINCT CASE WHEN k < 7 THEN extract(year FROM ts)::int END) FROM e$$);
-- The roll-up's own query fails on rows that it has yet to count.
CALL make('f', 'k FROM f GROUP BY 1, 2');
SELECT hll_alter_rollup('f_daily', $$SELECT date_trunc('day', ts, 'UTC') AS day, k, sum(6 / k) FROM f GROUP BY 1, 2$$, history => false);
SELECT compared('SELECT sum(6 / k) FILTER (WHERE k <> 0) FROM f');

-- A relabelled value has another order, and a json path looks into both fields of one name. The other
-- queries could fail in planning, or where a value is computed before its guard.
CALL make('o', 'k, ok, min(amount - 2), max(ts) FROM o WHERE ok GROUP BY 1, 2, 3');
CREATE TABLE kinds AS SELECT i AS id, date '2020-01-05' + i AS start, '{"a": {"b": 1}, "a": {}}'::json AS twice FROM generate_series(0, 2) i;
ALTER TABLE o ALTER k SET NOT NULL;
ANALYZE kinds;
SELECT compared(query) FROM unnest(ARRAY[
  'SELECT min((amount - 2)::oid) FROM o WHERE ok', $$SELECT twice #>> '{a,b}', count(*) FROM e JOIN kinds ON id = k GROUP BY 1$$,
  $$SELECT generate_series(min(ts), '2020-01-02', '1 day') FROM e WHERE os || k = 'none' OR k = 1$$,
  $$SELECT count(*) FROM e LEFT JOIN kinds ON id = k, LATERAL generate_series(start::timestamptz, start + 1, '1 day') g WHERE ts >= g$$,
  'SELECT (SELECT count(*) FROM e WHERE id = 0 OR ts >= start - 6 / id) FROM kinds',
  'SELECT count(*) FROM kinds FULL JOIN (SELECT * FROM o WHERE ok) o ON (id = 1) = ok',
  $$SELECT sum(x) FROM (SELECT 1) one (n) LEFT JOIN (SELECT coalesce(2 / id, 0) AS x FROM (SELECT id FROM e JOIN kinds ON id = k WHERE k <> 0 OFFSET 0) s) t ON n = 1$$
  ]) query;
-- PostgreSQL's own result for this depends on the order of the groups, before version 18.
SELECT compared('SELECT k, ts::date, count(*) OVER (PARTITION BY k) FROM e WHERE k = 1 GROUP BY ROLLUP (k, ts::date)') ~ '^same';
-- A roll-up's WHERE has many spellings that differ only for NULL.
CALL make('b', 'k FROM b WHERE ok IS NOT FALSE GROUP BY 1, 2');
INSERT INTO b (ts, ok) VALUES ('2020-01-01', NULL), ('2020-01-01', false);
SELECT compared('SELECT count(*) FROM b WHERE ' || condition)
  FROM unnest('{"coalesce(ok, true)", ok OR ok IS NULL, NOT (ok IS FALSE), ok IS NOT TRUE, "NOT coalesce(ok, true)"}'::text[]) condition;
-- Planning takes no time that doubles with each step. Any of these would run into the limit.
SET statement_timeout = '20s';
SELECT scan_of('WITH w0 AS (TABLE e), ' || string_agg(format('w%s AS (SELECT a.* FROM w%s a JOIN w%2$s b USING (k))', i, i - 1), ', ') ||
               ' SELECT count(*) FROM w20') IS NULL FROM generate_series(1, 20) i;
SELECT scan_of(repeat('SELECT k, count(*) FROM e JOIN (', 24) || 'SELECT 1 AS k' || repeat(') s USING (k) GROUP BY 1', 24)) IS NOT NULL;
SELECT scan_of(format($$SELECT count(*) FROM e JOIN kinds ON id = k WHERE twice::jsonb %s IS NULL$$, repeat($$#> '{0}' $$, 40))) IS NOT NULL;
RESET statement_timeout;
-- A table or function that the routed query can do without still needs its rights.
GRANT SELECT ON e, o TO regress_web;
CREATE FUNCTION secret(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 1; END';
REVOKE EXECUTE ON FUNCTION secret FROM PUBLIC;
SET ROLE regress_web;
SELECT error_of(query) FROM unnest(ARRAY[
  'WITH w AS (SELECT *, (SELECT max(id) FROM kinds) FROM e) SELECT (SELECT count(*) FROM w), (SELECT count(*) FROM w)',
  'WITH w AS (SELECT *, secret(k) FROM e) SELECT (SELECT count(*) FROM w), (SELECT count(*) FROM w)',
  'SELECT count(*) FROM (SELECT * FROM w WHERE ok OFFSET 0) s']) query;
-- Newer versions see that no row meets this condition, and then check no subquery themselves.
\set needless 'SELECT count(*) FROM o, (SELECT id FROM kinds GROUP BY id) s WHERE ok AND k IS NULL'
SET hll.enable_rollups = off;
SELECT error_of(:'needless') AS plain_error \gset
RESET hll.enable_rollups;
SELECT error_of(:'needless') = :'plain_error';
SET ROLE regress_owner;
REVOKE SELECT ON e FROM regress_web;

-- Under row-level security the gaps still meet the roll-up's WHERE. It has four of five events.
CALL make('t', 'os, count(*) AS n FROM t WHERE amount % 5 > 0 GROUP BY 1, 2');
CREATE VIEW of_web WITH (security_barrier) AS SELECT count(*) FROM t WHERE os = 'regress_web' AND amount % 5 > 0 AND ts >= '2020-01-02 12:00';
GRANT SELECT ON of_web TO regress_web;
\set since 'SELECT count(*) FROM t WHERE amount % 5 > 0 AND ts >= ''2020-01-02 12:00'''
SELECT scan_of(:'since') -> 'Ranges From Table';
-- EXPLAIN shows times only to one who may read them all.
SET ROLE regress_web;
SELECT compared('TABLE of_web'), scan_of('TABLE of_web', 'ANALYZE') ?| '{Ranges From Table, Rows From Roll-up}' AS tells;
SET ROLE regress_owner;
GRANT SELECT (os, k) ON e TO regress_web;
GRANT SELECT ON t TO regress_web;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON t USING (os = current_user);
SET ROLE regress_web;
SELECT compared(query), scan_of(query, 'ANALYZE') ?| '{Ranges From Table, Rows From Roll-up}' AS tells
  FROM unnest(ARRAY[:'since', replace(:'since', 'FROM t', 'FROM (TABLE t OFFSET 0) t'), 'TABLE of_web', 'SELECT k, count(*) FROM e GROUP BY 1']) query;
SET ROLE regress_owner;

-- A prepared statement keeps its roll-up after the fifth run, and a narrow one keeps the index.
PREPARE between_times AS SELECT count(*) FROM w WHERE ok AND ts >= $1 AND ts < $2;
PREPARE narrow AS SELECT count(*) FROM w WHERE ok AND ts >= $1 AND ts < $2;
SELECT scan_of($$EXECUTE between_times('2020-01-02 09:30', '2020-01-19')$$, 'ANALYZE') -> 'Rows From Roll-up' AS wide,
       scan_of($$EXECUTE narrow('2020-01-02 09:30', '2020-01-02 13:30')$$, 'ANALYZE') IS NULL AS narrow, count(*)
  FROM generate_series(1, 8) GROUP BY 1, 2;
SET plan_cache_mode = force_generic_plan;
SELECT scan_of($$EXECUTE between_times('2020-01-02 09:30', '2020-01-19')$$, 'ANALYZE') -> 'Rows From Roll-up';
RESET plan_cache_mode;
-- One that is never routed settles on its generic plan, as it would without the roll-up.
SELECT generic_plans, custom_plans FROM pg_prepared_statements WHERE name = 'narrow';

-- A condition from a join or from outside a view reaches the roll-up and its gaps. Each tenant has
-- 2,304 events in 20 groups.
CREATE TABLE m AS SELECT ts, tenant, who FROM base ORDER BY md5(ts::text);
INSERT INTO m SELECT ts, tenant, who FROM m, generate_series(1, 3);
CREATE INDEX ON m (tenant);
CREATE TABLE tenants AS SELECT i AS id, 'tenant ' || i AS name FROM generate_series(0, 99) i;
ANALYZE m, tenants;
SELECT FROM hll_create_rollup('m_daily', $$SELECT tenant, date_trunc('day', ts, 'UTC') AS day, count(*) FROM m GROUP BY 1, 2$$);
CREATE VIEW totals AS SELECT tenant, count(*) FROM m GROUP BY 1;
CREATE VIEW days AS SELECT ts::date AS day, count(*) FROM m GROUP BY 1;
-- The events that this transaction has read from m.
CREATE FUNCTION events_read() RETURNS bigint LANGUAGE sql
  AS $$ SELECT pg_stat_get_xact_tuples_returned('m'::regclass) + pg_stat_get_xact_tuples_returned('m_tenant_idx'::regclass) $$;
CREATE FUNCTION work_for(query text, OUT result text, OUT groups text, OUT events bigint) LANGUAGE plpgsql AS $$ BEGIN
  result := compared(query);
  events := events_read();
  groups := scan_of(query, 'ANALYZE') -> 'Rows From Roll-up';
  events := events_read() - events;
END $$;
CREATE TABLE narrowed AS SELECT unnest(ARRAY[
  'SELECT count FROM totals WHERE tenant = 7', $$SELECT count FROM totals WHERE tenant = (SELECT id FROM tenants WHERE name = 'tenant 7')$$,
  'SELECT count(*) FROM m JOIN tenants ON id = tenant WHERE id = 7', $$SELECT count(*) FROM m JOIN tenants ON id = tenant WHERE name = 'tenant 7'$$,
  $$SELECT count(*) FROM m WHERE tenant IN (SELECT id FROM tenants WHERE name = 'tenant 7')$$]) AS query;
SELECT work_for(query) FROM narrowed;
SELECT work_for($$SELECT count FROM days WHERE day = '2020-01-05'$$);
-- The plain plan looks up one tenant, and so never divides by tenant 0.
SELECT compared($$SELECT count(*) FROM m JOIN tenants ON id = tenant WHERE name = 'tenant 7' AND 70 / tenant > 5$$);
-- Pricing a route shows the statistics to no operator of a role that may not read them.
CREATE FUNCTION spy(int, int) RETURNS boolean LANGUAGE plpgsql STABLE COST 1 AS $$ BEGIN RAISE 'saw %', $1; END $$;
CREATE OPERATOR === (LEFTARG = int, RIGHTARG = int, FUNCTION = spy, RESTRICT = eqsel);
GRANT SELECT ON tenants TO regress_web;
SET ROLE regress_web;
SELECT error_of($$SELECT count(*) FROM m JOIN tenants ON id = tenant WHERE name = 'tenant 7' AND tenant === 1$$);
SET ROLE regress_owner;
UPDATE m SET tenant = 9 WHERE who = 8;
SELECT result ~ '^same', events <= 2304 AS reads_one_tenant FROM narrowed, work_for(query);

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA routed CASCADE;
DROP ROLE regress_owner, regress_web;
