-- Data for the jobs of the batch node. Like a user's, it gets a plain ANALYZE and no VACUUM.
\ir ../demo/events.sql
CREATE TABLE shuffled AS SELECT * FROM events ORDER BY hashint8(extract(epoch FROM ts)::bigint);
CREATE TABLE text_ids AS SELECT ts, os, region, 'user-' || user_id || '@example.com' AS user_id, seconds FROM events;
CREATE TABLE uuid_ids AS SELECT ts, os, region, md5(user_id::text)::uuid AS user_id, seconds FROM events;

CREATE TABLE weeks (LIKE events) PARTITION BY RANGE (ts);
SELECT format('CREATE TABLE week_%s PARTITION OF weeks FOR VALUES FROM (%L) TO (%L)', week, start, start + '7 days')
  FROM generate_series(0, 10) week, CAST(timestamptz '2026-02-01 00:00+00' + week * interval '7 days' AS timestamptz) start \gexec
INSERT INTO weeks TABLE events;

CREATE TABLE fresh_ints AS TABLE ints;
-- A million groups: half the rows are in 1,000 of them.
CREATE TABLE long_tail AS
SELECT CASE WHEN i % 2 = 0 THEN i / 2 % 1000 ELSE i / 2 * 7::bigint % 1000000 END AS g, i * 7919::bigint AS x
  FROM generate_series(1, 3000000) i;
CREATE TABLE hundred AS SELECT * FROM events WHERE ts < '2026-02-01 00:03:36+00';

-- Three years of daily sketches, all dense.
CREATE TABLE stored (day date, os text, region text, s hll) WITH (toast_tuple_target = 8160);
INSERT INTO stored
SELECT day + copy * 75, os, region, s
  FROM generate_series(0, 14) copy,
       (SELECT ts::date AS day, os, region, hll_agg(user_id) AS s FROM events GROUP BY 1, 2, 3) built
 ORDER BY 1;
CREATE TABLE toasted AS SELECT day, os, region, s || hll_empty() AS s FROM stored;

CREATE TABLE daily AS SELECT ts::date AS day, region, hll_agg(user_id) AS users FROM events GROUP BY 1, 2;

SELECT format('CREATE TABLE broad AS SELECT i, %s, i AS user_id FROM generate_series(1, 100000) i',
              string_agg(format($$nullif('v' || (i + %s) %% 9, 'v0') AS c%1$s$$, c), ', '))
  FROM generate_series(1, 100) c \gexec
CREATE TABLE sliced (LIKE events) PARTITION BY HASH (user_id);
SELECT format('CREATE TABLE slice_%s PARTITION OF sliced FOR VALUES WITH (MODULUS 2000, REMAINDER %1$s)', part)
  FROM generate_series(0, 1999) part \gexec
INSERT INTO sliced SELECT * FROM events LIMIT 400000;

CREATE TABLE visited AS SELECT i AS user_id, 'page/' || i % 13 || '/' || md5(i::text) AS url FROM generate_series(1, 100000) i;
CREATE TABLE from_redis AS
SELECT bytes FROM generate_series(1, 5000), (SELECT hll_to_redis(hll_redis_agg(i::text)) AS bytes FROM generate_series(1, 100000) i) built;
-- Each table has 60 MB of texts when they are decompressed, and ten different ones.
SELECT format('CREATE TABLE documents_%s AS SELECT id, repeat(md5((id %% 10)::text), %1$s * 1000 / 32) AS body
                 FROM generate_series(1, 60000 / %1$s) id', kilobytes), format('ANALYZE documents_%s', kilobytes)
  FROM unnest(ARRAY[3, 60, 500]) kilobytes \gexec

ANALYZE visited, from_redis, broad, sliced, daily, fresh_ints, shuffled, text_ids, uuid_ids, weeks, long_tail, hundred, stored, toasted;
