-- Data for the jobs of exact counts.
-- The shop's tables again, in a schema for each other type of id.
SELECT format('CREATE SCHEMA %s_ids', type),
       format('CREATE TABLE %s_ids.shoppers AS SELECT %s AS id, plan FROM shoppers', type, format(recipe, 'id')),
       format('ALTER TABLE %s_ids.shoppers ADD PRIMARY KEY (id)', type),
       format('CREATE TABLE %s_ids.clicks AS SELECT id, ts, %s AS user_id, name, country, page, ms, price, props FROM clicks ORDER BY id',
              type, format(recipe, 'user_id')),
       format('CREATE INDEX ON %s_ids.clicks (ts)', type), format('VACUUM ANALYZE %s_ids.shoppers, %1$s_ids.clicks', type)
  FROM (VALUES ('uuid', 'md5(%s::text)::uuid'), ('text', $$'user-' || left(md5(%s::text), 12)$$)) ids(type, recipe) \gexec

-- 30M events of a million users, over 90 days and four regions.
CREATE TABLE streams AS
SELECT timestamptz '2026-01-01 00:00+00' + i * interval '0.2592 seconds' AS ts,
       (ARRAY['north', 'south', 'east', 'west'])[1 + dice(i, 3) % 4] AS region, dice(i, 1) % 1000000 AS user_id
  FROM (SELECT generate_series(0::bigint, 29999999) AS i) numbers;
CREATE INDEX ON streams USING brin (ts);

-- 3M events in sessions: 1,200 users a day, each with about three visits of ten events.
CREATE TABLE steps AS
SELECT timestamptz '2026-01-01 00:00+00' + i * interval '2.6 s' AS ts, (dice(i / 10, 1) % 1200 * 250 + i / 33230 * 7) % 300000 AS user_id,
       (ARRAY['view', 'view', 'view', 'click', 'click', 'cart', 'buy'])[1 + dice(i, 3) % 7] AS name
  FROM generate_series(1::bigint, 3000000) i;
CREATE INDEX ON steps (ts);

CREATE TABLE new_streams AS SELECT * FROM streams LIMIT 1000000;
CREATE TABLE bare_streams (LIKE streams);
CREATE TABLE kept_streams (LIKE streams);
VACUUM ANALYZE streams, steps, new_streams;
\o /dev/null
SET client_min_messages = warning;
SELECT hll_create_rollup(source || '_daily', format($$
         SELECT (ts AT TIME ZONE 'UTC')::date AS day, %s, count(DISTINCT user_id) AS users FROM %s GROUP BY 1, 2 $$, key, source))
  FROM (VALUES ('streams', 'region'), ('kept_streams', 'region'), ('steps', 'name')) rollups(source, key);
SELECT hll_create_rollup('streams_sketched', $$
  SELECT (ts AT TIME ZONE 'UTC')::date AS day, region, hll_agg(user_id) AS users FROM streams GROUP BY 1, 2 $$);
\o
