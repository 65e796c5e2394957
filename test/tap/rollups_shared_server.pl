# The worker among the server's other users. A stalled refresh never ends by itself, so whoever had to
# wait for one would reach its lock_timeout.

use strict;
use warnings;

use HllTest qw(query);
use List::Util qw(max);
use PostgreSQL::Test::Utils;
use Rollups qw(eventually);
use Test::More;
use Workers qw(start_server fresh pending gets_refreshed times_logged workers_leave $BURST $DOUBT $QUIETLY $READ);

my $node = start_server();
my $patiently = q{SET lock_timeout = '20s';};
my $status = q{SELECT status, problem FROM hll_rollups() WHERE rollup = 'daily'::regclass};

# Returns once the worker is in the middle of a refresh, where it stays.
sub stall
{
	my ($database) = @_;
	query($node, "CREATE ROLE stall_$database->{name}");
	$database->run("$QUIETLY $DOUBT RESET ALL; $READ");
	return eventually(sub { times_logged(qr/counting in $database->{name} /) }) || die 'no worker counts';
}

# The same, once it has started again as the long worker.
sub stall_long
{
	my ($database) = @_;
	stall($database);
	return eventually(sub { times_logged(qr/counting in $database->{name} /) > 1 }) || die 'no long worker counts';
}

sub release
{
	my ($database) = @_;
	return query($node, "DROP ROLE stall_$database->{name}");
}

sub catches_up
{
	my ($database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	release($database);
	ok(eventually(sub { $database->run($status) eq 'current|' }), 'the refresh comes later');
	is(times_logged(qr/could not refresh/), 0, 'and giving way was no failure');
	return $database->agrees('it is right');
}

subtest 'a long refresh' => sub {
	my $elsewhere = fresh('elsewhere');
	my $database = fresh('stalled');
	$database->run("$QUIETLY SELECT hll_create_rollup('second', 'SELECT day, os, count(*) FROM events GROUP BY 1, 2')");
	stall_long($database);
	is($database->attempt("$patiently $BURST $DOUBT SELECT count(*) FROM wrong"), 0, 'holds up no writer or reader');
	ok(eventually(sub { pending($database, 'second') == 0 }), 'nor another roll-up of that table');
	$elsewhere->run($BURST);
	gets_refreshed($elsewhere, 'nor one in another database');
	stall($elsewhere);
	ok(eventually(sub { $elsewhere->run($status) =~ /\Astalled\|.*workers refresh other roll-ups/ }), 'another long one must wait, and says so');
	release($elsewhere);
	catches_up($database);
	gets_refreshed($elsewhere, 'then the other has its turn');
};

my %stalls = (short => \&stall, long => \&stall_long);
for my $length (sort keys %stalls)
{
	subtest "DDL during a $length refresh" => sub {
		my $database = fresh("ddl_$length");
		$stalls{$length}->($database);
		is($database->attempt("$patiently ALTER TABLE events ADD extra int"), '', 'gets its lock');
		catches_up($database);
	};
}

# TimescaleDB compresses a chunk in this way.
subtest 'maintenance that takes a stronger lock on what it has locked' => sub {
	my $database = fresh('upgrading');
	$database->run("$QUIETLY ALTER TABLE day1 ENABLE TRIGGER ALL");
	my $session = $database->session;
	$session->query_safe("$patiently BEGIN; LOCK day1 IN EXCLUSIVE MODE");
	$database->run($READ);
	my $waits = q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'hll refresh' AND wait_event_type = 'Lock'};
	ok(eventually(sub { $database->run($READ); query($node, $waits) }), 'the worker has counted the table, and waits to mend its triggers');
	$session->query_safe('LOCK day1; COMMIT');
	$session->quit;
	is(times_logged(qr/deadlock/), 0, 'which is no deadlock');
	ok(eventually(sub { $database->run($status) eq 'current|' }), 'it mends them afterwards');
};

