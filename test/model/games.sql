-- Sets up a game, and groups its steps into transactions.

CREATE PROCEDURE begin_game(seed int, wanted int) LANGUAGE plpgsql AS $$
DECLARE
  listed int := (SELECT count(*) FROM games);
  g games := (SELECT games FROM games WHERE number = wanted);
  slot slots;
BEGIN
  PERFORM setval('draws', (seed * 1000::bigint + wanted) * 10000000), setval('ids', 1);
  IF wanted > listed THEN  -- A mixture of the listed ones.
    g := (SELECT games FROM games ORDER BY number OFFSET draw(listed) LIMIT 1);
    SELECT pick('plain', 'range', 'range', 'list', 'hash'), pick('none', '0', CASE WHEN g.time_key IS NULL THEN 'none' ELSE 'days' END),
           NOT one_in(8), pick(NULL, 'who % 6 <> 0'), NOT one_in(3)
      INTO g.layout, g.follow, g.history, g.filter, g.sketches;
  END IF;
  DROP SCHEMA IF EXISTS play CASCADE;
  CREATE SCHEMA play;
  TRUNCATE game, shadow, source_ids, history, corrected, contested, touched, gained, slots, parked;
  INSERT INTO game SELECT g.*;
  PERFORM trace(format('-- game %s: %s', wanted, g));

  PERFORM act('CREATE TABLE events (id bigint, at %s, kind int, who int, amount int, unread int, UNIQUE (id, at, kind, who)) %s',
              g.time_type, 'PARTITION BY ' || CASE g.layout WHEN 'range' THEN 'RANGE (at)' WHEN 'list' THEN 'LIST (kind)'
                                                            WHEN 'hash' THEN 'HASH (who)' END);
  INSERT INTO slots
  SELECT 'p' || i, format('FOR VALUES FROM (%L) TO (%L)', day, day + 3), format('at >= %L AND at < %L', day, day + 3)
    FROM generate_series(0, 3) i, LATERAL (SELECT date '2020-01-26' + 3 * i) d(day) WHERE g.layout = 'range'
  UNION ALL
  SELECT 'p' || i, format('FOR VALUES IN (%s)', i), 'kind = ' || i FROM generate_series(0, 2) i WHERE g.layout = 'list'
  UNION ALL
  SELECT 'p' || i, format('FOR VALUES WITH (MODULUS 3, REMAINDER %s)', i),
         format('satisfies_hash_partition(''events''::regclass, 3, %s, who)', i)
    FROM generate_series(0, 2) i WHERE g.layout = 'hash';
  IF g.layout IN ('range', 'list') THEN PERFORM act('CREATE TABLE rest PARTITION OF events DEFAULT'); END IF;
  FOR slot IN SELECT * FROM slots ORDER BY name LOOP
    PERFORM create_partition(slot), attach(slot);
  END LOOP;

  PERFORM act('INSERT INTO events SELECT * FROM %s', new_rows(80));
  UPDATE game SET grown = one_in(3);
  PERFORM create_rollup('r', fill => NOT (SELECT grown FROM game));
  UPDATE game SET blind = grown;
  PERFORM create_views(), observe('unseen'), verify(), trace('COMMIT; BEGIN;');
END $$;

CREATE PROCEDURE play(length int) LANGUAGE plpgsql AS $$
DECLARE
  undo boolean;
BEGIN
  FOR turn IN 1..length LOOP
    IF one_in(8) THEN
      undo := NOT one_in(3);
      BEGIN
        PERFORM trace('SAVEPOINT s;');
        PERFORM take_any_step() FROM generate_series(0, draw(2));
        IF undo THEN RAISE SQLSTATE 'UNDO0'; END IF;
        PERFORM trace('RELEASE s;'), note('savepoint released');
      EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
        PERFORM trace('ROLLBACK TO s; RELEASE s;'), verify(), note('savepoint rolled back');
      END;
    ELSE
      PERFORM take_any_step();
    END IF;

    IF turn < length AND one_in(3) THEN
      PERFORM note('transaction goes on');
    ELSIF one_in(20) THEN
      ROLLBACK;
      PERFORM trace('ROLLBACK; BEGIN;'), verify(), note('transaction rolled back');
    ELSE
      UPDATE game SET erasing = false;
      DELETE FROM touched;
      COMMIT;
      PERFORM trace('COMMIT; BEGIN;');
      IF one_in(4) THEN PERFORM verify(); END IF;
    END IF;
  END LOOP;
END $$;

-- The client copies these in, which PL/pgSQL cannot do without privileges on the server.
CREATE FUNCTION rows_to_copy() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  source text := new_rows(20);
BEGIN
  PERFORM trace(format('INSERT INTO events SELECT * FROM %s; -- by COPY', source));
  RETURN QUERY EXECUTE format('SELECT btrim(new_rows::text, ''()'') FROM %s', source);
END $$;
