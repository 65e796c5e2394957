-- Data for this extension's cluster only: format 2, and the smaller tables of the scaling checks.
CREATE TABLE dense2 (id int, s hll) WITH (toast_tuple_target = 8160);
INSERT INTO dense2
SELECT copy * 100 + g, s
  FROM generate_series(0, 99) copy,
       (SELECT g, (SELECT hll_agg(g * 1000000::bigint + i) FROM generate_series(1, 100000) i) AS s
          FROM generate_series(0, 99) g OFFSET 0) built
 ORDER BY 1;

CREATE TABLE small2 AS
SELECT id % 1000 AS g,
       (SELECT hll_agg(id * 1000::bigint + i)
          FROM generate_series(0, hashint4(id) % 100 + 100) i) AS s
  FROM generate_series(1, 200000) id;

CREATE TABLE small2_coarse AS SELECT g, s::hll(11) AS s FROM small2;

CREATE TABLE ints_tenth AS
SELECT i * 7919::bigint AS x, i % 1000 AS g1k, i % 10000 AS g100k FROM generate_series(1, 300000) i;
CREATE TABLE dense2_tenfold (LIKE dense2) WITH (toast_tuple_target = 8160);
INSERT INTO dense2_tenfold SELECT dense2.* FROM generate_series(1, 10), dense2;

CREATE TABLE wide AS
SELECT i AS a, i % 10 AS b, hashint4(i) % 1000 AS c, hashint4(-i) % 100000::bigint AS d,
       'city-' || i % 5000 AS e, 'user-' || hashint4(i) % 300000 AS f, md5(i::text)::uuid AS g,
       date '2026-01-01' + i % 365 AS h, timestamp '2026-01-01' + i * interval '1 s' AS j,
       i % 3 = 0 AS k
  FROM generate_series(1, 1000000) i;

CREATE TABLE parted (part int, visitor bigint, page text) PARTITION BY LIST (part);
SELECT format('CREATE TABLE parted_%s PARTITION OF parted FOR VALUES IN (%1$s)', part)
  FROM generate_series(0, 29) part \gexec
INSERT INTO parted
SELECT i % 30, CASE WHEN i / 30 % 5 > 0 THEN i % 1001 ELSE i END, 'page-' || i % 777
  FROM generate_series(1, 3000000) i;

CREATE TABLE mid_plain AS
SELECT id, (SELECT hll_agg(id * 700 + i) FROM generate_series(1, 1300) i) AS s FROM generate_series(1, 18250) id;
CREATE TABLE mid_compact AS SELECT id, s::hll(14, compact) FROM mid_plain;
CREATE TABLE dense_plain AS
SELECT s FROM generate_series(1, 500), (SELECT hll_agg(i) AS s FROM generate_series(0, 3999999) i GROUP BY i / 200000) kinds;
CREATE TABLE dense_compact AS SELECT s::hll(14, compact) FROM dense_plain;
