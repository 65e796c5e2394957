-- What a refresh writes and mends, beside a roll-up's results.
SET client_min_messages = warning;
CREATE SCHEMA upkeep;
SET search_path = upkeep, public;
CREATE TABLE e (day date, os int, who int) PARTITION BY RANGE (day);
CREATE TABLE e1 PARTITION OF e FOR VALUES FROM ('2020-01-01') TO ('2020-02-01');
CREATE TABLE e2 PARTITION OF e FOR VALUES FROM ('2020-02-01') TO ('2020-03-01');
INSERT INTO e SELECT '2020-01-01', i % 500, i FROM generate_series(1, 2000) i;
\set query 'SELECT day, os, count(*) AS n, hll_agg(who) AS users FROM e GROUP BY 1, 2'
SELECT hll_create_rollup('r', :'query');
SELECT hll_refresh_rollup('r');

-- A recount of 500 groups rewrites only those that have changed, and no voucher.
CREATE VIEW written AS
SELECT (SELECT array_agg(os ORDER BY os) FROM r_stored WHERE xmin = head.xmin) AS groups,
       (SELECT count(*) FROM r_state WHERE leaf IS NOT NULL AND xmin = head.xmin) AS vouchers,
       NOT EXISTS ((:query EXCEPT TABLE r) UNION ALL (TABLE r EXCEPT :query)) AS is_right
  FROM r_state head WHERE kind = 'head';
UPDATE e SET who = 0 WHERE who = 7;
SELECT hll_refresh_rollup('r');
TABLE written;
UPDATE e SET os = 9 WHERE who = 8;
SELECT hll_refresh_rollup('r');
TABLE written;
UPDATE e SET who = who WHERE os < 100;
SELECT hll_refresh_rollup('r');
TABLE written;

-- A refresh puts back the source's beacon.
CREATE VIEW beacons AS
SELECT stxrelid::regclass FROM pg_statistic_ext WHERE stxnamespace = 'upkeep'::regnamespace AND stxrelid::regclass::text !~ '^r_' ORDER BY 1;
DROP STATISTICS r_rollup;
TABLE beacons;
SELECT hll_refresh_rollup('r');
TABLE beacons;

-- A table that is made like the source gets its other statistics, and no beacon.
CREATE STATISTICS mine ON os, who FROM e;
CREATE TABLE alike (LIKE e INCLUDING ALL);
SELECT stxkeys, stxexprs IS NULL AS has_no_expression FROM pg_statistic_ext WHERE stxrelid = 'alike'::regclass;
DROP TABLE alike;
DROP STATISTICS mine;

-- A connection that has not loaded the library does copy it, and the next refresh drops the copy.
\connect
SET search_path = upkeep, public;
CREATE TABLE alike (LIKE e INCLUDING ALL);
TABLE beacons;
SELECT hll_refresh_rollup('r');
TABLE beacons;

-- An index's partitions are attached by the same command as a table's.
CREATE INDEX whole ON ONLY e (who);
CREATE INDEX first ON e1 (who);
CREATE INDEX second ON e2 (who);
ALTER INDEX whole ATTACH PARTITION first;
ALTER INDEX whole ATTACH PARTITION second;
SELECT indisvalid FROM pg_index WHERE indexrelid = 'whole'::regclass;

SET client_min_messages = warning;
DROP SCHEMA upkeep CASCADE;
