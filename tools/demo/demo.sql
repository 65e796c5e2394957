\set QUIET on
\pset footer off
SET TimeZone = 'UTC';
CREATE EXTENSION hll;

CREATE FUNCTION milliseconds(statement text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
  start timestamptz := clock_timestamp();
BEGIN
  EXECUTE statement;
  RETURN round(1000 * extract(epoch FROM clock_timestamp() - start), 1);
END $$;

\echo '1/4  Generating play events'
\ir events.sql

\echo '2/4  Building one sketch for each day, os and region'
SELECT milliseconds($$
  CREATE TABLE daily AS
  SELECT ts::date AS day, os, region, count(*) AS plays, sum(seconds) AS seconds, hll_agg(user_id) AS users
    FROM events GROUP BY 1, 2, 3$$) AS build_ms \gset
SELECT milliseconds($$
  CREATE TABLE daily_exact AS
  SELECT ts::date AS day, os, region, count(*) AS plays, sum(seconds) AS seconds, count(DISTINCT user_id) AS users
    FROM events GROUP BY 1, 2, 3$$) AS exact_build_ms \gset

\echo '3/4  Counting users by month and region from the sketches'
SELECT milliseconds($$
  CREATE TABLE sketched AS
  SELECT to_char(day, 'YYYY-MM') AS month, region, sum(plays) AS plays, hll_count(hll_union_agg(users)) AS users
    FROM daily GROUP BY GROUPING SETS ((1), (2), ())$$) AS sketched_ms \gset

\echo '4/4  Counting them exactly from the events'
SELECT milliseconds($$
  CREATE TABLE exact AS
  SELECT to_char(month, 'YYYY-MM') AS month, region, users
    FROM (SELECT date_trunc('month', ts) AS month, region, count(DISTINCT user_id) AS users
            FROM events GROUP BY GROUPING SETS ((1), (2), ())) counted$$) AS exact_ms \gset

\echo
SELECT coalesce(s.month, 'all') AS month, coalesce(s.region, 'all') AS region, plays,
       s.users AS "users, sketched", e.users AS "users, exact",
       round(100.0 * (s.users - e.users) / e.users, 2) AS "error, %"
  FROM sketched s JOIN exact e ON (s.month, s.region) IS NOT DISTINCT FROM (e.month, e.region)
 ORDER BY s.month, s.region;

SELECT * FROM (VALUES ('The daily table, from 3M events', :build_ms, :exact_build_ms),
                      ('Months and regions', :sketched_ms, :exact_ms)) timings(job, "sketched, ms", "exact, ms");
SELECT pg_size_pretty(pg_table_size('events')) AS events, pg_size_pretty(pg_table_size('daily')) AS "daily sketches";

SELECT current_setting('hll.kernel') AS kernel \gset
\echo 'The sketches were merged with the' :kernel 'kernels. To try your own queries: make psql'
