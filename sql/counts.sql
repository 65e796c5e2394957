-- At log2m 4 and regwidth 2, four registers hold 0, five 1, three 2 and four 3. By their formulas,
-- the estimates are 20.2997, 16 ln 4 and 0.39701 * 16 * 2^(23/16).
SELECT estimator, round(hll_cardinality('\x14240000556aff', estimator)::numeric, 4)
  FROM unnest(ARRAY['improved', 'classic', 'Linear_Counting', 'loglog']) estimator;
SELECT hll_cardinality(ids(1, 7), 'loglog') AS list, hll_cardinality(NULL, 'classic') AS "null";
SELECT hll_cardinality(ids(1, 7), 'best');

-- Saturation.
\set saturated '''\\x140400ffff''::hll'
SELECT #:saturated AS cardinality, b.* FROM hll_bounds(:saturated) b;
SELECT hll_count(:saturated);

-- Bounds: exact for a short list, and wider at higher confidence.
SELECT name, b.* FROM (VALUES ('null', NULL), ('empty', hll_empty()), ('list', ids(1, 100)),
                              ('format 1 list', old_ids(1, 100)), ('undefined', '\x108b7f')) v(name, s),
       hll_bounds(s) b;
SELECT confidence, estimate = hll_count(s) AS rounded, 100000 BETWEEN lower_bound AND upper_bound AS covers,
       round(((upper_bound - lower_bound) / estimate * 50)::numeric, 1) AS percent_either_way
  FROM ids(1, 100000) s, unnest('{0.95, 0.99}'::float8[]) confidence, hll_bounds(s, confidence);
SELECT hll_bounds(ids(1, 3), confidence => 95);
SELECT error_of(format('SELECT hll_overlap(NULL, NULL, %L)', confidence))
  FROM unnest('{0, 1, -0.5, NaN, NULL}'::float8[]) confidence;

-- Overlaps of lists are counted directly, whatever their precision.
SELECT name, o.*, hll_intersection_count(a, b) AS intersection, hll_difference_count(a, b) AS difference
  FROM (VALUES ('partial', ids(1, 100), ids(81, 200, 11)), ('format 1', old_ids(1, 100), old_ids(81, 200)),
               ('identical', ids(1, 9), ids(1, 9)), ('disjoint', ids(1, 9), ids(10, 12)),
               ('nested', ids(3, 4), ids(1, 10)), ('empty', ids(1, 9), hll_empty()),
               ('null', NULL, ids(1, 9)), ('nothing', NULL, NULL),
               ('undefined', '\x108b7f', old_ids(1, 9))) v(name, a, b), hll_overlap(a, b) o;
SELECT hll_intersection_count(ids(1, 100), ids(51, 300), ids(91, 95)) AS three,
       hll_intersection_count(ids(1, 900), ids(1, 900000), ids(901, 1800)) AS disjoint_lists,
       hll_intersection_count(ids(1, 100), NULL, ids(1, 100)) AS with_null;

-- Overlaps of registers: each part within 2% of the larger set, and the interval covers the truth.
SELECT name, abs(only_a - true_a) <= 2000 AS only_a, abs(only_b - true_b) <= 2000 AS only_b,
       abs(shared - true_shared) <= 2000 AS shared,
       true_shared BETWEEN shared_lower AND shared_upper AS covered,
       shared BETWEEN 0 AND least(hll_count(a), hll_count(b)) AS possible
  FROM (VALUES ('partial', ids(1, 100000), ids(70001, 150000), 70000, 50000, 30000),
               ('format 1', old_ids(1, 100000, 14), old_ids(70001, 150000, 15, 6), 70000, 50000, 30000),
               ('identical', ids(1, 100000), ids(1, 100000), 0, 0, 100000),
               ('disjoint', ids(1, 100000), ids(100001, 200000), 100000, 100000, 0),
               ('nested', ids(1, 100000), ids(1, 20000), 80000, 0, 20000),
               ('with a list', ids(1, 100000), ids(99501, 101000), 99500, 1000, 500))
       v(name, a, b, true_a, true_b, true_shared), hll_overlap(a, b, 0.99);
SELECT shared = hll_count(s) AS whole, only_a, only_b, jaccard FROM ids(1, 100000) s, hll_overlap(s, s);
SELECT hll_overlap(a, b) = hll_overlap(a::hll(10), b) AS at_coarsest
  FROM ids(1, 50000) a, ids(30000, 90000, 10) b;
SELECT near(hll_intersection_count(ids(1, 100000), ids(40001, 200000), ids(20001, 70000)), 30000, 0.05) AS three,
       hll_intersection_count(ids(1, 9000), ids(9001, 18000), ids(1, 18000)) < 200 AS none;

-- A set minus its superset is 0, whether each is a list or registers.
SELECT n, extra, max(hll_difference_count(a, b)) AS difference, max((hll_overlap(b, a)).only_b) AS only_b
  FROM unnest('{10, 1792, 5000}'::int[]) n, unnest('{2, 20000}'::int[]) extra, ids(-extra, -1) more,
       generate_series(1, 40) trial, ids(trial * 10000 + 1, trial * 10000 + n) a, hll_union(a, more) b
 GROUP BY 1, 2 ORDER BY 1, 2;

-- Ten of 100 items within a million: the interval admits that it cannot tell.
SELECT shared_lower, shared_upper > 50 AS wide FROM hll_overlap(ids(1, 1000000), ids(999991, 1000090));

SELECT error_of(format('SELECT hll_intersection_count(%L, old_ids(1, 9000))', :saturated)),
       hll_intersection_count(:saturated, NULL) AS with_nothing;
