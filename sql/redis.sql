-- What Redis 7.0 holds after PFADD of a, b and c, with a cached count that is not to be believed.
\set abc '''\\x48594c4c01000000090300000000000060f38050b1844bfb80425a'''
SELECT hll_count(s), s = (SELECT hll_redis_agg(e) FROM unnest('{c, a, NULL, b, a}'::text[]) e) AS as_pfadd,
       hll_to_redis(s), i.*
  FROM hll_from_redis(:abc) s, hll_info(s) i;
SELECT hll_to_redis(hll_of(NULL)), hll_from_redis(hll_to_redis(hll_empty())) || hll_of(1) = hll_of(1) AS neutral;

SELECT n, encoding, length(hll_to_redis(s)) = 12304 AS dense_in_redis,
       hll_from_redis(hll_to_redis(s)) = s AS round_trip, near(hll_count(s), n, 0.025)
  FROM unnest('{10, 1000, 50000}'::int[]) n,
       LATERAL (SELECT hll_redis_agg(i::text) AS s FROM generate_series(1, n) i) built, hll_info(s);

SELECT hll_to_redis(hll_of('a'));
SELECT error_of(format('SELECT hll_to_redis(%s)', s))
  FROM unnest(ARRAY['old_ids(1, 9000, 14, 6)', $$hll_redis_agg('a')::hll(12)$$]) s;

SELECT hll_from_redis('\x48594c4c0100000000000000000000807ffe');
SELECT error_of(format('SELECT hll_from_redis(%L)', bytes)) AS error, count(*)
  FROM unnest(ARRAY['', 'HYLL', 'a string that is no sketch', '\x48594c4c0200000000000000000000807fff',
                    '\x48594c4c0000000000000000000000807fff', '\x48594c4c0100000000000000000000807fff80',
                    '\x48594c4c000000000000000000000080' || repeat('ff', 12288)]) bytes
 GROUP BY 1;
