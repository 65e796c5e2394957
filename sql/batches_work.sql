-- The batch node must not do much more work than the stock plan, nor choose a worse way to read.
SET max_parallel_workers_per_gather = 0;
SET jit = off;
CREATE TABLE numbers AS SELECT i, i % 3 AS g, CASE WHEN i % 3 > 0 THEN i END AS u FROM generate_series(1, 20000) i;
CREATE TABLE keyed AS SELECT i, i % 2000 AS a, i % 1000 AS b, i % 100 AS c, i % 10 AS d, i % 4 AS e, i % 2 AS f
  FROM generate_series(0, 9999) i ORDER BY hashint4(i);
ANALYZE numbers, keyed;

-- Temporary files.
SET work_mem = '64kB';
SET hash_mem_multiplier = 1;
SET temp_file_limit = '100MB';
SELECT name, v.* FROM (VALUES
  ('long keys that come late', $$SELECT hll_count_distinct(i) FROM numbers WHERE i <= 1000
                                  GROUP BY CASE WHEN i > 452 THEN repeat(md5(i::text), 300) ELSE '' END$$),
  ('disjoint sets', 'SELECT hll_count_distinct(i) FROM keyed GROUP BY GROUPING SETS (i, a, b, c, d, e, f)'),
  ('registers from the first row', 'SELECT #hll_union_agg(hll_empty(16, 5, 0) || hll_hash_integer(i)) FROM keyed WHERE b < 200 GROUP BY b'),
  ('a long argument', 'SELECT hll_count_distinct(repeat(i::text, 1000)) FROM keyed GROUP BY a'),
  ('large states from short rows', 'SELECT hll_count_distinct(i), length(max(repeat(i::text, 2000))) FROM keyed GROUP BY a'),
  ('large sketches from short rows', 'SELECT #hll_union_agg((SELECT ids(1, 30000)) || hll_of(i)) FROM keyed GROUP BY a'),
  ('many measures of one column', (SELECT format('SELECT %s FROM keyed GROUP BY i', string_agg(format('hll_count_distinct(c + %s)', n), ', '))
                                     FROM generate_series(1, 30) n)),
  ('a ROLLUP of nearly unique keys', 'SELECT hll_count_distinct(i) FROM keyed GROUP BY ROLLUP (i, a, b, c, d)')
  ) cases(name, query), work_versus_stock(query) v;
RESET temp_file_limit;

-- A rescan reads the table again only where the stock plan does, also after a spill.
SELECT name, v.* FROM (VALUES
  ('a parameter in HAVING', 'hll_count_distinct(i) FROM numbers GROUP BY g HAVING hll_count_distinct(i) > t'),
  ('the same with sets', 'hll_count_distinct(i) FROM numbers GROUP BY ROLLUP (g) HAVING hll_count_distinct(i) > t'),
  ('and with a spill', 'hll_count_distinct(i) FROM keyed GROUP BY a HAVING min(i) > t'),
  ('only some of the rows', 'hll_count_distinct(i) FROM keyed GROUP BY a HAVING count(*) > t % 5 LIMIT 100 * t'),
  ('a parameter in an argument', 'hll_count_distinct(i % (t + 1)) FROM keyed GROUP BY d')
  ) cases(name, query),
  work_versus_stock(format('SELECT (SELECT sum(hll_count_distinct) FROM (SELECT %s) x) FROM generate_series(0, 9) t', query)) v;
-- Results that are far larger than their rows are not saved.
SELECT same, outcome, little_disk FROM work_versus_stock($$SELECT (SELECT sum(octet_length(s::bytea)) FROM (
  SELECT hll_add_agg(hll_hash_integer(i), 14, 5, 0, 0) AS s FROM keyed GROUP BY a HAVING count(*) > t) x) FROM generate_series(0, 1) t$$);
