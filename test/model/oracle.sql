-- What a roll-up must show, worked out from the rules in docs/retention.md and not from its tables.
--
-- These games are about noticing every change. Where events may be taken for a reload, their period is
-- contested, and need only have the table's events. The games in lives.sql check those.

CREATE TABLE tally (what text);
CREATE FUNCTION note(what text) RETURNS void LANGUAGE sql AS 'INSERT INTO tally VALUES (what)';

-- `follow` is set to reach back to this time, so that no result depends on today's date.
CREATE FUNCTION horizon() RETURNS timestamptz LANGUAGE sql IMMUTABLE RETURN timestamptz '2020-02-02 12:00+00';
-- The period of events without a time, and of all events if there is no time key.
CREATE FUNCTION timeless() RETURNS timestamptz LANGUAGE sql IMMUTABLE RETURN timestamptz '1900-01-01 00:00+00';

-- One row: the game in play, and what the roll-up has yet to find out about.
CREATE TABLE game (
  LIKE games,
  expired_until timestamptz,
  first_period timestamptz,       -- That time's. The earlier ones have expired.
  erasing boolean DEFAULT false,  -- This transaction has called hll_follow_deletes().
  -- Since the last refresh, with no trigger firing:
  shrunk boolean DEFAULT false,
  grown boolean DEFAULT false,
  regrouped boolean DEFAULT false,
  restored boolean DEFAULT false,
  returned boolean DEFAULT false,
  rewritten boolean DEFAULT false,
  blind boolean DEFAULT false);   -- And the catalogs do not tell which it was.

-- The source after the last step. Only rows that pass the query's WHERE are here.
CREATE TABLE shadow (id bigint, at timestamptz, kind int, who int, amount int, period timestamptz);
CREATE TABLE source_ids (id bigint);  -- Of the others too.
CREATE TABLE history (LIKE shadow);
-- Versions of rows that a sketch, min or max may keep if their group has history.
CREATE TABLE corrected (LIKE shadow);
CREATE TABLE contested (period timestamptz);
-- The periods in which this transaction has inserted, retired or put back events.
CREATE TABLE touched (period timestamptz, how text);
-- Those that have gained events since the last refresh. If either change was unseen, they may seem to have come
-- after events that go later.
CREATE TABLE gained (period timestamptz, how text);

-- `widen` combines two values of a measure from which nothing can be taken out.
CREATE TABLE measures (name text, aggregate text, widen text,
  merged_by text GENERATED ALWAYS AS (
    CASE WHEN widen IS NULL THEN 'sum' WHEN aggregate ~ '^hll' THEN 'hll_union_agg' ELSE substring(aggregate FROM '^\w+') END) STORED);
INSERT INTO measures VALUES
  ('n', 'count(*)', NULL), ('priced', 'count(amount)', NULL), ('total', 'sum(amount)', NULL),
  ('mean', 'avg(amount)', NULL), ('even', 'count(*) FILTER (WHERE who % 2 = 0)', NULL),
  ('rare', 'sum(amount::numeric) FILTER (WHERE who % 5 = 0)', NULL),
  ('low', 'min(amount)', 'least(%s, %s)'), ('high', 'max(amount)', 'greatest(%s, %s)'),
  ('lucky', 'bool_or(amount % 7 = 0)', 'greatest(%s, %s)'),
  ('users', 'hll_agg(who)', 'coalesce(%1$s || %2$s, %1$s, %2$s)'),
  ('members', 'hll_exact_agg(who)', 'coalesce(%1$s || %2$s, %1$s, %2$s)'), ('people', 'count(DISTINCT who)', 'greatest(%s, %s)'),
  ('buyers', 'hll_agg(who, 12) FILTER (WHERE amount > 0)', 'coalesce(%1$s || %2$s, %1$s, %2$s)');
CREATE VIEW chosen_measures AS SELECT m.* FROM measures m, game WHERE sketches OR widen IS NULL;
CREATE FUNCTION measures_sql() RETURNS text LANGUAGE sql
  AS $$ SELECT string_agg(aggregate || ' AS ' || name, ', ' ORDER BY name) FROM chosen_measures $$;

