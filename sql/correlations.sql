-- A city has one province, and a province one country. Row and seat give the price class, though
-- any two of those three are independent. The rest are independent, some of them very skewed.
CREATE FUNCTION draw(id int, salt int) RETURNS float8 LANGUAGE sql IMMUTABLE
  AS 'SELECT (hashint8extended(id, salt) & 1048575) / 1048576.0::float8';
CREATE TABLE tickets AS
SELECT id, city, city / 10 AS province, city / 50 AS country, "row", seat, ("row" + seat) % 20 AS "Class",
       floor(2000 ^ draw(id, 4)) AS zipf, floor(500 ^ draw(id, 5)) AS other_zipf,
       CASE WHEN draw(id, 6) < 0.02 THEN id % 97 END AS mostly_null, '{}'::json AS extra
  FROM (SELECT id, floor(200 * draw(id, 1))::int AS city, floor(20 * draw(id, 2))::int AS "row",
               floor(20 * draw(id, 3))::int AS seat FROM generate_series(1, 100000) id) drawn;
ANALYZE tickets;

CREATE TABLE found AS SELECT * FROM hll_correlations('tickets');
SELECT column_names, distinct_count, round(strength) AS strength,
       regexp_replace(statement, '_[0-9a-f]{8}', '') AS statement
  FROM found;

-- The statements repair estimates that were over ten times off.
CREATE VIEW misestimates AS
SELECT condition, round(greatest(truth / guess, guess / truth)) > 10 AS over_10,
       greatest(truth / guess, guess / truth) <= 2 AS within_2
  FROM (VALUES ('city = 7 AND province = 0 AND country = 0', (SELECT count(*) FROM tickets WHERE city = 7)),
               ('"row" = 3 AND seat = 4 AND "Class" = 7', (SELECT count(*) FROM tickets WHERE "row" = 3 AND seat = 4)))
       v(condition, truth), estimated_rows('SELECT FROM tickets WHERE ' || condition) guess;
TABLE misestimates;
\set ECHO none
SELECT statement FROM found \gexec
\set ECHO all
ANALYZE tickets;
TABLE misestimates;

-- Workers find the same.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET client_min_messages = warning;
SELECT count(*) FROM (SELECT * FROM hll_correlations('tickets') INTERSECT TABLE found) same;
RESET ALL;

-- Nothing to find.
SELECT count(*) FROM hll_correlations('tickets', '{id, city, zipf}');
SELECT count(*) FROM hll_correlations('tickets', '{city}');
SELECT count(*) FROM hll_correlations('tickets', '{}');

-- A dependency that is not one-to-one needs the list of common values too.
CREATE TABLE loose AS SELECT i % 50 AS a, i % 50 + i / 50 % 3 AS b FROM generate_series(1, 30000) i;
SELECT distinct_count, statement LIKE '%mcv%' AS with_mcv FROM hll_correlations('loose');

\set ECHO none
SELECT format('CREATE TABLE wide (%s)', string_agg(format('c%s int', i), ', ')) FROM generate_series(1, 17) i \gexec
\set ECHO all
SELECT * FROM hll_correlations('wide');
ALTER TABLE wide DROP c1;
SELECT count(*) FROM hll_correlations('wide');
