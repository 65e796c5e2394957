-- Sketches as users have stored them, in every format and encoding. They must always open.
CREATE TABLE golden (name text, items int, count bigint, hex text);
\copy golden FROM 'test/golden/sketches.tsv' (FORMAT csv, HEADER, DELIMITER E'\t')

SELECT name, format, hash, encoding, coalesce(hll_count(s), 0) = count AS same_count,
       CASE WHEN items > 0 THEN s = (
         SELECT CASE hash
                  WHEN 'xxh3' THEN hll_agg(i, log2m)
                  WHEN 'redis' THEN hll_redis_agg(i::text)
                  ELSE hll_add_agg(hll_hash_bigint(i), log2m, regwidth, specified, sparseon)
                END
           FROM generate_series(1, items) i) END AS built_alike
  FROM golden, CAST(decode(hex, 'hex') AS hll) s, hll_info(s), hll_expthresh(s),
       hll_regwidth(s) regwidth, hll_sparseon(s) sparseon;
