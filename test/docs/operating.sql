-- The migrations have left no history, and the roll-up follows the table that has the name now.
SELECT 'migrated', source = 'events'::regclass AND history_until IS NULL FROM hll_rollups();
INSERT INTO events VALUES ('2026-01-02 11:00+00', 5000000000);
DELETE FROM events WHERE ts < '2026-01-02 00:00+00';
SELECT 'counted', array_agg(ARRAY[plays, hll_count(users)] ORDER BY day) = '{{1, 1}, {3, 3}}' FROM daily;
