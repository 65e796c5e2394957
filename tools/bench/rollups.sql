-- Data for the jobs of managed roll-ups.
CREATE TABLE arrivals AS SELECT * FROM events ORDER BY ts DESC LIMIT 1000000;
CREATE TABLE unwatched (LIKE events);
CREATE TABLE watched (LIKE events);
CREATE TABLE short_source AS TABLE events;
CREATE TABLE long_source (LIKE events);

SELECT hll_create_rollup(source || '_daily', format($$
         SELECT (ts AT TIME ZONE 'UTC')::date AS day, os, region,
                count(*) AS plays, sum(seconds) AS seconds, hll_agg(user_id) AS users
           FROM %I GROUP BY 1, 2, 3 $$, source))
  FROM unnest(ARRAY['watched', 'short_source', 'long_source']) source \g /dev/null

INSERT INTO long_source_daily_stored
SELECT day - copy * 75, os, region, plays, seconds, users, plays
  FROM generate_series(9, 0, -1) copy, short_source_daily ORDER BY 1;
CREATE TABLE plain_daily (LIKE long_source_daily) WITH (toast_tuple_target = 8160);
INSERT INTO plain_daily TABLE long_source_daily;
CREATE INDEX ON plain_daily (day);
CREATE TABLE last_day AS SELECT * FROM arrivals ORDER BY ts DESC LIMIT 40000;
ANALYZE long_source_daily_stored, plain_daily;
