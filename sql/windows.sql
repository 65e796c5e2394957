-- Rows of every kind: NULL, empty, lists, registers, and now and then a coarser one.
CREATE TABLE days AS
SELECT id, id / 3 AS day, id % 2 AS side,
       CASE WHEN id % 11 > 1 THEN ids(id * 20, id * 20 + size, log2m) END AS new,
       CASE WHEN id % 11 > 1 THEN old_ids(id * 20, id * 20 + size, log2m, 4 + id % 2) END AS old
  FROM (SELECT id, ('{-1, 0, 5, 40, 900}'::int[])[1 + id * 7 % 5] AS size, 10 - (id % 17 = 0)::int AS log2m
          FROM generate_series(1, 90) id) shapes;

-- The reference has no moving mode, so it is recomputed for each frame.
CREATE AGGREGATE plain_union(hll) (SFUNC = hll_union_trans, STYPE = internal, FINALFUNC = hll_pack);
CREATE FUNCTION matching(frame text, filter text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  result bigint;
BEGIN
  EXECUTE format(
    'SELECT count(*) FILTER (WHERE same) FROM (
       SELECT (hll_union_agg(new) %2$s OVER w, hll_union_agg(old) %2$s OVER w) IS NOT DISTINCT FROM
              (plain_union(new) %2$s OVER w, plain_union(old) %2$s OVER w) AS same
         FROM days WINDOW w AS (%1$s)) compared', frame, filter) INTO result;
  RETURN result;
END $$;
CREATE VIEW all_frames AS
SELECT count(*) AS frames, min(matching(concat_ws(' ', parts, frame, exclusion), filter)) AS of_90_rows
  FROM unnest(ARRAY['ORDER BY day', 'PARTITION BY side ORDER BY day']) parts,
       unnest(ARRAY['ROWS 1 PRECEDING', 'ROWS 7 PRECEDING', 'ROWS 70 PRECEDING', 'ROWS CURRENT ROW',
                    'ROWS BETWEEN 2 FOLLOWING AND 5 FOLLOWING', 'ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING',
                    'ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING', 'RANGE UNBOUNDED PRECEDING',
                    'RANGE BETWEEN 4 PRECEDING AND 1 FOLLOWING', 'GROUPS 2 PRECEDING']) frame,
       unnest(ARRAY['', 'EXCLUDE CURRENT ROW', 'EXCLUDE GROUP', 'EXCLUDE TIES']) exclusion,
       unnest(ARRAY['', 'FILTER (WHERE id % 5 > 1)']) filter;
TABLE all_frames;
-- Also when the longer frames do not fit in memory.
SET work_mem = '64kB';
TABLE all_frames;
RESET work_mem;

-- The building aggregates move too. A volatile argument makes PostgreSQL recompute each frame.
CREATE FUNCTION again(anyelement) RETURNS anyelement LANGUAGE plpgsql VOLATILE AS 'BEGIN RETURN $1; END';
CREATE FUNCTION moves_alike(call text, frame text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  result boolean;
BEGIN
  EXECUTE format('SELECT bool_and(moved IS NOT DISTINCT FROM recomputed) FROM (
                    SELECT %s OVER w AS moved, %s OVER w AS recomputed
                      FROM generate_series(1, 400) i, nullif(hashint4(i) %% 150 * (i %% 90 > 9)::int, 0) x
                    WINDOW w AS (ORDER BY i %s)) compared',
                 format(call, 'x'), format(call, 'again(x)'), frame) INTO result;
  RETURN result;
END $$;
SELECT call, bool_and(moves_alike(call, frame)) AS alike, bool_and(aggminvtransfn <> 0) AS moving
  FROM unnest(ARRAY['hll_agg(%s)', 'hll_agg(%s, 8)', 'hll_count_distinct(%s)', 'hll_count_distinct(%s, 6)',
                    'hll_add_agg(hll_hash_integer(%s))', 'hll_add_agg(hll_hash_integer(%s), 8, 4 + i / 100, 16, 0)',
                    'hll_redis_agg(%s::text)', 'hll_trino_agg(%s, 8)', 'hll_bigquery_agg(%s)', 'hll_datasketches_agg(%s, 8)',
                    'hll_datasketches_agg(repeat(i::text, %s / 100), 12, true)']) call,
       unnest(ARRAY['ROWS 3 PRECEDING', 'ROWS 60 PRECEDING', 'ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING']) frame,
       pg_aggregate
 WHERE aggfnoid::text LIKE '%' || split_part(call, '(', 1) GROUP BY 1 ORDER BY call COLLATE "C";

-- Against exact counts.
SELECT i, hll_count_distinct(i % 4) OVER (ORDER BY i) AS running,
       hll_count(hll_agg(i / 2) OVER (ORDER BY i ROWS 2 PRECEDING)) AS moving
  FROM generate_series(1, 6) i;

-- Sketches of different hashes may follow each other, as long as no frame holds both.
SELECT hll_count(hll_union_agg(s) OVER (ORDER BY i ROWS 1 PRECEDING))
  FROM (VALUES (1, ids(1, 2)), (2, NULL), (3, old_ids(1, 3)), (4, old_ids(3, 5))) v(i, s);

-- Memory stays within twice work_mem, and no frame is computed again, whatever its length.
SET work_mem = '4MB';
CREATE TABLE growing AS
SELECT d, ids(d * 7, d * 7 + 1499) AS list, old_ids(d * 7, d * 7 + 1499, 14, 5, 2048) AS old_list,
       ids(d * 3000, d * 3000 + 2999) AS dense, hll_of(d % 50) AS tiny
  FROM generate_series(1, 1500) d;
CREATE FUNCTION window_bytes(anyelement) RETURNS numeric LANGUAGE sql VOLATILE AS $$
  SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name = 'WindowAgg Per Aggregate' $$;
CREATE SEQUENCE pushes;
-- It claims to be immutable so that the moving mode is used, and counts the rows that enter or leave.
CREATE FUNCTION counted(s hll) RETURNS hll LANGUAGE plpgsql IMMUTABLE
  AS $$ BEGIN PERFORM nextval('pushes'); RETURN s; END $$;
CREATE FUNCTION window_costs(sketch text, copies int, frame text, OUT bounded boolean, OUT linear boolean)
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM setval('pushes', 1, false);
  EXECUTE format('SELECT max(CASE WHEN n %% 97 = 1 THEN window_bytes(s) END) <= 8 * 2 ^ 20
                    FROM (SELECT row_number() OVER w AS n, hll_union_agg(counted(%s)) OVER w AS s
                            FROM generate_series(1, %s), growing WINDOW w AS (%s)) framed',
                 sketch, copies, frame) INTO bounded;
  linear := currval('pushes') <= 2 * 1500 * copies;
END $$;
SELECT sketch, frame, bounded, linear
  FROM (VALUES ('list', 1), ('old_list', 1), ('dense', 2), ('tiny', 60)) inputs(sketch, copies),
       unnest(ARRAY['ROWS 364 PRECEDING', 'ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING']) frame,
       window_costs(sketch, copies, frame);
