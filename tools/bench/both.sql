-- Data for both clusters. Format 1 sketches come out the same in each.
CREATE TABLE ints AS
SELECT i * 7919::bigint AS x, i % 1000 AS g1k, i % 100000 AS g100k FROM generate_series(1, 3000000) i;
CREATE TABLE texts AS SELECT 'user-' || x || '@example.com' AS x FROM ints;
CREATE TABLE uuids AS SELECT md5(x::text)::uuid AS x FROM ints;

-- Dense sketches are slow to build, so each stands in its table many times.
CREATE TABLE dense11 AS
SELECT copy * 1000 + g AS id, s
  FROM generate_series(0, 99) copy,
       (SELECT g, (SELECT hll_add_agg(hll_hash_bigint(g * 1000000::bigint + i))
                     FROM generate_series(1, 10000) i) AS s
          FROM generate_series(0, 999) g OFFSET 0) built
 ORDER BY 1;
CREATE TABLE days11 AS SELECT * FROM dense11 WHERE id < 10000;
CREATE INDEX ON days11 (id);

CREATE TABLE dense14 AS
SELECT copy * 100 + g AS id, s
  FROM generate_series(0, 99) copy,
       (SELECT g, (SELECT hll_add_agg(hll_hash_bigint(g * 1000000::bigint + i), 14, 5)
                     FROM generate_series(1, 100000) i) AS s
          FROM generate_series(0, 99) g OFFSET 0) built
 ORDER BY 1;

CREATE TABLE small1 AS
SELECT id % 1000 AS g,
       (SELECT hll_add_agg(hll_hash_bigint(id * 1000::bigint + i))
          FROM generate_series(0, hashint4(id) % 100 + 100) i) AS s
  FROM generate_series(1, 200000) id;
