-- Each recipe's result against exact counts. Tolerances are about four standard errors.
CREATE FUNCTION near(estimate numeric, truth numeric, tolerance numeric) RETURNS boolean
  RETURN abs(estimate - truth) <= tolerance;

SELECT 'monthly', count(*) = 3 AND bool_and(near(users, exact, 0.03 * exact)
                                            AND near(seconds_per_user, average, 0.03 * average))
  FROM monthly JOIN (SELECT date_trunc('month', day)::date AS month, count(DISTINCT user_id) AS exact,
                            1.0 * sum(seconds) / count(DISTINCT user_id) AS average
                       FROM events GROUP BY 1) e USING (month);

SELECT 'cube', count(*) = 36 AND bool_and(c.plays = e.plays AND near(users, exact, 0.03 * exact))
  FROM combinations c JOIN (SELECT app, os, tag, count(*) AS plays, count(DISTINCT user_id) AS exact
                              FROM events GROUP BY CUBE (1, 2, 3)) e
    ON (c.app, c.os, c.tag) IS NOT DISTINCT FROM (e.app, e.os, e.tag);

SELECT 'retyped', users = (SELECT hll_agg(user_id) FROM events) FROM retyped;

SELECT 'upserts', count(*) = 180
  FROM (SELECT day, tag, count(*), hll_agg(user_id) || hll_of(CASE WHEN (day, tag) = ('2026-01-02', 'pop') THEN 999999 END)
          FROM events GROUP BY 1, 2
        INTERSECT TABLE totals) same;

SELECT 'materialized view and archive', count(*) = 60 AND bool_and(b.users = fine AND a.users = coarse)
  FROM by_day b JOIN archive a USING (day)
  JOIN (SELECT day, hll_agg(user_id) AS fine, hll_agg(user_id, 12) AS coarse FROM events GROUP BY 1) e USING (day);

-- For each day and user: when the user was last seen before, and next seen after.
CREATE TABLE seen AS
SELECT day, user_id, lag(day) OVER w AS before, lead(day) OVER w AS after
  FROM (SELECT DISTINCT day, user_id FROM events) visits WINDOW w AS (PARTITION BY user_id ORDER BY day);
CREATE FUNCTION users_in(today date, days int) RETURNS bigint
  RETURN (SELECT count(*) FROM seen WHERE day <= today AND day > today - days AND coalesce(after > today, true));

SELECT 'active', count(*) = 60 AND bool_and(near(1.0 * dau / users_in(day, 1), 1, 0.03)
         AND near(1.0 * wau / users_in(day, 7), 1, 0.03) AND near(1.0 * mau / users_in(day, 30), 1, 0.03))
  FROM active;

SELECT 'growth', count(*) = 60 AND bool_and(near(1.0 * cumulative / users_in(day, 99), 1, 0.03)
         AND near(new, (SELECT count(*) FROM seen s WHERE s.day = g.day AND before IS NULL), 160)
         AND near(lost, (SELECT count(*) FROM seen s WHERE s.day = g.day - 7 AND coalesce(after > g.day, true)), 130))
  FROM growth g;

SELECT 'retention', count(*) = 52 AND bool_and(near(retained, exact, 80))
  FROM retention JOIN (SELECT a.day, count(*) AS exact FROM seen a
                         JOIN seen b ON (b.user_id, b.day) = (a.user_id, a.day + 7) GROUP BY 1) e USING (day);

SELECT 'overlap', near(shared, e.both, 0.03 * e.both) AND near(only_a, music, 350) AND near(only_b, video, 200)
                  AND near(jaccard::numeric, 1.0 * e.both / (e.both + music + video), 0.015)
  FROM audiences, (SELECT count(*) FILTER (WHERE apps = '{music,video}') AS both,
                          count(*) FILTER (WHERE apps = '{music}') AS music,
                          count(*) FILTER (WHERE apps = '{video}') AS video
                     FROM (SELECT array_agg(DISTINCT app) AS apps FROM events GROUP BY user_id) u) e;
