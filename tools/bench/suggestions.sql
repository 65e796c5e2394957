-- Data for the jobs of suggested roll-ups: the shop's clicks ten times over, and empty copies for writes.
CREATE TABLE many_clicks AS
SELECT id + k * 3000000 AS id, ts + k * interval '91 days' AS ts, user_id + k * 70000 AS user_id, name, country, page, ms, price, props
  FROM generate_series(0, 9) k, LATERAL (SELECT * FROM clicks WHERE k >= 0 OFFSET 0) once;
CREATE INDEX ON many_clicks USING brin (ts);
VACUUM ANALYZE many_clicks;
CREATE TABLE bare_clicks (LIKE clicks INCLUDING INDEXES);
CREATE TABLE kept_clicks (LIKE clicks INCLUDING INDEXES);
