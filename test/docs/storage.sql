-- Each recipe's result against the same built from the events.
CREATE VIEW added AS TABLE events UNION ALL SELECT '2026-01-02', NULL, 'pop', 999999;

SELECT 'upserts', count(*) = 30
  FROM (SELECT day, coalesce(tag, ''), count(os), hll_agg(user_id) FROM added GROUP BY 1, 2 INTERSECT TABLE totals) same;

SELECT 'archive', count(*) = 10 FROM (SELECT day, hll_agg(user_id, 12) FROM added GROUP BY 1 INTERSECT TABLE archive) same;

SELECT 'retyped', users = (SELECT hll_count_distinct(user_id) FROM events) FROM retyped;

SELECT 'compact', count(*) = 30 AND bool_and(h.users = t.users AND length(h.users::bytea) < 0.4 * length(t.users::bytea))
  FROM history h JOIN totals t USING (day, tag);
