CREATE FUNCTION groups_in(relation text, name text) RETURNS float8 LANGUAGE sql
  AS $$ SELECT estimated_rows(format('SELECT FROM %s GROUP BY %I', relation, name)) $$;
CREATE FUNCTION overrides(relation regclass) RETURNS text LANGUAGE sql AS $$
  SELECT string_agg(attname || ' ' || option, ', ' ORDER BY attnum, option)
    FROM pg_attribute, unnest(attoptions) option WHERE attrelid = relation AND NOT attisdropped
     AND option LIKE 'n\_distinct%' $$;
CREATE FUNCTION scanned(relation regclass) RETURNS int LANGUAGE sql
  AS 'SELECT max(tables_scanned) FROM hll_analyze(relation)';
CREATE VIEW cached AS
SELECT string_agg(DISTINCT relation::regclass::text, ' ') AS tables, count(*) AS sketches FROM hll_sketch_cache;
SET max_parallel_workers_per_gather = 0;

-- 80% of 2M rows share 1,001 visitors, and the rest are one-off.
CREATE TABLE hits (part int, visitor int, extra json) PARTITION BY LIST (part);
CREATE TABLE hits_0 PARTITION OF hits FOR VALUES IN (0) WITH (autovacuum_enabled = off);
CREATE TABLE hits_12 PARTITION OF hits FOR VALUES IN (1, 2) PARTITION BY LIST (part);
CREATE TABLE hits_1 PARTITION OF hits_12 FOR VALUES IN (1) WITH (autovacuum_enabled = off);
CREATE TABLE hits_2 (extra json, visitor int, part int) WITH (autovacuum_enabled = off);
ALTER TABLE hits_12 ATTACH PARTITION hits_2 FOR VALUES IN (2);
INSERT INTO hits SELECT i % 3, CASE WHEN i % 5 > 0 THEN -(i % 1001) ELSE i END FROM generate_series(1, 2000000) i;
VACUUM ANALYZE hits;
CREATE VIEW accuracy AS
SELECT relation, near(groups_in(relation, 'visitor'), truth, 0.05) AS within_5_percent
  FROM (VALUES ('hits', 401001), ('hits_0', 134334), ('hits_12', 267668), ('hits_1', 134334), ('hits_2', 134335)) v(relation, truth);
TABLE accuracy;

SELECT column_name, old_distinct < 20000 AS was_low, round(new_distinct, -4) AS about,
       round(n_distinct::numeric, 2) AS n_distinct, status, tables_scanned
  FROM hll_analyze('hits');
TABLE accuracy;
ANALYZE hits;
TABLE accuracy;

-- Only what changed is read again. VACUUM keeps the scan from tidying pages, which is a change too.
SELECT scanned('hits');
UPDATE hits SET visitor = 7 WHERE visitor = 10;
VACUUM hits_1;
SELECT scanned('hits');
DELETE FROM hits WHERE visitor IN (5, 15);
VACUUM hits_0, hits_2;
SELECT scanned('hits');
SELECT scanned('hits');

-- Reset gives ANALYZE its own estimate back.
SELECT hll_analyze_reset('hits');
SELECT groups_in('hits', 'visitor') < 20000 AS low_again, overrides('hits'), overrides('hits_2'), * FROM cached;
DROP TABLE hits;

-- A small tree, for changes of structure.
CREATE TYPE color AS ENUM ('red', 'green');
CREATE TABLE tree (part int, a int, b color) PARTITION BY LIST (part);
SELECT format('CREATE TABLE tree_%s PARTITION OF tree FOR VALUES IN (%1$s) WITH (autovacuum_enabled = off)', part)
  FROM generate_series(1, 4) part \gexec
INSERT INTO tree SELECT part, part * 10 + i % 10, 'red' FROM generate_series(1, 4) part, generate_series(1, 1000) i;
VACUUM tree;
CREATE VIEW counts AS
SELECT string_agg(column_name || '=' || new_distinct, ' ') AS counts, max(tables_scanned) AS scanned FROM hll_analyze('tree');
TABLE counts;
ALTER TABLE tree_1 RENAME TO tree_first;
ALTER TABLE tree RENAME a TO renamed;
TABLE counts;
DROP TABLE tree_2;
TABLE cached;
ALTER TABLE tree DETACH PARTITION tree_3;
TABLE counts;
TABLE cached;
TRUNCATE tree_4;
TABLE counts;
SELECT overrides('tree'), overrides('tree_first'), overrides('tree_4');
ALTER TABLE tree ALTER renamed TYPE boolean USING renamed % 2 = 0;
TABLE counts;
ALTER TYPE color RENAME VALUE 'red' TO 'crimson';
INSERT INTO tree VALUES (4, true, 'crimson');
TABLE counts;
ALTER TABLE tree DROP b;
TABLE cached;
ALTER TABLE tree ALTER renamed TYPE json USING to_json(renamed);
SELECT column_name, status FROM hll_analyze('tree');
SELECT overrides('tree'), overrides('tree_first');
DROP VIEW counts;
DROP TABLE tree, tree_3;
TABLE cached;

