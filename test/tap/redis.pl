# Against a real Redis, on a private socket.

use strict;
use warnings;

use HllTest qw(hll_node query);
use IPC::Run qw(run start);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $node = hll_node('main');
my $directory = PostgreSQL::Test::Utils::tempdir_short();
my $socket = "$directory/redis";
my $server = start([ 'redis-server', '--port', 0, '--unixsocket', $socket, '--save', '', '--dir', $directory ],
	'>', "$directory/log");
END { $server->kill_kill if $server }
for (1 .. 600) { last if -S $socket; sleep 0.05 }

# With `input`, that is the command's last argument.
sub redis
{
	my ($command, $input) = @_;
	run([ 'redis-cli', '-s', $socket, '--raw', defined $input ? '-x' : (), @$command ],
		'<', \($input // ''), '>', \my $reply) or die "redis-cli failed";
	return substr $reply, 0, -1;
}

sub imported
{
	my ($key) = @_;
	return q{hll_from_redis('\x} . unpack('H*', redis([ 'GET', $key ])) . q{')};
}

sub export_to
{
	my ($key, $sketch) = @_;
	return redis([ 'SET', $key ], pack 'H*', query($node, "SELECT encode(hll_to_redis($sketch), 'hex')"));
}

sub built
{
	my ($low, $high) = @_;
	return "(SELECT hll_redis_agg('user:' || i) FROM generate_series($low, $high) i)";
}

redis([ 'PFADD', 'live' ]);
is(query($node, 'SELECT hll_count(' . imported('live') . ')'), 0, 'an empty key');

my $added = 0;
my %encodings;
for my $count (1, 2, 10, 100, 1000, 1500, 1700, 2000, 5000, 20000, 41000, 150000)
{
	while ($added < $count)
	{
		my $last = $count < $added + 5000 ? $count : $added + 5000;
		redis([ 'PFADD', 'live', map { "user:$_" } $added + 1 .. $last ]);
		$added = $last;
	}
	my ($imported, $built) = (imported('live'), built(1, $count));
	my $pfcount = redis([ 'PFCOUNT', 'live' ]);
	$encodings{ ord substr redis([ 'GET', 'live' ]), 4, 1 } = 1;
	is(query($node, "SELECT hll_count($imported), $imported = $built"),
		"$pfcount|t", "$count: the import counts as PFCOUNT, and hll_redis_agg matches PFADD");

	export_to('copy', $built);
	is(redis([ 'PFCOUNT', 'copy' ]), $pfcount, "$count: Redis counts the export alike");
	redis([ 'PFADD', 'copy', 'user:0' ]);
	is(query($node, 'SELECT ' . imported('copy') . ' = ' . built(0, $count)), 't', "$count: and can add to it");
}
is_deeply([ sort keys %encodings ], [ 0, 1 ], 'both encodings were met');

export_to('other', built(100000, 300000));
redis([ 'PFMERGE', 'merged', 'live', 'other' ]);
is(query($node, 'SELECT ' . imported('merged') . ' = (' . imported('live') . ' || ' . imported('other') . ')'),
	't', '|| matches PFMERGE');

done_testing();