-- Makes `present`, the source in the shadow's form; `reading`, the roll-up with the shadow's keys;
-- and `wrong_groups`, which judges a copy of that in `shown`.
CREATE FUNCTION create_views() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  g game := (SELECT game FROM game);
BEGIN
  EXECUTE format('CREATE VIEW play.present AS SELECT id, at::timestamptz, kind, who, amount,
                    coalesce((%s)::timestamptz, timeless()) AS period FROM events WHERE %s',
                 coalesce(g.time_key, 'NULL'), coalesce(g.filter, 'true'));
  EXECUTE format('CREATE VIEW play.reading AS SELECT coalesce(%s::timestamptz, timeless()) AS period, kind, %s FROM r',
                 CASE WHEN g.time_key IS NULL THEN 'NULL' ELSE 'period' END,
                 (SELECT string_agg(name, ', ' ORDER BY name) FROM chosen_measures));
  CREATE TABLE play.shown (LIKE reading);
  EXECUTE format($view$
    CREATE VIEW play.wrong_groups AS
    WITH counted AS (TABLE shadow UNION ALL TABLE history),
         lingering AS (SELECT * FROM corrected c WHERE EXISTS (
                         SELECT FROM history h WHERE h.period = c.period AND h.kind IS NOT DISTINCT FROM c.kind))
    SELECT period, kind, s::text AS shown, t::text AS truth
      FROM (SELECT period, coalesce(kind, -1) AS kind, %2$s FROM shown) s
      FULL JOIN (SELECT period, coalesce(kind, -1) AS kind, %1$s FROM counted GROUP BY 1, 2) t USING (period, kind)
      LEFT JOIN (SELECT period, coalesce(kind, -1) AS kind, %1$s FROM (TABLE counted UNION ALL TABLE lingering) ever
                  GROUP BY 1, 2) w USING (period, kind)
     WHERE CASE WHEN period NOT IN (TABLE contested) THEN %3$s
                ELSE coalesce(s.n, 0) < (SELECT count(*) FROM shadow e WHERE e.period = t.period AND coalesce(e.kind, -1) = t.kind) END $view$,
    measures_sql(), (SELECT string_agg(name, ', ' ORDER BY name) FROM chosen_measures),
    (SELECT string_agg(CASE WHEN widen IS NULL THEN format('s.%1$s IS DISTINCT FROM t.%1$s', name)
                            ELSE format('(%2$s)::text IS DISTINCT FROM s.%1$s::text OR (%3$s)::text IS DISTINCT FROM w.%1$s::text',
                                        name, format(widen, 's.' || name, 't.' || name),
                                        format(widen, 's.' || name, 'w.' || name)) END, ' OR ')
       FROM chosen_measures));
END $$;

CREATE FUNCTION drop_views() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  DROP VIEW wrong_groups, reading, present;
  DROP TABLE shown;
END $$;

CREATE FUNCTION period_of(at timestamptz) RETURNS timestamptz LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE (SELECT format('SELECT %s FROM (SELECT $1::%s) v(at)', coalesce(time_key, 'NULL'), time_type) FROM game) INTO at USING at;
  RETURN coalesce(at, timeless());
END $$;

-- Tells the oracle that the source has changed, and how:
--   dml       with the triggers firing
--   unseen    without: by DDL, or while they were disabled
--   returned  a detached partition has been attached again
CREATE FUNCTION observe(how text) RETURNS void LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
  g game := (SELECT game FROM game);
  current shadow[] := ARRAY(SELECT p::text::shadow FROM present p
                             WHERE period = timeless() OR (period < g.first_period) IS NOT TRUE);
