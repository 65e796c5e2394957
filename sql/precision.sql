-- Folding equals building at the lower precision.
SELECT n, ids(1, n)::hll(10) = ids(1, n, 10) AS format2,
       old_ids(1, n, 14, 6)::hll(10, 4) = old_ids(1, n, 10, 4) AS format1
  FROM unnest('{1, 113, 1792, 50000}'::int[]) n;

-- hll_union_agg answers at the coarsest non-empty input's precision.
SELECT hll_union_agg(s) = ids(1, 30000, 11) AS coarsest
  FROM (VALUES (ids(1, 20000)), (hll_of(NULL, 4)), (ids(20001, 29999, 12)), (hll_of(30000, 11))) v(s);
SELECT hll_agg(i, 10 + i % 3) = ids(1, 9000, 10) AS varying_argument FROM generate_series(1, 9000) i;
SELECT hll_add_agg(hll_hash_integer(i), 10 + i % 2, 4 + i % 3, 4 << i % 4, i % 5 / 4 # 1) = old_ids(1, 9000, 10, 4, 4, 0)
       AS format1
  FROM generate_series(1, 9000) i;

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
