# Maintenance that ends with a refresh, erasures, and a change of options, beside each other and beside
# readers and writers.

setup { CALL afresh(); }
setup { CALL fill(); }

session a
step a_begin { BEGIN; }
step a_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM hll_follow_deletes(); }
step a_truncate { TRUNCATE day1; }
step a_erase { DELETE FROM day1 WHERE seconds = 2; }
step a_refresh { CALL refresh(); }
step a_follow { SELECT FROM hll_alter_rollup('daily', follow => '100 years'); }
step a_commit { COMMIT; }

session b
step b_begin { BEGIN; }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM hll_follow_deletes(); }
step b_truncate { TRUNCATE day2; }
step b_erase { DELETE FROM day2 WHERE seconds = 2; }
step b_refresh { CALL refresh(); }
step b_rebuild { SELECT FROM hll_rebuild_rollup('daily', keep_history => true); }
step b_verify { CALL verify(); }
step b_commit { COMMIT; }

session c
step doubt { CALL doubt(); }
step insert { SET lock_timeout = '30s'; CALL arrive(3); }
step forget { DELETE FROM log WHERE seconds = 2 AND day < day(3); }
step retire { DELETE FROM day3; }
step outwait_deadlock_timeout { SELECT FROM pg_sleep(1.3); }
step verify { CALL verify(); }

# A refresh that waits for a locked partition does not keep its turn.
permutation doubt a_begin a_truncate b_refresh a_refresh a_commit verify
permutation doubt a_begin a_truncate b_rebuild a_refresh a_commit verify
permutation a_begin a_truncate b_begin b_truncate a_refresh a_commit b_refresh b_commit verify

# Each needs the other's partition, so the one that finds the deadlock is left out. Neither transaction fails.
permutation doubt a_begin a_truncate b_begin b_truncate a_refresh outwait_deadlock_timeout b_refresh(*) b_commit a_commit verify

# Erasures of unrelated rows do not fail each other.
permutation a_serializable b_serializable a_erase b_erase a_commit b_commit forget verify
permutation retire a_serializable b_serializable a_erase b_erase a_commit b_commit forget verify

# A writer does not queue behind a change of options that waits for a reader.
permutation b_begin b_verify a_follow insert b_commit verify
