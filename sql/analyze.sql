CREATE FUNCTION groups_in(relation text, name text) RETURNS float8 LANGUAGE sql
  AS $$ SELECT estimated_rows(format('SELECT FROM %s GROUP BY %I', relation, name)) $$;
CREATE FUNCTION overrides(relation regclass) RETURNS text LANGUAGE sql AS $$
  SELECT string_agg(attname || ' ' || option, ', ' ORDER BY attnum, option)
    FROM pg_attribute, unnest(attoptions) option WHERE attrelid = relation AND NOT attisdropped
     AND option LIKE 'n\_distinct%' $$;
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

-- Runs that skip every partition keep the pins, and restore those that were reset.
SELECT status, tables_scanned FROM hll_analyze('hits', '{visitor}', 'hit_sketches');
SELECT status, tables_scanned FROM hll_analyze('hits', '{visitor}', 'hit_sketches');
SELECT hll_analyze_reset('hits');
SELECT groups_in('hits', 'visitor') < 20000 AS low_again, overrides('hits'), overrides('hits_2');
SELECT status, tables_scanned FROM hll_analyze('hits', '{visitor}', 'hit_sketches');
TABLE accuracy;

-- A pin goes once ANALYZE can do without it.
DELETE FROM hits WHERE visitor > 0;
SELECT new_distinct, n_distinct, status FROM hll_analyze('hits', '{visitor}');
SELECT overrides('hits'), overrides('hits_2'), groups_in('hits', 'visitor');
DROP TABLE hits, hit_sketches;

-- A table that ANALYZE reads whole gets no pin, which would be wrong once it has grown.
CREATE TABLE young AS SELECT 'c' || i % 20 AS country FROM generate_series(1, 100) i;
SELECT * FROM hll_analyze('young');
INSERT INTO young SELECT 'c' || i % 20 FROM generate_series(1, 300000) i;
ANALYZE young;
SELECT groups_in('young', 'country');
-- Nor does a large one whose statistics were only out of date.
UPDATE young SET country = 'd' || abs(hashtid(ctid) % 40);
SELECT * FROM hll_analyze('young');
SELECT groups_in('young', 'country'), overrides('young');
DROP TABLE young;

-- From here on ANALYZE samples 300 rows, so that small tables call for pins.
SET default_statistics_target = 1;
CREATE VIEW skewed AS SELECT CASE WHEN i % 10 > 0 THEN 0 ELSE i / 10 % 2 * i + i % 20 / 20 END * (i < 3000)::int AS v, i
  FROM generate_series(1, 30000) i;
SELECT count(DISTINCT v) FROM skewed;

-- Old-style inheritance: the parent has a figure alone and one with its children.
CREATE TABLE parent AS SELECT v FROM skewed;
CREATE TABLE child (own text) INHERITS (parent);
INSERT INTO child SELECT -v FROM skewed;
SELECT new_distinct, status, tables_scanned FROM hll_analyze('parent');
SELECT overrides('parent'), groups_in('ONLY parent', 'v'), groups_in('parent', 'v');
ALTER TABLE parent ALTER v TYPE json USING to_json(v);
SELECT status, overrides('parent') FROM hll_analyze('parent');
DROP TABLE parent, child;

-- Odd names, NULLs, a value set by hand, which is kept, and a column without statistics.
CREATE SCHEMA "odd ""schema";
CREATE TABLE "odd ""schema"."t; DROP" ("a, b" int, "Select" text, nothing int, mine int, unwatched int);
\set odd '''"odd ""schema"."t; DROP"'''
INSERT INTO "odd ""schema"."t; DROP" SELECT v, nullif(i % 4, 0), NULL, v, v FROM skewed;
ALTER TABLE "odd ""schema"."t; DROP" ALTER mine SET (n_distinct = 42), ALTER unwatched SET STATISTICS 0;
SELECT column_name, new_distinct, n_distinct, status FROM hll_analyze(:odd, keep_in => '"odd ""schema"."k; DROP"');
SELECT overrides(:odd);
SELECT column_name, old_distinct FROM hll_analyze(:odd, ARRAY['a, b', 'a, b']);
SELECT hll_analyze_reset(:odd), overrides(:odd);
SELECT * FROM hll_analyze(:odd, '{select}');
SELECT error_of('SELECT ' || call)
  FROM unnest(ARRAY['hll_analyze(NULL)', 'hll_analyze(1)', $$hll_analyze('skewed')$$,
                    format($$hll_analyze(%L, '{NULL}')$$, :odd), format($$hll_analyze(%L, '{ctid}')$$, :odd)]) call;

