# pg_repack shrinks a stored table that has bloated, while the roll-up is in use.

use strict;
use warnings;

use HllTest qw(new_node query);
use PostgreSQL::Test::Utils;
use Rollups qw(events_sql eventually oracle_sql $DAILY);
use Test::More;

# A vacuum would shrink the table too.
my $node = new_node('main', conf => ['autovacuum = off']);
query($node, q{SELECT name FROM pg_available_extensions WHERE name = 'pg_repack'}) or plan skip_all => 'pg_repack is not available';

# Day 1 is history.
my $schema = 'CREATE EXTENSION hll;' . events_sql() . <<"SQL" . oracle_sql(daily => $DAILY =~ s/events/log/r);
SELECT hll_create_rollup('daily', '$DAILY');
CALL arrive(6000, 1, 4);
SELECT hll_refresh_rollup('daily');
DROP TABLE day1;
SQL

sub is_repacked
{
	my ($database) = @_;
	$database->as_superuser('CREATE EXTENSION pg_repack');
	$database->refresh;
	$database->run('CREATE TABLE finished ()');
	my $session = $database->session;
	$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM log LIMIT 0');
	$database->run(q{CALL arrive(9, 2, 4); SELECT hll_refresh_rollup('daily');} x 250);
	$session->quit;
	my $file = q{SELECT pg_relation_filenode('daily_stored'), pg_relation_size('daily_stored')};
	my ($old_file, $bloated) = split /\|/, $database->run($file);

	# They end with an error, once told to.
	my $finish = $database->start_clients(<<'SQL', '--client=2', '--transactions=100000', '--rate=150');
CALL arrive(9, 2, 4);
SELECT hll_refresh_rollup('daily');
DO $$ BEGIN IF EXISTS (TABLE wrong) THEN RAISE 'wrong'; ELSIF EXISTS (TABLE finished) THEN RAISE 'finished'; END IF; END $$;
SQL
	my $last = $database->run('SELECT last_value FROM ids');
	ok(eventually(sub { $database->run('SELECT last_value FROM ids') > $last }), 'writers and refreshes are under way');
	my (undef, $messages) = run_command([ 'pg_repack', '--table=daily_stored', '--host', $node->host, '--port', $node->port, $database->{name} ]);
	is($messages =~ s/\nNOTICE: Waiting for .*//gr, 'INFO: repacking table "public.daily_stored"', 'pg_repack takes the table');
	my ($new_file, $size) = split /\|/, $database->run($file);
	$database->run('INSERT INTO finished DEFAULT VALUES');
	is(join(' ', $finish->() =~ /(?:ERROR|WARNING): +(.*)/g), 'finished finished', 'no client fails or meets a wrong group');

	isnt($new_file, $old_file, 'it is rewritten');
	note "$bloated bytes became $size";
	cmp_ok($size, '<', $bloated, 'and smaller');
	is($database->run('SET hll.auto_refresh = off; SELECT status FROM hll_rollups()'), 'current', 'the roll-up is current');
	return $database->agrees_across_refresh('and right');
}

subtest 'a new roll-up' => sub {
	my $database = Rollups->create($node, 'recent');
	$database->run($schema);
	is_repacked($database);
};

subtest 'one that version 3.1 made' => sub {
	my $prefix = $ENV{HLL_RELEASE_3_1_PREFIX} or plan skip_all => 'release 3.1 is not available';
	my $old = Rollups->create(new_node('old', install_path => $prefix), 'converted');
	$old->run($schema);
	is_repacked(Rollups->create($node, 'converted')->restore($old->dump_file));
};

done_testing();
