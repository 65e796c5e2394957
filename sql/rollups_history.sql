-- What becomes history, what is followed, and what is ambiguous. Each case starts afresh, with 10
-- events on each of two old days, and 10 today.
CREATE ROLE regress_owner;
CREATE SCHEMA kept AUTHORIZATION regress_owner;
SET ROLE regress_owner;
SET search_path = kept, public;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\set VERBOSITY terse

CREATE TABLE arrivals AS
SELECT 10 * d + i AS id, day + i * interval '1 hour' AS ts, i % 2 AS side, 1 AS amount
  FROM unnest(ARRAY['2020-01-01', '2020-01-02', current_date::timestamptz]) WITH ORDINALITY days(day, d), generate_series(0, 9) i;
CREATE PROCEDURE afresh(options text DEFAULT '', unit text DEFAULT 'day') LANGUAGE plpgsql AS $$
BEGIN
  IF to_regclass('r') IS NOT NULL THEN
    PERFORM hll_drop_rollup('r');
    DROP TABLE e;
  END IF;
  CREATE TABLE e (LIKE arrivals) PARTITION BY RANGE (ts);
  CREATE TABLE first PARTITION OF e FOR VALUES FROM ('2020-01-01') TO ('2020-01-02');
  CREATE TABLE rest PARTITION OF e DEFAULT;
  INSERT INTO e TABLE arrivals;
  COMMIT;
  EXECUTE format('SELECT hll_create_rollup(%L, %L %s)', 'r', format(
    'SELECT date_trunc(%L, ts, ''UTC'')::timestamptz AS day, side, count(*) AS n, sum(amount) AS amount, hll_agg(id) AS ids FROM e GROUP BY 1, 2', unit), options);
END $$;
CREATE FUNCTION shown() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT string_agg(format('%s/%s/%s', n, amount, ids), ' ' ORDER BY day)
            FROM (SELECT day, sum(n) AS n, sum(amount) AS amount, hll_count(hll_union_agg(ids)) AS ids FROM r GROUP BY 1) days)
         || ' ' || (SELECT status FROM hll_rollups() WHERE rollup = 'r'::regclass);
END $$;
-- Each period's events, amount and distinct ids, and the status. A refresh must change no figure.
CREATE FUNCTION outcome(OUT before text, OUT after text) LANGUAGE plpgsql SET client_min_messages = error AS $$
BEGIN
  before := shown();
  PERFORM hll_refresh_rollup('r');
  after := shown();
END $$;
\set outcome 'SELECT * FROM outcome();'

-- Retention of each kind keeps all three days.
CALL afresh();
DELETE FROM e WHERE id < 25;
:outcome
TRUNCATE rest;
:outcome
CALL afresh();
DROP TABLE first;
:outcome
SELECT history_until, pending_events, last_refresh > now() - interval '1 hour' AS refreshed, bytes > 0 AS sized, problem
  FROM hll_rollups();

-- A reload that is truncated again is not counted twice: 10 10 10, with a warning.
CALL afresh();
TRUNCATE rest;
INSERT INTO e SELECT * FROM arrivals WHERE id BETWEEN 20 AND 29;
TRUNCATE rest;
:outcome
-- A partition that comes back with more rows than it left with is ambiguous, though the month's history is larger: 20 10.
CALL afresh(unit => 'month');
DELETE FROM rest WHERE id < 30;
ALTER TABLE e DETACH PARTITION first;
SELECT hll_refresh_rollup('r');
INSERT INTO first VALUES (99, '2020-01-01 12:00', 0, 1);
ALTER TABLE e ATTACH PARTITION first FOR VALUES FROM ('2020-01-01') TO ('2020-01-02');
:outcome
-- A stricter function makes no history of rows that the table still has: 10.
CREATE FUNCTION counts(id int) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN true;
SELECT hll_create_rollup('chosen', 'SELECT side, count(*) AS n FROM arrivals WHERE counts(id::int) GROUP BY 1');
CREATE OR REPLACE FUNCTION counts(id int) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN id < 20;
SELECT sum(n), hll_refresh_rollup('chosen') FROM chosen;
SELECT sum(n) FROM chosen;
SELECT hll_drop_rollup('chosen');

