-- Indexes and joins under the batch node.
SET max_parallel_workers_per_gather = 0;
SET jit = off;
CREATE TABLE sales (id int, day int, shop int, buyer bigint, tags int[], note text) WITH (fillfactor = 90);
INSERT INTO sales SELECT i, i / 100, nullif(i % 50, 0), abs(hashint4(i)) % 30000, ARRAY[i % 7], 'n' FROM generate_series(1, 30000) i;
CREATE INDEX ON sales (id);
CREATE INDEX ON sales USING brin (day) WITH (pages_per_range = 4);
CREATE INDEX ON sales USING gin (tags);
CREATE TABLE shops AS SELECT i AS shop, 'town ' || i % 4 AS town FROM generate_series(1, 40) i;
CREATE TABLE buyers AS SELECT i AS buyer, md5(i::text) AS name, i % 3 AS plan FROM generate_series(1, 20000) i;
ALTER TABLE buyers ADD PRIMARY KEY (buyer);
-- Some pages are all-visible and have redirects. Others have chains of versions, and dead rows.
UPDATE sales SET note = 'm' WHERE id % 40 = 0;
VACUUM ANALYZE sales, shops, buyers;
UPDATE sales SET buyer = -buyer WHERE id % 40 = 1 AND id > 15000;
DELETE FROM sales WHERE id % 40 = 2 AND id > 15000;

-- What each node under the grouping has done.
CREATE FUNCTION work_in(query text) RETURNS jsonb LANGUAGE sql AS $$
  SELECT jsonb_agg(jsonb_build_array(node -> 'Node Type', (node -> 'Actual Rows')::float8, node -> 'Rows Removed by Filter',
                                     node -> 'Rows Removed by Index Recheck', node -> 'Rows Removed by Join Filter'))
    FROM jsonb_path_query(plan_of(query, 'ANALYZE, TIMING ON'), 'strict $.Plans.** ? (exists (@."Node Type"))') node $$;
CREATE FUNCTION stock_work_in(query text) RETURNS jsonb LANGUAGE sql SET hll.enable_batching = off AS 'SELECT work_in(query)';
CREATE FUNCTION compared(source text, OUT input text, OUT reads text, OUT same boolean, OUT same_work boolean) LANGUAGE sql AS $$
  SELECT plan #>> '{Plans, -1, Node Type}', plan ->> 'Reads', (versus_stock(query)).same, work_in(query) = stock_work_in(query)
    FROM format('SELECT count(*), sum(id), hll_agg(sales.buyer) FROM %s', source) query, plan_of(query) plan $$;

SET enable_seqscan = off;
SELECT condition, c.* FROM unnest(ARRAY['id BETWEEN 14000 AND 17000', 'id > (SELECT 29000) AND shop < 9', 'id < (SELECT 0)', 'day BETWEEN 140 AND 170 AND shop > 3',
                                        $$tags <@ '{1}'$$, $$tags && '{2}' AND id < 3000$$]) condition,
       compared('sales WHERE ' || condition) c;
RESET enable_seqscan;
BEGIN;
SELECT pg_stat_get_xact_tuples_fetched('sales_id_idx'::regclass) AS before \gset
SELECT count(*), hll_count_distinct(shop) FROM sales WHERE id BETWEEN 15001 AND 15400;
SELECT pg_stat_get_xact_tuples_fetched('sales_id_idx'::regclass) - :before AS counted_as_fetched;
COMMIT;
SELECT * FROM versus_stock('SELECT p, x.* FROM generate_series(1, 30000, 7000) p, LATERAL (SELECT hll_agg(buyer) FROM sales WHERE id BETWEEN p AND p + 900) x');

SET enable_mergejoin = off;
SET enable_nestloop = off;
SELECT source, c.* FROM unnest(ARRAY[
  'JOIN shops USING (shop)', 'JOIN shops s ON s.shop = sales.shop AND s.shop * 100 < id', $$LEFT JOIN shops USING (shop) WHERE town IS DISTINCT FROM 'town 1'$$,
  'JOIN shops s ON s.shop % 8 = sales.shop', 'WHERE buyer IN (SELECT buyer FROM buyers WHERE plan = 1)',
  'WHERE NOT EXISTS (SELECT FROM shops WHERE shop = sales.shop)', 'JOIN shops USING (shop) JOIN buyers USING (buyer)',
  'FULL JOIN shops USING (shop)']) source, compared('sales ' || source) c;

