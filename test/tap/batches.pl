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

# The table is too long to finish, and the rows that it rejects never leave the scan.
query($node, q{CREATE TABLE slow AS SELECT 1e131071 AS big FROM generate_series(1, 200000)});
like(error_of($node, "SET statement_timeout = 200; SELECT hll_agg(big) FROM slow WHERE hll_count(hll_of(array_fill(big, '{999}'))) = 0"),
	qr/statement timeout/, 'it can be cancelled');
like(error_of($node, "SET temp_file_limit = '16kB'; $spilling"), qr/temp_file_limit/, 'it keeps to temp_file_limit');
is(query($node, 'SELECT count(*) FROM pg_ls_tmpdir()'), 0, 'and leaves no file behind');

done_testing();