-- Maintenance that no refresh has seen is judged the same after a restore.
CREATE PROCEDURE restore() LANGUAGE plpgsql AS $$
BEGIN
  CREATE TABLE dumped_stored AS TABLE r_stored;
  CREATE TABLE dumped_pending AS TABLE r_pending;
  CREATE TABLE dumped_state AS TABLE r_state;
  TRUNCATE r_stored, r_pending, r_state;
  INSERT INTO r_stored TABLE dumped_stored;
  INSERT INTO r_pending TABLE dumped_pending;
  INSERT INTO r_state TABLE dumped_state;
  DROP TABLE dumped_stored, dumped_pending, dumped_state;
END $$;
-- One partition is dropped and another attached, in one month: 32 10.
CALL afresh(unit => 'month');
DROP TABLE first;
CREATE TABLE ninth AS SELECT 100::bigint + i AS id, timestamptz '2020-01-09' AS ts, i % 2 AS side, 1 AS amount FROM generate_series(1, 12) i;
ALTER TABLE e ATTACH PARTITION ninth FOR VALUES FROM ('2020-01-09') TO ('2020-01-10');
CALL restore();
:outcome
-- The first day is truncated and loaded again: 10 10 10, ambiguous.
CALL afresh();
TRUNCATE first;
INSERT INTO e SELECT * FROM arrivals WHERE id < 20;
CALL restore();
:outcome

-- Rows that are put back between two restores, one of them unseen before, are no history: 10 11 10.
CALL afresh(', follow => ''0''');
CALL restore();
BEGIN;
CREATE TEMP TABLE parked (LIKE e) ON COMMIT DROP;
RESET ROLE;
ALTER TABLE rest DISABLE TRIGGER ALL;
INSERT INTO e VALUES (99, '2020-01-02 12:00', 0, 1);
ALTER TABLE rest ENABLE TRIGGER ALL;
SET ROLE regress_owner;
WITH gone AS (DELETE FROM e WHERE id IN (25, 99) RETURNING *) INSERT INTO parked TABLE gone;
INSERT INTO e TABLE parked;
COMMIT;
CALL restore();
:outcome

-- Rows that are put back, also beside later ones and into a new partition, change nothing: 10 11 10.
CALL afresh(', follow => ''0''');
BEGIN;
CREATE TEMP TABLE parked (LIKE e) ON COMMIT DROP;
WITH gone AS (DELETE FROM rest RETURNING *) INSERT INTO parked TABLE gone;
CREATE TABLE second PARTITION OF e FOR VALUES FROM ('2020-01-02') TO ('2020-01-03');
SAVEPOINT undone;
INSERT INTO e TABLE parked;
ROLLBACK TO undone;
INSERT INTO e SELECT * FROM parked UNION ALL VALUES (99, '2020-01-02 11:00'::timestamptz, 1, 1);
COMMIT;
:outcome
-- Other rows in their place are added, and the day is ambiguous: 10 22 10. As a reload they leave 10 11 10.
WITH gone AS (DELETE FROM second RETURNING *) INSERT INTO e SELECT id + 100, ts, side, amount FROM gone;
:outcome
SELECT hll_rebuild_rollup('r', reloaded => true);
:outcome
-- So do rows that come back in an attached partition: 10 10 10.
CALL afresh(', follow => ''0''');
BEGIN;
CREATE TABLE second (LIKE e);
WITH gone AS (DELETE FROM rest WHERE id < 30 RETURNING *) INSERT INTO second TABLE gone;
ALTER TABLE e ATTACH PARTITION second FOR VALUES FROM ('2020-01-02') TO ('2020-01-03');
COMMIT;
:outcome
-- And a partition that is attached again, even after a refresh has made it history.
ALTER TABLE e DETACH PARTITION second;
:outcome
ALTER TABLE e ATTACH PARTITION second FOR VALUES FROM ('2020-01-02') TO ('2020-01-03');
:outcome
SELECT hll_rebuild_rollup('r') AS without_history;

