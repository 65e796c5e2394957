-- PostgreSQL's own plans, which the batch node would otherwise replace.
SET hll.enable_batching = off;
SET max_parallel_workers_per_gather = 0;
SET enable_sort = off;
SET jit = off;
CREATE FUNCTION peak_bytes(query text) RETURNS float8 LANGUAGE sql
  AS $$ SELECT 1024 * (plan_of(query, 'ANALYZE, TIMING OFF') ->> 'Peak Memory Usage')::float8 $$;
CREATE TABLE groups AS SELECT g FROM generate_series(1, 20000) g;
ANALYZE groups;

-- A group of one value takes at most 200 bytes. The rival is an aggregate without a state, at the
-- same size of hash table.
CREATE AGGREGATE stateless(int) (SFUNC = int4larger, STYPE = int, SSPACE = 16500);
-- A low work_mem keeps the memory blocks small, and so the measure fine.
SET work_mem = '1MB';
SET hash_mem_multiplier = 1000;
SELECT aggregate, (peak_bytes(format('SELECT %s FROM groups GROUP BY g', aggregate))
                   - peak_bytes('SELECT stateless(g) FROM groups GROUP BY g')) / 20000 <= 200 AS small
  FROM unnest(ARRAY['hll_agg(g)', 'hll_add_agg(hll_hash_integer(g))', 'hll_union_agg(hll_of(g))',
                    'hll_redis_agg(g::text)']) aggregate;

-- 20,000 interleaved groups that grow through every list size and turn dense stay within twice the
-- hash memory limit of 8 MB.
SET work_mem = '4MB';
SET hash_mem_multiplier = 2;
CREATE TABLE steps AS
SELECT step, ids(n + 1, 4 * n) AS s
  FROM unnest('{1, 4, 16, 64, 256, 1024}'::int[]) WITH ORDINALITY steps(n, step);
CREATE FUNCTION step(bigint) RETURNS hll LANGUAGE plpgsql STABLE
  AS 'BEGIN RETURN (SELECT s FROM steps WHERE step = $1); END';
SELECT peak_bytes('SELECT hll_union_agg(step(i / 20000 + 1)) FROM generate_series(0, 119999) i GROUP BY i % 20000')
       <= 16 * 2 ^ 20 AS bounded;
