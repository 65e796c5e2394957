-- Folding equals building at the lower precision.
SELECT n, ids(1, n)::hll(10) = ids(1, n, 10) AS format2,
       old_ids(1, n, 14, 6)::hll(10, 4) = old_ids(1, n, 10, 4) AS format1
  FROM unnest('{1, 113, 1792, 50000}'::int[]) n;

-- hll_union_agg answers at the coarsest non-empty input's precision.
SELECT hll_union_agg(s) = ids(1, 30000, 11) AS coarsest
  FROM (VALUES (ids(1, 20000)), (hll_of(NULL, 4)), (ids(20001, 29999, 12)), (hll_of(30000, 11))) v(s);
SELECT hll_add_agg(hll_hash_integer(i), 10 + i % 2, 4 + i % 3, 4 << i % 4, i % 5 / 4 # 1) = old_ids(1, 9000, 10, 4, 4, 0)
       AS format1
  FROM generate_series(1, 9000) i;

-- A second column is not taken for log2m, wherever its values meet.
SELECT hll_count_distinct(u, store) FROM generate_series(1, 1000) u, generate_series(10, 19) store;
CREATE TABLE sales (u int, store int) PARTITION BY LIST (store);
CREATE TABLE sales_10 PARTITION OF sales FOR VALUES IN (10);
CREATE TABLE sales_11 PARTITION OF sales FOR VALUES IN (11);
INSERT INTO sales SELECT u, store FROM generate_series(1, 1000) u, generate_series(10, 11) store;
BEGIN;
SET LOCAL hll.enable_batching = off;
SET LOCAL enable_partitionwise_aggregate = on;
SET LOCAL cpu_tuple_cost = 1;
SELECT plan_of('SELECT hll_agg(u, store) FROM sales') @? '$.** ? (@."Partial Mode" == "Partial")' AS combined,
       error_of('SELECT hll_agg(u, store) FROM sales');
COMMIT;
SELECT error_of(format('SELECT %s FROM sales', call))
  FROM unnest(ARRAY['hll_agg(u, store) OVER (ORDER BY store, u ROWS 1 PRECEDING)',
                    'hll_count_distinct(u, store) OVER (ORDER BY store, u ROWS 1 PRECEDING)',
                    'hll_agg(u, store) OVER (ORDER BY store, u ROWS CURRENT ROW)',
                    'hll_agg(nullif(u, u * (store - 10)), store)']) call;

-- A narrow input may not turn a union that could be counted into Infinity.
CREATE TABLE narrow AS SELECT old_ids(1, 200000) AS s UNION ALL SELECT old_ids(1, 1, 13, 2, 1, 0);
SELECT #hll_union_agg(s) FROM narrow;
SELECT error_of('SELECT ' || call)
  FROM unnest(ARRAY['hll_union_agg(s) FROM (TABLE narrow ORDER BY s) sorted',
                    'hll_union_agg(s) OVER (ROWS 1 PRECEDING) FROM narrow',
                    'hll_union_agg(s) FROM unnest(ARRAY[old_ids(1, 9000, 11, 2), old_ids(1, 200000)]) s',
                    'hll_add_agg(hll_hash_integer(i), 4, 5 - 3 * (i = 1)::int) FROM generate_series(1, 9000) i',
                    'old_ids(1, 20, 4, 2) || old_ids(1, 9000, 11, 5, 16384)',
                    'hll_intersection_count(old_ids(1, 9000, 11, 2), old_ids(1, 200000))']) call;
-- One that stays countable is folded, and one that was saturated already still takes values.
SELECT hll_union_agg(s) = old_ids(1, 9000, 11, 2) AS folded,
       #(old_ids(1, 9000, 4, 2) || old_ids(1, 3)) AS saturated
  FROM unnest(ARRAY[old_ids(1, 9000), old_ids(1, 1, 13, 2)]) s;

-- || keeps the precision of registers.
SELECT (ids(1, 9000, 12) || hll_of(9001, 4)) = ids(1, 9001, 12) AS list_on_right,
       (hll_of(9001, 20) || ids(1, 9000, 12)) = ids(1, 9001, 12) AS list_on_left,
       (hll_of(1, 10) || hll_of(2, 16)) = ids(1, 2, 10) AS left_list_wins,
       (hll_of(1, 16) || hll_of(2, 10)) = ids(1, 2, 16) AS also_when_finer;
SELECT ids(1, 9000) || ids(1, 9000, 12);
SELECT old_ids(1, 9000, 11, 4) || old_ids(1, 9000, 10, 5);

-- A type modifier folds, takes lists and empty sketches, and refuses coarser registers.
CREATE TABLE modified (s hll(12));
INSERT INTO modified VALUES (ids(1, 9000)), (ids(1, 3, 8)), (hll_of(NULL, 4)), (old_ids(1, 3));
SELECT format, encoding, log2m FROM modified, hll_info(s);
INSERT INTO modified VALUES (ids(1, 9000, 11));
SELECT old_ids(1, 9000, 11, 4)::hll(11, 5);
SELECT ids(1, 9000)::hll(14, 2, 0, 0) = ids(1, 9000) AS only_log2m_applies;
SELECT hll_log2m(s[1]) FROM (SELECT ARRAY[ids(1, 9000)]::hll(9)[]) v(s);
COPY modified FROM STDIN;
\\x21010400
\.
SELECT DISTINCT hll_log2m(s) FROM modified;

-- The ends of the range.
SELECT near(hll_count(ids(1, 9000, 4)), 9000, 0.8) AS lowest, hll_count(ids(1, 9000, 24)) AS highest;
SELECT hll_agg(1, 25);
SELECT error_of('SELECT ' || call)
  FROM unnest(ARRAY['hll_of(1, 3)', 'hll_of(NULL, NULL)', 'hll_count_distinct(NULL::int, -1)',
                    'hll_agg(i, nullif(14, i)) FROM generate_series(13, 14) i', 'NULL::hll(25)',
                    'NULL::hll(11, 5, -1, 1, 1)']) call;