RESET work_mem;
RESET hash_mem_multiplier;
SELECT jsonb_path_query(plan_of($$SELECT (SELECT count(*) FROM (SELECT FROM numbers GROUP BY g HAVING hll_count_distinct(i) > t) x)
                                    FROM generate_series(0, 20) t$$, 'ANALYZE'),
                        'strict $.** ? (@."Relation Name" == "numbers")."Actual Loops"') AS scans;

-- A parameter that is a key makes new groups.
PREPARE by_parameter AS
SELECT x.* FROM generate_series(1, 3) p, LATERAL (SELECT p AS k, hll_count_distinct(i % (p + 1)) FROM numbers GROUP BY 1) x;
SELECT is_batched('EXECUTE by_parameter');
EXECUTE by_parameter;

-- Volatile input is read again.
CREATE SEQUENCE tickets;
SET enable_material = off;
PREPARE tickets AS
SELECT max FROM generate_series(1, 3)
  LEFT JOIN (SELECT hll_count_distinct(i), max(v) FROM (SELECT i, nextval('tickets') AS v FROM numbers WHERE i <= 30) y) x ON true
 WHERE coalesce(hll_count_distinct, 1) > 0;
SELECT is_batched('EXECUTE tickets');
EXECUTE tickets;
RESET enable_material;
DROP SEQUENCE tickets;

-- HAVING runs its cheap conditions first, and here one keeps the other from dividing by zero.
SELECT * FROM versus_stock('SELECT g FROM numbers GROUP BY g HAVING count(*) / hll_count_distinct(u) >= 0 AND hll_count_distinct(u) > 0');

-- Carried columns come from one row, also after a spill.
CREATE TABLE parent (id int PRIMARY KEY, a text, b text);
CREATE TABLE child () INHERITS (parent);
INSERT INTO parent SELECT i, NULL, 'parent' FROM generate_series(1, 3000) i;
INSERT INTO child SELECT i, 'child', 'child' FROM generate_series(1, 3000) i;
ANALYZE parent, child;
SET work_mem = '64kB';
PREPARE carried AS SELECT a, b, n, count(*) FROM (SELECT a, b, hll_count_distinct(b) AS n FROM parent GROUP BY id) x GROUP BY 1, 2, 3;
SELECT is_batched('EXECUTE carried');
EXECUTE carried;
RESET work_mem;

-- A costly key comes from the index that has it, and a costly argument is left to workers.
CREATE FUNCTION costly(t text) RETURNS int LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1000
  AS $$ BEGIN ASSERT current_setting('application_name') <> 'indexed'; RETURN ascii(t) % 5; END $$;
CREATE TABLE documents AS SELECT i, repeat(md5(i::text), 10) AS body FROM generate_series(1, 5000) i;
CREATE INDEX ON documents (costly(body), i) INCLUDE (body);
VACUUM ANALYZE documents;
SET application_name = 'indexed';
SELECT costly(body), hll_count_distinct(i) > 0 FROM documents GROUP BY 1 ORDER BY 1;
RESET application_name;
RESET max_parallel_workers_per_gather;
SET min_parallel_table_scan_size = 0;
SELECT is_batched(query), plan_of(query) @? '$.**."Workers Planned"' AS has_workers
  FROM format('SELECT hll_count_distinct(costly(body || i)) FROM documents') query;
SET max_parallel_workers_per_gather = 0;

-- A list is compared with a TOASTed text by its length, as in PostgreSQL.
CREATE TABLE long_texts (i int, body text);
ALTER TABLE long_texts ALTER body SET STORAGE external;
INSERT INTO long_texts SELECT i, repeat('x', 5000) FROM generate_series(1, 500) i;
ANALYZE long_texts;
SELECT plan ->> 'Custom Plan Provider' AS node, (plan -> 'Shared Hit Blocks')::int < 20 AS few_pages
  FROM plan_of($$SELECT hll_agg(i) FROM long_texts WHERE body IN ('a', 'b')$$, 'ANALYZE, BUFFERS') plan;
DROP TABLE long_texts;

