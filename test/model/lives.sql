-- Lives of a table, in which events are removed, loaded again, moved and swapped.
--
-- `truth` has each event that has happened, once. Every step knows what it means to do, and keeps that
-- table accordingly, so no verdict of a roll-up is ever consulted. The roll-ups whose names start with
-- eager are refreshed after each step, and the lazy ones only where a command does that.

CREATE TABLE tally (what text);
CREATE SEQUENCE ids;
-- A life has reloads or late events, but not both, since a period with both has no right reading.
CREATE TABLE life (layout text, follow text, arrivals text, start timestamptz, clock timestamptz,
                   has_tier boolean, lazy_blindness int);
CREATE TABLE truth (id int, at timestamptz, kind int, amount int);
-- Their leaves came with rows that the lazy roll-ups have not counted, and which so cannot become history.
CREATE TABLE uncounted_days (number int);
-- By each roll-up's unit, what the manual says of a period:
--   ambiguous  it must be so
--   open       it may be so, since some values have changed while they were away
--   too_low    late events are taken for a reload, so the view leaves them out
--   lingers    a sketch may keep a value that has gone from its group
CREATE TABLE expectations (unit text, period timestamptz, what text);

CREATE FUNCTION act(template text, VARIADIC arguments text[] DEFAULT '{}') RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF current_setting('model.trace') <> '' THEN RAISE INFO '%;', format(template, VARIADIC arguments); END IF;
  EXECUTE format(template, VARIADIC arguments);
END $$;

CREATE FUNCTION day(number int) RETURNS timestamptz LANGUAGE sql AS $$ SELECT start + number * interval '1 day' FROM life $$;
CREATE FUNCTION on_day(number int) RETURNS text LANGUAGE sql AS $$ SELECT format('at >= %L AND at < %L', day(number), day(number + 1)) $$;
-- A long period has the first four days, or the last two.
CREATE FUNCTION key_of(unit text, value text = 'at') RETURNS text LANGUAGE sql AS $$
  SELECT format('date_bin(%L, %s, %L::timestamptz)', CASE unit WHEN 'day' THEN '1 day' ELSE '20 days' END, value, day(4)) $$;
CREATE FUNCTION period_of(unit text, at timestamptz) RETURNS timestamptz LANGUAGE sql AS $$
  SELECT date_bin(CASE unit WHEN 'day' THEN interval '1 day' ELSE '20 days' END, at, day(4)) $$;
CREATE VIEW units AS SELECT unnest('{day, long}'::text[]) AS unit;
CREATE VIEW rollups AS
SELECT pace || '_' || unit AS name, pace, unit FROM unnest('{eager, lazy}'::text[]) pace, units
UNION ALL SELECT 'tier', 'eager', 'long' FROM life WHERE has_tier;

CREATE FUNCTION query_of(unit text, source text) RETURNS text LANGUAGE sql AS $$
  SELECT format('SELECT %s AS period, kind, count(*) AS n, sum(amount) AS amount, hll_agg(id) AS ids FROM %s GROUP BY 1, 2',
                key_of(unit), source) $$;

