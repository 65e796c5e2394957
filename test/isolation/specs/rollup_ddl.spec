# Dropping, altering and locking a roll-up that is in use.

setup { CALL afresh(); }
setup { CALL fill(); }

session ddl
step begin { BEGIN; }
step drop { SELECT FROM hll_drop_rollup('daily'); }
step follow { SELECT FROM hll_alter_rollup('daily', follow => '100 years'); }
step no_history { SELECT FROM hll_alter_rollup('daily', history => false); }
step lock { LOCK TABLE daily, events; }
step repack { ALTER TABLE daily_stored SET UNLOGGED; ALTER TABLE daily_stored SET LOGGED; }
step commit { COMMIT; }
step rollback { ROLLBACK; }

session r
step r_begin { BEGIN; }
step refresh { CALL refresh(); }
step r_drop { SELECT FROM hll_drop_rollup('daily'); }
step r_no_security { SELECT FROM hll_alter_rollup('daily', row_security => false); }
step options { SELECT follow, history, row_security FROM hll_rollups(); }
step verify { CALL verify(); }
step r_commit { COMMIT; }

session w
step w_begin { BEGIN; }
step w_insert { CALL arrive(2); }
step w_insert_direct { CALL arrive(2, 'day2'); }
step w_delete { CALL on_both('DELETE FROM %s WHERE day = day(1)'); }
step w_commit { COMMIT; }

permutation begin drop refresh commit
permutation begin drop refresh rollback verify
permutation begin drop r_drop commit
permutation begin drop options commit
permutation r_begin refresh drop r_commit options
permutation begin drop w_insert commit options
permutation begin drop w_insert rollback verify

# Whoever is in a transaction can go on while the drop waits.
permutation w_begin w_insert drop w_insert w_commit options
permutation w_begin w_insert_direct drop w_insert_direct w_commit options
permutation r_begin verify drop verify r_commit options

# Neither of two changes is lost, and a writer who has waited goes by the new rule.
permutation begin follow r_no_security commit options
permutation begin follow refresh commit verify
permutation r_begin refresh follow r_commit verify options
permutation begin follow w_delete commit verify refresh verify
permutation w_begin w_insert follow w_insert w_commit verify refresh verify
permutation w_begin w_delete no_history w_commit verify refresh verify

# A migration may lock both first.
permutation w_begin w_insert begin lock w_insert w_commit commit verify
permutation w_begin w_insert_direct begin lock w_insert_direct w_commit commit verify

# pg_repack ends by moving rows under this lock, which hides them from any earlier snapshot. So does
# a rewrite.
permutation begin repack refresh commit verify
permutation begin repack verify commit
