# The worker that refreshes roll-ups. Reading a roll-up can start one, so the tests watch its tables
# and the server's log instead.

use strict;
use warnings;

use HllTest qw(new_node query);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Rollups qw(events_sql eventually oracle_sql tables_in);
use Test::More;
use Time::HiRes qw(time);

my @settings = ('shared_buffers = 32MB', 'max_connections = 20', 'log_min_messages = debug1', 'wal_retrieve_retry_interval = 50ms');
my $node = new_node('main', allows_streaming => 'logical', conf => \@settings);
my $template = Rollups->create($node, 'original');

# In the worker, which has no application name, label() says who runs it. It then waits while there
# is a role named "stall", and fails if there is one named "fail".
my $daily = 'SELECT day, label(os) AS os, count(*) AS plays, hll_agg(user_id) AS users FROM events GROUP BY 1, 2';
$template->run('CREATE EXTENSION hll;' . events_sql() . <<'SQL' . <<"SQL" . oracle_sql(daily => $daily));
CREATE FUNCTION obey_roles() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
  RAISE LOG 'counting in % as %, %', current_database(), current_user,
    CASE WHEN has_table_privilege('pg_authid', 'SELECT') THEN 'privileged' ELSE 'unprivileged' END;
  WHILE EXISTS (SELECT FROM pg_roles WHERE rolname = 'stall') LOOP PERFORM pg_sleep(0.02); END LOOP;
  IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'fail') THEN RAISE 'out of labels'; END IF;