SELECT name, v.* FROM (VALUES
  ('no outer row, so no inner error', 'SELECT hll_agg(id) FROM sales LEFT JOIN (SELECT * FROM shops WHERE 1 / (shop - 9) < 5) s USING (shop) WHERE nullif(day % 2, 5) + 0 IN (2, 3) IS NOT FALSE GROUP BY town'),
  ('no inner row, so no late outer error', 'SELECT hll_agg(id) FROM sales JOIN shops USING (shop) WHERE shops.shop + 0 > 99 AND 1 / (id - 2) < 5'),
  ('but the first', 'SELECT hll_agg(id) FROM sales JOIN shops USING (shop) WHERE town = ''none'' AND 1 / (id - 1) < 5'),
  ('nor one in a key', 'SELECT hll_agg(id) FROM sales JOIN shops s ON s.shop = 1 / (id - 2) WHERE town = ''none'''),
  ('nor under another join', 'SELECT hll_agg(id) FROM sales JOIN shops s ON s.shop = sales.shop + 0 / (id - 2) LEFT JOIN shops t ON t.shop = s.shop + id JOIN (SELECT 1 FROM shops WHERE lower(town) = ''none'' OFFSET 0) n(k) ON k = coalesce(t.shop, day)'),
  ('a key that only rows with a first key get to', 'SELECT hll_agg(id) FROM sales JOIN shops s ON s.shop = sales.shop AND s.shop / 9 = 1 / (id % 50)'),
  ('a rescan with a new outer side', 'SELECT x.* FROM generate_series(1, 3) p, LATERAL (SELECT town, hll_agg(id) FROM sales JOIN shops USING (shop) WHERE id % 3 < p GROUP BY 1) x'),
  ('and with a new inner side', $$SELECT x.* FROM generate_series(0, 4) p, LATERAL (SELECT hll_agg(id) FROM sales JOIN shops USING (shop) WHERE town = 'town ' || p) x$$)
  ) cases(name, query), versus_stock(query) v;

-- A table that does not fit is joined in several passes, also if all its rows have one key.
SET work_mem = '100kB';
SET hash_mem_multiplier = 2;
SELECT source, v.*, jsonb_path_query_first(plan_of(query, 'ANALYZE'), 'strict $.** ? (@."Node Type" == "Hash")."Peak Memory Usage"')::int <= 400 AS bounded
  FROM unnest(ARRAY['JOIN buyers USING (buyer)', 'LEFT JOIN buyers b ON b.buyer / 3 = sales.buyer AND plan < id % 3',
                    'LEFT JOIN buyers b ON b.buyer / 30000 = id - 7']) source,
       format('SELECT count(*), hll_agg((id, name)) FROM sales %s', source) query, work_versus_stock(query) v;
RESET work_mem;

-- Each worker builds a table of its own, where PostgreSQL's would share one.
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT v.*, jsonb_path_query_array(plan_of(query), 'strict $.** ? (@."Parallel Aware" == true)."Node Type"') AS shared
  FROM format('SELECT plan, hll_agg(id) FROM sales JOIN buyers USING (buyer) WHERE buyers.buyer < 3000 GROUP BY 1') query, versus_stock(query) v;
SET max_parallel_workers_per_gather = 0;

-- Policies hold on both sides, and run before the query's own conditions and keys.
CREATE ROLE regress_hll_clerk;
GRANT SELECT ON sales, shops TO regress_hll_clerk;
ALTER TABLE sales ENABLE ROW LEVEL SECURITY;
ALTER TABLE shops ENABLE ROW LEVEL SECURITY;
CREATE POLICY even ON sales USING (id % 2 = 0 OR note LIKE 'x%');
CREATE POLICY small ON shops USING (shop IN (1, 2, 3, 4));
CREATE FUNCTION allowed(shop int) RETURNS int LANGUAGE plpgsql IMMUTABLE STRICT COST 0.0001
  AS $$ BEGIN ASSERT shop % 2 = 0; RETURN shop; END $$;
SET ROLE regress_hll_clerk;
SELECT count(*), hll_count_distinct(s.shop) FROM sales JOIN shops s ON s.shop = allowed(sales.shop) WHERE id <= 1000 AND allowed(id) > 0;
RESET ROLE;
DROP TABLE sales, shops, buyers;
DROP FUNCTION work_in, stock_work_in, compared, allowed;
DROP ROLE regress_hll_clerk;
