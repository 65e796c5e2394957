# The recipe of docs/scaling.md, on a coordinator and two shards.

use strict;
use warnings;

use HllTest qw(hll_node query sql_blocks);
use Test::More;

my %sql = map { $_->{label} => $_->{sql} } sql_blocks('docs/scaling.md');
my $coordinator = hll_node('coordinator');
my %shards = map { $_ => hll_node("shard$_") } 1, 2;

# Users appear on both shards.
my $events = <<'SQL';
SELECT date '2026-01-01' + i % 3 AS day, (i % 20011)::bigint AS user_id, i FROM generate_series(1, 90000) i
SQL
my $setup = $sql{'on the coordinator'};
for my $number (sort keys %shards)
{
	my $shard = $shards{$number};
	query($shard, $sql{'on each shard'} =~ s/SELECT 1 AS shard/SELECT $number AS shard/r);
	query($shard, "INSERT INTO events SELECT day, user_id FROM ($events) e WHERE i % 2 + 1 = $number");
	my ($host, $port) = ($shard->host, $shard->port);
	$setup =~ s/host 'shard$number', dbname 'analytics'/host '$host', port '$port', dbname 'postgres'/
	  or die "no server for shard $number";
}
query($coordinator, $setup);

my ($setting, $format2) = $sql{'across the shards'} =~ /^(SET .*?;)\s*(.*);\s*$/s;
my %builders = (2 => 'hll_agg(user_id)', 1 => 'hll_add_agg(hll_hash_bigint(user_id))');
for my $format (sort keys %builders)
{
	my $builder = $builders{$format};
	my $distributed = $format2 =~ s/\Qhll_agg(user_id)/$builder/r;
	my $plan = query($coordinator, "$setting EXPLAIN (ANALYZE, VERBOSE, COSTS OFF, TIMING OFF) $distributed");
	my @sent = $plan =~ /Remote SQL: SELECT shard, day, public\.hll_\w*agg\(.* GROUP BY/g;
	is(scalar @sent, 2, "format $format: each shard builds its own sketches") or diag $plan;
	is_deeply([ $plan =~ /Foreign Scan.*actual rows=(\d+)/g ], [ 3, 3 ], "format $format: and sends one for each day");
	is(query($coordinator, "$setting $distributed"),
		query($coordinator, "SELECT day, $builder FROM ($events) e GROUP BY day ORDER BY day"),
		"format $format: the bytes are those of one server");
}

$shards{2}->stop;
my ($status, $output, $error) = $coordinator->psql('postgres', "$setting $format2");
like($error, qr/could not connect to server "shard2"/, 'a stopped shard gives an error');
is($output, '', 'and no low count');

is(query($shards{1}, "SELECT count(*) FROM (@{[ $sql{'with Citus'} =~ s/;\s*$//r ]}) days"), 3,
	'the spelling for Citus is valid SQL');

done_testing();
