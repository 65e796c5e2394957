-- hll_analyze(..., keep_in): a partition is skipped only when it is proven unchanged.
CREATE FUNCTION counts(relation regclass, OUT counts text, OUT scanned int) LANGUAGE sql AS $$
  SELECT string_agg(column_name || '=' || new_distinct, ' '), max(tables_scanned)
    FROM hll_analyze(relation, keep_in => 'kept') $$;
CREATE TABLE tree (part int, a int, b text) PARTITION BY LIST (part);
SELECT format('CREATE TABLE tree_%s PARTITION OF tree FOR VALUES IN (%1$s) WITH (autovacuum_enabled = off, fillfactor = 50)', part)
  FROM generate_series(1, 4) part \gexec
INSERT INTO tree SELECT part, part * 10 + i % 10 FROM generate_series(1, 4) part, generate_series(1, 1000) i;
VACUUM tree;

-- The table is the caller's alone, whatever the default privileges.
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, pg_monitor;
SELECT * FROM counts('tree');
ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM PUBLIC, pg_monitor;
SELECT count(*) AS grants_to_others FROM pg_class, aclexplode(relacl) WHERE relname = 'kept' AND grantee <> relowner;
SELECT * FROM counts('tree');
SELECT max(tables_scanned) AS without_it FROM hll_analyze('tree');

-- Changes of rows. VACUUM keeps the scan from tidying pages, which is a change too.
SET track_counts = off;
UPDATE tree SET a = 7 WHERE a = 10;
DELETE FROM tree WHERE a = 20;
VACUUM tree_1, tree_2;
RESET track_counts;
SELECT * FROM counts('tree');
SELECT * FROM counts('tree');
BEGIN;
UPDATE tree SET a = 99 WHERE a = 30 OR a = 31;
SELECT * FROM counts('tree');
ROLLBACK;
VACUUM tree_3;
SELECT * FROM counts('tree');

-- Changes of structure.
ALTER TABLE tree_1 RENAME TO tree_first;
ALTER TABLE tree RENAME a TO renamed;
SELECT * FROM counts('tree');
DROP TABLE tree_2;
ALTER TABLE tree DETACH PARTITION tree_3;
SELECT * FROM counts('tree');
TRUNCATE tree_4;
SELECT * FROM counts('tree');
ALTER TABLE tree DROP b, ADD b text DEFAULT 'new';
SELECT * FROM counts('tree');
ALTER TABLE tree ALTER renamed TYPE boolean USING renamed % 2 = 0;
SELECT * FROM counts('tree');
SELECT relation::regclass::text, count(*) FROM kept GROUP BY 1 ORDER BY 1;

-- A type with parts or labels can change under the rows, so it is always read.
CREATE TYPE couple AS (a int, b int);
CREATE TYPE color AS ENUM ('red', 'green');
CREATE TABLE nested (k int, p couple, c color[]) PARTITION BY LIST (k);
CREATE TABLE nested_1 PARTITION OF nested FOR VALUES IN (1);
CREATE TABLE nested_2 PARTITION OF nested DEFAULT;
INSERT INTO nested SELECT 1, (i % 5, i)::couple, '{red}' FROM generate_series(1, 1000) i;
SELECT * FROM counts('nested');
ALTER TYPE couple DROP ATTRIBUTE b;
ALTER TYPE color RENAME VALUE 'red' TO 'crimson';
INSERT INTO nested VALUES (2, NULL, '{crimson}');
SELECT * FROM counts('nested');

-- So is a table without WAL.
CREATE UNLOGGED TABLE fleeting AS SELECT 1 AS a;
SELECT * FROM counts('fleeting') UNION ALL SELECT * FROM counts('fleeting');

-- It writes to no table but one of its own making, and the caller's.
SELECT * FROM hll_analyze('tree', keep_in => 'nested_1');
ALTER TABLE kept OWNER TO pg_monitor;
SELECT error_of($$SELECT counts('tree')$$);
SELECT max(tables_scanned) FROM hll_analyze('tree', keep_in => 'pg_temp.kept');
DROP TABLE tree, tree_3, nested, fleeting, public.kept;