-- Within follow a DELETE is a correction, and before it retention: 10 10 5.
CALL afresh(', follow => ''3 days''');
DELETE FROM e WHERE side = 1;
:outcome
-- An erasure reaches any age, and warns where its groups have history: 9 10 5, and then 9 9 5.
BEGIN;
SAVEPOINT undone;
SELECT hll_follow_deletes();
ROLLBACK TO undone;
DELETE FROM e WHERE id = 20;
SELECT hll_follow_deletes();
DELETE FROM e WHERE id = 10;
COMMIT;
:outcome
BEGIN;
SELECT hll_follow_deletes();
DELETE FROM e WHERE id = 22;
COMMIT;
:outcome
-- Without history, any removal is followed: 5 10.
CALL afresh(', history => false');
DROP TABLE first;
DELETE FROM e WHERE id < 25;
:outcome

-- A part of a day is loaded again. The view shows all but those arrivals: 10 10 10, ambiguous.
CALL afresh();
DELETE FROM first;
INSERT INTO e SELECT id + 100, ts, side, 2 FROM arrivals WHERE id IN (10, 11);
SELECT hll_refresh_rollup('r');
INSERT INTO e SELECT id + 100, ts, side, 2 FROM arrivals WHERE id IN (12, 13);
:outcome
-- Once a group has got back as many as it lost, it shows those in place of its history. The amount is 5 * 2 + 5.
INSERT INTO e SELECT id + 100, ts, side, 2 FROM arrivals WHERE id IN (14, 16, 18);
\set VERBOSITY default
SELECT sum(n) FROM r;
\set VERBOSITY terse
:outcome
-- Later retention keeps both readings.
DELETE FROM first WHERE id < 115;
:outcome
SELECT hll_rebuild_rollup('r');
SELECT hll_rebuild_rollup('r', $$day > '2020-01-01'$$) AS elsewhere;
-- The first day then has 17 events, 10, or the table's 2.
\set first_day 'SELECT hll_rebuild_rollup(''r'', $$day = ''2020-01-01''$$,'
BEGIN;
:first_day keep_history => true);
:outcome
ROLLBACK;
BEGIN;
:first_day reloaded => true);
:outcome
ROLLBACK;
:first_day allow_fewer => true);
:outcome
-- Settling one group leaves the other as it is: 12, and ambiguous.
CALL afresh();
DELETE FROM first;
INSERT INTO e SELECT id + 100, ts, side, 2 FROM arrivals WHERE id < 14;
SELECT hll_rebuild_rollup('r', 'side = 0', keep_history => true);
:outcome

-- Arrivals below 1% of their period are late events: 411 10 10. That is judged afresh, so a correction
-- that shrinks the period makes it ambiguous: 10 10 10.
CALL afresh();
INSERT INTO e SELECT 1000 + i, '2020-01-01 23:00', 0, 1 FROM generate_series(1, 400) i;
DELETE FROM e WHERE id < 20;
INSERT INTO e VALUES (99, '2020-01-01 05:00', 1, 1);
:outcome
BEGIN;
SELECT hll_follow_deletes();
DELETE FROM e WHERE id > 1000;
COMMIT;
:outcome
-- One statement brings one such event and many later ones. Only that one counts: 411 10 10.
CALL afresh();
DELETE FROM e WHERE id < 20;
INSERT INTO e SELECT 1000 + i, timestamptz '2020-01-01 05:00' + sign(i) * interval '12 hours', 0, 1 FROM generate_series(0, 400) i;
:outcome

