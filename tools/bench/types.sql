-- A million values of each type, for both clusters.
SELECT format('CREATE TABLE of_%s AS SELECT %s AS x, i AS y FROM generate_series(1, %s) i', name, value, rows)
  FROM (VALUES
    ('numeric', '(i / 100.0)::numeric(12, 2)', 1000000),
    ('float', 'i / 7.0::float8', 1000000),
    ('timestamp', $$timestamptz '2026-01-01 00:00+00' + i * interval '1 s'$$, 1000000),
    ('interval', $$i * interval '1 s'$$, 1000000),
    ('inet', $$inet '10.0.0.0' + i$$, 1000000),
    ('url', $$'https://example.com/' || repeat(md5(i::text), 4)$$, 1000000),
    ('array', 'ARRAY[i, i % 7, i % 11]', 1000000),
    ('range', 'int4range(i, i + 9)', 1000000),
    ('jsonb', $$jsonb_build_object('user', i, 'os', 'android', 'tags', ARRAY['a', 'b'])$$, 1000000),
    ('long_array', 'array_fill(i, ARRAY[400])', 30000),
    ('long_jsonb', $$(SELECT jsonb_object_agg('key' || k, i + k) FROM generate_series(1, 50) k)$$, 30000)
  ) types(name, value, rows) \gexec
