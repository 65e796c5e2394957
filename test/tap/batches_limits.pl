# The batch node's memory beside the stock plan's, and its paths beside another extension's.

use strict;
use warnings;

use HllTest qw(hll_node query);
use Test::More;

my $node = hll_node('main', conf => [ 'jit = off', 'max_parallel_workers_per_gather = 0', 'max_locks_per_transaction = 256' ]);
query($node, <<'SQL');
CREATE TABLE numbers AS SELECT i, i % 3 AS g FROM generate_series(1, 3000) i;
CREATE TABLE audience AS SELECT array_agg(i::bigint * 7) AS ids, repeat('x', 2000000) AS letters FROM generate_series(1, 200000) i;
ANALYZE;
SQL

my $grouped = 'SELECT g, hll_count_distinct(i) FROM numbers GROUP BY g';
for my $case ([ 'before', q{LOAD 'wrapping_hook'; LOAD 'hll'}, 0 ], [ 'after', q{LOAD 'hll'; LOAD 'wrapping_hook'}, 1 ])
{
	my ($order, $load, $is_batched) = @$case;
	my @rows = sort split /\n/, query($node, "$load; $grouped");
	is("@rows", '0|1000 1|1000 2|1000 |', "the row from a hook that runs $order ours is kept");
	is(scalar(query($node, "$load; EXPLAIN $grouped") =~ /HllBatchAggregate/) + 0, $is_batched, 'batches run only under its node');
}

# The most private memory that a new connection has held by the query's end, and the result.
sub peak_of
{
	my ($sql, $batching) = @_;
	my @lines = split /\n/, query($node, <<"SQL");
SET hll.enable_batching = $batching;
$sql;
SELECT substring(status FROM 'VmHWM:\\s*(\\d+)')::int - substring(status FROM 'RssShmem:\\s*(\\d+)')::int
  FROM pg_read_file('/proc/self/status') status
SQL
	return (pop @lines, join ' ', sort @lines);
}

sub keeps_to_stock_memory
{
	my ($name, $sql) = @_;
	my ($ours, $result) = peak_of($sql, 'on');
	my ($stock, $expected) = peak_of($sql, 'off');
	like(query($node, "EXPLAIN $sql"), qr/HllBatchAggregate/, "$name: runs in batches");
	is($result, $expected, "$name: gives the stock plan's result");
	cmp_ok($ours, '<', $stock + 12_000, "$name: takes about the stock plan's memory");
	return;
}

# In each, a stretch of rows late in the table makes 2 MB a row.
my $late = 'i BETWEEN 2221 AND 2300';
my $large = "repeat('x', ($late)::int * 2000000)";
my $toasted = '(SELECT letters FROM audience)';
my %cases = (
	'garbage in the interpreter' => "hll_count_distinct(i) FILTER (WHERE $late AND i = ANY ((SELECT ids FROM audience)::bigint[])) FROM numbers",
	'garbage in a call' => "hll_count_distinct(strpos($toasted, i::text)) FILTER (WHERE $late) FROM numbers",
	'garbage in an aggregate' => "hll_count_distinct(i), length(max(CASE WHEN i = 1 THEN $toasted ELSE 'a' END)) FROM numbers WHERE i < 90",
	'expanded arrays' => "hll_count_distinct(cardinality(array_fill(i, '{5000}') || i)) FROM numbers",
	'large arguments' => "hll_count_distinct($large) FROM numbers",
	'large keys' => "hll_count_distinct(i) FROM numbers GROUP BY $large",
	'large values within a condition' => "hll_count_distinct(i) FROM numbers WHERE length($large) > 0",
	'one TOASTed value in every row' => "hll_count_distinct($toasted) FILTER (WHERE $late) FROM numbers");
keeps_to_stock_memory($_, "SELECT $cases{$_}") for sort keys %cases;

# The page faults of a query's second run in a new connection.
sub faults_of
{
	my ($sql, $batching) = @_;
	my $faults = q{SELECT split_part(substring(pg_read_file('/proc/self/stat') FROM '\) (.*)'), ' ', 8)};
	my @lines = split /\n/, query($node, "SET hll.enable_batching = $batching; $sql; $faults; $sql; $faults");
	return $lines[3] - $lines[1];
}

query($node, <<'SQL');
CREATE TABLE documents AS SELECT i, repeat(md5((i % 10)::text), 300) AS body, s
  FROM generate_series(1, 2000) i, (SELECT hll_agg(n) AS s FROM generate_series(1, 50000) n) built;
ANALYZE documents;
SQL
for my $sql (
	'SELECT #hll_union_agg(s) FROM documents',
	'SELECT hll_count_distinct(body) FROM documents',
	'SELECT hll_count_distinct(repeat(body, 6)) FROM documents')
{
	like(query($node, "EXPLAIN $sql"), qr/HllBatchAggregate/, "$sql: runs in batches");
	cmp_ok(faults_of($sql, 'on'), '<', faults_of($sql, 'off') + 300, "$sql: keeps its memory from batch to batch");
}

query($node, <<'SQL');
CREATE TABLE parts (k int, ts timestamptz, a int, b text, c int) PARTITION BY LIST (k);
SELECT format('CREATE TABLE part_%s PARTITION OF parts FOR VALUES IN (%1$s)', k) FROM generate_series(0, 599) k \gexec
INSERT INTO parts SELECT i % 600, timestamptz '2026-01-01' + i * interval '1 hour', i, i % 5, i % 7 FROM generate_series(1, 30000) i;
ANALYZE parts;
SQL
keeps_to_stock_memory('600 partitions',
	q{SELECT hll_count_distinct(a) FROM parts WHERE c + 1 > 1 AND b <> '1' AND upper(b) < '9' GROUP BY date_trunc('year', ts), lower(b)});

done_testing();