subtest "the owner's code catches the cancellation" => sub {
	my $database = fresh('stubborn');
	query($node, 'CREATE ROLE stubborn');
	stall_long($database);
	is(times_logged(qr/terminating background worker "hll refresh"/), 1, 'the quick worker is terminated, and the long one takes over');
	is($database->attempt("$patiently ALTER TABLE events ADD extra int"), '', 'DDL gets its lock all the same');
	query($node, 'DROP ROLE stubborn');
	catches_up($database);
};

subtest 'a table that a writer keeps' => sub {
	my $database = fresh('kept');
	$database->run("$QUIETLY ALTER TABLE day1 ENABLE TRIGGER ALL; ALTER TABLE day2 ENABLE TRIGGER ALL; ALTER TABLE day3 ENABLE TRIGGER ALL");
	my $session = $database->session;
	$session->query_safe('BEGIN; LOCK day2 IN ROW EXCLUSIVE MODE');
	my $unmended = q{SELECT string_agg(DISTINCT tgrelid::regclass::text, ' ') FROM pg_trigger WHERE tgname ~ '^daily_rollup' AND tgenabled = 'O'};
	ok(eventually(sub { $database->run($READ); $database->run($unmended) eq 'day2' }), 'does not keep the others from being mended');
	like($database->run($status), qr/\Arecounting\|.*day2 again/, 'and is named');
	$session->quit;
	ok(eventually(sub { $database->run($status) eq 'current|' }), 'it is mended afterwards');
};

my %commands = (
	dropped => 'DROP DATABASE dropped',
	forced => 'DROP DATABASE forced WITH (FORCE)',
	copied => 'CREATE DATABASE duplicate TEMPLATE copied');
query($node, 'ALTER ROLE owner CREATEDB');
my $outside = Rollups->new($node, 'postgres');
for my $name (sort keys %commands)
{
	my $database = fresh($name);
	stall_long($database);
	is($outside->attempt("$patiently $commands{$name}"), '', "$commands{$name} succeeds during a refresh");
	release($database);
}

subtest 'writers that always overlap' => sub {
	my $database = fresh('overlapping');
	$database->run(<<"SQL");
CREATE TABLE heirs (day date);
CREATE TABLE done ();
SELECT hll_create_rollup('inherited', 'SELECT day, count(*) FROM heirs GROUP BY 1');
$QUIETLY CREATE TABLE heir () INHERITS (heirs); ALTER TABLE later ENABLE TRIGGER ALL;
CREATE PROCEDURE keep_writing() LANGUAGE plpgsql AS \$\$ BEGIN
  WHILE NOT EXISTS (TABLE done) LOOP
    CALL burst(1); INSERT INTO heir VALUES (day(1)); PERFORM pg_sleep(0.05); COMMIT;
  END LOOP;
END \$\$;
SQL
	my $finish = $database->start_clients('CALL keep_writing()', '--client=6', '--transactions=1');
	ok(eventually(sub { $database->run('SELECT count(*) FROM heir') > 20 }), 'are under way');
	ok(eventually(sub { $database->run('SELECT DISTINCT status FROM hll_rollups()') eq 'current' }),
		'a new child and triggers that were enabled again are mended meanwhile');
	$database->run('INSERT INTO done DEFAULT VALUES');
	is($finish->(), '', 'no writer fails');
	$database->agrees('it is right');
	is($database->run('SELECT count FROM inherited'), $database->run('SELECT count(*) FROM heir'), 'and so is the other');
};

subtest 'busy databases' => sub {
	my @tenants = map { fresh("tenant$_") } 1 .. 5;
	my $start = -s $node->logfile;
	my @finishes = map { $_->start_clients('CALL burst(300)', '--transactions=20', '--rate=15') } @tenants;
	is(join('', map { $_->() } @finishes), '', 'all commit');
	for my $tenant (@tenants)
	{
		ok(eventually(sub { $tenant->run('SELECT sum(plays) FROM daily_stored') > 30 }), "$tenant->{name} has had its turn");
	}
	workers_leave();
	my ($slots, $most) = (0, 0);
	$most = max($most, $slots += $_ ? -1 : 1) for slurp_file($node->logfile, $start) =~ / (un|)registering background worker "hll refresh"/g;
	# A worker that is leaving has its slot for a moment after its successor has got one. On a busy
	# machine, that can be true of both.
	ok($most >= 1 && $most <= 4, 'they have fewer slots than one each') or diag "$most slots";
};

