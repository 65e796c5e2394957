-- Two applications' events, with their dimension tables.
CREATE FUNCTION dice(i bigint, salt int) RETURNS bigint LANGUAGE sql RETURN abs(hashint8(i * salt)::bigint);
CREATE FUNCTION share(i bigint, salt int) RETURNS float8 LANGUAGE sql RETURN dice(i, salt) / 2147483649::float8;

-- A shop: narrow rows without NULLs, in the order of their times.
CREATE TABLE shoppers (id bigint PRIMARY KEY, plan text);
INSERT INTO shoppers SELECT i, (ARRAY['free', 'pro', 'team'])[1 + abs(hashint4(i)) % 3] FROM generate_series(0, 299999) i;
CREATE TABLE countries (code text PRIMARY KEY, region text);
INSERT INTO countries SELECT 'c' || i, 'region ' || i % 6 FROM generate_series(0, 59) i;
CREATE TABLE clicks AS
SELECT i AS id, timestamptz '2026-01-01 00:00+00' + i * interval '2.6 s' AS ts, dice(i, 1) % 300000 AS user_id,
       (ARRAY['view', 'view', 'view', 'click', 'click', 'cart', 'buy'])[1 + dice(i, 3) % 7] AS name,
       'c' || floor(60 * share(i, 5) ^ 3) AS country, '/p/' || floor(20000 ^ share(i, 7)) AS page,
       (dice(i, 11) % 5000)::int AS ms, (dice(i, 13) % 10000 / 100.0)::numeric(10, 2) AS price,
       jsonb_build_object('os', (ARRAY['ios', 'android', 'web'])[1 + dice(i, 17) % 3], 'v', i % 9) AS props
  FROM generate_series(1::bigint, 3000000) i;
CREATE INDEX ON clicks (ts);

-- A web analytics service: wider rows with NULLs, ids of text, documents that seldom repeat, and
-- times that are up to an hour late.
CREATE TABLE accounts (id int PRIMARY KEY, name text, tier text, industry_id int);
INSERT INTO accounts SELECT i, 'Account ' || i, (ARRAY['trial', 'starter', 'business', 'enterprise'])[1 + dice(i, 3) % 4], dice(i, 5) % 40
  FROM generate_series(1, 50000) i;
CREATE TABLE industries AS SELECT i AS id, 'Industry number ' || i AS title FROM generate_series(0, 39) i;
CREATE TABLE hits AS
SELECT (ARRAY['page_view', 'page_view', 'page_view', 'scroll', 'outbound_link_click', 'sign_up', 'purchase'])[1 + dice(i, 3) % 7] AS event,
       CASE WHEN dice(i, 5) % 10 < 7 THEN 1 + dice(i, 7) % 50000 END::int AS account_id,
       (ARRAY['Desktop', 'Mobile', 'Mobile', 'Tablet', NULL])[1 + dice(i, 11) % 5] AS device,
       'v_' || left(md5((dice(i, 13) % 400000)::text), 12) AS visitor, md5((i / 8)::text)::uuid AS session_id,
       at, (extract(epoch FROM at) * 1000)::bigint AS at_ms, dice(i, 17) % 20 = 0 AS is_bot,
       '/' || (ARRAY['blog', 'docs', 'pricing', 'checkout'])[1 + dice(i, 19) % 4] || '/post-' || floor(3000 ^ share(i, 23)) AS path,
       CASE WHEN dice(i, 29) % 3 = 0 THEN 'https://www.site' || floor(500 ^ share(i, 31)) || '.example/' END AS referrer,
       600 * share(i, 37) ^ 4 AS seconds, CASE WHEN dice(i, 3) % 7 = 6 THEN (dice(i, 41) % 50000 / 100.0)::numeric(12, 2) END AS revenue,
       jsonb_build_object('seq', i, 'utm', jsonb_build_object('source', (ARRAY['search', 'newsletter', 'social'])[1 + dice(i, 43) % 3])) AS context
  FROM generate_series(1::bigint, 2000000) i,
       LATERAL (SELECT timestamp '2025-07-01' + i * interval '15 s' - dice(i, 47) % 3600000 * interval '1 ms' AS at) late;
CREATE INDEX ON hits USING brin (at);
VACUUM ANALYZE shoppers, countries, clicks, accounts, industries, hits;
