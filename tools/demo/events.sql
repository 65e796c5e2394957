-- 3M play events over 75 days, in the order of their time: a pool of users that drifts, each with a
-- home region.
SELECT setseed(0.5) \gset
CREATE TABLE events AS
SELECT timestamptz '2026-02-01 00:00+00' + i * interval '2.16 seconds' AS ts,
       (ARRAY['android', 'ios', 'web'])[1 + user_id / 4 % 3] AS os,
       (ARRAY['north', 'south', 'east', 'west'])[1 + user_id % 4] AS region,
       user_id,
       (5 + 300 * random())::int AS seconds
  FROM (SELECT i, (i / 40 + 400000 * random() ^ 2)::bigint AS user_id
          FROM generate_series(0, 2999999) i) plays;
ANALYZE events;
