-- Seeded games of DML, partition DDL, disabled triggers, refreshes, rebuilds, changes and restores.
-- After every step the roll-up must equal its query over the table, plus the history that an oracle keeps.
-- rollups_lives.sql is about reloads.
--
-- The environment can ask for more. Games beyond those listed below mix their options, and a trace
-- prints each statement:
--   HLL_MODEL_SEED=7 HLL_MODEL_LENGTH=200 HLL_MODEL_LAST_GAME=40 make test-sql
--   HLL_MODEL_SEED=7 HLL_MODEL_LENGTH=200 HLL_MODEL_GAME=23 HLL_MODEL_LAST_GAME=23 HLL_MODEL_TRACE=on make test-sql
\set seed `echo ${HLL_MODEL_SEED:-1}`
\set length `echo ${HLL_MODEL_LENGTH:-40}`
\set game `echo ${HLL_MODEL_GAME:-1}`
\set last_game `echo ${HLL_MODEL_LAST_GAME:-10}`
\i test/model/setup.sql

-- Range partitions are three days wide. Without sketches, min or max, an update needs no recount.
CREATE TABLE games (number int, layout text, time_type text, time_key text, follow text, history boolean,
                    filter text, sketches boolean);
INSERT INTO games VALUES
  (1, 'plain', 'timestamptz', $$(at AT TIME ZONE 'UTC')::date$$, 'none', true, NULL, true),
  (2, 'range', 'timestamptz', $$(at AT TIME ZONE 'UTC')::date$$, 'days', true, 'who % 6 <> 0', true),
  (3, 'range', 'date', $$date_trunc('month', at::timestamp)$$, 'none', true, NULL, true),
  (4, 'range', 'timestamptz', $$date_trunc('day', at, 'Asia/Tokyo')$$, '0', true, NULL, false),
  (5, 'range', 'timestamptz', $$date_trunc('week', at, 'UTC')$$, 'days', true, NULL, false),
  (6, 'range', 'date', NULL, 'none', true, 'who % 6 <> 0', true),
  (7, 'hash', 'date', 'at', 'days', true, NULL, true),
  (8, 'list', 'timestamptz', $$date_trunc('hour', at, 'UTC')$$, 'none', true, 'who % 6 <> 0', false),
  (9, 'range', 'date', 'at', 'none', false, NULL, true),
  (10, 'plain', 'timestamptz', NULL, '0', true, NULL, true);

-- After a failure the oracle is out of step, so the first one ends the test.
\set ON_ERROR_STOP on
\set ECHO none
\i test/model/random.sql
\i test/model/queries.sql
\i test/model/oracle.sql
\i test/model/steps.sql
\i test/model/games.sql
\i test/model/play.sql
\set ECHO all

-- Everything has happened.
SELECT name AS never_taken FROM steps EXCEPT TABLE tally;
-- Some games' keys fit few queries, and much is in doubt after most steps.
SELECT avg((what <> 'read: not routed')::int) > 0.35 AS many_routed, avg((what IN ('read: roll-up', 'read: both'))::int) > 0.08 AS often_used
  FROM tally WHERE what ~ '^read';
SELECT avg((what = 'history: checked')::int) > 0.6 AS history_mostly_checked FROM tally WHERE what ~ '^history';
SELECT DISTINCT what COLLATE "C" AS also FROM tally WHERE what NOT IN (SELECT name FROM steps) AND what !~ '^(read|history)' ORDER BY 1;

RESET ROLE;
DROP OWNED BY regress_model_owner CASCADE;
DROP ROLE regress_model_owner;
