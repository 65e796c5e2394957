-- The changed roll-up and its tier follow new events, and keep those that are deleted.
INSERT INTO events SELECT '2026-01-03 12:00+00', 'ios', i, 1 FROM generate_series(101, 200) i;
TRUNCATE events;
SELECT 'changed', plays = 100 AND longest = 1 AND users = (SELECT hll_agg(i)::hll(14, compact) FROM generate_series(101, 200) i)
  FROM daily WHERE day = '2026-01-03';
SELECT 'tier', plays = 104 AND hll_count(users) = 103 FROM monthly;
