# hll_analyze beside other connections, and through a dump and a crash.

use strict;
use warnings;

use HllTest qw(hll_node query error_of restore_into);
use Test::More;

my $node = hll_node('main', conf => [ 'autovacuum = off', 'lock_timeout = 10s' ]);
query($node, <<'SQL');
CREATE TABLE t (part int, v int, mine int) PARTITION BY LIST (part);
CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1) WITH (fillfactor = 50);
CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2) WITH (fillfactor = 50);
INSERT INTO t SELECT 1 + i % 2, i / 2 % 10, i FROM generate_series(1, 2000) i;
ALTER TABLE t ALTER mine SET (n_distinct_inherited = 42);
VACUUM ANALYZE t;
SQL
my $analyze = q{SELECT new_distinct, tables_scanned FROM hll_analyze('t', '{v}', keep_in => 'kept')};
is(query($node, $analyze), '10|2', 'the first run scans everything');

my $other = $node->background_psql('postgres');
$other->query_safe('SELECT 1');
is(query($node, $analyze), '10|0', 'an open connection alone causes no scan');
$other->query_safe('UPDATE t1 SET v = 100 WHERE mine = 2');
is(query($node, $analyze), '11|1', 'its update in place is seen at once');
$other->query_safe('UPDATE t1 SET v = 101 WHERE mine = 4; VACUUM t1');
is(query($node, $analyze), '12|1', 'also after VACUUM');

$other->query_safe('BEGIN; UPDATE t2 SET v = 102 WHERE mine = 1');
is(query($node, $analyze), '12|1', 'a writer does not block it, and is not counted yet');
$other->query_safe('COMMIT');
is(query($node, $analyze), '13|1', 'a commit after the scan is seen');

$other->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 FROM t LIMIT 1');
query($node, 'UPDATE t2 SET v = 103 WHERE mine = 3');
is($other->query_safe($analyze), '14|1', 'like ANALYZE, it looks past an old snapshot');
$other->query_safe(q{SELECT count(*) FROM hll_correlations('t')});
is(query($node, 'INSERT INTO t VALUES (1, 0, 0); SELECT count(*) FROM t'), 2001, 'its locks block no read or write');
$other->query_safe('COMMIT');
is(query($node, $analyze), '14|1', 'and what it scanned is trusted later');
$other->quit;

my $plans = error_of($node, <<'SQL');
CREATE TABLE plain AS TABLE t;
LOAD 'auto_explain';
SET auto_explain.log_min_duration = 0; SET auto_explain.log_nested_statements = on;
SET auto_explain.log_analyze = on; SET auto_explain.log_level = notice;
SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
SELECT hll_analyze('plain');
SQL
is(scalar(() = $plans =~ /Workers Launched: [1-9]/g), 1, 'a table is scanned once, with workers');

# With so small a sample ANALYZE misses the rare values.
query($node, <<"SQL");
INSERT INTO t SELECT 1, CASE WHEN i % 450 = 0 THEN -i ELSE 0 END FROM generate_series(1, 90000) i;
SET default_statistics_target = 1; $analyze
SQL
restore_into($node, 'postgres', $node, 'restored');
my $options = <<'SQL';
SELECT string_agg(option, ' ' ORDER BY attnum) FROM pg_attribute, unnest(attoptions) option
 WHERE attrelid = 't'::regclass AND option LIKE 'n_distinct%'
SQL
is(query($node, $options, 'restored'), 'n_distinct_inherited=214e000 n_distinct_inherited=42', 'a restore brings the pins');
is(query($node, "SELECT FROM hll_analyze_reset('t') OFFSET 1; $options", 'restored'),
	'n_distinct_inherited=42', 'a reset there removes only what hll_analyze set');

query($node, "VACUUM t; $analyze");
is(query($node, $analyze), '214|0', 'the sketches are up to date');
query($node, 'CREATE DATABASE cloned TEMPLATE postgres', 'restored');
is(query($node, $analyze, $_), '214|2', "they prove nothing in a $_ database") for qw(restored cloned);

$node->stop('immediate');
$node->start;
is(query($node, $analyze), '214|2', 'nor after a crash');

query($node, <<'SQL');
CREATE TABLE slow AS SELECT a, a AS b FROM generate_series(1, 9) i, array_fill(i * 1e9000, ARRAY[1000000]) a
SQL
like(error_of($node, "SET statement_timeout = 200; SELECT $_('slow')"), qr/statement timeout/, "$_ can be cancelled")
  for qw(hll_analyze hll_correlations);

done_testing();
