-- Seeded queries give the same rows and errors with and without roll-ups, in several zones and across
-- their clock changes. HLL_ROUTING_SEED and HLL_ROUTING_QUERIES ask for others, or more.
\set seed `echo ${HLL_ROUTING_SEED:-1}`
\set queries `echo ${HLL_ROUTING_QUERIES:-150}`
CREATE ROLE regress_owner;
CREATE SCHEMA routed AUTHORIZATION regress_owner;
SET ROLE regress_owner;
SET search_path = routed, public;
SET jit = off;
SET client_min_messages = warning;
SET TimeZone = 'UTC';
\set ECHO none
\i test/model/random.sql
\i test/model/queries.sql
SELECT setval('draws', :seed * 10000000::bigint) AS first \gset
\set ECHO all

-- Clocks changed in Lord Howe on October 3, 2010, in Sao Paulo at midnight on the 17th, and in New
-- York on November 7. St John's then went from the 7th back to the 6th.
CREATE TABLE arrivals AS
SELECT timestamptz '2010-10-01' + i * interval '6 minutes 30 seconds' AS at, nullif(i % 4, 3) AS kind, nullif(i % 997, 3) AS who, nullif(i % 89, 0) - 20 AS amount
  FROM generate_series(0, 8999) i
UNION ALL SELECT timestamptz '2010-11-07 02:00' + i * interval '30 seconds', i % 3, i, i FROM generate_series(0, 200) i
UNION ALL SELECT unnest('{NULL, NULL, 2999-01-01, 0999-01-01}'::timestamptz[]), 1, 1, 1;

-- With pending rows, a correction and history. Gives the share of queries that read the roll-up.
CREATE PROCEDURE try(type text, key text, queries int, filter text DEFAULT NULL, policy text DEFAULT NULL,
                     ids text DEFAULT 'hll_agg(who), count(DISTINCT who) AS people', share INOUT float8 DEFAULT NULL)
  LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CREATE TABLE events (at %s, kind int, who int, amount int)', type);
  INSERT INTO events SELECT * FROM arrivals WHERE coalesce(who, 1) % 50 <> 0;
  CREATE INDEX ON events (at);
  COMMIT;
  PERFORM hll_create_rollup('r', format(
    'SELECT %s AS period, kind, kind + 1 AS next, sum(amount) AS total, min(amount), max(amount), %s,
            count(*), count(*) FILTER (WHERE amount > 1000) AS large FROM events WHERE %s GROUP BY 1, 2, 3', key, ids, coalesce(filter, 'true')));
  DELETE FROM events WHERE at BETWEEN '2010-01-01' AND '2010-10-01 15:10';
  PERFORM hll_refresh_rollup('r');
  INSERT INTO events SELECT * FROM arrivals WHERE who % 50 = 0 AND at > '2010-10-02';
  UPDATE events SET kind = 0, who = 5000 WHERE who = 500;
  UPDATE events SET who = 5001 WHERE at > '2500-01-01';
  ANALYZE events, r_stored;
  IF policy IS NOT NULL THEN
    ALTER TABLE events ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    EXECUTE format('CREATE POLICY own ON events USING (%s)', policy);
  END IF;
  SELECT avg((compare_routed(any_query('2010-10-01', 40, true, filter), any_zone()) IN ('roll-up', 'both'))::int) INTO share
    FROM generate_series(1, queries);
  PERFORM hll_drop_rollup('r');
  DROP TABLE events;
END $$;
CALL try('timestamptz', $$date_trunc('hour', at, 'UTC')$$, :queries) \gset hours_
CALL try('timestamptz', $$(at AT TIME ZONE 'America/St_Johns')::date$$, :queries) \gset days_
CALL try('timestamp', $$date_bin('3 hours', at, '2000-01-01')$$, :queries, 'who % 7 <> 3') \gset bins_
CALL try('date', 'at', :queries, ids => 'hll_exact_agg(who)') \gset dates_
CALL try('timestamptz', $$date_trunc('hour', at, 'UTC')$$, :queries, 'who % 7 <> 3', 'kind <> 1') \gset policy_
CALL try('timestamptz', $$date_trunc('hour', at, 'UTC')$$, :queries, 'who % 7 <> 3',
         $$kind IN (SELECT generate_series(1, 2)) AND at > '2010-10-05'$$) \gset subquery_
-- Days fit few queries in other zones.
SELECT :hours_share > 0.5 AS hours, :days_share > 0.25 AS days, :bins_share > 0.35 AS bins, :dates_share > 0.6 AS dates,
       :policy_share > 0.4 AS policy, :subquery_share > 0.4 AS policy_with_subquery;

RESET ROLE;
DROP SCHEMA routed CASCADE;
DROP ROLE regress_owner;