-- Rows that a transaction moves are updated, in either order, also with another key or fewer rows: 10 10 10, and 10 6 10.
CALL afresh();
BEGIN;
INSERT INTO e SELECT id + 100, ts, 2, 2 FROM e;
DELETE FROM e WHERE id < 100;
COMMIT;
:outcome
BEGIN;
DELETE FROM e WHERE ts::date = '2020-01-02';
INSERT INTO e SELECT id, ts, side, 3 FROM arrivals WHERE id BETWEEN 20 AND 25;
COMMIT;
:outcome
-- The new rows may go on past the old ones. Then the first day has 12.
BEGIN;
INSERT INTO e SELECT 200 + i, timestamptz '2020-01-01' + i * interval '1 hour', 0, 1 FROM generate_series(0, 11) i;
DELETE FROM first WHERE id < 200;
COMMIT;
:outcome
SELECT hll_rebuild_rollup('r') AS without_history;
-- In a month that is judged for each day, so retention of the first is not taken for an update: 20 10.
CALL afresh(unit => 'month');
WITH gone AS (DELETE FROM e WHERE id < 30 RETURNING *) INSERT INTO e SELECT id + 100, ts, side, 2 FROM gone WHERE id >= 20;
:outcome
-- An UPDATE that moves rows to the times of history shows, also across partitions: 15 5 10.
CALL afresh();
DELETE FROM first;
UPDATE e SET ts = ts - interval '1 day' WHERE id BETWEEN 20 AND 24;
:outcome

-- Later rows at other times are no reload: 20 10 10.
CALL afresh();
DELETE FROM first;
INSERT INTO e SELECT id + 100, ts + '10 hours', side, 1 FROM arrivals WHERE id < 20;
:outcome
-- If all has come back, the history is dropped, and the new amounts show.
CALL afresh();
TRUNCATE e;
INSERT INTO e SELECT id, ts, side, 2 FROM arrivals;
:outcome
SELECT hll_rebuild_rollup('r') AS without_history;
-- With other ids, the old days are ambiguous. Today is within follow, and is taken as reloaded.
CALL afresh(', follow => ''3 days''');
TRUNCATE e;
INSERT INTO e SELECT id + 100, ts, side, 2 FROM arrivals;
:outcome
SELECT hll_rebuild_rollup('r', keep_history => true);
:outcome
-- Within follow, only a group that gets its rows back loses its history. Today has 5 and 5, and then 8 more.
CALL afresh(', follow => ''3 days''');
TRUNCATE rest;
INSERT INTO e SELECT id + 100, ts, side, 2 FROM arrivals WHERE id >= 30 AND side = 0;
:outcome
INSERT INTO e SELECT id + 200, ts, 7, 1 FROM arrivals WHERE id > 31;
:outcome
-- In a staging table they are new: 20 20 20.
CALL afresh(', follow => ''0''');
TRUNCATE e;
INSERT INTO e SELECT id + 100, ts, side, 1 FROM arrivals;
:outcome
-- But a partition or table that takes the place of one with the same rows is not: 10 10 10.
CALL afresh(', follow => ''0''');
BEGIN;
CREATE TABLE twin AS TABLE first;
DROP TABLE first;
ALTER TABLE e ATTACH PARTITION twin FOR VALUES FROM ('2020-01-01') TO ('2020-01-02');
COMMIT;
:outcome
CREATE TABLE successor AS TABLE e;
TRUNCATE e;
SELECT hll_alter_rollup(rollup, replace(query, 'kept.e ', 'kept.successor ')) FROM hll_rollups();
:outcome
SELECT hll_rebuild_rollup('r') AS without_history;
-- A dropped day that is loaded into the default partition, or comes as another partition.
CALL afresh();
DROP TABLE first;
INSERT INTO e SELECT id, ts, side, 2 FROM arrivals WHERE id < 20;
:outcome
CALL afresh();
DROP TABLE first;
CREATE TABLE first AS SELECT id, ts, side, 2 AS amount FROM arrivals WHERE id < 20;
ALTER TABLE e ATTACH PARTITION first FOR VALUES FROM ('2020-01-01') TO ('2020-01-02');
:outcome

