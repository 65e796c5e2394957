# The batch node beside other connections, on a standby, and when cancelled.

use strict;
use warnings;

use HllTest qw(hll_node query error_of);
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = hll_node('main', allows_streaming => 1, conf => ['autovacuum = off']);
query($node, 'CREATE TABLE t AS SELECT i AS id, i % 2 AS side FROM generate_series(1, 1000) i');
my $count = 'SELECT hll_count_distinct(id), count(*) FROM t';
like(query($node, "EXPLAIN $count"), qr/HllBatchAggregate/, 'the node is chosen');

my $other = $node->background_psql('postgres', on_error_stop => 0);
$other->query_safe('BEGIN; INSERT INTO t VALUES (0, 0); DELETE FROM t WHERE id > 900');
is(query($node, $count), '1000|1000', "another's uncommitted changes are unseen");
is($other->query_safe($count), '901|901', 'and its own are seen');
$other->query_safe("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; $count");
query($node, 'DELETE FROM t WHERE id = 0; VACUUM t');
is($other->query_safe("$count; COMMIT"), '901|901', 'an old snapshot keeps its rows');

# Write skew, with the second read before or after the first write.
for my $order ('read first', 'write first')
{
	my $read = 'SELECT hll_count_distinct(id) FROM t WHERE side =';
	$other->query_safe("BEGIN ISOLATION LEVEL SERIALIZABLE; " . ($order eq 'read first' ? "$read 0" : 'SELECT 1'));
	query($node, "BEGIN ISOLATION LEVEL SERIALIZABLE; $read 1; INSERT INTO t VALUES (1, 0); COMMIT");
	$other->query("$read 0; INSERT INTO t VALUES (1, 1); COMMIT;");
	like($other->{stderr}, qr/could not serialize access/, "SERIALIZABLE sees the conflict: $order");
	$other->{stderr} = '';
}

# The same through an index, on all-visible pages. Each deletes a row that only the other has read.
query($node, 'CREATE TABLE indexed AS SELECT i AS id, i AS who FROM generate_series(1, 100000) i; CREATE INDEX ON indexed (id)');
query($node, 'VACUUM ANALYZE indexed');
my $range = 'SELECT hll_count_distinct(who) FROM indexed WHERE id BETWEEN';
like(query($node, "EXPLAIN $range 1 AND 99"), qr/Reads: pages.*Index Scan/s, 'an index scan is read by pages');
$other->query_safe("BEGIN ISOLATION LEVEL SERIALIZABLE; $range 1 AND 2");
query($node, "BEGIN ISOLATION LEVEL SERIALIZABLE; $range 90001 AND 90002; DELETE FROM indexed WHERE id = 2; COMMIT");
$other->query('DELETE FROM indexed WHERE id = 90002; COMMIT;');
like($other->{stderr}, qr/could not serialize access/, 'SERIALIZABLE sees the conflict there too');
$other->{stderr} = '';

# A row that changes under an UPDATE is checked again, subquery and all.
query($node, 'CREATE TABLE totals AS SELECT 0 AS side, 0::bigint AS users');
$other->query_safe('BEGIN; UPDATE totals SET side = 1');
my $waiter = $node->background_psql('postgres');
$waiter->query_until(qr/sent/, "\\echo sent\nUPDATE totals SET users = (SELECT hll_count_distinct(id) + min(id) FROM t WHERE t.side = totals.side);\n");
$node->poll_query_until('postgres', 'SELECT count(*) = 1 FROM pg_locks WHERE NOT granted') or die 'no wait';
$other->query_safe('COMMIT');
is($waiter->query_safe('TABLE totals'), '1|451', 'a rechecked row gets its own count');
$_->quit for $other, $waiter;

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
my $spilling = "SET work_mem = '64kB'; SELECT sum(n) FROM (SELECT hll_count_distinct(side) AS n FROM t, generate_series(1, 9) i GROUP BY id, i) g";
is(query($standby, "$count; $spilling"), "900|902\n8109", 'a standby runs it, and spills');

# PostgreSQL looks for a cancel request once a page, and these functions never. So with all rows on
# one page, only the node can stop the count. It would not take them if they were volatile.
query($node, <<'SQL');
CREATE FUNCTION cancel(int) RETURNS boolean LANGUAGE internal IMMUTABLE STRICT AS 'pg_cancel_backend';
CREATE FUNCTION tick(regclass) RETURNS bigint LANGUAGE internal IMMUTABLE STRICT AS 'nextval_oid';
CREATE SEQUENCE ticks;
CREATE TABLE page (pid int, counter regclass, line int);
SQL
for my $case (
	[ 'a function call', 'cancel(pid) AND tick(counter) > 0', 0 ],
	[ 'an interpreted expression', '(ARRAY[CASE WHEN tick(counter) = 50 THEN cancel(pid) END, line > 0])[1]', 50 ])
{
	my ($what, $condition, $ticks) = @$case;
	my $cancelled = "SELECT hll_count_distinct(pid) FROM page WHERE $condition";
	my (undef, $plan, $error) = $node->psql('postgres', <<"SQL");
TRUNCATE page; ALTER SEQUENCE ticks RESTART;
INSERT INTO page SELECT pg_backend_pid(), 'ticks', generate_series(1, 100);
EXPLAIN $cancelled;
$cancelled;
SQL
	like($plan, qr/HllBatchAggregate/, "the node is chosen for $what");
	like($error, qr/canceling statement due to user request/, 'and is cancelled');
	is(query($node, q{SELECT nextval('ticks') - 1}), $ticks, 'before it evaluates anything more');
}

like(error_of($node, "SET temp_file_limit = '16kB'; $spilling"), qr/temp_file_limit/, 'it keeps to temp_file_limit');
is(query($node, 'SELECT count(*) FROM pg_ls_tmpdir()'), 0, 'and leaves no file behind');

done_testing();
