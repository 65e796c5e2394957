# A reader sees what its snapshot sees of the events, however old that or its plan is.

setup { CALL afresh(); }
setup { CALL fill(); }

session r
setup
{
  DEALLOCATE ALL;
  SET plan_cache_mode = force_generic_plan;
  PREPARE totals(int) AS
    SELECT sum(plays) AS plays, sum(seconds) AS seconds, (SELECT count(*) || ' and ' || sum(seconds) FROM log WHERE day >= day($1)) AS logged
      FROM daily WHERE day >= day($1);
}
step committed { BEGIN ISOLATION LEVEL READ COMMITTED; CALL verify(); }
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; CALL verify(); }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; CALL verify(); }
# This one holds no lock on the source, so DDL can pass it.
step unlocked { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM log LIMIT 0; }
step verify { CALL verify(); }
step verify_second { CALL verify('second'); }
step execute { EXECUTE totals(1); }
step own_insert { CALL arrive(3); }
step own_refresh { CALL refresh(); }
step declare { BEGIN; DECLARE groups SCROLL CURSOR WITH HOLD FOR SELECT day - day(0) AS day, os, plays, seconds FROM daily ORDER BY 1, 2; }
step fetch_two { FETCH 2 FROM groups; }
step fetch_rest { FETCH ALL FROM groups; }
step close { CLOSE groups; }
step commit { COMMIT; }

session w
step doubt { CALL doubt(); }
step change
{
  CALL arrive(2);
  CALL on_both($$UPDATE %s SET os = 'tv' WHERE day = day(2) AND os = 'ios'$$);
  DELETE FROM events WHERE day = day(1);
}
step refresh { CALL refresh(); }
step rebuild { SELECT hll_rebuild_rollup('daily', 'day > day(1)'); }
step vacuum { VACUUM daily_stored, daily_pending, daily_state; }
step truncate { TRUNCATE day2; }
step rewrite { ALTER TABLE events ADD extra float8 DEFAULT random(); }
step drop { DROP TABLE day2; }
step attach { CALL arrive(4, 'loaded'); ALTER TABLE events ATTACH PARTITION loaded FOR VALUES FROM (day(4)) TO (day(5)); }
step drop_attached { DROP TABLE loaded; }
step unseen { ALTER TABLE day2 DISABLE TRIGGER USER; CALL arrive(2); }
step replace { CREATE OR REPLACE FUNCTION label(os text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT upper(os)'; }
step create { SELECT hll_create_rollup('second', query_over('events')); }

permutation committed change verify refresh verify commit
permutation repeatable change verify refresh rebuild vacuum verify own_insert verify commit verify
permutation doubt serializable change verify refresh rebuild vacuum verify commit verify

permutation unlocked truncate refresh verify commit verify
permutation doubt unlocked truncate refresh verify commit verify
permutation doubt unlocked rewrite refresh verify commit verify
permutation doubt unlocked drop refresh verify commit verify
permutation doubt unlocked attach refresh verify commit verify
permutation unlocked unseen refresh verify commit verify
permutation unlocked replace refresh verify commit verify
permutation unlocked create verify_second commit verify_second

# The snapshot has the new partition, but neither its history nor, by now, its rows.
permutation attach unlocked refresh drop_attached verify commit verify

# One plan serves whether the groups are stored, pending or in doubt.
permutation refresh execute change execute refresh execute attach execute unseen execute refresh truncate execute
permutation execute repeatable change refresh execute commit execute

# A cursor keeps its snapshot, also past its own transaction's writes.
permutation doubt declare fetch_two change refresh vacuum fetch_rest close commit
permutation doubt declare change refresh own_insert own_refresh commit fetch_rest close
permutation doubt declare attach refresh fetch_rest close commit