-- A partition is rewritten while it is detached, in a month that has other history: 20 10, ambiguous.
CALL afresh(', follow => ''0''', 'month');
DELETE FROM rest WHERE id < 30;
ALTER TABLE e DETACH PARTITION first;
SELECT hll_refresh_rollup('r');
VACUUM FULL first;
ALTER TABLE e ATTACH PARTITION first FOR VALUES FROM ('2020-01-01') TO ('2020-01-02');
:outcome
-- It gains two rows while another partition is detached too, and the day has other history. Those
-- cannot all be rows that left with it: 10 10 10, ambiguous.
CALL afresh();
CREATE TABLE day_two (LIKE e);
WITH moved AS (DELETE FROM rest WHERE id BETWEEN 20 AND 29 RETURNING *) INSERT INTO day_two TABLE moved;
ALTER TABLE e ATTACH PARTITION day_two FOR VALUES FROM ('2020-01-02') TO ('2020-01-03');
DELETE FROM first WHERE id < 14;
SELECT hll_refresh_rollup('r');
ALTER TABLE e DETACH PARTITION first;
ALTER TABLE e DETACH PARTITION day_two;
SELECT hll_refresh_rollup('r');
INSERT INTO first VALUES (10, '2020-01-01 01:00', 0, 1), (11, '2020-01-01 02:00', 1, 1);
ALTER TABLE e ATTACH PARTITION first FOR VALUES FROM ('2020-01-01') TO ('2020-01-02');
:outcome
DROP TABLE day_two;
-- History lacks a new key, so a reload comes in other groups. A rebuild accepts it: 10 10 10.
CALL afresh();
DELETE FROM first;
SET client_min_messages = warning;
SELECT hll_alter_rollup('r', $$SELECT date_trunc('day', ts, 'UTC')::timestamptz AS day, side, count(*) AS n, sum(amount) AS amount,
                                      hll_agg(id) AS ids, id % 3 AS third FROM e GROUP BY 1, 2, 6$$);
RESET client_min_messages;
SELECT hll_refresh_rollup('r');
INSERT INTO e SELECT * FROM arrivals WHERE id < 20;
SELECT hll_rebuild_rollup('r', reloaded => true);
:outcome

-- One transaction copies rows to a child, and truncates their table: 30 each time. It is ambiguous
-- once only 24 of them are copied.
CREATE TABLE parent AS TABLE arrivals;
CREATE TABLE child () INHERITS (parent);
SELECT hll_create_rollup('moved', $$SELECT date_trunc('day', ts, 'UTC') AS day, count(*) AS n, hll_agg(id) AS ids FROM parent GROUP BY 1$$);
\set moved 'SELECT sum(n), (SELECT status FROM hll_rollups() WHERE rollup = ''moved''::regclass) FROM moved;'
BEGIN;
INSERT INTO child TABLE ONLY parent;
TRUNCATE ONLY parent;
COMMIT;
SELECT hll_refresh_rollup('moved');
:moved
BEGIN;
INSERT INTO parent SELECT * FROM child WHERE id % 10 < 8;
DROP TABLE child;
COMMIT;
SELECT hll_refresh_rollup('moved');
SET client_min_messages = error;
:moved
SELECT hll_drop_rollup('moved');

-- Without a time key or a sum, next day's partition may or may not be a copy of one that was
-- dropped. Both readings are kept: 20, ambiguous, and 30 once it is said to be new.
CREATE TABLE rotated (LIKE arrivals) PARTITION BY RANGE (ts);
CREATE PROCEDURE add_day(day date, first_id int) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CREATE TABLE %I AS SELECT %s + i::bigint AS id, %L::timestamptz AS ts, 0 AS side, 1 AS amount FROM generate_series(0, 9) i', day, first_id, day);
  EXECUTE format('ALTER TABLE rotated ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)', day, day, day + 1);
END $$;
CALL add_day('2020-01-01', 0);
CALL add_day('2020-01-02', 0);
SELECT hll_create_rollup('moved', 'SELECT side, count(*) AS n, hll_agg(id) AS ids FROM rotated GROUP BY 1', follow => '0');
DROP TABLE "2020-01-01";
SELECT hll_refresh_rollup('moved');
CALL add_day('2020-01-03', 100);
SELECT hll_refresh_rollup('moved');
:moved
SELECT hll_rebuild_rollup('moved', keep_history => true);
:moved
SELECT hll_drop_rollup('moved');
RESET client_min_messages;

-- VACUUM FULL of the roll-up's own tables is no restore: 13 10 10.
CALL afresh();
VACUUM FULL r_state, r_stored, r_pending;
INSERT INTO e SELECT 100 + i, '2020-01-01 23:00', 1, 1 FROM generate_series(1, 3) i;
DROP TABLE first;
:outcome

