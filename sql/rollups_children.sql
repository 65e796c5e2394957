-- A source with inheritance children.
SET TimeZone = 'UTC';
SET client_min_messages = warning;
-- So few events would not pay for a route.
SET cpu_tuple_cost = 0.05;
CREATE TABLE logs (at timestamptz NOT NULL, kind int, who int);
CREATE TABLE logs_1 (CHECK (at >= '2020-01-01' AND at < '2020-02-01')) INHERITS (logs);
CREATE FUNCTION log_into(child regclass, day date, events int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('INSERT INTO %s (at, kind, who) SELECT $1 + i * interval ''1 s'', i %% 2, i FROM generate_series(1, $2) i', child)
    USING day, events;
END $$;
SELECT log_into('logs', '2019-12-31', 10), log_into('logs_1', '2020-01-05', 20000);
SELECT hll_create_rollup('log_days', $$SELECT (at AT TIME ZONE 'UTC')::date AS day, kind, count(*) AS n, hll_agg(who) AS users FROM logs GROUP BY 1, 2$$),
       hll_create_rollup('own_days', $$SELECT (at AT TIME ZONE 'UTC')::date AS day, count(*) AS n FROM ONLY logs GROUP BY 1$$);

-- The roll-up's events, those that it has beyond the table's, whether a routed query is right, and the
-- ranges that this reads from the table.
CREATE FUNCTION seen(OUT events numeric, OUT history numeric, OUT status text, OUT same boolean, OUT from_table text) LANGUAGE plpgsql AS $$
DECLARE
  query text := 'SELECT kind, count(*), hll_agg(who) FROM logs GROUP BY 1';
  routed text := outcome_of(query);
BEGIN
  SELECT sum(n), sum(n) - (SELECT count(who + 0) FROM logs) INTO events, history FROM log_days;
  SELECT r.status INTO status FROM hll_rollups() r WHERE rollup = 'log_days'::regclass;
  from_table := jsonb_path_query_first(plan_of(query, 'ANALYZE'), 'strict $.**."Ranges From Table"') #>> '{}';
  SET LOCAL hll.enable_rollups = off;
  same := routed = outcome_of(query);
  SET LOCAL hll.enable_rollups = on;
END $$;
CREATE PROCEDURE settle() LANGUAGE plpgsql AS $$
BEGIN
  FOR round IN 1..2 LOOP
    PERFORM hll_refresh_rollup('log_days');
    COMMIT;
  END LOOP;
END $$;
ANALYZE logs, logs_1;
CALL settle();
SELECT log_into('logs_1', '2020-01-06', 100);
SELECT * FROM seen();

-- A later child is read from the table, within its constraints, until a refresh has given it triggers.
CREATE TABLE logs_2 (note text, who int, kind int, at timestamptz NOT NULL CONSTRAINT february CHECK (at >= '2020-02-01' AND at < '2020-03-01'));
SELECT log_into('logs_2', '2020-02-02', 200);
ALTER TABLE logs_2 INHERIT logs;
SELECT log_into('logs_2', '2020-02-03', 300);
SELECT * FROM seen();
CALL settle();
UPDATE logs SET kind = 7 WHERE who = 150;
DELETE FROM logs WHERE at::date = '2020-02-03';
CALL settle();
SELECT * FROM seen();

-- One with two parents counts once.
CREATE TABLE logs_middle () INHERITS (logs);
CREATE TABLE logs_3 () INHERITS (logs_middle, logs);
SELECT log_into('logs_3', '2020-03-01', 400);
CALL settle();
SELECT * FROM seen();

-- A child that is away takes writes, and they count once it is back.
ALTER TABLE logs_2 NO INHERIT logs;
SELECT log_into('logs_2', '2020-02-04', 50);
SELECT * FROM seen();
ALTER TABLE logs_2 INHERIT logs;
SELECT * FROM seen();
CALL settle();

-- Rows outside a dropped constraint become history with their child.
ALTER TABLE logs_2 DROP CONSTRAINT february;
SELECT log_into('logs_2', '2020-06-01', 60);
CALL settle();
DROP TABLE logs_2;
SELECT * FROM seen();
CALL settle();

-- Moving the parent's rows into a new child, as TimescaleDB does, is no reload.
CREATE TABLE logs_0 (LIKE logs);
INSERT INTO logs_0 TABLE ONLY logs;
SELECT sum(n) AS own FROM own_days;
TRUNCATE ONLY logs;
ALTER TABLE logs_0 INHERIT logs;
SELECT * FROM seen();

-- A new query follows the children too, and dropping the roll-up leaves no trigger behind.
SELECT hll_alter_rollup('log_days', $$SELECT (at AT TIME ZONE 'UTC')::date AS day, kind, count(*) AS n, hll_agg(who) AS users, max(who) FROM logs GROUP BY 1, 2$$);
CALL settle();
SELECT log_into('logs_3', '2020-03-02', 5);
SELECT * FROM seen();
SELECT hll_drop_rollup('log_days'), hll_drop_rollup('own_days');
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid::regclass::text LIKE 'logs%';
DROP TABLE logs CASCADE;
DROP ROUTINE log_into, seen, settle;
