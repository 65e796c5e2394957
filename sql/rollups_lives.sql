-- Seeded lives of a table, with retention, reloads, late events, moves and swaps. After every step each
-- roll-up must show the events that have really happened, whether it is refreshed after each step or not.
--
-- The environment can ask for more, and a trace prints each statement:
--   HLL_MODEL_SEED=7 HLL_MODEL_LENGTH=60 HLL_MODEL_TRACE=on make test-sql
\set seed `echo ${HLL_MODEL_SEED:-1}`
\set length `echo ${HLL_MODEL_LENGTH:-16}`
\i test/model/setup.sql
SET hll.auto_refresh = off;

-- After a failure the truth is out of step, so the first one ends the test.
\set ON_ERROR_STOP on
\set ECHO none
\i test/model/random.sql
\i test/model/lives.sql
SELECT format('CALL begin_life(%s, %s, %L, %L, %L)', :seed, row_number() OVER (), layout, follow, arrivals), format('CALL live(%s)', :length)
  FROM (VALUES ('plain', NULL, 'reloads'), ('range', NULL, 'reloads'), ('children', NULL, 'reloads'), ('range', '100 years', 'reloads'),
               ('plain', NULL, 'late'), ('range', NULL, 'late'), ('plain', '0', 'late'), ('range', '0', 'late'))
       lives(layout, follow, arrivals) \gexec
\set ECHO all

-- Everything has happened. The steps on shards are taken in test/tap/shards.pl.
SELECT name AS never_taken FROM life_steps WHERE suits <> '^shards' EXCEPT TABLE tally;
SELECT DISTINCT what COLLATE "C" AS statuses FROM tally WHERE what ~ '^(eager|lazy) ' ORDER BY 1;

RESET ROLE;
DROP OWNED BY regress_model_owner CASCADE;
DROP ROLE regress_model_owner;