-- Without a time key any arrival may be a reload, and nothing is dropped: 30, with a warning.
CREATE TABLE plain AS TABLE arrivals;
SELECT hll_create_rollup('sides', 'SELECT side, count(*) AS n, hll_agg(id) AS ids FROM plain GROUP BY 1');
WITH gone AS (DELETE FROM plain RETURNING *) INSERT INTO plain TABLE gone;
SELECT sum(n) AS after_putting_back FROM sides;
BEGIN;
TRUNCATE plain;
INSERT INTO plain TABLE arrivals;
COMMIT;
\set VERBOSITY default
SELECT sum(n) FROM sides;
\set VERBOSITY terse
-- Each of the two options settles that: 30, or 60.
BEGIN;
SELECT hll_alter_rollup('sides', history => false);
SELECT sum(n) FROM sides;
ROLLBACK;
SELECT hll_alter_rollup('sides', follow => '0');
SELECT sum(n) FROM sides;
SELECT hll_drop_rollup('sides');
-- Events whose time is NULL are never a reload: 10 10 10 2.
CALL afresh();
INSERT INTO e VALUES (98, NULL, 0, 1);
DELETE FROM e WHERE ts IS NULL;
INSERT INTO e VALUES (99, NULL, 0, 1);
:outcome

-- New rows in the same month do not hide the loss of a partition: 30 10.
CALL afresh(unit => 'month');
DROP TABLE first;
CREATE TABLE late AS SELECT id + 100 AS id, ts + '19 days' AS ts, side, amount FROM arrivals WHERE id < 20;
ALTER TABLE e ATTACH PARTITION late FOR VALUES FROM ('2020-01-20') TO ('2020-01-21');
SELECT hll_rebuild_rollup('r');
:outcome

-- Missed changes: the first day is regrouped, the second shrinks, and today grows: 10 10 11.
CALL afresh();
ALTER TABLE e DISABLE TRIGGER USER;
ALTER TABLE first DISABLE TRIGGER USER;
ALTER TABLE rest DISABLE TRIGGER USER;
UPDATE e SET side = 2 WHERE id < 15;
DELETE FROM e WHERE id IN (20, 21);
INSERT INTO e VALUES (99, current_date, 0, 1);
:outcome
SELECT side, n FROM r WHERE day = '2020-01-01' ORDER BY 1;
SELECT problem FROM hll_rollups();
-- One group shrinks and another grows by more. The table's rows may be updates, so that is ambiguous: 12 10 11.
DELETE FROM e WHERE id = 16;
INSERT INTO e VALUES (97, '2020-01-01 20:00', 1, 1), (98, '2020-01-01 20:00', 1, 1);
:outcome
SELECT hll_rebuild_rollup('r', keep_history => true);
-- A refresh mends triggers that are enabled, but not ALWAYS: 12 10 11.
ALTER TABLE first ENABLE TRIGGER USER;
ALTER TABLE rest ENABLE TRIGGER USER;
SELECT hll_refresh_rollup('r');
:outcome

-- Rewrites, and a roll-up that is not filled at first.
CALL afresh(', fill => false');
DELETE FROM e WHERE id = 10;
:outcome
VACUUM FULL first;
ALTER TABLE e ADD noise float8 DEFAULT random();
:outcome

-- Options.
SELECT hll_alter_rollup('r', follow => '1 week', row_security => false);
SELECT follow, history, row_security FROM hll_rollups();
SELECT hll_alter_rollup('r', history => false, reset => '{follow}');
SELECT follow, history, row_security, query FROM hll_rollups();
:outcome
SELECT error_of(statement) FROM unnest(ARRAY[
  $$SELECT hll_alter_rollup('r', follow => '-1 day')$$, $$SELECT hll_alter_rollup('r', reset => '{fill}')$$,
  $$SELECT hll_alter_rollup('r', history => true, reset => '{history}')$$,
  $$SELECT hll_alter_rollup('r', expire => '13 m')$$, $$SELECT hll_alter_rollup('r', expire => '23:59')$$,
  $$SELECT hll_alter_rollup('r', expire => '1 week', follow => '8 days')$$, $$SELECT hll_alter_rollup('r', expire => '1 day')$$,
  $$SELECT hll_rebuild_rollup('r', allow_fewer => true, keep_history => true)$$,
  $$SELECT hll_create_rollup('timeless', 'SELECT extract(hour FROM ts AT TIME ZONE ''UTC''), count(*) FROM e GROUP BY 1', follow => '1 day')$$]) statement;

