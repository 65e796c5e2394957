-- postgresql-hll's behaviour that is kept. test/tap/differential.pl compares with the real thing.
SELECT hll_hash_integer(1), hll_hash_text('hello'), hll_hash_text('hello', 123), hll_hash_bytea('');
SELECT hll_hash_integer(1, -1);
SELECT hll_empty(), hll_empty(10, 4, 16, 0), hll_empty() || 1::hll_hashval AS added,
       (-1)::bigint::hll_hashval || hll_empty() || 1::hll_hashval AS signed_order;

-- Promotion: the 161st item ends the list, and 640 filled registers end the sparse encoding.
SELECT n, hll_type(old_ids(1, n)) FROM unnest('{160, 161, 700, 900}'::int[]) n;
SELECT hll_add_agg(NULL), hll_union_agg(NULL), (SELECT hll_add_agg(NULL) WHERE false) AS no_rows;
SELECT #u AS cardinality, hll_count(u), u || old_ids(1, 9000) AS union, u || 1::hll_hashval AS added,
       (SELECT hll_union_agg(s) FROM unnest(ARRAY[old_ids(1, 3), u, old_ids(1, 9000)]) s)
  FROM CAST('\x108b7f' AS hll) u;

-- Input is stored as given, and a write makes it canonical.
SELECT s, s::hll(11) AS same_modifier, s || hll_empty() AS rewritten FROM CAST('\x138bff00610022' AS hll) s;

CREATE TABLE old_columns (a hll(11), b hll(10, 4, 0), c hll(12, 8, 131072, 0));
SELECT atttypmod, format_type(atttypid, atttypmod) FROM pg_attribute
 WHERE attrelid = 'old_columns'::regclass AND attnum > 0 ORDER BY attnum;

SELECT hll_schema_version(s), hll_type(s), hll_log2m(s), hll_regwidth(s), hll_expthresh(s), hll_sparseon(s)
  FROM (VALUES (old_ids(1, 3)), (hll_empty(9, 3, 4, 0)), (ids(1, 3)), (ids(1, 9000))) v(s);
SELECT hll_print(s) FROM (VALUES (hll_empty()), (old_ids(1, 2)), (hll_of(NULL)), (hll_of(1)), (ids(1, 40, 5))) v(s);

-- The setters return the old values, and touch only format 1.
PREPARE empty AS SELECT hll_empty();
EXECUTE empty;
SELECT * FROM hll_set_defaults(10, 4, 16, 0);
EXECUTE empty;
SELECT hll_empty(12), hll_add(NULL, 1::hll_hashval), hll_of(NULL), hll_set_defaults(11, 5, -1, 1);
SELECT hll_set_max_sparse(2), hll_set_output_version(1);
SELECT hll_type(old_ids(1, 2, 11, 5, 0)) AS two, hll_type(old_ids(1, 3, 11, 5, 0)) AS three;
SELECT hll_set_max_sparse(-1);
SET hll.force_groupagg = on;
SELECT error_of(call)
  FROM unnest(ARRAY['SELECT hll_set_output_version(2)', 'SELECT hll_set_max_sparse(-2)',
                    'SET hll.default_expthresh = 3']) call;

-- Users' own aggregates.
CREATE AGGREGATE sum_card(hll) (SFUNC = hll_union_trans, STYPE = internal, FINALFUNC = hll_card_unpacked);
CREATE AGGREGATE floor_card(hll) (SFUNC = hll_union_trans, STYPE = internal, FINALFUNC = hll_floor_card_unpacked);
CREATE AGGREGATE ceil_count(hll_hashval) (SFUNC = hll_add_trans0, STYPE = internal, FINALFUNC = hll_ceil_card_unpacked);
SELECT sum_card(s) = #s AS plain, floor_card(s) = floor(#s) AS floor,
       (SELECT ceil_count(hll_hash_integer(i)) FROM generate_series(1, 9000) i) = ceil(#s) AS ceiling,
       sum_card(NULL) AS nothing
  FROM old_ids(1, 9000) s GROUP BY s;

-- What Cube, Rails and Django send.
SELECT round(hll_cardinality(hll_union_agg(x))) FROM (SELECT hll_add_agg(hll_hash_any(i)) FROM generate_series(1, 42) i) v(x);
CREATE TABLE visits (c hll(11, 5, -1, 1));
INSERT INTO visits VALUES (NULL);
UPDATE visits SET c = COALESCE(c, hll_empty()) || hll_hash_bigint(1) || hll_hash_text('a') RETURNING #c AS count;
