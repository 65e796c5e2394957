-- Text and bytea carry the same bytes.
SELECT hll_of(1), hll_of(1)::text::hll = hll_of(1) AS via_text,
       hll_of(1)::bytea::hll = hll_of(1) AS via_bytea, hll_send(hll_of(1)) = hll_of(1)::bytea AS sent;

SELECT name, i.*
  FROM (VALUES ('empty', hll_of(NULL)), ('list', ids(1, 100)), ('dense', ids(1, 100, 8)),
               ('format 1', old_ids(1, 9000))) v(name, s), hll_info(s) i;

-- Bad bytes do not get in.
SELECT 'not a sketch'::hll;
SELECT bytes, error_of(format('SELECT %L::hll', bytes)) AS as_text,
       error_of(format('SELECT %L::bytea::hll', bytes)) AS as_bytea
  FROM unnest('{\\x, \\x21010e, \\x22010e0000000000, \\x24010403a24d9499108901, \\x148b7f}'::text[]) bytes;

-- A pasted sketch gets a hint that names the cause.
SELECT pasted, hint_of('SELECT ' || pasted)
  FROM unnest(ARRAY[$$'118b7f'::hll$$, $$'x118b7f'::hll$$, $$'0x118b7f'::hll$$, $$'/x118b7f'::hll$$,
                    $$'\\x118b7f'::hll$$, $$convert_to('\x118b7f', 'UTF8')::hll$$, $$'EYt/'::hll$$,
                    $$' \x118b7f'::hll$$, $$'"\x118b7f"'::hll$$, $$'\X118B7F'::hll$$, $$'IQEOAA=='::hll$$,
                    $$'\x48594c4c01000000030000000000000060f38050b1844bfb80425a'::hll$$]) pasted;
-- Hex that lost its backslash is refused, even where it could pass for another sketch.
SELECT E'\x138B7F00210041'::hll;
SELECT pasted, hint_of('SELECT ' || pasted)
  FROM unnest(ARRAY[$$E'\x138B7F00210041'::bytea::hll$$, $$E'\x118b7f'::hll$$, $$E'\x21010e00'::hll$$]) pasted;
-- Sketches whose bytes only look like that get in, as does the escape format.
SET bytea_output = 'escape';
SELECT s, s::text::hll = s AS via_text, s::bytea::hll = s AS via_bytea
  FROM unnest(ARRAY[hll_empty(16, 2, 1, 1), hll_of(NULL)]) s;
RESET bytea_output;

-- From 16 on, they are soft errors.
SELECT current_setting('server_version_num')::int >= 160000 AS has_soft_errors \gset
\set ECHO none
\set soft true
\if :has_soft_errors
SELECT bool_and(pg_input_is_valid(input, type) = valid) AS soft
  FROM (VALUES ('\xzz', 'hll', false), ('\xdeadbeef', 'hll', false), ('\x118b7f', 'hll', true),
               (ids(1, 100, 8)::text, 'hll(9)', false), ('x', 'hll_hashval', false)) v(input, type, valid) \gset
\endif
\set ECHO all
SELECT :'soft'::boolean AS soft;

-- From 17 on, COPY can skip them.
CREATE TABLE loaded (s hll);
SELECT current_setting('server_version_num')::int >= 170000 AS can_skip \gset
\set ECHO none
\if :can_skip
SET client_min_messages = warning;
\copy loaded FROM PROGRAM 'printf "%s\n" "\\\\xdeadbeef" "\\\\x118b7f"' (ON_ERROR ignore)
RESET client_min_messages;
\else
INSERT INTO loaded VALUES ('\x118b7f');
\endif
\set ECHO all
TABLE loaded;

-- An old table may hold garbage. Every reader refuses it, but it can be shown and found.
CREATE FUNCTION as_stored(bytea) RETURNS hll LANGUAGE internal STRICT AS 'byteasend';
SELECT as_stored('\xdeadbeef'), as_stored('\xdeadbeef') = as_stored('\xdeadbeef') AS found;
SELECT hll_count(as_stored('\x148b7f00'));
SELECT error_of(format('SELECT %s FROM as_stored(%L) s', call, bytes)) AS error, count(*)
  FROM unnest('{\\x, \\xdeadbeef, \\x22010e0000000000, \\x24010403a24d9499108901}'::text[]) bytes,
       unnest(ARRAY['hll_count(s)', '#s', 's || s', 's || NULL::hll', 's::hll(4)', 'hll_info(s)',
                    'hll_print(s)', 'hll_type(s)', 'hll_union_agg(s)', 'hll_bounds(s)',
                    'hll_overlap(s, NULL)', 'hll_intersection_count(s, s, s)',
                    'hll_union_agg(s) OVER (ROWS 1 PRECEDING)',
                    '(SELECT hll_union_agg(x) FROM (VALUES (hll_of(1)), (s)) v(x))']) call
 GROUP BY 1;

-- Equality and the operator classes.
CREATE TABLE keyed AS SELECT ids(1, i % 5) AS s FROM generate_series(1, 50) i;
SELECT ids(1, 2) = (ids(2, 2) || ids(1, 1)) AS equal, ids(1, 2) <> ids(1, 3) AS different;
SET enable_hashagg = off;
SELECT count(*) FROM (SELECT DISTINCT s FROM keyed) sorted;
RESET enable_hashagg;
SET enable_sort = off;
SELECT count(*) FROM (SELECT DISTINCT s FROM keyed) hashed;
RESET enable_sort;
SET enable_seqscan = off;
CREATE INDEX by_btree ON keyed (s);
SELECT count(*) FROM keyed WHERE s = ids(1, 3);
DROP INDEX by_btree;
CREATE INDEX ON keyed USING hash (s);
SELECT count(*) FROM keyed WHERE s = ids(1, 3);
SELECT bool_and(amvalidate(oid)) AS valid, count(*) FROM pg_opclass WHERE opcname LIKE 'hll%';