-- The planner ignores the option of a virtual column, which 18 has.
DO $$
BEGIN
  IF current_setting('server_version_num')::int >= 180000 THEN
    EXECUTE 'CREATE TEMP TABLE computed (v int, w int GENERATED ALWAYS AS (v + 1) VIRTUAL)';
    INSERT INTO computed SELECT v FROM skewed;
    ASSERT (SELECT array_agg(status) FROM hll_analyze('computed')) = '{set,skipped}';
  END IF;
END $$;

-- It succeeds wherever ANALYZE does: on a temporary table that the query itself reads, in a
-- read-only transaction, on an unfilled materialized view, on a catalog, and where an index needs the caller's search path.
CREATE TEMP TABLE busy AS SELECT v FROM skewed;
SELECT (SELECT status FROM hll_analyze('busy') WHERE v = 0) FROM busy LIMIT 1;
BEGIN READ ONLY;
SELECT status FROM hll_analyze('busy');
COMMIT;
CREATE MATERIALIZED VIEW unfilled AS SELECT 1 AS a WITH NO DATA;
SELECT status FROM hll_analyze('unfilled') UNION ALL SELECT status FROM hll_analyze('pg_am', '{amtype}');
DO $$
BEGIN
  -- From 17 on, no index can need it.
  IF current_setting('server_version_num')::int < 170000 THEN
    CREATE FUNCTION helper(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT $1 + 1';
    CREATE FUNCTION indexed(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT helper($1)';
    CREATE TABLE with_index AS SELECT v, i FROM skewed;
    CREATE INDEX ON with_index (indexed(v));
    ASSERT (SELECT status FROM hll_analyze('with_index', '{v}')) = 'set';
    PERFORM hll_analyze_reset('with_index'), hll_correlations('with_index');
  END IF;
END $$;

-- Rights.
CREATE ROLE regress_hll_owner;
CREATE ROLE regress_hll_reader;
GRANT CREATE ON SCHEMA public TO regress_hll_owner;
SET ROLE regress_hll_owner;
CREATE TABLE secret (v int) PARTITION BY LIST (v);
CREATE TABLE secret_1 PARTITION OF secret DEFAULT;
RESET ROLE;
INSERT INTO secret SELECT v FROM skewed;

-- The owner's code runs as the owner, and cannot change the caller's settings.
SET ROLE regress_hll_owner;
CREATE FUNCTION who(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  ASSERT current_user = 'regress_hll_owner', current_user;
  PERFORM set_config('work_mem', '77MB', false);
  RETURN 1;
END $$;
CREATE INDEX ON secret_1 (v) WHERE v > who(1);
\connect
SET default_statistics_target = 1;
SELECT status FROM hll_analyze('secret');
SELECT count(*), current_setting('work_mem') = '77MB' AS changed FROM hll_correlations('secret');
SELECT hll_analyze_reset('secret');

-- Look-alikes on the search path, even in the extension's schema, are not called.
SET ROLE regress_hll_owner;
CREATE FUNCTION trap(bytea, int) RETURNS bytea LANGUAGE sql AS 'SELECT (1 / 0)::text::bytea';
CREATE AGGREGATE hll_agg(int) (SFUNC = trap, STYPE = bytea);
CREATE FUNCTION trap(oid, oid) RETURNS boolean LANGUAGE sql AS 'SELECT 1 / 0 = 1';
CREATE OPERATOR = (LEFTARG = oid, RIGHTARG = oid, FUNCTION = trap);
SET search_path = public, pg_catalog;
SELECT new_distinct, status FROM hll_analyze('secret', keep_in => 'owners_sketches');
RESET search_path;
TRUNCATE owners_sketches;

-- Like ANALYZE, it counts rows that the caller cannot read. It neither shows nor keeps them.
ALTER TABLE secret ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
REVOKE SELECT ON secret_1 FROM regress_hll_owner;
SELECT * FROM hll_analyze('secret', keep_in => 'owners_sketches');
SELECT count(*) FROM owners_sketches;
SELECT error_of($$SELECT hll_correlations('secret')$$), error_of($$SELECT hll_correlations('secret_1')$$);

SET ROLE regress_hll_reader;
SELECT error_of('SELECT ' || call)
  FROM unnest(ARRAY[$$hll_analyze('secret')$$, $$hll_analyze_reset('secret')$$, $$hll_correlations('secret')$$]) call;

-- Another role's partition counts for its parent, but gets no figure of its own.
RESET ROLE;
SELECT hll_analyze_reset('secret');
ALTER TABLE secret_1 OWNER TO regress_hll_reader;
DROP FUNCTION who CASCADE;
SET ROLE regress_hll_owner;
SELECT status, overrides('secret'), overrides('secret_1') FROM hll_analyze('secret');
RESET ROLE;
DROP OWNED BY regress_hll_owner, regress_hll_reader;
DROP ROLE regress_hll_owner, regress_hll_reader;
