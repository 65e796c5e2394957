-- Expressions in batches: what they spare PostgreSQL, and that no result or error changes by it.
SET max_parallel_workers_per_gather = 0;
SET jit = off;
SET TimeZone = 'UTC';
CREATE TABLE visits AS
SELECT i, i % 10 AS g, 'page ' || i % 7 AS page, timestamptz '2026-01-01' + i * interval '97 s' AS ts, (i % 5 - 2) / 2.0::float8 AS f
  FROM generate_series(1, 20000) i;
ANALYZE visits;

-- A function runs about once for each distinct input. Where they do not repeat, it runs once a row.
CREATE SEQUENCE calls;
CREATE FUNCTION counted(value text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT
  AS $$ BEGIN PERFORM nextval('calls'); RETURN upper(value); END $$;
CREATE FUNCTION calls_in(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  earlier bigint := nextval('calls');
BEGIN
  EXECUTE query;
  RETURN nextval('calls') - earlier - 1;
END $$;
SELECT input, calls < 1000 AS few, calls = 20000 AS each_row
  FROM unnest(ARRAY['page', $$to_char(ts, 'YYYY-MM-DD')$$, 'i::text']) input,
       calls_in(format('SELECT hll_agg(i) FROM visits GROUP BY counted(%s)', input)) calls;
SET track_functions = 'pl';
SELECT calls_in('SELECT hll_agg(i) FROM visits GROUP BY counted(page)') AS while_tracked;
RESET track_functions;

-- Nothing is evaluated much more often than in the stock plan. Tracking turns the memos off, which
-- would hide that. Long values cost some evaluations, until the batches have shrunk to fit them.
CREATE TABLE odd AS SELECT i::text AS name FROM generate_series(1, 99, 2) i;
CREATE TABLE few AS SELECT * FROM visits WHERE i <= 400;
ANALYZE odd, few;
CREATE FUNCTION calls_versus_stock(query text, OUT batched boolean, OUT same boolean, OUT stock bigint, OUT about_as_many boolean)
  LANGUAGE plpgsql SET track_functions = 'pl' SET enable_sort = off SET enable_nestloop = off AS $$
DECLARE
  ours bigint := calls_in(query);
BEGIN
  SELECT v.batched, v.same INTO batched, same FROM versus_stock(query) v;
  SET LOCAL hll.enable_batching = off;
  stock := calls_in(query);
  SET LOCAL hll.enable_batching = on;
  about_as_many := ours <= 1.1 * stock;
END $$;
SELECT name, v.* FROM (VALUES
  ('CASE x', $$SELECT hll_agg(CASE counted(page) WHEN 'PAGE 1' THEN g WHEN 'PAGE 2' THEN i WHEN page THEN 0 END) FROM few$$),
  ('CASE x as x', $$SELECT hll_agg(CASE CASE CASE counted(page) WHEN 'PAGE 1' THEN 1 WHEN 'PAGE 2' THEN 2 ELSE g END
                                               WHEN 1 THEN 2 WHEN 2 THEN 3 ELSE i END WHEN 2 THEN 'a' WHEN 3 THEN 'b' ELSE page END) FROM few$$),
  ('CASE x in a branch', $$SELECT hll_agg(CASE g WHEN 1 THEN CASE counted(page) WHEN 'PAGE 1' THEN 1 WHEN 'PAGE 2' THEN i END END) FROM few$$),
  ('a join key', $$SELECT hll_agg(i) FROM few JOIN odd ON name = counted(nullif(page, 'page 1'))$$),
  ('a long argument of disjoint sets', $$SELECT hll_agg(repeat(rpad(counted(page), 100), 40)) FROM visits WHERE i <= 6000
                                          GROUP BY GROUPING SETS (g, page)$$),
  ('batches of one row', 'SELECT hll_agg(repeat(rpad(counted(page), 100), 100)) FROM visits WHERE i <= 6000')
  ) cases(name, query), calls_versus_stock(query) v;
DROP TABLE odd, few;

SELECT name, batched, same, regexp_replace(outcome, '^(\w{5}) .*', '\1') AS outcome FROM (VALUES
  ('a parameter under a memo', 'SELECT p, x.* FROM generate_series(1, 3) p, LATERAL (SELECT left(page, p + 4), hll_agg(i) FROM visits WHERE page ~ p::text GROUP BY 1) x'),
  ('and under spans', $$SELECT p, x.* FROM generate_series(1, 3) p, LATERAL (SELECT (ts + p * interval '5 h')::date, hll_agg(i) FROM visits GROUP BY 1) x$$),
  ('an overflow at times that no row has', 'SELECT hll_agg(i) FROM visits GROUP BY floor(extract(epoch FROM ts) / 86400)::int8 * 450000000000000'),
  ('and at those of the last rows', 'SELECT hll_agg(i) FROM visits GROUP BY floor(extract(epoch FROM ts) / 86400)::int8 * 450600000000000'),
  ('seconds as 32 bits', 'SELECT extract(epoch FROM ts)::int / 3600, hll_agg(i) FROM visits GROUP BY 1'),
  ('a bad unit that no row gets to', $$SELECT hll_agg(i) FROM visits GROUP BY CASE WHEN g > 9 THEN date_trunc('fortnight', ts) END$$),
  ('and one that a late row does', $$SELECT hll_agg(i) FROM visits GROUP BY CASE WHEN i > 19000 THEN date_trunc('fortnight', ts) END$$),
  ('a bad input that comes late', $$SELECT hll_agg(i) FROM visits GROUP BY (CASE WHEN i < 19000 THEN g::text ELSE page END)::int$$),
  ('a pattern that ends in an escape', $$SELECT hll_agg(i) FROM visits WHERE page LIKE 'page\'$$),
  ('both zeros, and NaN', $$SELECT hll_agg(i) FROM visits GROUP BY CASE WHEN g = 0 THEN 'NaN' WHEN g = 1 THEN -'NaN'::float8 ELSE f * 0 END$$),
  ('which a memo tells apart', 'SELECT (f * 0)::text, round(g, g % 3)::text, hll_agg(i) FROM visits GROUP BY 1, 2'),
  ('NaN in comparisons', $$SELECT hll_agg(i) FILTER (WHERE x > 0), hll_agg(i) FILTER (WHERE x <= 0::real), hll_agg(i) FILTER (WHERE x::numeric > 0.5)
                             FROM (SELECT i, CASE WHEN g = 0 THEN 'NaN' ELSE f END AS x FROM visits) v$$),
  ('sums beyond 128 bits', 'SELECT hll_agg(i), sum(99999999999999990000 + 0 * g), avg(-0.0000000000000001 * g), sum(round(g, 1500)) FROM visits'),
  ('infinities in sums', $$SELECT hll_agg(i), sum(CASE i WHEN 10 THEN 'Infinity' WHEN 11 THEN '-Infinity' ELSE g::numeric END) FROM visits GROUP BY i < 11, i > 15$$),
  ('statistics', 'SELECT hll_agg(i), corr(f, i), regr_slope(i, f), stddev(f), var_pop(i), bit_and(g), covar_pop(f, NULL) FROM visits'),
  ('and without rows', 'SELECT hll_agg(i), corr(f, i), regr_count(i, f), stddev(i), sum(g::numeric), bool_or(g > 0) FROM visits WHERE g > 9')
  ) cases(name, query), versus_stock(query) v;

-- From PostgreSQL 16 on, these combine, and so run in batches. They keep their order through a spill.
SET enable_sort = off;
SET work_mem = '64kB';
SELECT batched = (current_setting('server_version_num')::int >= 160000) AS batched_where_combinable, same, outcome
  FROM versus_stock($$SELECT hll_agg(i), array_agg(nullif(page, 'page 1')), array_agg(ARRAY[i, g]), string_agg(page, g::text) FROM visits GROUP BY i % 500$$);
RESET enable_sort;
RESET work_mem;

-- All the caches of a query share work_mem.
CREATE FUNCTION cache_bytes(int) RETURNS bigint LANGUAGE plpgsql STABLE
  AS $$ BEGIN RETURN (SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name IN ('hll keys', 'hll cache')); END $$;
SET work_mem = '256kB';
SELECT hll_count_distinct(md5((i / 2)::text)) + hll_count_distinct(reverse((i / 2)::text)) + hll_count_distinct(to_hex(i / 2)) > 0 AS ran,
       max(cache_bytes(i)) FILTER (WHERE i % 1000 = 0) BETWEEN 100000 AND 400000 AS bounded
  FROM visits;
DROP TABLE visits;
DROP SEQUENCE calls;
DROP FUNCTION counted, calls_in, calls_versus_stock, cache_bytes;
