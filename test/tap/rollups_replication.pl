# Roll-ups on a logical subscriber: of a replicated source, and replicated themselves.

use strict;
use warnings;

use HllTest qw(new_node);
use Rollups qw(events_sql oracle_sql $DAILY);
use Test::More;

my @settings = ('wal_retrieve_retry_interval = 50ms', 'max_prepared_transactions = 2', 'logical_decoding_work_mem = 64kB');
my $publisher = new_node('publisher', allows_streaming => 'logical', conf => \@settings);
my $subscriber = new_node('subscriber', conf => \@settings);

sub database_on
{
	my ($node, $name, $options) = @_;
	my $database = Rollups->create($node, $name);
	$database->run('CREATE EXTENSION hll;' . events_sql()
		  . "SELECT hll_create_rollup('daily', '$DAILY'@{[ $options // '' ]});"
		  . oracle_sql(daily => $DAILY =~ s/events/log/r));
	$database->refresh;
	return $database;
}

# Only a superuser may subscribe.
sub subscribe
{
	my ($from, $to, $tables, $options) = @_;
	my $name = $to->{name};
	$from->run("CREATE PUBLICATION $name FOR TABLE $tables") if defined $tables;
	$to->as_superuser("CREATE SUBSCRIPTION $name CONNECTION \$\$@{[ $publisher->connstr($from->{name}) ]}\$\$ PUBLICATION $name " . ($options // ''));
	$subscriber->wait_for_subscription_sync($publisher, $name, $name);
	return sub {
		$from->run($_[0]);
		$publisher->wait_for_catchup($name);
	};
}

my $pending = 'SELECT count(*), sum(hll_events) FROM daily_pending';

my %routes = (
	partitions => [ 'log, events', '' ],
	streamed_root => [ 'log, events WITH (publish_via_partition_root)', 'WITH (streaming = on, binary = on)' ]);
for my $route (sort keys %routes)
{
	subtest "the source, as $route" => sub {
		my ($from, $to) = map { database_on($_, $route) } $publisher, $subscriber;
		$from->run('CALL arrive(3000, 1, 4)');
		my $publish = subscribe($from, $to, @{ $routes{$route} });
		is($to->run($pending), '12|3000', 'the initial copy writes one pending row for each group');
		$to->agrees_across_refresh('the initial copy');

		$publish->('CALL arrive(3000, 1, 4)');
		is($to->run($pending), '12|3000', 'so does a transaction that is applied');
		$to->agrees_across_refresh('inserts');

		$publish->('BEGIN; CALL arrive(900, 3, 4); SAVEPOINT s; CALL arrive(2000, 3, 4); ROLLBACK TO s; CALL arrive(9, 3, 4); COMMIT');
		$to->agrees('a subtransaction that is undone');
		$publish->(q{CALL correct($$os = 'tv', user_id = 0 WHERE day = day(3) AND id % 3 = 0$$)});
		$to->agrees_across_refresh('updates');
		$publish->('DELETE FROM day2 WHERE id % 2 = 0; DELETE FROM day1; TRUNCATE events');
		is($to->run('SELECT count(*) FROM events'), 0, 'retention has emptied the table');
		$to->agrees_across_refresh('but not the roll-up');
		$to->as_superuser("DROP SUBSCRIPTION $route");
	};
}

subtest 'moves and erasures, with follow' => sub {
	my ($from, $to) = map { database_on($_, 'followed', q{, follow => '900 years'}) } $publisher, $subscriber;
	$from->run('CALL arrive(300, 1, 4)');
	my $publish = subscribe($from, $to, 'log, events');
	$to->refresh;
	$publish->(q{CALL correct('day = day(2) WHERE day = day(1) AND id % 3 = 0')});
	$to->agrees_across_refresh('a row that moves counts once');
	$publish->('DELETE FROM events WHERE user_id % 7 = 0; DELETE FROM log WHERE user_id % 7 = 0');
	$to->agrees_across_refresh('an erased one is gone');
	$to->as_superuser('DROP SUBSCRIPTION followed');
};

# The subscriber has no events, and must show the publisher's groups.
subtest "the roll-up's tables" => sub {
	my ($from, $to) = map { database_on($_, 'summary') } $publisher, $subscriber;
	$from->run(q{CALL arrive(300, 1, 4); SELECT hll_refresh_rollup('daily'); DELETE FROM day1; CALL arrive(30, 3, 4)});
	my $publish = subscribe($from, $to, 'log, daily_stored, daily_pending, daily_state');
	$to->agrees('the initial copy');
	my $refresh = q{SELECT hll_refresh_rollup('daily')};
	for my $change (
		$refresh, 'CALL arrive(30, 3, 5)', $refresh,
		"CALL correct('seconds = 0 WHERE day = day(3)')", $refresh,
		"CALL correct(\$\$os = 'tv' WHERE day = day(4)\$\$); $refresh",
		'DELETE FROM day2 WHERE id % 2 = 0', 'TRUNCATE day2', $refresh,
		q{SELECT hll_rebuild_rollup('daily', 'day >= day(3)')})
	{
		$publish->($change);
		$to->agrees("after $change");
	}
	$to->as_superuser('DROP SUBSCRIPTION summary');
};

# As for a blue/green upgrade: the schema comes from a dump, and the subscriber then takes over.
subtest 'all tables' => sub {
	my $from = database_on($publisher, 'blue');
	$from->run(q{CALL arrive(300, 1, 4); SELECT hll_refresh_rollup('daily'); DELETE FROM day1; CALL arrive(30, 3, 4)});
	my $to = Rollups->create($subscriber, 'green')->restore($from->dump_file('--schema-only'));
	$from->as_superuser('CREATE PUBLICATION green FOR ALL TABLES');
	my $publish = subscribe($from, $to);
	$to->agrees('the initial copy has the events and the history');
	is($to->run('SELECT status FROM hll_rollups()'), 'subscribed', 'its status asks for nothing');
	like($to->attempt(q{SELECT hll_rebuild_rollup('daily', keep_history => true)}), qr/ERROR: .* its tables are subscribed/, 'a rebuild is refused');
	like($from->attempt(q{BEGIN; SELECT FROM hll_rollups(), hll_alter_rollup(rollup, query); ROLLBACK}),
		qr/\AWARNING:  a subscriber of publication "green" cannot follow/, 'a change of query warns');
	my $refresh = q{SELECT hll_refresh_rollup('daily')};
	for my $change ('CALL arrive(30, 3, 5)', $refresh, "CALL correct('seconds = 0 WHERE day = day(3)')", 'TRUNCATE day2', $refresh,
		'DELETE FROM day3 WHERE id % 2 = 0; CALL arrive(30, 4, 5)')
	{
		# A refresh here does nothing, so the same schedule can run on both servers.
		$to->run($refresh);
		$publish->($change);
		$to->agrees("after $change");
	}
	$to->as_superuser('DROP SUBSCRIPTION green');
	$to->run(q{SELECT setval('ids', 10000); CALL arrive(30, 4, 6)});
	$to->agrees_across_refresh('after the switch');
	is($to->run('SELECT status FROM hll_rollups()'), 'current', 'it is a roll-up of its own');
};

done_testing();
