-- Small counts are exact, and large ones within three standard errors.
SELECT n, hll_count_distinct(i % n), hll_count(hll_agg(i % n)), #hll_agg(i % n) AS cardinality
  FROM unnest('{1, 2, 100, 1792}'::int[]) n, generate_series(1, 5000) i GROUP BY n ORDER BY n;
SELECT n, near(hll_count(ids(1, n)), n, 0.025) AS near, pg_column_size(ids(1, n)) <= 7200 AS small
  FROM unnest('{1793, 10000, 40960, 500000}'::int[]) n;

-- No rows, and NULLs.
SELECT hll_agg(i), hll_count_distinct(i), hll_union_agg(hll_of(i)), hll_count(hll_agg(i)), #hll_agg(i) AS "#"
  FROM generate_series(1, 0) i;
SELECT hll_agg(i), hll_count_distinct(i), hll_union_agg(hll_of(i)), hll_union_agg(NULL)
  FROM (VALUES (NULL::int)) v(i);
SELECT hll_agg(nullif(i, 3)) = ids(1, 2) AS skipped FROM generate_series(1, 3) i;
SELECT (s || NULL) = s AS right_null, (NULL || s) = s AS left_null, hll_union(NULL, NULL) IS NULL AS both_null,
       (s || NULL::hll_hashval) = s AS null_hash, (s || hll_of(NULL)) = s AS null_value
  FROM (VALUES (ids(1, 3)), (ids(1, 9000)), (old_ids(1, 9000))) v(s);

-- Every way of building a set gives the same bytes.
SELECT n,
       (SELECT hll_agg(i / 2 ORDER BY md5(i::text)) FROM generate_series(2, 2 * n + 1) i) = s AS shuffled,
       (SELECT hll_union_agg(hll_of(i)) FROM generate_series(1, n) i) = s AS from_singles,
       (SELECT hll_union_agg(part) FROM (SELECT hll_agg(i) AS part FROM generate_series(1, n) i
                                          GROUP BY i % 7) parts) = s AS from_parts,
       (ids(1, n - 1) || hll_of(n)) = s AS one_more,
       (ids(n / 3 + 1, n) || ids(1, n / 2)) = s AS overlapping
  FROM unnest('{1, 17, 1792, 1793, 4097, 30000}'::int[]) n, ids(1, n) s;

-- So does every kernel set.
CREATE FUNCTION with_kernel(kernel text) RETURNS text LANGUAGE sql AS $$
  SELECT set_config('hll.kernel', kernel, true);
  SELECT concat(s, #s, old, #old)
    FROM hll_union(ids(1, 60000), ids(50000, 90000)) s, hll_union(old_ids(1, 6000), old_ids(5000, 9000)) old
$$;
SELECT count(DISTINCT with_kernel(kernel)) AS results, bool_or(kernel = 'scalar') AS has_scalar
  FROM pg_settings, unnest(enumvals) kernel WHERE name = 'hll.kernel';

-- Different hashes never merge, but an empty sketch merges with anything.
SELECT ids(1, 3) || old_ids(1, 3);
SELECT error_of('SELECT ' || call)
  FROM unnest(ARRAY['hll_union_agg(s) FROM (VALUES (old_ids(1, 9000)), (hll_of(1))) v(s)',
                    'hll_of(1) || hll_hash_integer(1)', $$hll_of('a') || hll_redis_agg('a')$$,
                    $$hll_union_agg(s) FROM (VALUES ((SELECT hll_redis_agg('a'))), (hll_of(1))) v(s)$$,
                    'hll_intersection_count(ids(1, 3), old_ids(1, 3))']) call;
SELECT count(*), bool_and((s || e) = s AND (e || s) = s) AS by_operator,
       bool_and((SELECT hll_union_agg(x) FROM unnest(ARRAY[e, s, e]) x) = s) AS by_aggregate
  FROM (VALUES (ids(1, 1)), (ids(1, 9000)), (old_ids(1, 3)), (old_ids(1, 9000))) filled(s),
       (VALUES (hll_of(NULL, 4)), (hll_of(NULL, 20)), (hll_empty(5, 2, 0, 0))) empty(e);
