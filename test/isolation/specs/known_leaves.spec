# A connection keeps its list of the source's partitions. Whatever happens to them between two of its
# reads, the second must notice.

setup { CALL afresh(); }
setup { CALL fill(); }

session reader
step learn { DO $$ BEGIN FOR i IN 1 .. 3 LOOP PERFORM FROM daily; END LOOP; END $$; }
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; CALL verify(); }
step verify { CALL verify(); }
step own_change { BEGIN; ALTER TABLE day3 DISABLE TRIGGER USER; CALL arrive(3); CALL verify(); ROLLBACK; }
step status { SELECT status FROM hll_rollups(); }
step end { COMMIT; }

session ddl
step begin { BEGIN; }
step unseen { ALTER TABLE day3 DISABLE TRIGGER USER; CALL arrive(3); ALTER TABLE day3 ENABLE TRIGGER USER; }
step attach { CALL arrive(4, 'loaded'); ALTER TABLE events ATTACH PARTITION loaded FOR VALUES FROM (day(4)) TO (day(5)); }
step rewrite { ALTER TABLE day3 SET UNLOGGED; }
step nest { CREATE TABLE month PARTITION OF events FOR VALUES FROM (day(4)) TO (day(30)) PARTITION BY RANGE (day); }
step attach_below { CALL arrive(4, 'loaded'); ALTER TABLE month ATTACH PARTITION loaded DEFAULT; }
step refresh { CALL refresh(); }
step commit { COMMIT; }

permutation learn unseen verify
permutation learn attach verify
permutation learn status rewrite status
permutation nest learn attach_below verify
permutation learn own_change verify

# The change is under way during the reads that make the list.
permutation begin unseen learn commit verify
permutation begin attach learn commit verify

# An older snapshot keeps its own leaves, and the next transaction gets the new ones.
permutation learn repeatable unseen verify end verify
permutation learn repeatable unseen refresh verify end verify
