# When the worker refreshes a roll-up, and when it does not.

use strict;
use warnings;

use HllTest qw(query);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Rollups qw(eventually file_with oracle_sql);
use Test::More;
use Time::HiRes qw(time);
use Workers qw(start_server fresh pending gets_refreshed times_logged workers_started workers_leave $BURST $DOUBT $QUERY $QUIETLY $READ);

my $node = start_server(allows_streaming => 'logical');

sub workers_started_by
{
	my ($step, $where) = @_;
	workers_leave() or die 'a worker stays';
	my $before = workers_started($where);
	$step->();
	return workers_started($where) - $before;
}

sub starts_nothing
{
	my ($what, $step, $where) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(workers_started_by($step, $where), 0, $what);
}

# The control that each starts_nothing() needs: a like step, without the cause, does start a worker.
sub starts_one
{
	my ($what, $step, $where) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return cmp_ok(workers_started_by($step, $where), '>', 0, $what);
}

subtest 'who starts it' => sub {
	my $database = fresh('started');
	starts_nothing('a read of a fresh roll-up starts no worker', sub { $database->run($READ, 'reader') });
	starts_nothing('nor does a transaction that is undone', sub { $database->run("BEGIN; $BURST ROLLBACK", 'writer') });

	starts_nothing('nor anything with the setting off', sub { $database->run("$QUIETLY $DOUBT $READ") });
	cmp_ok(pending($database), '>', 0, 'so its changes are pending');
	starts_one('a reader who finds doubt starts one', sub { $database->run("BEGIN READ ONLY; $READ COMMIT", 'reader') });
	gets_refreshed($database, 'and gets it refreshed');
	ok(workers_leave(), 'the worker exits by itself');

	$database->run("BEGIN; SELECT hll_follow_deletes(); DELETE FROM events WHERE user_id = 3; COMMIT");
	gets_refreshed($database, 'so does an erasure');
	is($database->run('SELECT hll_union_agg(users) = (SELECT hll_agg(user_id) FROM events) FROM daily_stored'),
		't', 'which takes the user out of the stored sketches');

	starts_one('a writer who commits starts one', sub { $database->run("BEGIN; $BURST COMMIT", 'writer') });
	gets_refreshed($database, 'and needs no rights on the roll-up');
	$database->agrees('it is right');
};

subtest 'concurrent writers' => sub {
	my $database = fresh('busy');
	is($database->start_clients('CALL burst(100)', '--client=4', '--transactions=40', '--connect')->(), '', 'all commit');
	$database->agrees('it is right');
};

subtest 'after an error' => sub {
	my $database = fresh('failing');
	my $status = 'SELECT status, problem FROM hll_rollups();';
	my $fail = sub {
		query($node, 'CREATE ROLE fail');
		$database->run("$QUIETLY $DOUBT");
		return eventually(sub { $database->run($status) =~ /^failing\|.*out of labels/ });
	};
	my $start = time;
	ok($fail->(), 'hll_rollups() shows it');
	for (1 .. 4)
	{
		workers_leave();
		$database->run($READ, 'reader');
	}
	my $attempts = times_logged(qr/could not refresh roll-up "daily": out of labels/);
	ok($attempts >= 1 && 2**$attempts <= 2 + time - $start, 'the pauses double, from two seconds') or diag "$attempts attempts";
	$database->agrees('reads are right meanwhile');
	query($node, 'DROP ROLE fail');
	ok(eventually(sub { $database->run($status) eq 'current|' }), 'a later attempt clears it');

	ok($fail->(), 'it fails again');
	is($database->run("SELECT FROM hll_refresh_rollup('daily'); $status"), 'current|', 'a refresh by hand clears it at once');
	query($node, 'DROP ROLE fail');
};

# Each of these transactions calls for a refresh, which leaves another version of every group.
subtest 'under a long-open snapshot' => sub {
	my $database = fresh('held');
	my $size = q{SELECT pg_relation_size('daily_stored')};
	my $one_version = $database->run("$QUIETLY CALL burst(250); SELECT FROM hll_refresh_rollup('daily'); $size");
	my $session = $database->session;
	$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM log');
	my $start = time;
	is($database->start_clients('CALL burst(250)', '--transactions=250', '--rate=80')->(), '', 'all commit');
	my $versions = $database->run($size) / $one_version;
	note "$versions versions in @{[ time - $start ]} s";
	cmp_ok($versions, '>', 2, 'it is still refreshed');
	# Each pause is an eighth of the snapshot's age, and at least 10 ms.
	cmp_ok($versions, '<', 10 + log((time - $start) / 0.08) / log(9 / 8), 'but ever more rarely');
	$session->quit;
	$database->agrees('it is right');
};