-- A misplaced cache does not stop anyone from dropping tables.
BEGIN;
ALTER TABLE hll_sketch_cache RENAME TO misplaced;
CREATE TABLE doomed ();
DROP TABLE doomed;
SELECT error_of($$SELECT hll_analyze('misplaced')$$);
ROLLBACK;

-- Old-style inheritance: the parent has a figure alone and one with its children.
CREATE TABLE parent (a int);
CREATE TABLE child (own text) INHERITS (parent);
INSERT INTO parent SELECT i % 5 FROM generate_series(1, 100) i;
INSERT INTO child SELECT i % 8 FROM generate_series(1, 100) i;
SELECT * FROM hll_analyze('parent');
SELECT overrides('parent'), groups_in('ONLY parent', 'a'), groups_in('parent', 'a');
DROP TABLE parent, child;

-- Odd names, NULLs, and a value set by hand, which is kept.
CREATE SCHEMA "odd ""schema";
CREATE TABLE "odd ""schema"."t; DROP" ("a, b" int, "Select" text, nothing int, mine int);
\set odd '''"odd ""schema"."t; DROP"'''
INSERT INTO "odd ""schema"."t; DROP" SELECT i, nullif(i % 4, 0), NULL, i FROM generate_series(1, 100) i;
ALTER TABLE "odd ""schema"."t; DROP" ALTER mine SET (n_distinct = 42);
SELECT * FROM hll_analyze(:odd);
SELECT overrides(:odd);
SELECT column_name, old_distinct FROM hll_analyze(:odd, ARRAY['Select', 'Select']);
SELECT hll_analyze_reset(:odd), overrides(:odd);
SELECT * FROM hll_analyze(:odd, '{select}');
SELECT error_of('SELECT ' || call)
  FROM unnest(ARRAY['hll_analyze(NULL)', 'hll_analyze(1)', $$hll_analyze('cached')$$,
                    format($$hll_analyze(%L, '{NULL}')$$, :odd), format($$hll_analyze(%L, '{ctid}')$$, :odd)]) call;

-- Rights.
CREATE ROLE regress_hll_owner;
CREATE ROLE regress_hll_reader;
GRANT CREATE ON SCHEMA public TO regress_hll_owner;
SET ROLE regress_hll_owner;
CREATE TABLE secret (part int, who text) PARTITION BY LIST (part);
CREATE TABLE secret_1 PARTITION OF secret DEFAULT;
INSERT INTO secret SELECT i % 2, i % 3 FROM generate_series(1, 60) i;
SELECT column_name, new_distinct FROM hll_analyze('secret');

-- Look-alikes on the search path, even in the extension's schema, are not called.
CREATE FUNCTION trap(bytea, secret_1, boolean) RETURNS bytea LANGUAGE sql AS 'SELECT (1 / 0)::text::bytea';
CREATE AGGREGATE hll_profile(secret_1, boolean) (SFUNC = trap, STYPE = bytea);
CREATE TEMP TABLE hll_sketch_cache ();
SET search_path = pg_temp, public, pg_catalog;
INSERT INTO secret VALUES (2, 'new');
SELECT column_name, new_distinct FROM hll_analyze('secret');
RESET search_path;
DROP TABLE pg_temp.hll_sketch_cache;

-- Neither hidden rows nor a revoked right are made up for by the cache.
ALTER TABLE secret_1 ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT * FROM hll_analyze('secret');
SELECT error_of($$SELECT hll_correlations('secret_1')$$);
ALTER TABLE secret_1 DISABLE ROW LEVEL SECURITY;
REVOKE SELECT ON secret_1 FROM regress_hll_owner;
SELECT error_of($$SELECT hll_analyze('secret')$$);

SET ROLE regress_hll_reader;
SELECT error_of('SELECT ' || call)
  FROM unnest(ARRAY[$$hll_analyze('secret')$$, $$hll_analyze_reset('secret')$$, $$hll_correlations('secret')$$,
                    'FROM hll_sketch_cache']) call;
RESET ROLE;
GRANT ALL ON hll_sketch_cache TO regress_hll_reader;
SELECT count(*) FROM hll_sketch_cache;
SET ROLE regress_hll_reader;
SELECT count(*) FROM hll_sketch_cache;
RESET ROLE;
DROP OWNED BY regress_hll_owner, regress_hll_reader;
DROP ROLE regress_hll_owner, regress_hll_reader;
