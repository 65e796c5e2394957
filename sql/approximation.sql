-- 20,000 ids, which a sketch miscounts.
CREATE TABLE visits AS SELECT i % 20000 AS id, i % 2 AS side, (i % 20000)::text::jsonb AS document FROM generate_series(1, 30000) i;
CREATE TYPE opaque;
SET client_min_messages = warning;
CREATE FUNCTION opaque_in(cstring) RETURNS opaque LANGUAGE internal IMMUTABLE STRICT AS 'int4in';
CREATE FUNCTION opaque_out(opaque) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'int4out';
CREATE TYPE opaque (INPUT = opaque_in, OUTPUT = opaque_out, LIKE = int);
CREATE CAST (opaque AS int) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (int AS opaque) WITHOUT FUNCTION;
CREATE VIEW visitors AS SELECT count(DISTINCT id) FROM visits;
CREATE VIEW guarded WITH (security_barrier) AS SELECT count(DISTINCT id) FROM visits;
CREATE FUNCTION in_function() RETURNS bigint LANGUAGE plpgsql STABLE AS 'BEGIN RETURN count(DISTINCT id) FROM visits; END';
SELECT hll_count_distinct(id) AS sketched, hll_count_distinct(id) <> 20000 AS differs FROM visits \gset
\echo :differs
PREPARE prepared AS SELECT count(DISTINCT id) FROM visits;
EXECUTE prepared;

SET hll.approximate_count_distinct = on;
EXECUTE prepared \gset
SELECT :count = :sketched AS prepared;
EXPLAIN (COSTS OFF, VERBOSE) SELECT count(DISTINCT id) FROM visits;
SELECT count(DISTINCT id) FROM visits \gdesc
SELECT count(DISTINCT id ORDER BY id) = :sketched AS plain,
       count(DISTINCT id) FILTER (WHERE side = 0) = hll_count_distinct(id) FILTER (WHERE side = 0) AS filtered,
       count(DISTINCT (id, side)) = hll_count_distinct((id, side)) AS pairs,
       (TABLE visitors) = :sketched AS view,
       (WITH c AS MATERIALIZED (TABLE visitors) TABLE c UNION TABLE visitors) = :sketched AS cte,
       count(DISTINCT id) FILTER (WHERE false) AS none
  FROM visits HAVING count(DISTINCT id) = :sketched ORDER BY count(DISTINCT document);
-- The other ways for a client to read. Each result is its difference from the sketch's count.
COPY (SELECT count - :sketched FROM visitors) TO STDOUT;
BEGIN;
DECLARE c1 CURSOR FOR SELECT count - :sketched AS difference FROM visitors;
FETCH c1;
COMMIT;
BEGIN ISOLATION LEVEL REPEATABLE READ;
DECLARE counts CURSOR FOR SELECT count - :sketched AS difference FROM visitors;
FETCH counts;
COMMIT;
EXPLAIN (COSTS OFF) EXECUTE prepared;

-- All of these are exact.
SELECT count(DISTINCT id::opaque) AS unhashable, count(DISTINCT (id::opaque)::int) = :sketched AS hashable,
       (TABLE guarded) AS guarded, in_function() FROM visits;