BEGIN
  WITH old AS (TABLE shadow EXCEPT SELECT * FROM unnest(current)),
       retired AS (
         INSERT INTO history SELECT * FROM old
          WHERE g.history AND id NOT IN (SELECT id FROM events)
            AND NOT (how = 'dml' AND (g.erasing OR (g.follow = 'days' AND at > horizon()) IS TRUE))
         RETURNING id, period),
       noted AS (INSERT INTO touched SELECT DISTINCT period, 'retired' FROM retired WHERE how = 'dml'),
       doubted AS (INSERT INTO contested SELECT DISTINCT period FROM retired JOIN gained n USING (period)
                    WHERE g.follow <> '0' AND (observe.how <> 'dml' OR n.how <> 'dml' OR g.blind))
  INSERT INTO corrected SELECT * FROM old WHERE id NOT IN (SELECT id FROM retired);
  WITH new AS (SELECT DISTINCT period FROM unnest(current) WHERE id NOT IN (SELECT id FROM shadow)
                  AND (id NOT IN (TABLE source_ids) OR how <> 'dml') AND id NOT IN (SELECT id FROM history)),
       noted AS (INSERT INTO touched SELECT period, 'inserted' FROM new WHERE how = 'dml'),
       doubted AS (INSERT INTO contested SELECT period FROM new WHERE g.follow <> '0' AND period IN (SELECT period FROM history))
  INSERT INTO gained SELECT period, how FROM new;
  IF how = 'returned' THEN
    DELETE FROM history WHERE id IN (SELECT id FROM unnest(current));
  END IF;

  DELETE FROM shadow WHERE shadow NOT IN (SELECT c FROM unnest(current) c);
  INSERT INTO shadow SELECT * FROM unnest(current) EXCEPT TABLE shadow;
  -- Rows that come after a restore may be its own, so they count as unseen.
  UPDATE game SET grown = true WHERE restored AND EXISTS (SELECT id FROM events EXCEPT TABLE source_ids);
  DELETE FROM source_ids WHERE id NOT IN (SELECT id FROM events);
  INSERT INTO source_ids SELECT id FROM events EXCEPT TABLE source_ids;
  INSERT INTO contested SELECT period FROM touched t GROUP BY 1 HAVING count(DISTINCT t.how) > 1;
END $$;

CREATE FUNCTION observe_expiry(horizon timestamptz) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  g game := (SELECT game FROM game);
  kept text;
BEGIN
  EXECUTE format('UPDATE game SET expired_until = $1, first_period = (SELECT %s FROM (SELECT $1::%s) v(at))',
                 g.time_key, g.time_type) USING horizon;
  FOREACH kept IN ARRAY '{shadow, history, corrected, contested, touched, gained}'::text[] LOOP
    EXECUTE format('DELETE FROM %s WHERE period <> timeless() AND period < (SELECT first_period FROM game)', kept);
  END LOOP;
END $$;

-- A refresh has stored exact values for the groups without history, and found what was unseen.
CREATE FUNCTION observe_refresh() RETURNS void LANGUAGE sql AS $$
  DELETE FROM corrected c
   WHERE NOT EXISTS (SELECT FROM history h WHERE h.period = c.period AND h.kind IS NOT DISTINCT FROM c.kind);
  DELETE FROM gained;
  DELETE FROM touched;
  UPDATE game SET shrunk = false, grown = false, regrouped = false, restored = false, returned = false,
                  rewritten = false, blind = false $$;

-- Raises an error unless the roll-up shows something that the rules allow.
CREATE FUNCTION verify() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  found_one record;
  status text;
  problem text;
BEGIN
  DELETE FROM shown;
  INSERT INTO shown TABLE reading;

  FOR found_one IN SELECT * FROM wrong_groups ORDER BY period, kind LOOP
    RAISE 'a group is wrong, and the roll-up is %', (SELECT l.status FROM hll_rollups() l WHERE rollup = to_regclass('r')) USING DETAIL = format(E'shown %s\ntruth %s', found_one.shown, found_one.truth);
  END LOOP;
  IF EXISTS (TABLE history) THEN
    PERFORM note(CASE WHEN EXISTS (SELECT period FROM history EXCEPT TABLE contested) THEN 'history: checked' ELSE 'history: all contested' END);
  END IF;
  IF EXISTS (SELECT FROM shown GROUP BY period, kind HAVING count(*) > 1) THEN
    RAISE 'a group is shown twice';
  END IF;

  -- PL/pgSQL cannot catch the WARNING, but the status goes with it.
  IF one_in(3) THEN
    SELECT l.status, l.problem INTO status, problem FROM hll_rollups() l WHERE rollup = to_regclass('r');
    IF status IS NULL OR status = 'detached' OR (status = 'ambiguous' AND NOT EXISTS (TABLE contested)) THEN
      RAISE 'status is %', status USING DETAIL = coalesce(problem, '');
    END IF;
    PERFORM note('status: ' || status);
  END IF;
END $$;