-- Where batches would be slower, there is no path: many groups of TOASTed sketches. A row to a page pays.
CREATE TABLE bulky (i int, filler text);
ALTER TABLE bulky ALTER filler SET STORAGE plain;
INSERT INTO bulky SELECT i, repeat('x', 5000) FROM generate_series(1, 200) i;
CREATE TABLE toasted AS SELECT d, c, s FROM generate_series(1, 2) d, generate_series(1, 600) c, ids(1, 20000) s;
ANALYZE bulky, toasted;
SELECT is_batched('SELECT hll_agg(i) FROM bulky') AS bulky,
       is_batched('SELECT hll_union_agg(s) FROM toasted GROUP BY c') AS many_groups,
       is_batched('SELECT hll_union_agg(s) FROM toasted GROUP BY d') AS few_groups;

-- Times rounded to months make few groups, however many days there are.
CREATE TABLE dated AS SELECT timestamp '2020-01-01' + d * interval '1 day' AS day, s FROM generate_series(1, 2000) d, ids(1, 20000) s;
ANALYZE dated;
SELECT unit, is_batched(format('SELECT hll_union_agg(s) FROM dated GROUP BY date_trunc(%L, day)', unit))
  FROM unnest(ARRAY['month', 'day']) unit;
DROP TABLE dated;

-- There is no path where derived sets or the leader would spill long keys or large states.
SET work_mem = '256kB';
SELECT name, is_batched(query) FROM (VALUES
  ('short keys', 'SELECT hll_agg(i) FROM documents GROUP BY ROLLUP (i % 2, i % 3)'),
  ('a long key', 'SELECT hll_agg(i) FROM documents GROUP BY ROLLUP (body, i % 2, i % 3, i % 5, i % 7)'),
  ('a long state', 'SELECT hll_agg(i), max(body) FROM documents GROUP BY ROLLUP (i, i % 2, i % 3, i % 5, i % 7)'),
  ('a computed state', 'SELECT hll_agg(i), max(repeat(i::text, 2000)) FROM keyed GROUP BY ROLLUP (a, b)'),
  ('a computed sketch', 'SELECT hll_union_agg((SELECT ids(1, 30000)) || hll_of(i)) FROM keyed GROUP BY ROLLUP (a, b)')) cases(name, query);
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SELECT plan_of(format('SELECT hll_agg(i), max(%s) FROM keyed GROUP BY c', value))::text ~ 'Partial HllBatch' AS sends_states, value
  FROM unnest(ARRAY['i', 'repeat(i::text, 2000)']) value;
SET max_parallel_workers_per_gather = 0;
RESET work_mem;

-- Large values end a batch early, wherever they are made, and no row is lost or counted twice.
CREATE TABLE parts (i int) PARTITION BY HASH (i);
CREATE TABLE parts_0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parts SELECT generate_series(1, 600);
CREATE FUNCTION large(i int) RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT repeat(chr(65 + i % 7), i % 5 / 3 * 70000) $$;
SELECT v.* FROM unnest(ARRAY[
  $$SELECT count(*), hll_agg(i) FROM parts WHERE i % 4 > 0 AND large(i) LIKE 'A%' AND i % 3 > 0$$,
  'SELECT count(*), hll_agg(i) FROM parts WHERE i % 4 > 0 GROUP BY large(i), large(i + 1)',
  'SELECT count(*), hll_agg(i) FROM numbers WHERE i <= 600 AND i % 4 > 0 GROUP BY large(i), large(i + 1)',
  $$SELECT count(large(i) || large(i + 2)) FILTER (WHERE large(i + 1) <> ''), hll_agg((large(i), i)) FROM parts
     GROUP BY GROUPING SETS (i % 2, i % 3)$$,
  'SELECT count((SELECT large(4))), hll_agg(i), max(large(i)) FROM parts GROUP BY i % 2']) query, versus_stock(query) v;
DROP TABLE numbers, keyed, parent, child, documents, bulky, toasted, parts;