subtest 'expiry' => sub {
	my $database = fresh('expiring');
	is($database->run(<<'SQL'), 2, 'two groups are stored');
CREATE TABLE ticks (ts timestamptz);
BEGIN;
INSERT INTO ticks VALUES (clock_timestamp() + '0.2 s'), (now() + '1 day');
SELECT FROM hll_create_rollup('recent', $$SELECT date_trunc('second', ts, 'UTC'), count(*) FROM ticks GROUP BY 1$$, expire => '1 s');
SELECT count(*) FROM recent_stored;
COMMIT;
SQL
	ok(eventually(sub { $database->run('SELECT count(*) FROM recent; SELECT count(*) FROM recent_stored') eq "1\n1" }),
		'reading is enough to drop the one that has expired');
};

subtest 'a restore' => sub {
	my $source = fresh('dumped');
	$source->run("$QUIETLY $BURST");
	my $dump = $source->dump_file;
	my $database = Rollups->create($node, 'restored');
	starts_nothing('loading starts no worker', sub { $database->restore($dump, '--section=pre-data', '--section=data') });
	starts_nothing('nor does a reader in the middle of it', sub { $database->attempt($READ) });
	starts_nothing('nor its end', sub { $database->restore($dump, '--section=post-data') });
	starts_one('the first reader afterwards does', sub { $database->run($READ, 'reader') });
	gets_refreshed($database, 'and gets it refreshed');
	$database->agrees('it is right');
};

# The triggers are there before the data, so the loading of events starts workers.
subtest 'a restore into an existing schema' => sub {
	my $source = fresh('with_history');
	$source->run("$QUIETLY $BURST INSERT INTO log SELECT * FROM events WHERE day = day(4); DELETE FROM day1;" . oracle_sql(daily => $QUERY =~ s/events/log/r));
	my $dump = $source->dump_file;
	my @events = qw(log day1 day2 day3 later);
	my @parts = map { "daily_$_" } qw(stored pending state);

	my $database = Rollups->create($node, 'events_first')->restore($dump, '--schema-only');
	$database->load_in_order($dump, @events)->run($READ);
	gets_refreshed($database, 'a refresh comes between the events and the history');
	$database->load_in_order($dump, @parts)->agrees_across_refresh('nothing counts twice');

	$database = Rollups->create($node, 'parts_first')->restore($dump, '--schema-only');
	my $restorer = $database->session;
	for my $part (@parts)
	{
		my ($copy) = run_command([ 'pg_restore', '--data-only', "--table=$part", '--file=-', $dump ]);
		$restorer->query_safe(qq{\\i @{[ file_with($copy) ]}});
	}
	$database->load_in_order($dump, @events);
	starts_one('while the connection that has loaded the history is open, a worker comes', sub { $database->run($READ) });
	workers_leave();
	cmp_ok(pending($database), '>', 10000, 'and leaves the roll-up alone');
	$restorer->quit;
	ok(eventually(sub { $database->run($READ); pending($database) == 0 }), 'afterwards it is refreshed');
	$database->agrees('it is right');
};

subtest 'a new partition or child' => sub {
	my $database = fresh('attaching');
	$database->run(<<'SQL');
CREATE TABLE month (LIKE log INCLUDING INDEXES) PARTITION BY RANGE (day);
CREATE TABLE day10 (LIKE log INCLUDING INDEXES);
INSERT INTO day10 SELECT * FROM arrivals(30, 10, 10);
CREATE TABLE heirs (LIKE log);
SELECT hll_create_rollup('inherited', 'SELECT day, count(*) FROM heirs GROUP BY 1');
SQL
	# Planning a query on the table loads the library.
	my $after_loading = sub { $database->run("EXPLAIN TABLE events; $_[0]") };
	$after_loading->('ALTER TABLE events ATTACH PARTITION month FOR VALUES FROM (day(10)) TO (day(40))');
	starts_nothing('an ATTACH that is undone asks for nothing',
		sub { $after_loading->('BEGIN; ALTER TABLE month ATTACH PARTITION day10 DEFAULT; ROLLBACK') });
	$after_loading->('ALTER TABLE month ATTACH PARTITION day10 DEFAULT');
	ok(eventually(sub { $database->run('SELECT sum(plays) FROM daily_stored') == 60 }), 'one that commits gets its rows stored');
	$database->run('DROP TABLE day10');
	is($database->run($READ), 60, 'so they can become history');

	$after_loading->('CREATE TABLE heir () INHERITS (heirs)');
	ok(eventually(sub { $database->run(q{SELECT count(*) FROM pg_trigger WHERE tgrelid = 'heir'::regclass}) == 3 }), 'a child gets its triggers');
};

