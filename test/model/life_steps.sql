-- The steps of a life. Each is one transaction.

-- `suits` is a pattern for a life's layout, follow and arrivals. Within follow, only DDL makes history.
CREATE TABLE life_steps (name text, weight int, suits text);
INSERT INTO life_steps VALUES
  ('new events', 3, ''), ('update', 2, '^(?!shards)'), ('erase', 1, '^(?!shards)'),
  ('delete a day', 3, '^(?!shards).* (none|0) '), ('delete a morning', 2, '^(?!shards).* (none|0) '),
  ('delete a user', 1, '^(?!shards).* (none|0) '), ('truncate', 3, '^(?!shards)'), ('drop', 2, '^(range|children)'),
  ('reload all', 5, '^(?!shards).* reloads'), ('reload a part', 8, '^(?!shards).* none reloads'),
  ('reload by attaching', 3, '^(range|children).* reloads'),
  ('one late event', 3, '^(?!shards).* late'), ('many late events', 3, '^(?!shards).* late'),
  ('delete and insert', 3, '^(?!shards).* (none|100 years) '), ('insert and delete', 3, '^(?!shards).* (none|100 years) '),
  ('put back', 2, '^(?!shards)'), ('swap a leaf', 3, '^(range|children) (.* reloads|0)'), ('swap the table', 1, '^plain'),
  ('add a tier', 2, '^(?!shards).* (none|0) '), ('settle', 2, '^(?!shards)'),
  ('correct on the shards', 4, '^shards'), ('correct as follow passes', 4, '^shards'), ('retention on the shards', 3, '^shards'),
  ('move to a new shard', 2, '^shards'), ('reload on the shards', 6, '^shards'), ('count the shards again', 2, '^shards');

CREATE TABLE next_steps (name text);

-- Something has happened that no trigger saw.
CREATE FUNCTION go_unseen(changes int = 1) RETURNS void LANGUAGE sql AS 'UPDATE life SET lazy_blindness = lazy_blindness + changes';

-- Puts the chosen rows in a new table, which takes the place of a day's.
CREATE FUNCTION replace_leaf(number int) RETURNS void LANGUAGE sql AS $$
  INSERT INTO uncounted_days SELECT number FROM chosen LIMIT 1;
  SELECT act('DROP TABLE day%1$s; CREATE TABLE day%1$s AS TABLE chosen', number::text), add_leaf(number, 'day' || number),
         -- A new child has no triggers until a refresh.
         go_unseen(CASE layout WHEN 'children' THEN 2 ELSE 1 END) FROM life $$;

-- Whether the lazy roll-ups see writes to that day. Rows that they never count cannot become history.
CREATE FUNCTION is_watched(number int) RETURNS boolean LANGUAGE sql AS $$
  SELECT layout <> 'children' OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = to_regclass('day' || number) AND tgname = 'lazy_day_rollup')
    FROM life $$;

-- Returns whether each day's part of it is over 1% of a long period, and so cannot pass for late events.
CREATE FUNCTION choose_reload(condition text) RETURNS boolean LANGUAGE sql AS $$
  SELECT choose('lost()', condition);
  SELECT coalesce(min(n) >= 12, false) FROM (SELECT count(*) FROM chosen GROUP BY period_of('day', at)) days(n) $$;

-- After the chosen rows have been loaded again.
CREATE FUNCTION expect_reload() RETURNS void LANGUAGE sql AS $$
  SELECT expect('ambiguous');
  DELETE FROM expectations e
   WHERE what = 'ambiguous' AND NOT EXISTS (SELECT FROM lost() WHERE period_of(unit, at) = e.period) $$;

-- After the chosen rows have changed their group or gone for good.
CREATE FUNCTION expect_stale_values() RETURNS void LANGUAGE sql AS $$ SELECT expect('lingers'), expect('open') $$;

