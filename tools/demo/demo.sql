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

\set exact 'SELECT date_trunc(''month'', ts)::date AS month, region, count(DISTINCT user_id) AS users FROM events GROUP BY ROLLUP (1, 2)'
\set estimate 'SELECT date_trunc(''month'', ts)::date AS month, region, hll_count_distinct(user_id) AS users FROM events GROUP BY ROLLUP (1, 2)'
\set rollup 'SELECT (ts AT TIME ZONE ''UTC'')::date AS day, os, region, %s AS users FROM events GROUP BY 1, 2, 3'

\echo '2/4  Counting users by month and region from the table'
SET hll.enable_batching = off;
SELECT milliseconds('CREATE TABLE plain AS ' || :'exact') AS plain_ms \gset
RESET hll.enable_batching;
SELECT milliseconds(:'exact') AS batched_ms, milliseconds(:'estimate') AS sketching_ms \gset

\echo '3/4  Creating a roll-up of exact sets and one of sketches, by day, os and region'
SET client_min_messages = warning;
SELECT hll_create_rollup('sets', format(:'rollup', 'count(DISTINCT user_id)')),
       hll_create_rollup('sketches', format(:'rollup', 'hll_agg(user_id)')) \g /dev/null

\echo '4/4  Running the very same queries on the events again'
SELECT milliseconds('CREATE TABLE from_sets AS ' || :'exact'), milliseconds(:'exact') AS sets_ms,
       milliseconds('CREATE TABLE from_sketches AS ' || :'estimate'), milliseconds(:'estimate') AS sketches_ms \gset

\echo
SELECT coalesce(to_char(p.month, 'YYYY-MM'), 'all') AS month, coalesce(p.region, 'all') AS region, p.users AS "PostgreSQL",
       e.users AS "exact sets", s.users AS sketches, round(100.0 * (s.users - p.users) / p.users, 2) AS "their error, %"
  FROM plain p JOIN from_sets e ON (p.month, p.region) IS NOT DISTINCT FROM (e.month, e.region)
  JOIN from_sketches s ON (p.month, p.region) IS NOT DISTINCT FROM (s.month, s.region)
 ORDER BY p.month, p.region;

SELECT query, source, ms, pg_size_pretty(coalesce((SELECT bytes FROM hll_rollups() WHERE rollup::text = rollup_name), pg_table_size('events'))) AS size
  FROM (VALUES ('count(DISTINCT user_id)', 'the table, by PostgreSQL alone', :plain_ms, NULL), ('count(DISTINCT user_id)', 'the table, in batches', :batched_ms, NULL),
               ('count(DISTINCT user_id)', 'exact sets', :sets_ms, 'sets'), ('hll_count_distinct(user_id)', 'the table, in batches', :sketching_ms, NULL),
               ('hll_count_distinct(user_id)', 'sketches', :sketches_ms, 'sketches')) timings(query, source, ms, rollup_name);

SELECT current_setting('hll.kernel') AS kernel \gset
\echo 'The sketches were merged with the' :kernel 'kernels. To try your own queries: make psql'
