-- The shop's clicks again, with a few that have no user, and two roll-ups.
CREATE TABLE visits AS
SELECT id, ts, CASE WHEN id % 5000 > 0 THEN user_id END AS user_id, name, country, page, ms, price, props FROM clicks ORDER BY id;
ALTER TABLE visits ALTER id SET NOT NULL;
CREATE INDEX ON visits (ts);
CREATE TABLE calendar AS SELECT date '2026-01-01' + i AS day FROM generate_series(0, 99) i;
\o /dev/null
SELECT hll_create_rollup('visits_hourly', $$
  SELECT date_trunc('hour', ts, 'UTC') AS hour, name, props ->> 'os' AS os, sum(ms) AS ms, sum(price) AS price, hll_agg(user_id) AS users
    FROM visits GROUP BY 1, 2, 3 $$);
SELECT hll_create_rollup('slow_visits', $$
  SELECT date_trunc('day', ts, 'UTC') AS day, country::char(3) AS country, hll_agg(user_id) AS users
    FROM visits WHERE ms >= 4000 GROUP BY 1, 2 $$);
\o
VACUUM ANALYZE visits, calendar, visits_hourly_stored, slow_visits_stored;