my %owners = (owner => '', absent => <<'SQL');
CREATE ROLE absent NOLOGIN;
SELECT format('ALTER TABLE %s OWNER TO absent', oid::regclass) FROM pg_class
 WHERE relowner = 'owner'::regrole AND relkind IN ('r', 'p', 'v') \gexec
SQL
for my $role (sort keys %owners)
{
	subtest "the rights and limits of $role" => sub {
		my $name = "limits_$role";
		my $database = fresh($name);
		$database->as_superuser(<<"SQL");
$owners{$role}
ALTER ROLE $role SET temp_file_limit = '77MB';
ALTER DATABASE $name SET work_mem = '5MB';
ALTER ROLE CURRENT_USER IN DATABASE $name SET work_mem = '6MB';
ALTER ROLE CURRENT_USER IN DATABASE $name SET temp_buffers = '7MB';
$QUIETLY $DOUBT
SQL
		$database->run($READ, 'reader');
		gets_refreshed($database, 'a reader gets it refreshed');
		$database->run($BURST, 'writer');
		gets_refreshed($database, 'and so does a writer');
		my %runners = map { $_ => 1 } slurp_file($node->logfile) =~ /LOG:  counting in $name as (.*)/g;
		is(join('; ', keys %runners), "$role, $role, unprivileged, with 77MB 5MB 8MB", "the owner's function runs as the owner, with its settings");

		workers_leave();
		$database->as_superuser("CREATE ROLE stall_$name; ALTER ROLE $role IN DATABASE $name SET statement_timeout = '700ms'; $QUIETLY $DOUBT");
		ok(eventually(sub { $database->as_superuser($status) =~ /\Afailing\|.*statement timeout/ }), 'and its timeout');
		release($database);
	};
}

subtest 'transaction_timeout' => sub {
	plan skip_all => 'needs PostgreSQL 17' if query($node, 'SHOW server_version_num') < 170000;
	my $database = fresh('timed');
	$database->as_superuser("CREATE ROLE stall_timed; ALTER ROLE owner IN DATABASE timed SET transaction_timeout = '700ms'; $QUIETLY $DOUBT");
	ok(eventually(sub { $database->as_superuser($status) =~ /\Afailing\|.*timeout/ }), 'fails the refresh, which is noted');
	release($database);
};

subtest 'a database whose transactions are read-only by default' => sub {
	my $database = fresh('frozen');
	$database->run("ALTER DATABASE frozen SET default_transaction_read_only = on; $BURST");
	gets_refreshed($database, 'is refreshed');
};

subtest 'a database that allows no new connections' => sub {
	my $database = fresh('closed');
	my $session = $database->session;
	$session->query_safe('SELECT');
	query($node, 'ALTER DATABASE closed ALLOW_CONNECTIONS false');
	$session->query_safe("$BURST $READ");
	$session->quit;
	workers_leave();
	is(times_logged(qr/not currently accepting connections/), 0, 'gets no worker');
};

# The launcher of logical replication takes the third slot.
subtest 'with just two free slots' => sub {
	my ($slow, $waiting) = map { fresh($_) } qw(slow waiting);
	$node->append_conf('postgresql.conf', 'max_worker_processes = 3');
	$node->restart;
	stall_long($slow);
	my $long_worker = q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'hll refresh' AND datname = 'slow' ORDER BY backend_start DESC LIMIT 1};
	my $before = query($node, $long_worker);
	$waiting->run($BURST);
	gets_refreshed($waiting, 'the quick worker serves one other database');
	my $third = Rollups->new($node, 'frozen');
	$third->run("SET default_transaction_read_only = off; $BURST");
	ok(eventually(sub { $third->run($status) =~ /\Astalled/ }), 'a third must wait, and says so');
	is(query($node, $long_worker), $before, 'the long refresh is not cut off for it');
	release($slow);
	ok(eventually(sub { $third->run($READ); pending($third) == 0 }), 'its turn comes afterwards');
};

done_testing();
