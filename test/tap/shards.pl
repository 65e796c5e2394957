# The recipes of docs/scaling.md, on a coordinator and two shards.

use strict;
use warnings;

use HllTest qw(hll_node query error_of restore_into sql_blocks);
use PostgreSQL::Test::Utils;
use Rollups qw(eventually);
use Test::More;

my %sql = map { $_->{label} => $_->{sql} } sql_blocks('docs/scaling.md');
my $coordinator = hll_node('coordinator', conf => [ 'hll.auto_refresh = off', "TimeZone = 'UTC'" ]);
my %shards = map { $_ => hll_node("shard$_", conf => ['log_statement = all']) } 1, 2;
my $today = "timestamptz '@{[ query($coordinator, q{SELECT date_trunc('day', now())}) ]}'";

# Users appear on both shards.
my $events = <<"SQL";
SELECT $today - i / 9001 * interval '1 day' AS ts, 'os' || i % 3 AS os, (i % 20011)::bigint AS user_id, i FROM generate_series(1, 90000) i
SQL
my $setup = $sql{'on the coordinator'};
for my $number (sort keys %shards)
{
	my $shard = $shards{$number};
	query($shard, $sql{'on each shard'} =~ s/SELECT 1 AS shard/SELECT $number AS shard/r);
	query($shard, "INSERT INTO events SELECT ts, os, user_id FROM ($events) e WHERE i % 2 + 1 = $number");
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
	my @sent = $plan =~ /Remote SQL: SELECT shard, os, public\.hll_\w*agg\(.* GROUP BY/g;
	is(scalar @sent, 2, "format $format: each shard builds its own sketches") or diag $plan;
	is_deeply([ $plan =~ /Foreign Scan.*actual rows=(\d+)/g ], [ 3, 3 ], "format $format: and sends one for each group");
	is(query($coordinator, "$setting $distributed"),
		query($coordinator, "SELECT os, $builder FROM ($events) e GROUP BY os ORDER BY os"),
		"format $format: the bytes are those of one server");
}

# The roll-up belongs to a database owner who is no superuser.
query($coordinator, 'CREATE ROLE owner LOGIN; ALTER DATABASE postgres OWNER TO owner; ALTER TABLE events OWNER TO owner');
for my $number (keys %shards)
{
	my $user = query($shards{$number}, 'SELECT current_user');
	query($coordinator, <<"SQL");
ALTER TABLE events$number OWNER TO owner;
GRANT USAGE ON FOREIGN SERVER shard$number TO owner;
CREATE USER MAPPING FOR owner SERVER shard$number OPTIONS (user '$user', password_required 'false');
SQL
}
sub run { return query($coordinator, "SET ROLE owner; $_[0]"); }
sub said { return error_of($coordinator, "SET ROLE owner; $_[0]"); }
sub refresh { return run("SELECT hll_refresh_rollup('daily')"); }
sub plays { return run("SELECT sum(plays) FROM daily WHERE @{[ $_[0] // 'true' ]}"); }
sub days_ago { return "($today - interval '$_[0] days')"; }

subtest 'a polled roll-up with exact sets' => sub {
	my $query = q{SELECT date_trunc('day', ts, 'UTC') AS day, count(DISTINCT user_id) AS users FROM events GROUP BY 1};
	my $wrong = "WITH q AS ($query) SELECT count(*) FROM ((TABLE q EXCEPT TABLE exact) UNION ALL (TABLE exact EXCEPT TABLE q)) d";
	said("SELECT hll_create_rollup('exact', \$\$$query\$\$, follow => '3 days')");
	is(run($wrong), 0, 'merges the sets of both shards');
	query($_, "INSERT INTO events (ts, os, user_id) VALUES ($today, 'os0', -1)") for values %shards;
	run("SELECT hll_refresh_rollup('exact')");
	is(run($wrong), 0, 'counts a new user on both once');
	query($_, 'DELETE FROM events WHERE user_id = -1') for values %shards;
	is(run("SELECT hll_erase_from_rollup('exact', 'users', hll_exact_agg(9001)), (SELECT count(*) FROM events WHERE user_id = 9001 AND ts < $today)"),
		'1|5', 'finds an id to erase');
	is(run($wrong), 10, 'which each of its five days loses');
	run("SELECT hll_drop_rollup('exact')");
};

my $creation = $sql{'a polled roll-up'};
my ($definition) = $creation =~ /\$\$(.*)\$\$/s;
sub differences
{
	my ($rollup) = @_;
	return run("WITH q AS ($definition) SELECT count(*) FROM ((TABLE q EXCEPT TABLE $rollup) UNION ALL (TABLE $rollup EXCEPT TABLE q)) d");
}

# The queries that a shard runs for the coordinator during a step.
sub sent_during
{
	my ($step) = @_;
	my $start = -s $shards{1}->logfile;
	$step->();
	return substr(slurp_file($shards{1}->logfile), $start) =~ /CURSOR FOR\s+(SELECT .*)/g;
}

like(said($creation =~ s/, follow => '3 days'//r), qr/a roll-up of "events" needs follow/, 'follow is required');
my $told;
my @sent = sent_during(sub { $told = said($creation) });
like($told, qr/NOTICE: .* is polled, and so as fresh as its last refresh.*later than that needs hll_rebuild_rollup/s, 'creation explains polling');
like($told, qr/HINT: .* Call hll_refresh_rollup on a schedule/, 'asks for a schedule');
unlike($told, qr/WARNING|ERROR/, 'and has no complaint');
push @sent, sent_during(\&refresh);
ok(@sent >= 2 && !grep({ !/hll_agg\(user_id\).* GROUP BY/ } @sent), 'the shards do the counting') or diag explain \@sent;
like($sent[-1], qr/WHERE .*ts >=/, 'a refresh asks only for recent times');
is(differences('daily'), 0, 'it equals its query');
is(run('SELECT status FROM hll_rollups()'), 'polled', 'its status');
is_deeply([ sent_during(\&plays) ], [], 'a read touches no shard');

query($shards{1}, "INSERT INTO events VALUES (now(), 'new', 1), (NULL, 'new', 2)");
query($shards{2}, "DELETE FROM events WHERE ts = @{[ days_ago(1) ]} AND os = 'os1'; UPDATE events SET os = 'moved' WHERE ts = $today AND os = 'os2'");
is(plays(), 90000, 'it is as fresh as its last refresh');
is(run("SELECT count(*) FROM ($definition) q WHERE os = 'new'"), 2, 'so queries are not routed to it');
refresh();
is(differences('daily'), 0, 'a refresh finds inserts, updates and deletes within follow');

my $before = plays();
query($_, "DELETE FROM events WHERE ts <= @{[ days_ago(8) ]}") for values %shards;
query($shards{1}, "INSERT INTO events VALUES (@{[ days_ago(6) ]}, 'late', 1)");
refresh();
is(plays(), $before, 'older groups stay as they are');
run("SELECT hll_rebuild_rollup('daily', \$\$day = @{[ days_ago(6) ]}::date\$\$)");
is(plays(), $before + 1, 'a rebuild finds a late event');
like(said("SELECT hll_rebuild_rollup('daily')"), qr/ERROR.*allow_fewer/s, 'and drops no history unasked');

# A shorter follow is as if days had passed. In them one day gains an event, and one loses its own.
run("SELECT hll_alter_rollup('daily', follow => '6 days')");
run("SELECT hll_alter_rollup('daily', follow => '3 days')");
query($shards{1}, "INSERT INTO events VALUES (@{[ days_ago(4) ]}, 'missed', 1)");
query($_, "DELETE FROM events WHERE ts <= @{[ days_ago(5) ]}") for values %shards;
refresh();
is(plays("os = 'missed'"), 1, 'a missed refresh skips nothing');
is(plays(), $before + 2, 'and lowers no period that has grown old');

my $contents = "SELECT md5(string_agg(d::text, '' ORDER BY d::text)) FROM daily d";
my $stored = run($contents);
query($shards{1}, "INSERT INTO events VALUES (now(), 'during', 1)");
$shards{2}->stop;
my ($status, $output, $error) = $coordinator->psql('postgres', "$setting $format2");
like($error, qr/could not connect to server "shard2"/, 'a stopped shard fails a query');
is($output, '', 'which gives no low count');
like(said("SELECT hll_refresh_rollup('daily')"), qr/could not connect to server "shard2"/, 'it fails a refresh');
is(run($contents), $stored, 'which changes nothing');
$shards{2}->start;

sub pretend_last_refresh_was
{
	my ($age) = @_;
	return run(<<"SQL");
ALTER TABLE daily_state DISABLE TRIGGER hll_rollup_change;
UPDATE daily_state SET written_at = now() - interval '$age' WHERE kind = 'head';
ALTER TABLE daily_state ENABLE ALWAYS TRIGGER hll_rollup_change;
SQL
}
my $report = q{SELECT status, problem FROM hll_rollups() WHERE rollup = 'daily'::regclass};
pretend_last_refresh_was('2 minutes');
like(run($report), qr/\Apolled\|/, 'a refresh within follow is recent enough');
run('SET hll.auto_refresh = on; SELECT count(*) FROM daily');
ok($coordinator->poll_query_until('postgres', "SELECT count(*) = 1 FROM daily WHERE os = 'during'"), 'a read starts an overdue refresh');

subtest 'a shard that does not answer' => sub {
	my $blocker = $shards{2}->background_psql('postgres');
	$blocker->query_safe('BEGIN; LOCK events');
	pretend_last_refresh_was('2 minutes');
	my $waiters = 'SELECT count(*) FROM pg_locks WHERE NOT granted';
	ok(eventually(sub { run('SET hll.auto_refresh = on; TABLE daily'); query($shards{2}, $waiters) }), 'keeps the worker waiting');
	run(<<'SQL');
SET hll.auto_refresh = on;
CREATE TABLE nearby AS SELECT 1 AS id;
SELECT hll_create_rollup('nearby_ids', 'SELECT id, count(*) FROM nearby GROUP BY 1', fill => false);
TABLE nearby_ids;
SQL
	ok(eventually(sub { run('SELECT count(*) FROM nearby_ids_stored') }), "the database's other roll-up is refreshed");
	is(query($shards{2}, $waiters), 1, 'meanwhile');
	ok(eventually(sub { run($report) =~ /\Afailing\|.*its shards did not answer within/ }), 'it gives up, and says why');
	$blocker->quit;
	run("SELECT hll_drop_rollup('nearby_ids')");
	refresh();
};

subtest 'a schedule' => sub {
	pretend_last_refresh_was('4 days');
	like(run($report), qr/\Astalled\|.*not been refreshed for longer than follow/, 'without one it is reported');
  SKIP:
	{
		skip 'pg_cron is not installed', 2 unless query($coordinator, q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_cron'});
		$coordinator->append_conf('postgresql.conf', "shared_preload_libraries = pg_cron\ncron.use_background_workers = on");
		$coordinator->restart;
		query($coordinator, 'CREATE EXTENSION pg_cron; GRANT USAGE ON SCHEMA cron TO owner');
		run($sql{'a schedule'});
		# Its next time may be minutes away.
		query($coordinator, q{UPDATE cron.job SET schedule = '@reboot'});
		query($shards{1}, "INSERT INTO events VALUES (now(), 'scheduled', 1)");
		$coordinator->restart;
		ok(eventually(sub { plays("os = 'scheduled'") }), 'pg_cron refreshes it');
		like(run($report), qr/\Apolled\|/, 'which ends the complaint');
		query($coordinator, 'DROP EXTENSION pg_cron');
		query($shards{1}, "DELETE FROM events WHERE os = 'scheduled'");
	}
	refresh();
};

run('ALTER TABLE events DETACH PARTITION events2; ALTER TABLE events ATTACH PARTITION events2 FOR VALUES IN (2)');
refresh();
is(plays(), $before + 3, 'a shard that is attached again counts once');

# One period, which is longer than both follow and the shards' retention.
subtest 'a long period' => sub {
	my $next_user = 0;
	my $arrive = sub {
		my ($time, $count) = @_;
		query($shards{$_}, "INSERT INTO long SELECT $time, $next_user + 100 * $_ + i FROM generate_series(1, $count) i") for 1, 2;
		$next_user += 1000;
	};
	my $delete = sub { my ($condition) = @_; query($_, "DELETE FROM long WHERE $condition") for values %shards };
	my $has = sub {
		my ($events, $name, $corrected) = @_;
		my $users = $events + ($corrected // 0);
		run("SELECT hll_refresh_rollup('long_period')");
		is(said('TABLE long_period') . run('SELECT plays, hll_count(users) FROM long_period'), "$events|$users", $name);
	};
	run('CREATE TABLE long (shard int, ts timestamptz, user_id int) PARTITION BY LIST (shard)');
	for my $number (1, 2)
	{
		query($shards{$number}, "CREATE TABLE long (ts timestamptz, user_id int); CREATE VIEW long$number AS SELECT $number AS shard, * FROM long");
		run("CREATE FOREIGN TABLE long$number PARTITION OF long FOR VALUES IN ($number) SERVER shard$number");
	}
	$arrive->("now() - interval '$_ days'", 5) for 0 .. 9;
	run(<<"SQL");
SELECT hll_create_rollup('long_period', \$\$SELECT date_bin('100 days', ts, '@{[ run('SELECT ' . days_ago(50)) ]}'), count(*) AS plays,
  hll_agg(user_id) AS users FROM long GROUP BY 1\$\$, follow => '6.5 days')
SQL
	$delete->("ts < now() - interval '7.5 days'");
	$arrive->('now()', 15);
	$has->(130, 'new events do not hide retention');
	like(said("SELECT hll_alter_rollup(rollup, replace(query, 'GROUP BY', 'WHERE user_id > 0 GROUP BY')) FROM hll_rollups() WHERE rollup = 'long_period'::regclass"),
		qr/ERROR: .* would be untrue/, 'sealed events are not left behind for another WHERE');
	$delete->('user_id / 1000 = 1');
	$has->(120, 'a correction within follow is followed');
	run("SELECT hll_alter_rollup('long_period', follow => '3.5 days')");
	$delete->("ts < now() - interval '4.5 days'");
	$arrive->('now()', 20);
	$has->(160, 'retention overtakes a missed refresh');
	$delete->('user_id / 1000 = 2');
	$has->(150, 'beside history, only the count follows a correction', 10);
	run("SELECT hll_alter_rollup(rollup, query) FROM hll_rollups() WHERE rollup = 'long_period'::regclass");
	$arrive->('now()', 25);
	$has->(200, 'a change of query keeps what is sealed', 10);
	like(said('BEGIN; SELECT hll_follow_deletes(); DELETE FROM long WHERE user_id / 1000 = 4; COMMIT'),
		qr/WARNING:  a polled roll-up forgets the rows of "long1" only within its follow/, 'an erasure warns');
	$arrive->("now() - interval '4 days'", 1);
	run("SELECT hll_rebuild_rollup('long_period', allow_fewer => true)");
	is(run('SELECT plays, hll_count(users) FROM long_period'), '142|142', 'a rebuild leaves one row, with what the shards have');
	run('ALTER TABLE long DETACH PARTITION long2');
	$has->(142, 'a detached shard is history');
	run("SELECT hll_alter_rollup('long_period', history => false)");
	$delete->("ts < now() - interval '3.5 days'");
	$has->(70, 'without history it is just its query');
	run("SELECT hll_drop_rollup('long_period')");
};

# The shards are tables of the coordinator's own database, which it reads through postgres_fdw.
subtest 'lives of a polled table' => sub {
	my ($host, $port, $user) = ($coordinator->host, $coordinator->port, query($coordinator, 'SELECT current_user'));
	my $model = "$ENV{HLL_SOURCE}/test/model";
	my @lives = map { "CALL begin_life($_, 1, 'shards', '4.5 days', 'reloads'); CALL live(14);" } 1 .. ($ENV{HLL_MODEL_LIVES} // 3);
	query($coordinator, <<"SQL");
CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'postgres', extensions 'hll');
GRANT USAGE ON FOREIGN SERVER loopback TO owner;
CREATE USER MAPPING FOR owner SERVER loopback OPTIONS (user '$user', password_required 'false');
SQL
	is(said(<<"SQL"), '', 'each step leaves the events that have really happened');
SET client_min_messages = error; SET model.trace = '@{[ $ENV{HLL_MODEL_TRACE} // '' ]}';
CREATE SCHEMA model; SET search_path = play, model, public;
\\i $model/random.sql
\\i $model/lives.sql
@lives
SQL
	is(run(q{SELECT name FROM model.life_steps WHERE suits = '^shards' EXCEPT TABLE model.tally}), '', 'and every kind was taken');
	said('DROP SCHEMA play, model CASCADE');
};

# postgres_fdw keeps the snapshot of a transaction's first query on a shard.
subtest 'a refresh in a transaction that has read the shards' => sub {
	my $session = $coordinator->background_psql('postgres');
	$session->query_safe('SET ROLE owner; BEGIN; SELECT count(*) FROM events');
	query($shards{1}, "INSERT INTO events VALUES (now(), 'since', 1)");
	refresh();
	$session->query_safe("SELECT hll_refresh_rollup('daily'); COMMIT");
	$session->quit;
	is(plays("os = 'since'"), 1, 'does not undo a newer one');
};

# The restored roll-up has counted events that retention has since taken from the shards.
subtest 'a restored coordinator' => sub {
	refresh();
	query($_, "DELETE FROM events WHERE ts <= @{[ days_ago(4) ]}") for values %shards;
	restore_into($coordinator, 'postgres', $coordinator, 'restored');
	my $status = q{SET hll.auto_refresh = on; SET ROLE owner; SELECT status FROM hll_rollups() WHERE rollup = 'daily'::regclass};
	ok(eventually(sub { query($coordinator, $status, 'restored') eq 'polled' }), 'is refreshed by the worker');
	is(query($coordinator, 'SET ROLE owner; SELECT sum(plays) FROM daily', 'restored'), plays(), 'and has all its events');
};

# An event with only a date can come at any hour of it.
query($shards{1}, 'CREATE TABLE dated (day date)');
run(<<'SQL');
CREATE FOREIGN TABLE dated (day date) SERVER shard1;
SELECT hll_create_rollup('by_date', 'SELECT day, count(*) FROM dated GROUP BY 1', follow => '1 minute');
INSERT INTO dated VALUES (current_date);
SELECT hll_refresh_rollup('by_date');
SQL
is(run('SELECT count FROM by_date'), 1, 'today is within any follow');

for my $key ("date_trunc('hour', ts, 'UTC')", "date_trunc('day', ts, 'Asia/Kolkata')", "date_bin('1 hour', ts, '2000-01-01 00:00+00')")
{
	my $query = "SELECT $key, count(*) FROM events GROUP BY 1";
	unlike(said("SELECT hll_create_rollup('keyed', \$\$$query\$\$, follow => '1 day')"), qr/WARNING|ERROR/, "the shards count by $key");
	is(run('TABLE keyed ORDER BY 1'), run("$query ORDER BY 1"), 'and rightly');
	run("SELECT hll_drop_rollup('keyed')");
}

my $of_one = $creation =~ s/'daily'/'of_one'/r =~ s/FROM events/FROM events1/r;
run($of_one);
is(run('SELECT sum(plays) FROM of_one'), query($shards{1}, 'SELECT count(*) FROM events'), 'a foreign table can be the source');
query($coordinator, 'ALTER SERVER shard1 OPTIONS (DROP extensions)');
like(said($of_one =~ s/of_one/slow/r), qr/WARNING:  each refresh will fetch the rows of "events1"/, 'creation warns of a shard that cannot count');

# A foreign partition under a roll-up without follow.
run(<<"SQL");
SELECT hll_drop_rollup('daily');
CREATE TABLE mixed (LIKE events) PARTITION BY LIST (shard);
CREATE TABLE here PARTITION OF mixed FOR VALUES IN (0);
INSERT INTO mixed VALUES (0, now(), 'local', 1);
SELECT hll_create_rollup('daily', \$\$@{[ $definition =~ s/events/mixed/r ]}\$\$);
CREATE FOREIGN TABLE there PARTITION OF mixed FOR VALUES IN (2) SERVER shard2 OPTIONS (table_name 'shard_events');
SQL
like(said('TABLE daily'), qr/WARNING:  each read of roll-up "daily" counts "there" again/, 'reads warn of a foreign partition');
is(plays(), run('SELECT count(user_id + 0) FROM mixed'), 'and count it');
run("SELECT hll_alter_rollup('daily', follow => '3 days')");
refresh();
run("INSERT INTO mixed VALUES (0, now(), 'local', 2)");
refresh();
is(said('TABLE daily') . run("SELECT status FROM hll_rollups() WHERE rollup = 'daily'::regclass"), 'polled', 'with follow it is polled');
is(plays(), run('SELECT count(user_id + 0) FROM mixed'), 'local rows count once');

done_testing();
