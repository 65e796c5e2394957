-- Frozen values, which test/clients/test_format.py writes too.
CREATE TEMP TABLE frozen (log2m int, items int, hex text);
\copy frozen FROM 'test/golden/compact.tsv' (FORMAT csv, HEADER, DELIMITER E'\t')
CREATE FUNCTION pg_temp.compact(s hll) RETURNS hll LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SELECT $1::hll(%s, compact)', hll_log2m(s)) INTO s USING s;
  RETURN s;
END $$;
SELECT log2m, items, encoding, bytes, pg_temp.compact(ids(1, items, log2m))::bytea = stored AS built_alike,
       near(hll_count(stored::hll), items, 3 / sqrt(2 ^ log2m)) AS counts
  FROM frozen, decode(hex, 'hex') stored, LATERAL (SELECT encoding, bytes FROM hll_info(stored::hll)) info;

-- Shrinking a table changes no register, whatever the hash.
CREATE TEMP TABLE history AS
SELECT n, s, s AS plain FROM unnest(ARRAY[1, 32, 33, 1792, 1793, 5000, 100000]) n,
  LATERAL (SELECT ARRAY[hll_agg(i), hll_redis_agg(i::text), hll_datasketches_agg(i, 14), hll_trino_agg(i, 14), hll_bigquery_agg(i, 14)] AS built
             FROM generate_series(1, n) i) sketches, unnest(built) s;
ALTER TABLE history ALTER s TYPE hll(14, compact);
SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'history'::regclass AND attname = 's';
SELECT n, string_agg((hll_info(s)).encoding, ' ' ORDER BY plain) AS encodings,
       bool_and(s || plain = s AND hll_difference_count(s, plain) = 0) AS same_registers,
       bool_and(length(s::bytea) <= length(plain::bytea)) AS no_larger,
       bool_and(s::text::hll::bytea = s::bytea) AS round_trips
  FROM history GROUP BY 1 ORDER BY 1;

-- Functions give what they give for the plain bytes.
CREATE TEMP VIEW pairs AS SELECT n, s, plain, ids(1000, 9000) AS other FROM history WHERE n > 1792 AND (hll_info(s)).hash = 'xxh3';
SELECT call, outcome_of(format('SELECT %s FROM pairs', replace(call, '@', 's'))) = outcome AS same, outcome ~ '^[13] rows' AS ran
  FROM unnest(ARRAY['@ = plain, @ <> plain, @ < other, @ >= plain, hll_cmp(@, other), hll_bucket(@), hll_bucket_extended(@, 1)',
                    'hll_count(@), hll_bounds(@), hll_print(@), hll_type(@)', '@ || NULL::hll, @ || other, @ || hll_of(0), @::hll(14), @::hll(9)',
                    'hll_overlap(@, other), hll_segment(ARRAY[other], ARRAY[@])', 'hll_union_agg(@)',
                    'hll_union_agg(@) OVER (ORDER BY n ROWS 1 PRECEDING)']) call,
       outcome_of(format('SELECT %s FROM pairs', replace(call, '@', 'plain'))) outcome;
SELECT count(DISTINCT x) FROM pairs, unnest(ARRAY[s, plain]) x;
SELECT hll_to_trino(s) = hll_to_trino(plain) AS exports FROM history WHERE n = 5000 AND (hll_info(s)).hash = 'trino';

-- Average sizes, against their limits.
SELECT n, avg(length(ids(t * 1000000 + 1, t * 1000000 + n)::hll(14, compact)::bytea)) <= most AS small_enough
  FROM (VALUES (100, 160), (500, 580), (1300, 1200), (5000, 3000), (20000, 5500), (200000, 5980)) limits(n, most), generate_series(1, 5) t
 GROUP BY n, most ORDER BY 1;

-- A roll-up can store them.
CREATE TABLE arrivals (part int, id int);
SELECT hll_create_rollup('small', 'SELECT part, hll_agg(id)::hll(14, compact) AS users FROM arrivals GROUP BY 1');
INSERT INTO arrivals SELECT part, generate_series(1, part) FROM unnest(ARRAY[10, 20, 1000]) part;
SELECT hll_refresh_rollup('small');
INSERT INTO arrivals SELECT part, id + part FROM arrivals;
SELECT part, (hll_info(users)).encoding, users::bytea = ids(1, 2 * part)::hll(14, compact)::bytea AS same FROM small ORDER BY 1;
SELECT hll_drop_rollup('small');
DROP TABLE arrivals;

SELECT error_of('SELECT ' || call) FROM ids(1, 100) s, CAST(s::hll(14, compact) AS bytea) bytes, unnest(ARRAY[
  'old_ids(1, 9)::hll(11, compact)', 'ids(1, 9999, 10)::hll(14, compact)', 'NULL::hll(compact)', 'NULL::hll(14, 5, compact)',
  'NULL::hll(14, small)', 'NULL::hll(25, compact)',
  format('%L::hll', substr(bytes, 1, length(bytes) - 1)), format('%L::hll', bytes || '\x00'), $$'\x25010e0000'::hll$$]) call;
