CREATE EXTENSION hll;
-- These tests say when a roll-up is refreshed. The worker's own are in test/tap.
ALTER DATABASE :"DBNAME" SET hll.auto_refresh = off;

-- The sketch of the integers from low to high, in each format.
CREATE FUNCTION ids(low int, high int, log2m int DEFAULT 14) RETURNS hll LANGUAGE sql
  AS 'SELECT coalesce(hll_agg(i, log2m), hll_of(NULL, log2m)) FROM generate_series(low, high) i';
CREATE FUNCTION old_ids(low int, high int, log2m int DEFAULT 11, regwidth int DEFAULT 5,
                        expthresh bigint DEFAULT -1, sparseon int DEFAULT 1) RETURNS hll LANGUAGE sql
  AS 'SELECT hll_add_agg(hll_hash_integer(i), log2m, regwidth, expthresh, sparseon)
        FROM generate_series(low, high) i';

CREATE FUNCTION near(estimate float8, truth float8, tolerance float8) RETURNS boolean LANGUAGE sql
  AS 'SELECT abs(estimate - truth) <= tolerance * truth';

-- The SQLSTATE and message of a statement's error.
CREATE FUNCTION error_of(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE statement;
  RETURN 'no error';
EXCEPTION WHEN OTHERS THEN
  RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

CREATE FUNCTION hint_of(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  hint text;
BEGIN
  EXECUTE statement;
  RETURN 'no error';
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
  RETURN hint;
END $$;

CREATE FUNCTION plan_of(query text, options text DEFAULT 'COSTS') RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE format('EXPLAIN (%s, FORMAT JSON) %s', options, query) INTO plan;
  RETURN plan -> 0 -> 'Plan';
END $$;

CREATE FUNCTION estimated_rows(query text) RETURNS float8 LANGUAGE sql
  AS $$ SELECT (plan_of(query) ->> 'Plan Rows')::float8 $$;

CREATE FUNCTION is_batched(query text) RETURNS boolean LANGUAGE sql
  AS $$ SELECT plan_of(query) @? '$.**."Custom Plan Provider" ? (@ like_regex "HllBatchAggregate")' $$;

-- A query's rows in a fixed order, or its error. If `measured`, also the plan with what it did.
CREATE FUNCTION run(query text, measured boolean, OUT outcome text, OUT plan jsonb) LANGUAGE plpgsql AS $$
DECLARE
  -- Unlike a plain SELECT INTO, this may use workers.
  statement text := format('CREATE TEMP TABLE outcome AS SELECT md5(q::text) AS row FROM (%s) q', query);
BEGIN
  IF measured THEN plan := plan_of(statement, 'ANALYZE, BUFFERS, TIMING OFF'); ELSE EXECUTE statement; END IF;
  SELECT count(*) || ' rows ' || coalesce(md5(string_agg(row, '' ORDER BY row COLLATE "C")), '') INTO outcome FROM pg_temp.outcome;
  DROP TABLE pg_temp.outcome;
EXCEPTION WHEN OTHERS THEN
  outcome := SQLSTATE || ' ' || SQLERRM;
END $$;

CREATE FUNCTION outcome_of(query text) RETURNS text LANGUAGE sql AS 'SELECT (run(query, false)).outcome';

-- Whether the batch node ran, and what it gave beside the stock plan.
CREATE FUNCTION versus_stock(query text, OUT batched boolean, OUT same boolean, OUT outcome text) LANGUAGE plpgsql AS $$
BEGIN
  batched := is_batched(format('SELECT q::text FROM (%s) q', query));
  outcome := outcome_of(query);
  SET LOCAL hll.enable_batching = off;
  same := outcome = outcome_of(query) AND NOT is_batched(query);
  SET LOCAL hll.enable_batching = on;
  outcome := regexp_replace(outcome, ' rows .*', ' rows');
END $$;

-- What a measured plan wrote to temporary files, the rows that it read from tables, and their size.
CREATE FUNCTION work_of(plan jsonb, OUT temp_bytes float8, OUT rows_read float8, OUT table_bytes float8) LANGUAGE sql AS $$
  SELECT (plan -> 'Temp Written Blocks')::float8 * current_setting('block_size')::int,
         coalesce(sum(((scan -> 'Actual Rows')::float8 + coalesce((scan -> 'Rows Removed by Filter')::float8, 0))
                      * (scan -> 'Actual Loops')::float8), 0),
         coalesce(sum(pg_table_size(scan ->> 'Relation Name')), 0)
    FROM jsonb_path_query(plan, 'strict $.** ? (exists (@."Relation Name"))') scan $$;

-- Like versus_stock(), and whether temporary files stay within three times the stock plan's or the
-- tables' size, and no more rows are read. EXPLAIN rounds the rows of each loop, and a join can read a small
-- table that PostgreSQL's would not, since the other side is empty. Each parallel worker reads that table for itself,
-- and may spill the groups that the leader spills again, so it adds to both limits.
CREATE FUNCTION work_versus_stock(query text, OUT batched boolean, OUT same boolean, OUT outcome text,
                                  OUT spilled boolean, OUT little_disk boolean, OUT few_rows boolean) LANGUAGE plpgsql AS $$
DECLARE
  ours record;
  stock record;
  processes int := 1 + current_setting('max_parallel_workers_per_gather')::int;
BEGIN
  SELECT * INTO ours FROM run(query, true), work_of(plan);
  SET LOCAL hll.enable_batching = off;
  SELECT * INTO stock FROM run(query, true), work_of(plan);
  SET LOCAL hll.enable_batching = on;
  batched := ours.plan::text ~ 'HllBatchAggregate' AND stock.plan::text !~ 'HllBatchAggregate';
  same := ours.outcome = stock.outcome;
  outcome := regexp_replace(ours.outcome, ' rows .*', ' rows');
  spilled := ours.temp_bytes > 0;
  little_disk := ours.temp_bytes <= (2 + processes) * greatest(stock.temp_bytes, ours.table_bytes);
  few_rows := ours.rows_read <= stock.rows_read + CASE WHEN ours.plan::text ~ 'Hash Join' THEN 2600 * processes ELSE 20 END;
END $$;

-- Null if the table events is not read, and the rows are those of the plain plan.
CREATE FUNCTION fault_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  all_rows text := format('SELECT array_agg(q::text ORDER BY q::text COLLATE "C") FROM (%s) q', query);
  plan jsonb := plan_of(all_rows);
  routed text[];
  plain text[];
BEGIN
  EXECUTE all_rows INTO routed;
  SET LOCAL hll.enable_rollups = off;
  EXECUTE all_rows INTO plain;
  SET LOCAL hll.enable_rollups = on;
  RETURN CASE WHEN plain IS NULL THEN 'no rows' WHEN routed IS DISTINCT FROM plain THEN 'other rows'
              WHEN plan::text ~ '"Relation Name": "events"' THEN 'reads the table' END;
END $$;