subtest "a subscriber of the roll-up's tables" => sub {
	my ($from, $to) = map { fresh($_) } qw(publisher subscriber);
	my $tables = 'daily_stored, daily_pending, daily_state';
	$to->run("$QUIETLY TRUNCATE events, $tables");
	$from->run("$QUIETLY CREATE PUBLICATION parts FOR TABLE $tables; $BURST");
	$from->as_superuser(q{SELECT pg_create_logical_replication_slot('parts', 'pgoutput')});
	$to->as_superuser("CREATE SUBSCRIPTION parts CONNECTION \$\$@{[ $node->connstr('publisher') ]}\$\$ PUBLICATION parts WITH (create_slot = false)");
	$node->wait_for_subscription_sync($node, 'parts', 'subscriber');
	starts_nothing('its readers start no worker', sub { is($to->run($READ), 5030, 'it has all events') });

	$to->run(q{SELECT hll_create_rollup('own', 'SELECT os, count(*) FROM log GROUP BY 1', fill => false)});
	ok(eventually(sub { $to->run('SELECT count(*) FROM own_stored') > 0 }), 'another roll-up there is refreshed');
	workers_leave();
	my $parts = 'SELECT count(*) FROM daily_pending; SELECT kind, written_at FROM daily_state ORDER BY 1, 2';
	is($to->run($parts), $from->run($parts), 'and that worker leaves this one alone');

	starts_one("the publisher's readers start one", sub { $from->run($READ) });
	gets_refreshed($to, "the publisher's refresh arrives");
	is($to->run($READ), 5030, 'and it is right');
	$to->as_superuser('DROP SUBSCRIPTION parts');
};

# The copy of the cluster is quicker without them.
query($node, q{SELECT format('DROP DATABASE %I', datname) FROM pg_database WHERE datdba = 'owner'::regrole AND datname <> 'original' \gexec});

subtest 'a standby' => sub {
	my $database = fresh('mirrored');
	$database->run("$QUIETLY $DOUBT $BURST");
	$node->backup('base');
	my $standby = PostgreSQL::Test::Cluster->new('standby');
	$standby->init_from_backup($node, 'base', has_streaming => 1);
	$standby->start;
	my $replica = Rollups->new($standby, 'mirrored');
	starts_nothing('starts no worker', sub { $replica->agrees('it reads') }, $standby);
	$standby->promote;
	starts_one('until it is promoted', sub { $replica->run($READ, 'reader') }, $standby);
	gets_refreshed($replica, 'and then it is refreshed');
	$standby->stop;
};

subtest 'with no free slot' => sub {
	my $database = fresh('crowded');
	# The launcher of logical replication takes it.
	$node->append_conf('postgresql.conf', 'max_worker_processes = 1');
	$node->restart;
	starts_nothing('no worker starts', sub { is($database->attempt("$BURST $DOUBT $READ"), 5030, 'writers and readers notice nothing') });
	cmp_ok(pending($database), '>', 5000, 'and all stays pending');
	my $status = 'SELECT status, problem FROM hll_rollups()';
	like($database->run($status), qr/\Astalled\|.*Raise max_worker_processes/, 'hll_rollups() tells');
	$node->append_conf('postgresql.conf', 'max_worker_processes = 2');
	$node->restart;
	starts_one('with a free slot, the next reader starts one', sub { $database->run($READ) });
	gets_refreshed($database, 'and gets it refreshed');
	is($database->run($status), 'current|', 'which ends the complaint');
};

done_testing();
