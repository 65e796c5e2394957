-- Play events for half a year: a pool of users that drifts over time, each with a home region.
SELECT setseed(0.5) \gset
CREATE UNLOGGED TABLE events AS
SELECT date '2026-01-01' + day AS day,
       (ARRAY['music', 'video'])[1 + (random() < 0.3)::int] AS app,
       (ARRAY['android', 'ios'])[1 + user_id / 4 % 2] AS os,
       (ARRAY['north', 'south', 'east', 'west'])[1 + user_id % 4] AS region,
       user_id,
       (5 + 300 * random())::int AS seconds
  FROM (SELECT day, (day * 1000 + 400000 * random() ^ 2)::bigint AS user_id
          FROM generate_series(0, 180) day, generate_series(1, 22000)) plays;
VACUUM ANALYZE events;
