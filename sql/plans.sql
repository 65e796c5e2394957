-- PostgreSQL's own plans, which the batch node would otherwise replace.
SET hll.enable_batching = off;
CREATE TABLE plays (part int, region int, user_id bigint) PARTITION BY LIST (part);
CREATE TABLE plays_0 PARTITION OF plays FOR VALUES IN (0);
CREATE TABLE plays_1 PARTITION OF plays FOR VALUES IN (1);
-- The regions have from 1 to 60,000 users, and one has only NULLs.
INSERT INTO plays
SELECT i % 2, region, nullif(i / 2 * sign(region), 0)
  FROM generate_series(0, 5) region, generate_series(2, ('{9, 3, 200, 3600, 9000, 120000}'::int[])[region + 1]) i;
ANALYZE plays;

CREATE VIEW by_region AS
SELECT region, hll_agg(user_id) AS a, hll_agg(user_id, 8) AS b, hll_count_distinct(user_id) AS c,
       hll_count_distinct(user_id, 8) AS d, hll_union_agg(hll_of(user_id, 12 + part)) AS e,
       hll_add_agg(hll_hash_bigint(user_id)) AS f, hll_add_agg(hll_hash_bigint(user_id), 9, 4 + part, 16, 0) AS g,
       hll_redis_agg(user_id::text) AS h, hll_agg(user_id) FILTER (WHERE part = 1) AS i
  FROM plays GROUP BY region;
SET max_parallel_workers_per_gather = 0;
CREATE TABLE serial AS TABLE by_region;
CREATE VIEW agreeing AS SELECT count(*) FROM (TABLE by_region INTERSECT TABLE serial) same;
CREATE FUNCTION uses(feature jsonpath) RETURNS boolean LANGUAGE sql
  AS $$ SELECT plan_of('TABLE agreeing') @? feature $$;

-- All six regions agree in every plan.
SET enable_hashagg = off;
SELECT uses('$.** ? (@.Strategy == "Sorted" && exists(@."Group Key"))') AS sorted, count FROM agreeing;
RESET enable_hashagg;

SET enable_partitionwise_aggregate = on;
SET cpu_tuple_cost = 1;
SELECT uses('$.** ? (@."Partial Mode" == "Partial")') AS partitionwise, count FROM agreeing;
RESET enable_partitionwise_aggregate;

SET max_parallel_workers_per_gather = 3;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT uses('$.** ? (@."Partial Mode" == "Partial")') AND uses('$.**."Workers Planned"') AS parallel, count
  FROM agreeing;
SET parallel_leader_participation = off;
SELECT count FROM agreeing;
RESET ALL;
SET hll.enable_batching = off;

-- Each cell of a cube equals the sketch of its own rows, also when rolled up from sketches.
CREATE TABLE cells AS SELECT part, region, hll_agg(user_id) AS s FROM plays GROUP BY CUBE (part, region);
SELECT count(*), bool_and(s IS NOT DISTINCT FROM (
         SELECT hll_agg(user_id) FROM plays p
          WHERE p.part = coalesce(c.part, p.part) AND p.region = coalesce(c.region, p.region))) AS own_rows
  FROM cells c;
SET enable_sort = off;
SELECT count(*) FROM (
  SELECT part, region, hll_union_agg(s) FROM cells WHERE part + region IS NOT NULL
   GROUP BY GROUPING SETS ((part, region), (part), (region), ())
  INTERSECT TABLE cells) same;