-- The rows of the next statement.
CREATE TABLE chosen (LIKE truth);
CREATE FUNCTION choose(source text, condition text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM chosen;
  PERFORM act('INSERT INTO chosen SELECT id, at, kind, amount FROM %s WHERE %s', source, condition);
  RETURN (SELECT count(*) FROM chosen);
END $$;
CREATE FUNCTION lost() RETURNS SETOF truth LANGUAGE plpgsql AS $$
BEGIN
  RETURN QUERY SELECT * FROM truth t WHERE NOT EXISTS (SELECT FROM events e WHERE e.id = t.id);
END $$;
CREATE FUNCTION expect(what text) RETURNS void LANGUAGE sql AS $$
  INSERT INTO expectations SELECT DISTINCT unit, period_of(unit, at), what FROM chosen, units $$;

-- Each day has a partition or child. Of shards, `events` has the tables that the foreign ones read.
CREATE FUNCTION add_leaf(number int, name text, parent text = 'events') RETURNS void LANGUAGE sql AS $$
  SELECT CASE layout WHEN 'range' THEN act('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%L) TO (%L)', parent, name,
                                           day(number)::text, day(number + 1)::text)
                     ELSE act('ALTER TABLE %s ADD CHECK (%s), ALTER at SET NOT NULL, INHERIT %s', name, on_day(number), parent) END
    FROM life $$;
CREATE FUNCTION add_shard(number int) RETURNS void LANGUAGE sql AS $$
  SELECT act('CREATE TABLE shard%1$s () INHERITS (events); CREATE FOREIGN TABLE remote%1$s () INHERITS (polled) SERVER loopback
              OPTIONS (table_name ''shard%1$s'')', number::text) $$;

CREATE FUNCTION insert_chosen() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  CASE (SELECT layout FROM life)
  WHEN 'children' THEN PERFORM act('INSERT INTO day%s SELECT * FROM chosen WHERE %s', d::text, on_day(d)) FROM generate_series(0, 5) d;
  WHEN 'shards' THEN PERFORM act('INSERT INTO shard%1$s SELECT * FROM chosen WHERE id %% 2 = %1$s', s::text) FROM generate_series(0, 1) s;
  ELSE PERFORM act('INSERT INTO events TABLE chosen');
  END CASE;
END $$;

CREATE PROCEDURE begin_life(seed int, number int, layout text, follow text, arrivals text) LANGUAGE plpgsql AS $$
DECLARE
  is_polled boolean := layout = 'shards';
BEGIN
  PERFORM setval('draws', (seed * 1000::bigint + number) * 10000000), setval('ids', 1);
  DROP SCHEMA IF EXISTS play CASCADE;
  CREATE SCHEMA play;
  TRUNCATE life, truth, next_steps, uncounted_days, expectations;
  INSERT INTO life SELECT layout, follow, arrivals, start, start + '5 days 20:00', false, 0
    FROM (SELECT CASE WHEN is_polled THEN now() - interval '6 days' ELSE '2020-01-28 00:00+00' END) s(start);
  INSERT INTO truth SELECT nextval('ids'), day(i / 200) + i % 200 * interval '5 minutes', draw(3), draw(1000) FROM generate_series(0, 1199) i;
  PERFORM act('CREATE TABLE events (LIKE truth) %s', CASE layout WHEN 'range' THEN 'PARTITION BY RANGE (at)' END);
  PERFORM act('CREATE TABLE day%s (LIKE truth)', d::text), add_leaf(d, 'day' || d) FROM generate_series(0, 5) d WHERE layout IN ('range', 'children');
  IF is_polled THEN PERFORM act('CREATE TABLE polled (LIKE truth)'), add_shard(0), add_shard(1); END IF;
  PERFORM choose('truth', 'true'), insert_chosen();
  COMMIT;
  PERFORM act('SELECT hll_create_rollup(%L, %L, follow => %L)', name, query_of(unit, CASE WHEN is_polled THEN 'polled' ELSE 'events' END), follow)
     FROM rollups;
  COMMIT;
END $$;

-- Raises an error unless the roll-up shows the truth, and is ambiguous just where it should be.
CREATE FUNCTION verify(rollup_name text, pace text, its_unit text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  l life := (SELECT life FROM life);
  -- Of several missed changes between two refreshes, it cannot be told which did what. The roll-up may then be
  -- ambiguous where the other is not, and need only have the right number of events to within 1%.
  is_blind boolean := pace = 'lazy' AND l.lazy_blindness > 1;
  wrong text;
  status text := (SELECT status FROM hll_rollups() WHERE rollup = to_regclass(rollup_name));
  expected text[] := ARRAY(SELECT what FROM expectations WHERE unit = its_unit);
BEGIN
  EXECUTE format($sql$
    SELECT format(E'shown %%s\ntruth %%s', (s.period, s.kind, s.n, s.amount, hll_count(s.ids)), (t.period, t.kind, t.n, t.amount, hll_count(t.ids)))
      FROM %I s FULL JOIN (%s) t USING (period, kind),
           LATERAL (SELECT ARRAY(SELECT what FROM expectations e WHERE unit = $1 AND e.period = coalesce(s.period, t.period))) e(expected)
     WHERE CASE WHEN 'too_low' = ANY (expected) THEN s.n > t.n
                WHEN $2 THEN (abs(s.n - t.n) <= t.n / 100) IS NOT TRUE
                ELSE (s.n, s.amount) IS DISTINCT FROM (t.n, t.amount) OR s.ids <> CASE WHEN 'lingers' = ANY (expected) THEN s.ids || t.ids ELSE t.ids END END
     ORDER BY period, kind LIMIT 1 $sql$, rollup_name, query_of(its_unit, 'truth'))
    INTO wrong USING its_unit, is_blind AND status = 'ambiguous';
  IF wrong IS NOT NULL THEN RAISE 'roll-up % is %, and has a wrong group', rollup_name, status USING DETAIL = wrong; END IF;

  IF NOT is_blind AND (status = 'ambiguous') <> ('ambiguous' = ANY (expected))
     AND NOT (status = 'ambiguous' AND 'open' = ANY (expected)) OR status IN ('failing', 'detached') THEN
    RAISE 'roll-up % is %, against %', rollup_name, status, ARRAY(SELECT DISTINCT e::text FROM expectations e WHERE unit = its_unit);
  END IF;
  INSERT INTO tally VALUES (pace || ' and ' || status);

  -- What a refresh stores as live is what routing answers from.
  IF pace = 'eager' AND l.layout <> 'shards' THEN
    EXECUTE format($sql$
      WITH stored AS (SELECT period, kind, n, amount, ids FROM %I WHERE hll_kind = 'live'), counted AS (%s)
      SELECT min(d::text) FROM ((TABLE stored EXCEPT ALL TABLE counted) UNION ALL (TABLE counted EXCEPT ALL TABLE stored)) d $sql$,
      rollup_name || '_stored', query_of(its_unit, 'events')) INTO wrong;
    IF wrong IS NOT NULL THEN RAISE 'the live part of % is not the table', rollup_name USING DETAIL = left(wrong, 80); END IF;
  END IF;
END $$;

\ir life_steps.sql

CREATE PROCEDURE live(length int) LANGUAGE plpgsql AS $$
DECLARE
  choices text[];
  step text;
BEGIN
  FOR turn IN 1..length LOOP
    -- A step is likelier until it has been taken once.
    choices := ARRAY(SELECT name FROM life_steps, life, generate_series(1, weight * CASE WHEN name IN (TABLE tally) THEN 1 ELSE 8 END)
                      WHERE (layout || ' ' || coalesce(follow, 'none') || ' ' || arrivals) ~ suits ORDER BY name COLLATE "C");
    LOOP
      DELETE FROM next_steps RETURNING name INTO step;
      step := coalesce(step, pick(VARIADIC choices));
      PERFORM act('-- %s', step);
      EXIT WHEN take(step);
    END LOOP;
    INSERT INTO tally VALUES (step);
    COMMIT;
    -- A polled roll-up is only as fresh as its last refresh.
    PERFORM act('SELECT hll_refresh_rollup(%L)', name) FROM rollups, life
     WHERE pace = 'eager' OR (layout = 'shards' AND turn = length);
    COMMIT;
    PERFORM verify(name, pace, unit) FROM rollups, life WHERE pace = 'eager' OR layout <> 'shards' OR turn = length;
  END LOOP;
END $$;
