-- The steps of a game. Each changes the source or the roll-up, and tells the oracle.

CREATE FUNCTION trace(line text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF current_setting('model.trace') <> '' THEN RAISE INFO '%', line; END IF;
END $$;

CREATE FUNCTION act(template text, VARIADIC arguments text[] DEFAULT '{}') RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM trace(format(template, VARIADIC arguments) || ';');
  EXECUTE format(template, VARIADIC arguments);
END $$;

-- Rows and conditions.

CREATE SEQUENCE ids;
CREATE FUNCTION any_day() RETURNS timestamptz LANGUAGE sql
  AS $$ SELECT timestamptz '2020-01-26' + draw(13) * interval '1 day' $$;
CREATE FUNCTION any_time() RETURNS timestamptz LANGUAGE sql AS $$
  SELECT CASE WHEN one_in(12) THEN pick(NULL, NULL, 'infinity', '-infinity', '2999-01-01')::timestamptz
              ELSE any_day() + (3 + 6 * draw(4)) * interval '1 hour' END $$;
-- Mostly in a period without history, which the event then leaves uncontested.
CREATE FUNCTION new_time() RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
  chosen timestamptz;
BEGIN
  FOR attempt IN 1..8 LOOP
    chosen := any_time();
    EXIT WHEN (SELECT follow = '0' FROM game) OR NOT EXISTS (SELECT FROM history WHERE period = (SELECT period_of(chosen)));
  END LOOP;
  RETURN chosen;
END $$;

-- The next three give SQL for a relation with the source's columns.
CREATE FUNCTION rows_sql(tuples text[]) RETURNS text LANGUAGE sql AS $$
  SELECT format('(SELECT id::bigint, at::%s, kind::int, who::int, amount::int FROM (VALUES %s) v(id, at, kind, who, amount)) new_rows',
                time_type, array_to_string(tuples, ', ')) FROM game $$;
CREATE FUNCTION new_rows(n int) RETURNS text LANGUAGE sql AS $$
  SELECT rows_sql(array_agg(format('(%s, %L, %L, %s, %L)', nextval('ids'), new_time(), nullif(draw(4), 3), draw(500),
                                   CASE WHEN NOT one_in(8) THEN draw(20000) - 5000 END)))
    FROM generate_series(1, n) $$;
-- Other events at the times, and in the groups, of these.
CREATE FUNCTION rows_like(models shadow[]) RETURNS text LANGUAGE sql AS $$
  SELECT rows_sql(array_agg(format('(%s, %L, %L, %s, %s)', nextval('ids'), at, kind, who, 20000 + draw(20000))))
    FROM unnest(models) $$;

-- It goes by the rows' values, since their order differs between plans.
CREATE FUNCTION some_rows() RETURNS text LANGUAGE sql AS $$
  SELECT CASE draw(5) WHEN 0 THEN format('at::date = %L', any_day()::date)
                      WHEN 1 THEN format('kind = %s AND id %% 3 = %s', draw(3), draw(3))
                      WHEN 2 THEN format('id %% 23 = %s', draw(23))
                      ELSE format('id %% 7 = %s', draw(7)) END $$;

-- Partitions.

-- A slot is empty, attached or detached. Rows of a slot that is not attached go to the default
-- partition. Hash partitioning has none, so there a step fills the slot that it empties.
CREATE TABLE slots (name text, bound text, condition text, state text DEFAULT 'empty');
CREATE FUNCTION any_slot(VARIADIC states text[]) RETURNS slots LANGUAGE sql AS $$
  SELECT slots FROM slots WHERE name = (SELECT pick(VARIADIC array_agg(name ORDER BY name)) FROM slots
                                         WHERE state = ANY (states) HAVING count(*) > 0) $$;
CREATE FUNCTION leaves() RETURNS text[] LANGUAGE sql AS $$
  SELECT coalesce(array_agg(relid::text ORDER BY relid::text COLLATE "C"), '{events}')
    FROM pg_partition_tree(to_regclass('events')) WHERE isleaf $$;

CREATE FUNCTION create_partition(slot slots) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF one_in(3) THEN
    PERFORM act('CREATE TABLE %s (LIKE events) PARTITION BY LIST (kind)', slot.name);
    PERFORM act('CREATE TABLE %s_a PARTITION OF %1$s FOR VALUES IN (0, NULL)', slot.name);
    PERFORM act('CREATE TABLE %s_b PARTITION OF %1$s DEFAULT', slot.name);
    PERFORM note('sub-partitions');
  ELSE
    PERFORM act('CREATE TABLE %s (LIKE events)', slot.name);
  END IF;
END $$;

CREATE TABLE parked (id bigint, at timestamptz, kind int, who int, amount int, unread int);

-- Rows that are put back are not told from others that the transaction inserts and deletes in their period.
CREATE FUNCTION observe_parking() RETURNS void LANGUAGE sql AS $$
  INSERT INTO touched SELECT period, 'put back ' || nextval('ids') FROM (SELECT DISTINCT period FROM shadow WHERE id IN (SELECT id FROM parked)) p $$;

-- Moves the slot's rows out of the default partition as pg_partman does.
CREATE FUNCTION attach(slot slots) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM act('WITH gone AS (DELETE FROM events WHERE %s RETURNING *) INSERT INTO parked TABLE gone',
              slot.condition);
  PERFORM observe_parking();
  PERFORM act('ALTER TABLE events ATTACH PARTITION %s %s', slot.name, slot.bound);
  PERFORM act('WITH back AS (DELETE FROM parked RETURNING *) INSERT INTO %s TABLE back', pick('events', slot.name));
  UPDATE slots SET state = 'attached' WHERE name = slot.name;
END $$;

-- On PostgreSQL 14 only a superuser may switch the triggers of a partition.
RESET ROLE;
CREATE FUNCTION switch_triggers(command text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
  t record;
BEGIN
  FOR t IN SELECT tgrelid::regclass AS relation, tgname FROM pg_trigger
            WHERE tgrelid = ANY (array_append(leaves(), 'events')::regclass[]) LOOP
    EXECUTE format('ALTER TABLE ONLY %s %s TRIGGER %I', t.relation, command, t.tgname);
  END LOOP;
  PERFORM trace(format('SELECT switch_triggers(%L);', command));
END $$;
SET ROLE regress_model_owner;

-- The roll-up.

CREATE FUNCTION rollup_query(more_keys text DEFAULT NULL, measures text DEFAULT measures_sql()) RETURNS text LANGUAGE sql AS $$
  SELECT format('SELECT %s, %s FROM events %s GROUP BY %s', concat_ws(', ', time_key || ' AS period', more_keys, 'kind'), measures,
                'WHERE ' || filter, concat_ws(', ', time_key, more_keys, 'kind')) FROM game $$;

CREATE FUNCTION rename_rollup(name text) RETURNS void LANGUAGE sql AS $$
  SELECT act('ALTER TABLE %s%s RENAME TO r%2$s', name, part) FROM unnest('{"", _stored, _pending, _state}'::text[]) part $$;

CREATE FUNCTION create_rollup(name text, fill boolean) RETURNS void LANGUAGE sql AS $$
  SELECT act('SELECT hll_create_rollup(%L, %L, fill => %L, history => %L, expire => now() - %L::timestamptz, follow => %s)',
             name, rollup_query(), fill::text, history::text, expired_until::text,
             CASE follow WHEN 'none' THEN 'NULL' WHEN '0' THEN '''0''' ELSE 'now() - horizon()' END)
    FROM game $$;

CREATE FUNCTION refresh() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM act('SELECT hll_refresh_rollup(''r'')');
  PERFORM observe_refresh();
END $$;

-- Unseen changes between two refreshes are judged together, and rows that the roll-up never saw
-- cannot become history. A refresh in between keeps the outcome defined.
CREATE FUNCTION refresh_if(needed boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF needed THEN PERFORM refresh(), verify(); END IF;
END $$;

-- What is left of a contested period's history is unknown, so only allow_fewer is tried on one.
CREATE FUNCTION rebuild(how text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  g game := (SELECT game FROM game);
  chosen timestamptz := coalesce((SELECT min(period) FROM contested WHERE how = 'allow_fewer'),
                                 (SELECT min(period) FROM history WHERE how = 'neither' AND period NOT IN (TABLE contested)),
                                 (SELECT period FROM shown ORDER BY period, kind OFFSET draw(25) LIMIT 1));
  only_period timestamptz := CASE WHEN g.time_key IS NOT NULL AND NOT one_in(4) THEN chosen END;
  is_contested boolean := EXISTS (SELECT FROM contested WHERE only_period IS NULL OR period = only_period);
  only_kind int := CASE WHEN NOT is_contested AND one_in(3) THEN draw(3) END;
  condition text := nullif(concat_ws(' AND ', 'kind = ' || only_kind,
    CASE WHEN only_period = timeless() THEN 'period IS NULL' ELSE 'period = ' || quote_literal(only_period) END), '');
  met bigint[] := ARRAY(SELECT id FROM history WHERE (only_period IS NULL OR period = only_period)
                                                 AND (only_kind IS NULL OR kind = only_kind));
  refused boolean := false;
BEGIN
  IF is_contested THEN how := 'allow_fewer'; END IF;
  BEGIN
    PERFORM act('SELECT hll_rebuild_rollup(''r'', %L%s)', condition, ', ' || nullif(how, 'neither') || ' => true');
  EXCEPTION WHEN object_not_in_prerequisite_state THEN
    refused := true;
  END;
  IF refused <> (how = 'neither' AND met <> '{}') THEN
    RAISE 'a rebuild with % met % events of history, and refused is %', how, cardinality(met), refused;
  ELSIF refused THEN
    PERFORM note('outcome: rebuild refused');
    RETURN;
  END IF;
  IF how = 'allow_fewer' THEN DELETE FROM history WHERE id = ANY (met); END IF;
  DELETE FROM contested WHERE only_period IS NULL OR period = only_period;
  PERFORM observe_refresh();
END $$;

-- New tables cannot know a partition that was detached before.
CREATE FUNCTION observe_new_tables() RETURNS void LANGUAGE sql AS $$
  SELECT act('DROP TABLE %s', name) FROM slots WHERE state = 'detached' ORDER BY name;
  UPDATE slots SET state = 'empty' WHERE state = 'detached';
  UPDATE game SET blind = true $$;
CREATE FUNCTION observe_restore() RETURNS void LANGUAGE sql AS $$
  SELECT observe_new_tables();
  UPDATE game SET restored = true $$;

-- As a data-only restore does, into the same roll-up or a new one. With the triggers firing, the
-- same roll-up would take its source's rows for a reload.
CREATE FUNCTION restore(anew boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  tables text[] := ARRAY(SELECT t FROM unnest('{events, r_stored, r_pending, r_state}'::text[]) t ORDER BY draw(1000));
  quietly boolean := NOT anew OR one_in(2);
BEGIN
  PERFORM act('CREATE TABLE %s_copy AS TABLE %1$s', t) FROM unnest(tables) t;
  IF anew THEN PERFORM drop_views(), act('SELECT hll_drop_rollup(''r'')'); END IF;
  PERFORM act('TRUNCATE events');
  IF anew THEN PERFORM create_rollup('r', true), create_views(); END IF;
  -- In a subtransaction, TRUNCATE gives new files even to tables that this transaction has made.
  BEGIN
    IF NOT anew OR one_in(2) THEN PERFORM act('TRUNCATE r_stored, r_pending, r_state'); END IF;
  EXCEPTION WHEN no_data_found THEN RAISE;
  END;
  IF quietly THEN PERFORM switch_triggers('DISABLE'); END IF;
  PERFORM act('INSERT INTO %s TABLE %1$s_copy; DROP TABLE %1$s_copy', t) FROM unnest(tables) t;
  IF quietly THEN PERFORM switch_triggers(pick('ENABLE', 'ENABLE ALWAYS')); END IF;
  PERFORM observe_restore();
END $$;

-- Steps.

CREATE TABLE steps (name text, weight int);
INSERT INTO steps VALUES
  ('insert', 12), ('upsert', 2), ('merge', 3), ('update', 4), ('move', 4), ('put back', 3),
  ('delete', 5), ('retention', 2), ('erase', 2),
  ('truncate', 2), ('drop', 2), ('detach', 4), ('attach again', 20), ('attach new', 5), ('rewrite', 2),
  ('missed insert', 2), ('missed delete', 2), ('missed regrouping', 2), ('missed mixture', 2),
  ('refresh', 20), ('rebuild', 3), ('rebuild, allow_fewer', 3), ('rebuild, keep_history', 2),
  ('copy groups', 1), ('alter', 2), ('take up', 2), ('tier', 2), ('expire', 1),
  ('restore in place', 1), ('restore anew', 1);

-- Returns false if the step is not possible now.
CREATE FUNCTION take(step text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  g game := (SELECT game FROM game);
  slot slots;
  target text;
  chosen shadow;
BEGIN
  CASE step
  WHEN 'insert' THEN
    PERFORM act('INSERT INTO events SELECT * FROM %s', new_rows(1 + draw(25)));
  WHEN 'upsert' THEN
    PERFORM act('INSERT INTO events SELECT id, at, kind, who, amount FROM events WHERE %s AND (at, kind) IS NOT NULL
                 UNION ALL SELECT * FROM %s ON CONFLICT (id, at, kind, who) DO UPDATE SET amount = excluded.amount + 3',
                some_rows(), new_rows(3));
  WHEN 'merge' THEN
    PERFORM act('INSERT INTO parked SELECT id, at, kind, who, amount FROM events WHERE %s UNION ALL SELECT * FROM %s',
                some_rows(), new_rows(3));
    IF current_setting('server_version_num')::int >= 150000 THEN
      PERFORM act('MERGE INTO events e USING parked p ON e.id = p.id WHEN MATCHED AND e.who %% 2 = 0 THEN DELETE
                   WHEN MATCHED THEN UPDATE SET kind = e.who %% 3, amount = e.amount - 1
                   WHEN NOT MATCHED THEN INSERT VALUES (p.id, p.at, p.kind, p.who, p.amount)');
    ELSE
      PERFORM act('WITH gone AS (DELETE FROM events WHERE id IN (SELECT id FROM parked) AND who %% 2 = 0),
                        changed AS (UPDATE events SET kind = who %% 3, amount = amount - 1
                                     WHERE id IN (SELECT id FROM parked) AND who %% 2 = 1)
                   INSERT INTO events SELECT * FROM parked WHERE id NOT IN (SELECT id FROM events)');
    END IF;
    PERFORM act('DELETE FROM parked');
  WHEN 'update' THEN
    PERFORM act('UPDATE events SET %s WHERE %s',
                pick('amount = amount - 77', 'amount = NULL', 'amount = who', 'unread = 1', 'kind = kind'), some_rows());
  WHEN 'move' THEN
    PERFORM act('UPDATE events SET %s WHERE %s',
                pick('kind = nullif(who % 4, 3)', 'who = who + 1', format('at = %L', any_time()),
                     'at = at + interval ''3 days'''), some_rows());
  WHEN 'put back' THEN
    PERFORM act('WITH gone AS (DELETE FROM events WHERE %s RETURNING *) INSERT INTO parked TABLE gone',
                some_rows());
    PERFORM observe_parking();
    PERFORM act('WITH back AS (DELETE FROM parked RETURNING *) INSERT INTO events TABLE back');
  WHEN 'delete' THEN
    PERFORM act('DELETE FROM %s WHERE %s', pick('events', 'events', pick(VARIADIC leaves())), some_rows());
  WHEN 'retention' THEN
    PERFORM act('DELETE FROM events WHERE at < %L', (any_day() - interval '4 days')::text);
  WHEN 'erase' THEN
    PERFORM act('SELECT hll_follow_deletes(); DELETE FROM events WHERE %s', some_rows());
    UPDATE game SET erasing = true;

  WHEN 'truncate' THEN
    PERFORM refresh_if(g.grown OR g.regrouped OR g.rewritten);
    PERFORM act('TRUNCATE %s', CASE WHEN one_in(6) THEN 'events' ELSE pick(VARIADIC leaves()) END);
    UPDATE game SET shrunk = true, rewritten = true;
  WHEN 'drop', 'detach' THEN
    slot := any_slot('attached');
    IF slot.name IS NULL THEN RETURN false; END IF;
    PERFORM refresh_if(g.grown OR g.regrouped OR g.rewritten OR (g.restored AND step = 'detach'));
    PERFORM act(CASE step WHEN 'drop' THEN 'DROP TABLE %s' ELSE 'ALTER TABLE events DETACH PARTITION %s' END, slot.name);
    UPDATE slots SET state = CASE step WHEN 'drop' THEN 'empty' ELSE 'detached' END WHERE name = slot.name;
    UPDATE game SET shrunk = true;
    IF g.layout = 'hash' THEN
      PERFORM observe('unseen'), verify(), refresh_if(one_in(2));
      IF step = 'detach' AND take('attach again') THEN RETURN true; END IF;
      PERFORM act('DROP TABLE IF EXISTS %s', slot.name);
      UPDATE slots SET state = 'empty' WHERE name = slot.name;
      RETURN take('attach new');
    END IF;
  WHEN 'attach new', 'attach again' THEN
    slot := any_slot(CASE step WHEN 'attach new' THEN 'empty' ELSE 'detached' END);
    IF slot.name IS NULL THEN RETURN false; END IF;
    IF step = 'attach again' AND g.history THEN
      -- The rules do not say what it is if its history has been dropped meanwhile.
      EXECUTE format('SELECT min(id) FROM %s WHERE %s AND id NOT IN (SELECT id FROM history)',
                     slot.name, coalesce(g.filter, 'true')) INTO target;
      IF target IS NOT NULL THEN
        PERFORM act('DROP TABLE %s', slot.name);
        UPDATE slots SET state = 'empty' WHERE name = slot.name;
        RETURN false;
      END IF;
    END IF;
    PERFORM refresh_if(g.blind);
    IF step = 'attach new' THEN
      PERFORM create_partition(slot);
      PERFORM act('INSERT INTO %s SELECT * FROM %s WHERE %s', slot.name, new_rows(1 + draw(40)), slot.condition);
    END IF;
    PERFORM attach(slot);
    UPDATE game SET grown = true, returned = returned OR step = 'attach again';
  WHEN 'rewrite' THEN
    PERFORM refresh_if(g.returned);
    UPDATE game SET rewritten = true;
    IF one_in(2) AND NOT EXISTS (SELECT FROM slots WHERE state = 'detached') THEN
      PERFORM act('ALTER TABLE events ALTER unread TYPE int USING unread + 1');
    ELSE
      PERFORM act('CLUSTER %s USING %s', indrelid::regclass::text, indexrelid::regclass::text)
         FROM pick(VARIADIC leaves()) leaf JOIN pg_index ON indrelid = leaf::regclass;
    END IF;

  WHEN 'missed insert', 'missed delete', 'missed regrouping', 'missed mixture' THEN
    -- The rules do not say whether `follow` applies to a missed delete, so it takes old events.
    chosen := (SELECT s FROM shadow s WHERE period < horizon() ORDER BY id OFFSET draw(10) LIMIT 1);
    IF step = 'missed mixture' AND (chosen.id IS NULL OR chosen.at > horizon()) THEN RETURN false; END IF;
    PERFORM refresh_if(g.regrouped OR (g.restored AND step = 'missed regrouping') OR g.returned OR (g.grown AND step <> 'missed insert') OR (g.shrunk AND step <> 'missed delete'));
    PERFORM switch_triggers('DISABLE');
    CASE step
    WHEN 'missed insert' THEN
      PERFORM act('INSERT INTO events SELECT * FROM %s', new_rows(1 + draw(10)));
      UPDATE game SET grown = true;
    WHEN 'missed delete' THEN
      PERFORM act('DELETE FROM events WHERE %s AND (at > horizon()) IS NOT TRUE', some_rows());
      UPDATE game SET shrunk = true;
    WHEN 'missed regrouping' THEN
      PERFORM act('UPDATE events SET %s WHERE %s', pick('kind = nullif(who % 4, 3)', 'amount = amount + 5'), some_rows());
      UPDATE game SET regrouped = true;
    ELSE  -- One group shrinks, and another of its period grows by more.
      PERFORM act('DELETE FROM events WHERE id = %s', chosen.id::text);
      chosen.kind := coalesce((chosen.kind + 1) % 3, 0);
      PERFORM act('INSERT INTO events SELECT * FROM %s', rows_like(ARRAY[chosen, chosen]));
      INSERT INTO contested SELECT chosen.period WHERE g.history;
      UPDATE game SET regrouped = true;
    END CASE;
    UPDATE game SET blind = true;
    IF one_in(4) THEN PERFORM observe('unseen'), verify(), refresh_if(one_in(2)); END IF;
    PERFORM switch_triggers(CASE WHEN one_in(6) THEN 'ENABLE' ELSE 'ENABLE ALWAYS' END);

  WHEN 'refresh' THEN PERFORM refresh();
  WHEN 'rebuild' THEN PERFORM rebuild('neither');
  WHEN 'rebuild, allow_fewer' THEN PERFORM rebuild('allow_fewer');
  WHEN 'rebuild, keep_history' THEN PERFORM rebuild('keep_history');
  WHEN 'alter' THEN  -- To a query with another key and measure, and back.
    PERFORM act('SELECT hll_alter_rollup(''r'', %L)', rollup_query('who % 2', 'sum(who) AS extra, ' || measures_sql())), observe_refresh();
    IF one_in(2) THEN PERFORM refresh(); END IF;
    PERFORM act('SELECT hll_alter_rollup(''r'', %L)', rollup_query()), observe_new_tables();
  WHEN 'take up' THEN
    PERFORM act('SELECT hll_detach_rollup(''r'')'), observe_refresh();
    PERFORM act('INSERT INTO events SELECT * FROM %s', new_rows(1 + draw(10)));
    PERFORM act('SELECT hll_alter_rollup(''r'', %L)', rollup_query()), observe_new_tables();
    UPDATE game SET grown = true;
  WHEN 'tier' THEN  -- It takes the finer one's place, and gets the average and the distinct count back from the sum and the set.
    IF g.first_period IS NOT NULL THEN RETURN false; END IF;
    target := 'r' || nextval('ids');
    PERFORM act('SELECT hll_create_rollup(%L, %L, fill => %L)', target,
                format('SELECT %s, %s FROM r GROUP BY %1$s', CASE WHEN g.time_key IS NULL THEN 'kind' ELSE 'period, kind' END,
                       (SELECT string_agg(format('%s(%s) AS %2$s', merged_by, name), ', ' ORDER BY name) FROM chosen_measures WHERE name NOT IN ('mean', 'people'))),
                one_in(2)::text);
    PERFORM drop_views(), act('SELECT hll_drop_rollup(''r'')'), rename_rollup(target);
    PERFORM act('SELECT hll_alter_rollup(''r'', %L)', rollup_query()), create_views(), observe_refresh(), observe_new_tables();
  WHEN 'expire' THEN
    IF g.time_key IS NULL THEN RETURN false; END IF;
    -- Half an hour into a period, since the horizon moves on with the clock.
    target := timestamptz '2020-01-26 12:30+00' + draw(7) * interval '1 day';
    IF g.first_period IS NOT NULL THEN RETURN false; END IF;
    PERFORM act('SELECT hll_alter_rollup(''r'', expire => now() - %L)', target), refresh();
    PERFORM observe_expiry(target::timestamptz), observe_new_tables();
  WHEN 'copy groups' THEN  -- As the manual of 3.1 has it.
    IF g.first_period IS NOT NULL THEN RETURN false; END IF;
    target := 'r' || nextval('ids');
    PERFORM drop_views(), act('LOCK TABLE r, events'), refresh(), create_rollup(target, false);
    PERFORM act('INSERT INTO %s_pending TABLE r_stored; SELECT hll_refresh_rollup(%1$L); SELECT hll_drop_rollup(''r'')', target);
    PERFORM rename_rollup(target), create_views(), observe_restore();
  WHEN 'restore in place', 'restore anew' THEN
    PERFORM refresh_if(g.returned OR (g.shrunk AND (g.grown OR EXISTS (TABLE gained))));
    PERFORM restore(step = 'restore anew');
  END CASE;

  PERFORM observe(CASE WHEN step = 'attach again' THEN 'returned'
                       WHEN step ~ '^(missed|take up|truncate|drop|detach|attach)' THEN 'unseen' ELSE 'dml' END);
  RETURN true;
END $$;

CREATE FUNCTION take_any_step() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  -- A step is likelier until it has been taken once. So is the one that ends a contest, while there is one.
  choices text[] := ARRAY(SELECT name FROM steps, generate_series(1, weight * CASE
                            WHEN name NOT IN (TABLE tally) OR (name = 'rebuild, allow_fewer' AND EXISTS (TABLE contested)) THEN 8 ELSE 1 END)
                           ORDER BY name COLLATE "C");
  step text;
BEGIN
  LOOP
    step := pick(VARIADIC choices);
    PERFORM trace('-- ' || step);
    EXIT WHEN take(step);
  END LOOP;
  PERFORM verify(), note(step), note('read: ' || compare_routed(any_query('2020-01-26', 13, sketches, filter), any_zone())) FROM game;
  -- Later rows might be the restore's own, and would then hide such a change.
  PERFORM refresh_if((SELECT restored AND (shrunk OR regrouped) FROM game));
END $$;
