-- Lists are exact, in any order and with any number excluded.
SELECT * FROM hll_segment(ARRAY[ids(1, 1000), ids(101, 1500), ids(51, 900), ids(1, 800)], ARRAY[ids(701, 750), ids(1, 110)]);
SELECT * FROM hll_segment(ARRAY[old_ids(1, 100), old_ids(51, 150)], ARRAY[old_ids(91, 95)]);
SELECT * FROM hll_segment(ARRAY[ids(1, 500)], ARRAY(SELECT ids(i * 100, i * 100 + 98) FROM generate_series(2, 60) i));

-- NULL is an empty set.
SELECT * FROM hll_segment(ARRAY[ids(1, 9), NULL]);
SELECT * FROM hll_segment(ARRAY[ids(1, 9)], ARRAY[NULL, hll_of(NULL), hll_empty()]);
SELECT * FROM hll_segment(ARRAY[ids(1, 9)], NULL);
SELECT hll_segment(ARRAY[ids(1, 9)], ARRAY['\x108b7f'::hll]) IS NULL AS undefined;

-- Registers, lists and precisions mixed, against the true size.
CREATE TEMP TABLE questions (truth int, all_of hll[], none_of hll[]);
INSERT INTO questions VALUES
  (50000, ARRAY[ids(1, 50000)], '{}'),
  (6000, ARRAY[ids(1, 30000), ids(10001, 70000), ids(-35000, 25000), ids(12001, 72000)], ARRAY[ids(18001, 118000)]),
  (500, ARRAY[ids(1, 20000)], ARRAY[ids(501, 150000), ids(150001, 300000)]),
  (0, ARRAY[ids(1, 20000), ids(1, 30000)], ARRAY[ids(1, 40000)]),
  (300, ARRAY[ids(1, 1000), ids(401, 20000, 12)], ARRAY[ids(701, 1000)]),
  (9000, ARRAY[ids(1, 20000), ids(10001, 30000)], ARRAY[ids(10001, 10500), ids(10501, 11000)]),
  (9300, ARRAY(SELECT ids(i * 100 + 1, i * 100 + 10000) FROM generate_series(1, 8) i), '{}');
SELECT truth, truth BETWEEN lower_bound AND upper_bound AS covered, upper_bound - lower_bound < 2000 AS narrow,
       s = hll_segment(ARRAY(SELECT unnest(all_of) ORDER BY 1 DESC), ARRAY(SELECT unnest(none_of) ORDER BY 1 DESC), 0.99) AS any_order
  FROM questions, hll_segment(all_of, none_of, 0.99) s;

-- The other counts are its special cases.
SELECT hll_intersection_count(a, b) = (hll_segment(ARRAY[b, a])).estimate AS two,
       hll_intersection_count(a, b, c) = (hll_segment(ARRAY[c, b, a])).estimate AS three,
       hll_difference_count(a, b) = (hll_segment(ARRAY[a], ARRAY[b])).estimate AS difference,
       (shared, shared_lower, shared_upper) = hll_segment(ARRAY[a, b]) AS overlap
  FROM ids(1, 30000) a, ids(20001, 90000) b, ids(25001, 99000) c, hll_overlap(a, b);

SELECT error_of('SELECT hll_segment(' || arguments || ')') FROM unnest(ARRAY[
  $$'{}'$$, 'NULL', 'array_fill(ids(1, 2), ARRAY[9])', 'ARRAY[ids(1, 2)], ARRAY[old_ids(1, 2)]',
  'ARRAY[ids(1, 2)], confidence => 95']) arguments;

-- An array's elements.
SELECT hll_of_elements(ARRAY(SELECT i % 5000 FROM generate_series(1, 9000) i)) = ids(0, 4999) AS registers,
       hll_of_elements('{{1, 2}, {NULL, 3}}'::numeric[], 10) = ids(1, 3, 10) AS nested,
       hll_of_elements(ARRAY['a', 'b', 'a']) = hll_of('a') || hll_of('b') AS texts,
       hll_of_elements(ARRAY[(1, 'a'::text)]) = hll_of((1, 'a'::text)) AS rows,
       hll_of_elements(NULL::int[]) = hll_of(NULL) AND hll_of_elements('{}'::int[]) = hll_of(NULL) AS empty;
SELECT error_of($$SELECT hll_of_elements(ARRAY['(1,1)'::point])$$);