CREATE FUNCTION take(step text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  l life := (SELECT life FROM life);
  d int := draw(6);
  new_values text := pick('id, at, kind, amount + 7', 'id, at, kind, amount + 7', 'id, at, (kind + id % 2) % 4, amount');
  -- That of the polled roll-ups. Nothing happens within an hour of it, since the clock moves on.
  follow_start timestamptz := (SELECT now() - max(follow) FROM hll_rollups() WHERE rollup = to_regclass('eager_day'));
BEGIN
  IF step IN ('truncate', 'drop', 'reload by attaching', 'swap a leaf') AND d IN (TABLE uncounted_days) THEN RETURN false; END IF;
  CASE step
  WHEN 'new events' THEN
    IF NOT is_watched(5) THEN RETURN false; END IF;
    UPDATE life SET clock = clock + '1 minute';
    PERFORM choose(format('(SELECT nextval(''ids'') AS id, %L::timestamptz + i * interval ''1 s'' AS at, i %% 3 AS kind, i AS amount
                              FROM generate_series(1, 9) i) new', l.clock), 'true');
    INSERT INTO truth TABLE chosen;
    PERFORM insert_chosen();
  WHEN 'update' THEN
    IF NOT is_watched(d) OR choose('events', on_day(d) || ' AND id % 5 = 0') = 0 THEN RETURN false; END IF;
    PERFORM act('UPDATE %s SET amount = amount - 3 WHERE id IN (SELECT id FROM chosen)', t) FROM unnest('{events, truth}'::text[]) t;
  WHEN 'erase' THEN
    IF NOT is_watched(d) OR choose('events', on_day(d) || ' AND id % 50 = ' || draw(50)) = 0 THEN RETURN false; END IF;
    PERFORM act('SELECT hll_follow_deletes()'), expect_stale_values();
    PERFORM act('DELETE FROM %s WHERE id IN (SELECT id FROM chosen)', t) FROM unnest('{events, truth}'::text[]) t;

  WHEN 'delete a day' THEN PERFORM act('DELETE FROM events WHERE %s', on_day(d));
  WHEN 'delete a morning' THEN PERFORM act('DELETE FROM events WHERE %s AND at < %L', on_day(d), (day(d) + '8 hours')::text);
  WHEN 'delete a user' THEN PERFORM act('DELETE FROM events WHERE id %% 40 = %s', draw(40)::text);
  WHEN 'truncate' THEN PERFORM act('TRUNCATE %s', CASE l.layout WHEN 'plain' THEN 'events' ELSE 'day' || d END), go_unseen();
  WHEN 'drop' THEN PERFORM choose('events', 'false'), replace_leaf(d);

  -- Within follow, a long period gets back all or nothing.
  WHEN 'reload all', 'reload a part' THEN
    IF NOT choose_reload(CASE WHEN step = 'reload a part' THEN format('%s AND id %% 3 = %s', on_day(d), draw(3))
                              WHEN l.follow IS NOT NULL OR one_in(3) THEN 'true' ELSE on_day(d) END) THEN
      RETURN false;
    END IF;
    PERFORM insert_chosen(), expect_reload();
  WHEN 'reload by attaching' THEN
    IF choose('events', on_day(d)) > 0 OR (l.follow IS NOT NULL AND choose('lost()', 'NOT (' || on_day(d) || ')') > 0) THEN RETURN false; END IF;
    PERFORM choose('truth', on_day(d));
    PERFORM replace_leaf(d), expect_reload();

  -- They come at the times of lost events. One is below 1% of any period, and twenty are above.
  WHEN 'one late event', 'many late events' THEN
    IF choose('lost()', on_day(d)) < 20 OR NOT is_watched(d) OR
       (step = 'one late event' AND EXISTS (SELECT FROM expectations WHERE what = 'has a late event')) THEN
      RETURN false;
    END IF;
    DELETE FROM chosen WHERE id NOT IN (SELECT id FROM chosen ORDER BY id LIMIT CASE step WHEN 'one late event' THEN 1 ELSE 20 END);
    UPDATE chosen SET id = id + nextval('ids') * 10000;
    INSERT INTO truth TABLE chosen;
    PERFORM insert_chosen();
    IF l.follow IS DISTINCT FROM '0' THEN
      PERFORM expect(what) FROM unnest(CASE step WHEN 'one late event' THEN '{has a late event}' ELSE '{ambiguous, too_low}' END::text[]) what;
    END IF;

  WHEN 'delete and insert', 'insert and delete', 'put back' THEN
    IF NOT is_watched(d) OR choose('events', on_day(d) || pick('', ' AND id % 2 = 0')) = 0 THEN RETURN false; END IF;
    IF step <> 'put back' THEN
      PERFORM act('UPDATE chosen SET (id, at, kind, amount) = (%s)', new_values);
      UPDATE truth t SET (kind, amount) = (c.kind, c.amount) FROM chosen c WHERE c.id = t.id;
      IF new_values ~ '% 4' THEN PERFORM expect_stale_values(); END IF;
    END IF;
    IF step = 'insert and delete' THEN PERFORM insert_chosen(); END IF;
    PERFORM act('DELETE FROM events WHERE id IN (SELECT id FROM chosen) AND xmin <> pg_current_xact_id()::xid');
    IF step <> 'insert and delete' THEN PERFORM insert_chosen(); END IF;

  WHEN 'swap a leaf' THEN
    IF choose('events', on_day(d)) < 12 OR EXISTS (SELECT FROM expectations WHERE what IN ('ambiguous', 'open')) THEN RETURN false; END IF;
    PERFORM replace_leaf(d);
  WHEN 'swap the table' THEN
    PERFORM act('ALTER TABLE events RENAME TO old_events; CREATE TABLE events AS TABLE old_events');
    PERFORM act('SELECT hll_alter_rollup(%L, %L)', name, query_of(unit, 'events')) FROM rollups;
    PERFORM act('DROP TABLE old_events'), go_unseen(2);

  -- It starts with the history and arrivals of the days.
  WHEN 'add a tier' THEN
    IF l.has_tier OR EXISTS (SELECT FROM expectations WHERE what IN ('ambiguous', 'open')) THEN RETURN false; END IF;
    PERFORM act('SELECT hll_create_rollup(''tier'', %L)', format(
      'SELECT %s AS period, kind, sum(n) AS n, sum(amount) AS amount, hll_union_agg(ids) AS ids FROM eager_day GROUP BY 1, 2', key_of('long', 'period')));
    UPDATE life SET has_tier = true;
  WHEN 'settle' THEN
    IF NOT EXISTS (SELECT FROM expectations WHERE what = 'ambiguous') THEN RETURN false; END IF;
    PERFORM act('SELECT hll_rebuild_rollup(%L, %s => true)', name, CASE l.arrivals WHEN 'late' THEN 'keep_history' ELSE 'reloaded' END) FROM rollups;
    -- A sketch that lingers can still keep the history from being dropped.
    DELETE FROM expectations WHERE what NOT IN ('lingers', 'open');
    UPDATE life SET lazy_blindness = 0 WHERE layout <> 'children';
    DELETE FROM uncounted_days;

  WHEN 'correct on the shards', 'correct as follow passes' THEN
    IF step = 'correct as follow passes' THEN
      IF follow_start > day(4) + '12 hours' THEN RETURN false; END IF;
      PERFORM act('SELECT hll_alter_rollup(%L, follow => now() - %L)', name, (follow_start + '7 hours')::text) FROM rollups;
    END IF;
    PERFORM choose('events', format('at > %L AND id %% 3 = %s AND id %% 11 < 4', follow_start + '1 hour', draw(3)));
    PERFORM act('DELETE FROM %s WHERE id IN (SELECT id FROM chosen)', t) FROM unnest('{events, truth}'::text[]) t;
    PERFORM act('UPDATE %s SET amount = amount + 1 WHERE at > %L AND id %% 7 = 0', t, (follow_start + '1 hour')::text) FROM unnest('{events, truth}'::text[]) t;
    PERFORM expect('lingers');
  WHEN 'retention on the shards' THEN
    PERFORM act('DELETE FROM events WHERE at < %L', (follow_start - (9 + draw(24)) * interval '1 hour')::text);
  WHEN 'move to a new shard' THEN
    IF to_regclass('shard2') IS NOT NULL THEN RETURN false; END IF;
    PERFORM act('SELECT hll_refresh_rollup(%L)', name) FROM rollups;
    PERFORM add_shard(2), act('WITH moved AS (DELETE FROM shard1 WHERE id %% 3 = 0 RETURNING *) INSERT INTO shard2 TABLE moved');
    PERFORM choose('truth', 'true'), expect('open');
  WHEN 'reload on the shards' THEN
    -- Only a rebuild reads sealed times, and it must come between two changes there to see both.
    IF NOT choose_reload('id % 2 = 0') THEN RETURN false; END IF;
    PERFORM act('SELECT hll_rebuild_rollup(%L, reloaded => true)', name) FROM rollups;
    PERFORM insert_chosen(), expect('open');
    INSERT INTO next_steps VALUES ('count the shards again');
  WHEN 'count the shards again' THEN
    PERFORM act('SELECT hll_rebuild_rollup(%L, reloaded => true)', name) FROM rollups;
  END CASE;
  RETURN true;
END $$;
