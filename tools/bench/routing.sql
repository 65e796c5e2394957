-- Data for the jobs of queries that are answered from roll-ups: 30M events over 360 days, which
-- end after the benchmark.
CREATE TABLE plays AS
SELECT now() + interval '3 hours' - (30000000 - i) * interval '1.0368 seconds' AS ts,
       (ARRAY['android', 'ios', 'web'])[1 + user_id / 4 % 3] AS os,
       (ARRAY['north', 'south', 'east', 'west'])[1 + user_id % 4] AS region, user_id, (i % 300)::int AS seconds
  FROM (SELECT i, (i / 40 + 1000000 * random() ^ 2)::bigint AS user_id FROM (SELECT generate_series(0, 29999999) AS i) numbers) drawn;
CREATE INDEX ON plays (ts);
CREATE TABLE last_days AS SELECT current_date - i AS day FROM generate_series(90, 1, -1) i;
VACUUM ANALYZE plays, last_days;
\o /dev/null
SELECT hll_create_rollup('plays_daily', $$
  SELECT (ts AT TIME ZONE 'UTC')::date AS day, region, count(*) AS plays, hll_agg(user_id) AS users FROM plays GROUP BY 1, 2 $$);
SELECT hll_create_rollup('plays_hourly', $$
  SELECT date_trunc('hour', ts, 'UTC') AS hour, os, count(*) AS plays, hll_agg(user_id) AS users FROM plays GROUP BY 1, 2 $$);
\o

-- 3M events of 100 tenants over 60 days, three times. One copy has an UPDATE that is not refreshed,
-- and in another one user has been deleted from 30 days.
CREATE TABLE tenants AS SELECT i AS id, 'tenant ' || i AS name FROM generate_series(0, 99) i;
CREATE TABLE calls AS
SELECT timestamptz '2026-01-01' + i * interval '1.728 seconds' AS ts, floor(100 * random())::int AS tenant,
       (100000 * random())::int AS user_id
  FROM generate_series(0, 2999999) i;
INSERT INTO calls SELECT timestamptz '2026-01-01 12:00' + i * interval '1 day', 7, -1 FROM generate_series(0, 29) i;
CREATE TABLE edited_calls AS TABLE calls;
CREATE TABLE thinned_calls AS TABLE calls;
\o /dev/null
SELECT format('CREATE INDEX ON %s (tenant)', name), format('CREATE INDEX ON %s (ts)', name),
       format('VACUUM ANALYZE tenants, %s', name),
       format('CREATE VIEW %1$s_totals AS SELECT tenant, hll_count_distinct(user_id) AS n FROM %1$s GROUP BY 1', name),
       format($$SELECT hll_create_rollup('%1$s_daily', 'SELECT date_trunc(''day'', ts, ''UTC'') AS day, tenant, hll_agg(user_id) FROM %1$s GROUP BY 1, 2')$$, name)
  FROM unnest('{calls, edited_calls, thinned_calls}'::text[]) name \gexec
DELETE FROM thinned_calls WHERE user_id = -1;
SELECT hll_refresh_rollup('thinned_calls_daily');
\o
UPDATE edited_calls SET user_id = user_id + 1 WHERE user_id % 100 = 0;