CREATE TABLE stored (way text, count bigint);
INSERT INTO stored SELECT 'insert', count(DISTINCT id) FROM visits;
WITH c AS (INSERT INTO stored SELECT 'with', count FROM visitors RETURNING count) TABLE c;
INSERT INTO stored VALUES ('update', 0);
UPDATE stored SET count = (TABLE visitors) WHERE way = 'update';
CREATE FUNCTION store(count bigint) RETURNS void LANGUAGE sql AS $$INSERT INTO stored VALUES ('function', count)$$;
SELECT store(count(DISTINCT id)) FROM visits;
CREATE DOMAIN pg_temp.noted AS bigint CHECK (store(VALUE) IS NULL);
CREATE FUNCTION pg_temp.note(bigint, bigint) RETURNS bigint LANGUAGE sql AS 'SELECT store($2); SELECT $2';
CREATE AGGREGATE pg_temp.noting(bigint) (SFUNC = pg_temp.note, STYPE = bigint);
SELECT count::pg_temp.noted FROM visitors;
SELECT pg_temp.noting(count) FROM visitors;
SELECT (TABLE visitors) FROM stored LIMIT 1 FOR UPDATE;
CREATE TABLE made AS TABLE visitors;
SELECT * INTO selected FROM visitors;
CREATE TABLE executed AS EXECUTE prepared;
CREATE MATERIALIZED VIEW refreshed AS TABLE visitors WITH NO DATA;
REFRESH MATERIALIZED VIEW refreshed;
DO $$ DECLARE n bigint; BEGIN EXECUTE 'EXECUTE prepared' INTO n; INSERT INTO stored VALUES ('do', n); END $$;
\o /dev/null
EXPLAIN ANALYZE CREATE TABLE explained AS EXECUTE prepared;
\o
-- A function runs the client's very text, while the client's query is being planned.
CREATE FUNCTION pg_temp.repeat_query() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  n bigint;
BEGIN
  IF current_setting('regress.repeating', true) = 'on' THEN RETURN; END IF;
  SET LOCAL regress.repeating = 'on';
  EXECUTE current_query() INTO n;
  INSERT INTO stored VALUES ('same text', n);
END $$;
CREATE FUNCTION pg_temp.folded() RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN PERFORM pg_temp.repeat_query(); RETURN 0; END';
SELECT count(DISTINCT id) + pg_temp.folded() AS count FROM visits \gset
-- A parameter of the client's EXECUTE stores the result of the same prepared statement.
PREPARE above(int) AS SELECT count(DISTINCT id) FROM visits WHERE id >= $1;
CREATE FUNCTION pg_temp.store_above() RETURNS int LANGUAGE plpgsql AS $$
DECLARE
  n bigint;
BEGIN
  EXECUTE 'EXECUTE above(0)' INTO n;
  INSERT INTO stored VALUES ('parameter', n);
  RETURN 0;
END $$;
EXECUTE above(pg_temp.store_above()) \gset above_
TABLE stored;
SELECT * FROM made, selected, executed, refreshed, explained;
-- Those leave the client's own reads approximate.
EXECUTE prepared \gset
SELECT :count = :sketched AS prepared, :above_count = :sketched AS with_parameter;
CREATE TABLE failed AS SELECT 1 / (count - 20000) FROM visitors;
SELECT count = :sketched AS still_on FROM visitors;

-- From 16 on, values in an index's order are counted exactly, unless the batch node takes the query.
CREATE TABLE indexed AS SELECT i % 20000 AS id, i AS other, repeat('x', 100) AS padding FROM generate_series(1, 60000) i;
CREATE INDEX ON indexed (id) INCLUDE (other);
VACUUM ANALYZE indexed;
SET enable_seqscan = off;
SET max_parallel_workers_per_gather = 0;
SELECT count(DISTINCT id), json_agg(0) IS NULL AS unbatched FROM indexed \gset ordered_
SELECT count(DISTINCT id) FROM indexed \gset batched_
SELECT count(DISTINCT other), json_agg(0) IS NULL AS unbatched FROM indexed \gset unordered_
SELECT (:ordered_count = 20000) = (current_setting('server_version_num')::int >= 160000) AS ordered,
       :batched_count = :sketched AS batched, :unordered_count <> 60000 AS unordered;
RESET enable_seqscan;
RESET max_parallel_workers_per_gather;
DROP TABLE indexed;

-- For a role that may not call it, and in a database without it.
CREATE ROLE regress_analyst;
GRANT SELECT ON visits TO regress_analyst;
BEGIN;
REVOKE EXECUTE ON FUNCTION hll_count_distinct("any") FROM PUBLIC;
EXECUTE prepared \gset
SET ROLE regress_analyst;
EXECUTE prepared;
ROLLBACK;
BEGIN;
DROP EXTENSION hll CASCADE;
EXECUTE prepared;
ROLLBACK;

RESET hll.approximate_count_distinct;
EXECUTE prepared;
DROP TABLE visits, stored, made, selected, executed, explained CASCADE;
DROP TYPE opaque CASCADE;
DROP FUNCTION store, in_function CASCADE;
DROP ROLE regress_analyst;