-- A new body for a function, a renamed label, and a new attribute.
CREATE TYPE colour AS ENUM ('red', 'blue');
CREATE TYPE pair AS (a int);
CREATE FUNCTION bucket(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT $1 % 2';
CREATE TABLE things AS SELECT i, 'red'::colour AS colour, ROW(1)::pair AS pair FROM generate_series(1, 6) i;
SELECT hll_create_rollup('buckets', 'SELECT bucket(i), pair, count(*), hll_agg(colour) FROM things GROUP BY 1, 2');
CREATE OR REPLACE FUNCTION bucket(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT $1 % 3';
SELECT bucket, count FROM buckets ORDER BY 1;
SELECT hll_refresh_rollup('buckets');
ALTER TYPE colour RENAME VALUE 'red' TO 'green';
ALTER TYPE pair ADD ATTRIBUTE b int;
INSERT INTO things VALUES (3, 'green', ROW(1, NULL));
SELECT hll_refresh_rollup('buckets');
SELECT bucket, pair, count, hll_count(hll_agg) AS colours FROM buckets ORDER BY 1;

-- Triggers see the rows that came before theirs, also within an exception block. A cursor does not see
-- later ones.
CREATE FUNCTION total() RETURNS numeric LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT sum(count) FROM buckets); END $$;
CREATE FUNCTION guarded_total() RETURNS numeric LANGUAGE plpgsql AS $$ BEGIN RETURN total(); EXCEPTION WHEN division_by_zero THEN RETURN 0; END $$;
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '% %', guarded_total(), total(); RETURN NEW; END $$;
CREATE TRIGGER tell BEFORE INSERT ON things FOR EACH ROW EXECUTE FUNCTION tell();
BEGIN;
DECLARE earlier CURSOR FOR SELECT sum(count) FROM buckets;
INSERT INTO things SELECT generate_series(1, 3);
SELECT hll_refresh_rollup('buckets');
FETCH earlier;
COMMIT;

-- Altering a part is an error.
CREATE FUNCTION after_altering(change text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  detail text;
BEGIN
  EXECUTE change;
  DELETE FROM things;
  RETURN 'no error';
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RETURN detail;
END $$;
SELECT after_altering(change) FROM unnest(ARRAY[
  'ALTER TABLE buckets_pending ADD extra int', 'CREATE INDEX ON buckets_pending (count)', 'ALTER TABLE buckets_stored SET UNLOGGED',
  'CREATE TABLE heir () INHERITS (buckets_pending)', 'ALTER TABLE buckets_pending ALTER count TYPE int',
  'CREATE TRIGGER tell BEFORE INSERT ON buckets_state FOR EACH ROW EXECUTE FUNCTION tell()',
  'CREATE OR REPLACE VIEW buckets_query AS ' || replace(pg_get_viewdef('buckets_query'), 'count(*) AS count', 'sum(i) AS count')]) change;
-- Emptying them loses nothing that the table still has, and losing the triggers only makes reads slow.
TRUNCATE buckets_stored, buckets_pending, buckets_state;
SELECT total();
DROP TRIGGER buckets_rollup ON things;
DROP TRIGGER tell ON things;
INSERT INTO things VALUES (1);
SELECT total(), hll_refresh_rollup('buckets');
-- Without its query, each read warns.
ALTER TABLE things DROP colour CASCADE;
DELETE FROM things;
SELECT total(), (SELECT status FROM hll_rollups() WHERE rollup = 'buckets'::regclass);

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_owner CASCADE;
DROP ROLE regress_owner;
