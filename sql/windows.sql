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

-- The other aggregates as window functions, against exact counts.
SELECT i, hll_count_distinct(i % 4) OVER (ORDER BY i) AS running,
       hll_count(hll_agg(i / 2) OVER (ORDER BY i ROWS 2 PRECEDING)) AS moving
  FROM generate_series(1, 6) i;

-- Sketches of different hashes may follow each other, as long as no frame holds both.
SELECT hll_count(hll_union_agg(s) OVER (ORDER BY i ROWS 1 PRECEDING))
  FROM (VALUES (1, ids(1, 2)), (2, NULL), (3, old_ids(1, 3)), (4, old_ids(3, 5))) v(i, s);

-- Memory stays near work_mem for 100,000 dense rows, which take 200 MB unpacked.
SET work_mem = '4MB';
CREATE FUNCTION window_bytes(anyelement) RETURNS numeric LANGUAGE sql VOLATILE AS $$
  SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name = 'WindowAgg Per Aggregate' $$;
SELECT count(*), bool_and(s = dense) AS right,
       max(CASE WHEN i % 997 = 1 THEN window_bytes(s) END) BETWEEN 2e6 AND 9e6 AS bounded
  FROM (SELECT i, dense, hll_union_agg(dense) OVER (ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS s
          FROM old_ids(1, 9000) dense, generate_series(1, 100000) i) framed;