END $$;
CREATE FUNCTION label(os text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN
  IF current_setting('application_name') = '' THEN PERFORM public.obey_roles(); END IF;
  RETURN os;
END $$;
CREATE PROCEDURE burst(groups int) LANGUAGE sql AS
  $$ INSERT INTO events SELECT nextval('ids'), day(4), i, i, 0 FROM generate_series(1, groups) i $$;
GRANT INSERT ON events TO writer;
GRANT USAGE ON ids TO writer;
CALL arrive(30, 1, 3);
SQL
SELECT hll_create_rollup('daily', '$daily');
GRANT SELECT ON daily TO reader;
SQL

# Each pending row asks for a worker by chance. So many all but certainly do.
my $burst = 'CALL burst(5000);';
my $doubt = q{UPDATE events SET user_id = user_id + 1 WHERE day = day(1);};
my $quietly = 'SET hll.auto_refresh = off;';
my $read = 'SELECT sum(plays) FROM daily;';

sub times_logged
{
	my ($pattern, $where) = @_;
	return scalar(() = slurp_file(($where // $node)->logfile) =~ /$pattern/g);
}

# The postmaster has seen every earlier request by the time it serves a new connection.
sub workers_started
{
	my ($where) = @_;
	query($where // $node, 'SELECT');
	return times_logged(qr/ registering background worker "hll refresh"/, $where);
}

sub workers_running
{
	return workers_started() - times_logged(qr/ unregistering background worker "hll refresh"/);
}

sub workers_leave
{
	return eventually(sub { workers_running() == 0 });
}

# A refreshed copy of the original, with no worker running anywhere.
sub fresh
{
	my ($name) = @_;
	my $database = $template->copy($name);
	$database->run("$quietly SELECT hll_refresh_rollup('daily')");
	workers_leave() or die 'a worker stays';
	return $database;
}

sub pending
{
	my ($database) = @_;
	return $database->as_superuser('SELECT count(*) FROM daily_pending');
}

sub gets_refreshed
{
	my ($database, $what) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return ok(eventually(sub { pending($database) == 0 }), $what);
}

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
	return is(workers_started_by($step, $where), 1, $what);
}

subtest 'who starts it' => sub {
	my $database = fresh('started');
	starts_nothing('a read of a fresh roll-up starts no worker', sub { $database->run($read, 'reader') });
	starts_nothing('nor does a transaction that is undone', sub { $database->run("BEGIN; $burst ROLLBACK", 'writer') });

	starts_nothing('nor anything with the setting off', sub { $database->run("$quietly $doubt $read") });
	cmp_ok(pending($database), '>', 0, 'so its changes are pending');
	starts_one('a reader who finds doubt starts one', sub { $database->run("BEGIN READ ONLY; $read COMMIT", 'reader') });
	gets_refreshed($database, 'and gets it refreshed');
	ok(workers_leave(), 'the worker exits by itself');

	$database->run("BEGIN; SELECT hll_follow_deletes(); DELETE FROM events WHERE user_id = 3; COMMIT");
	gets_refreshed($database, 'so does an erasure');
	is($database->run('SELECT hll_union_agg(users) = (SELECT hll_agg(user_id) FROM events) FROM daily_stored'),
		't', 'which takes the user out of the stored sketches');

	starts_one('a writer who commits starts one', sub { $database->run("BEGIN; $burst COMMIT", 'writer') });
	gets_refreshed($database, 'and needs no rights on the roll-up');
	$database->agrees('it is right');
};

subtest 'an owner who cannot log in' => sub {
	my $database = fresh('nologin');
	$database->as_superuser(<<'SQL');
CREATE ROLE absent NOLOGIN;
SELECT format('ALTER TABLE %s OWNER TO absent', oid::regclass) FROM pg_class
 WHERE relowner = 'owner'::regrole AND relkind IN ('r', 'p', 'v') \gexec
SQL
	$database->as_superuser("$quietly $doubt");
	$database->run($read, 'reader');
	gets_refreshed($database, 'a reader gets it refreshed');
	workers_leave();
	$database->run($burst, 'writer');
	gets_refreshed($database, 'and so does a writer');
	my %runners = map { $_ => 1 } slurp_file($node->logfile) =~ /LOG:  counting in nologin as (.*)/g;
	is(join('; ', keys %runners), 'absent, unprivileged', "the owner's function runs as the owner");
};

subtest 'concurrent writers' => sub {
	my $database = fresh('busy');
	is($database->start_clients('CALL burst(100)', '--client=4', '--transactions=40', '--connect')->(), '', 'all commit');
	$database->agrees('it is right');
};

# A worker that got in would stall in a roll-up that no other has taken, and stay.
subtest 'one worker at a time' => sub {
	my $database = fresh('rivals');
	$database->run("$quietly SELECT hll_create_rollup('second', '$daily'); $doubt");
	query($node, 'CREATE ROLE stall');
	my @readers = map { $database->session } 1 .. 3;
	$_->query_safe('SELECT') for @readers;
	my ($postmaster) = slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/;
	# While the postmaster is paused no worker can start, so each reader asks for one.
	my $ask_at_once = sub {
		kill 'STOP', $postmaster;
		my $have_read = eval { $_->query_safe($read) for @readers; 1 };
		kill 'CONT', $postmaster;
		$have_read or die $@;
	};
	is(workers_started_by($ask_at_once), 3, 'three are started at once');
	my $counting = qr/\[(\d+)\] LOG:  counting in rivals /;
	eventually(sub { times_logged($counting) > 0 && workers_running() == 1 });
	my %counters = map { $_ => 1 } slurp_file($node->logfile) =~ /$counting/g;
	is(workers_running(), 1, 'two leave');
	is(scalar keys %counters, 1, 'and only the other counts');
	query($node, 'DROP ROLE stall');
	$_->quit for @readers;
	gets_refreshed($database, 'it refreshes the roll-up');
};

# Returns once the worker is in the middle of a refresh, where it stays.
sub stall
{
	my ($database) = @_;
	query($node, 'CREATE ROLE stall');
	$database->run("$quietly $doubt RESET ALL; $read");
	return eventually(sub { times_logged(qr/counting in $database->{name} /) }) || die 'no worker counts';
}

subtest 'a long refresh' => sub {
	my $database = fresh('stalled');
	stall($database);
	my $before = workers_started();
	is($database->attempt("SET lock_timeout = '10s'; $burst $doubt SELECT count(*) FROM wrong"), 0, 'holds up no writer or reader');
	is(workers_started(), $before, 'who start no second worker');
	query($node, 'DROP ROLE stall');
	$database->agrees_across_refresh('it is right');
};

my %commands = (
	dropped => 'DROP DATABASE dropped',
	forced => 'DROP DATABASE forced WITH (FORCE)',
	copied => 'CREATE DATABASE duplicate TEMPLATE copied');
query($node, 'ALTER ROLE owner CREATEDB');
my $outside = Rollups->new($node, 'postgres');
for my $name (sort keys %commands)
{
	stall(fresh($name));
	is($outside->attempt("SET lock_timeout = '10s'; $commands{$name}"), '', "$commands{$name} succeeds during a refresh");
	query($node, 'DROP ROLE stall');
}

subtest 'after an error' => sub {
	my $database = fresh('failing');
	my $status = 'SELECT status, problem FROM hll_rollups();';
	my $fail = sub {
		query($node, 'CREATE ROLE fail');
		$database->run("$quietly $doubt");
		return eventually(sub { $database->run($status) =~ /^failing\|.*out of labels/ });
	};
	my $start = time;
	ok($fail->(), 'hll_rollups() shows it');
	for (1 .. 4)
	{
		workers_leave();
		$database->run($read, 'reader');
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
	my $one_version = $database->run("$quietly CALL burst(250); SELECT FROM hll_refresh_rollup('daily'); $size");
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
	$source->run("$quietly $burst");
	my $dump = $source->dump_file;
	my $database = Rollups->create($node, 'restored');
	starts_nothing('loading starts no worker', sub { $database->restore($dump, '--section=pre-data', '--section=data') });
	starts_nothing('nor does a reader in the middle of it', sub { $database->attempt($read) });
	starts_nothing('nor its end', sub { $database->restore($dump, '--section=post-data') });
	starts_one('the first reader afterwards does', sub { $database->run($read, 'reader') });
	gets_refreshed($database, 'and gets it refreshed');
	$database->agrees('it is right');

	$database = Rollups->create($node, 'triggers_first')->restore($dump, '--schema-only');
	starts_nothing('nor do rows that pass the triggers', sub { $database->load_in_order($dump, tables_in($dump)) });
	starts_one('but a reader of those does', sub { $database->run($read, 'reader') });
	$database->agrees_across_refresh('it is right');
};

subtest "a subscriber of the roll-up's tables" => sub {
	my ($from, $to) = map { fresh($_) } qw(publisher subscriber);
	my $tables = 'daily_stored, daily_pending, daily_state';
	$to->run("$quietly TRUNCATE events, $tables");
	$from->run("$quietly CREATE PUBLICATION parts FOR TABLE $tables; $burst");
	$from->as_superuser(q{SELECT pg_create_logical_replication_slot('parts', 'pgoutput')});
	$to->as_superuser("CREATE SUBSCRIPTION parts CONNECTION \$\$@{[ $node->connstr('publisher') ]}\$\$ PUBLICATION parts WITH (create_slot = false)");
	$node->wait_for_subscription_sync($node, 'parts', 'subscriber');
	starts_nothing('its readers start no worker', sub { is($to->run($read), 5030, 'it has all events') });

	$to->run(q{SELECT hll_create_rollup('own', 'SELECT os, count(*) FROM log GROUP BY 1', fill => false)});
	ok(eventually(sub { $to->run('SELECT count(*) FROM own_stored') > 0 }), 'another roll-up there is refreshed');
	workers_leave();
	my $parts = 'SELECT count(*) FROM daily_pending; SELECT kind, written_at FROM daily_state ORDER BY 1, 2';
	is($to->run($parts), $from->run($parts), 'and that worker leaves this one alone');

	starts_one("the publisher's readers start one", sub { $from->run($read) });
	gets_refreshed($to, "the publisher's refresh arrives");
	is($to->run($read), 5030, 'and it is right');
	$to->as_superuser('DROP SUBSCRIPTION parts');
};

# The copy of the cluster is quicker without them.
query($node, q{SELECT format('DROP DATABASE %I', datname) FROM pg_database WHERE datdba = 'owner'::regrole AND datname <> 'original' \gexec});

subtest 'a standby' => sub {
	my $database = fresh('mirrored');
	$database->run("$quietly $doubt $burst");
	$node->backup('base');
	my $standby = PostgreSQL::Test::Cluster->new('standby');
	$standby->init_from_backup($node, 'base', has_streaming => 1);
	$standby->start;
	my $replica = Rollups->new($standby, 'mirrored');
	starts_nothing('starts no worker', sub { $replica->agrees('it reads') }, $standby);
	$standby->promote;
	starts_one('until it is promoted', sub { $replica->run($read, 'reader') }, $standby);
	gets_refreshed($replica, 'and then it is refreshed');
	$standby->stop;
};

subtest 'with no free slot' => sub {
	my $database = fresh('crowded');
	# The launcher of logical replication takes it.
	$node->append_conf('postgresql.conf', 'max_worker_processes = 1');
	$node->restart;
	starts_nothing('no worker starts', sub { is($database->attempt("$burst $doubt $read"), 5030, 'writers and readers notice nothing') });
	cmp_ok(pending($database), '>', 5000, 'and all stays pending');
	$node->append_conf('postgresql.conf', 'max_worker_processes = 2');
	$node->restart;
	starts_one('with a free slot, the next reader starts one', sub { $database->run($read) });
	gets_refreshed($database, 'and gets it refreshed');
};

done_testing();
