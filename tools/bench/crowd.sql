-- Enough rows for a parallel worker to pay.
CREATE TABLE crowd AS
SELECT dice(i, 3) % 5000000 AS x, (dice(i, 5) % 100)::int AS few, (dice(i, 7) % 100000)::int AS many FROM generate_series(1::bigint, 30000000) i;
VACUUM ANALYZE crowd;
