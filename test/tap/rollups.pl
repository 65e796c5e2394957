# Roll-ups under concurrent load, through crashes, on a standby, and with prepared transactions.

use strict;
use warnings;

use HllTest qw(new_node);
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Rollups qw(events_sql oracle_sql $DAILY);
use Test::More;

my $transactions = $ENV{FULL} ? 1500 : 100;
my $node = new_node('main', allows_streaming => 1, conf => [ 'max_prepared_transactions = 4', 'shared_buffers = 32MB', 'hot_standby_feedback = on', 'max_standby_streaming_delay = -1', 'wal_keep_size = 1GB' ]);
my $database = Rollups->create($node, 'busy');

# `systems` has no time key, and no sketch, which could keep a corrected value beside its history.
# `present` keeps no history, and is compared with the table when all is quiet.
my $by_os = 'SELECT os, count(*) AS plays, sum(seconds) AS seconds, avg(user_id) FROM events GROUP BY 1';
my %truths = (daily => $DAILY =~ s/events/log/r, systems => $by_os =~ s/events/log/r);
$database->run('CREATE EXTENSION hll;' . events_sql() . <<"SQL" . oracle_sql(%truths));
SELECT hll_create_rollup('daily', '$DAILY', follow => '0'), hll_create_rollup('systems', '$by_os', follow => '0'),
       hll_create_rollup('present', '$DAILY', history => false);
CREATE SEQUENCE new_days START 10;
SQL
$database->run(<<'SQL');
CREATE PROCEDURE verify() LANGUAGE plpgsql AS $$
DECLARE
  faults text;
BEGIN
  SELECT string_agg(fault || ' ' || left(shown, 40), E'\n') INTO faults FROM wrong;
  IF faults IS NOT NULL THEN RAISE '%', faults; END IF;
EXCEPTION WHEN serialization_failure THEN
  -- A slow reader's snapshot can have a new partition that is counted and dropped before it is read.
  IF SQLERRM !~ 'altered while it was being read' THEN RAISE; END IF;
END $$;
CREATE PROCEDURE refresh_all() LANGUAGE sql AS
  $$ SELECT hll_refresh_rollup('daily'), hll_refresh_rollup('systems'), hll_refresh_rollup('present') $$;
CALL arrive(300, 1, 6);
SQL

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
my $replica = Rollups->new($standby, 'busy');

# Days 1 and 2 see retention, and days 3 to 6 corrections and erasure. A client changes only its own
# rows, so that any deadlock is the roll-up's.
my $own = 'id % 6 = :client_id AND id / 6 % 8 = :pick';
my $young = "day BETWEEN day(3) AND day(6) AND $own";
my $log_update = 'RETURNING *) UPDATE log SET (day, os, user_id, seconds) = (new.day, new.os, new.user_id, new.seconds) FROM new WHERE log.id = new.id;';
my %clients = (
	'one@12' => 'CALL arrive(1, 2, 2); CALL arrive(1, 5, 5);',
	'many@8' => 'BEGIN; CALL arrive(30, 1, 6); SAVEPOINT s; CALL arrive(9, 1, 6); ROLLBACK TO s; CALL arrive(6, 1, 6); COMMIT;',
	'undone@2' => "BEGIN; CALL arrive(20, 1, 6); DELETE FROM events WHERE $own; ROLLBACK;",
	'partition@3' => 'BEGIN; LOCK ONLY events IN ROW EXCLUSIVE MODE; INSERT INTO later SELECT * FROM arrivals(3, 4, 6); COMMIT;',
	'regroup@4' => "WITH new AS (UPDATE events SET os = 'tv', user_id = user_id + 1 WHERE $young $log_update",
	'move@3' => "WITH new AS (UPDATE events SET day = day(3 + (day - day(2)) % 4) WHERE $young $log_update",
	'measure@3' => "WITH new AS (UPDATE events SET seconds = seconds + 1 WHERE day <= day(6) AND $own $log_update",
	'retention@3' => "DELETE FROM events WHERE day < day(3) AND $own;",
	'erasure@3' => 'BEGIN; SELECT hll_follow_deletes(); '
	  . "WITH gone AS (DELETE FROM events WHERE $young RETURNING id) DELETE FROM log WHERE id IN (TABLE gone); COMMIT;",
	'refresh@6' => join(' ', map { "SELECT hll_refresh_rollup('$_');" } qw(daily systems present)),
	'rebuild@2' => q{SELECT hll_rebuild_rollup('daily', 'day BETWEEN day(3) AND day(6)'); SELECT hll_rebuild_rollup('systems', keep_history => true);},
	'read@5' => 'CALL verify();',
	'old@2' => 'BEGIN ISOLATION LEVEL REPEATABLE READ; CALL verify(); CALL arrive(6, 1, 6); CALL verify(); COMMIT;');

# One client takes a new partition through its life, and ends it in one of four ways. Then it
# rewrites another, or loads one with the triggers off.
my $partitions = <<'SQL';
\if :client_id = 0
SELECT nextval('new_days') AS number \gset
BEGIN;
CREATE TABLE day:number (LIKE log INCLUDING INDEXES);
INSERT INTO day:number SELECT * FROM arrivals(12, :number, :number);
ALTER TABLE events ATTACH PARTITION day:number FOR VALUES FROM (day(:number)) TO (day(:number + 1));
COMMIT;
CALL refresh_all();
CALL arrive(6, :number, :number);
\if :number % 4 = 0
TRUNCATE day:number;
\elif :number % 4 = 1
ALTER TABLE events DETACH PARTITION day:number;
\elif :number % 4 = 2
ALTER TABLE events DETACH PARTITION day:number CONCURRENTLY;
\endif
DROP TABLE day:number;
\if :number % 2 = 0
VACUUM FULL day3;
\else
CALL refresh_all();
BEGIN;
LOCK ONLY events IN SHARE ROW EXCLUSIVE MODE;
ALTER TABLE day2 DISABLE TRIGGER USER;
CALL arrive(6, 2, 2);
ALTER TABLE day2 ENABLE TRIGGER USER;
COMMIT;
CALL refresh_all();
\endif
\endif
SQL

my $scratch = PostgreSQL::Test::Utils::tempdir();
my @scripts;
for my $client (sort(keys %clients), 'ddl@8')
{
	append_to_file("$scratch/" . $client =~ s/@.*//r, "\\set pick random(0, 7)\n" . ($clients{$client} // $partitions) =~ s/; /;\n/gr);
	push @scripts, '--file', "$scratch/$client";
}

sub start_pgbench
{
	my ($where, @options) = @_;
	my $bench = { output => '', errors => '' };
	$bench->{run} = IPC::Run::start([ 'pgbench', '--no-vacuum', @options, $where->connstr ], '>', \$bench->{output}, '2>', \$bench->{errors});
	return $bench;
}

# An erasure from `systems`, whose groups all have history, may warn of that.
sub errors_of
{
	my ($bench) = @_;
	$bench->{run}->finish;
	return $bench->{errors} =~ s/^pgbench: setting random seed.*\n|^WARNING: .*"systems".*\n((DETAIL|HINT): .*\n)*//mgr;
}

sub all_agree
{
	my ($where, $what) = @_;
	$where->agrees($what);
	return is($where->attempt("(TABLE present EXCEPT ALL $DAILY) UNION ALL ($DAILY EXCEPT ALL TABLE present)"), '', "$what: and without history");
}

subtest 'under load' => sub {
	my $bench = start_pgbench($database, '--random-seed=1', '--client=6', "--transactions=$transactions", @scripts);
	is(errors_of($bench), '', 'no client meets a wrong group, a deadlock or a warning');
	is($bench->{output} =~ m{processed: (\d+)/} && $1, 6 * $transactions, 'all their transactions ran');
	is($database->run(q{SELECT last_value > 10, (SELECT count(*) FROM log) > (SELECT count(*) FROM events) FROM new_days}),
		't|t', 'partitions have come and gone, and there is history');
	all_agree($database, 'afterwards');
	$node->wait_for_catchup($standby);
	all_agree($replica, 'on the standby');
	like($replica->attempt(q{SELECT hll_refresh_rollup('daily')}), qr/read-only transaction/, 'which cannot refresh');
};

# Readers on the standby would deadlock with the replay of DDL, so that is left out.
subtest 'a crash under load' => sub {
	for my $round (1 .. ($ENV{FULL} ? 5 : 2))
	{
		my $first = $database->run('SELECT last_value FROM ids');
		my $bench = start_pgbench($database, "--random-seed=$round", '--client=6', '--transactions=1000000', @scripts[ 0 .. $#scripts - 2 ]);
		my $readers = start_pgbench($replica, '--transactions=10', '--file', "$scratch/read");
		is(errors_of($readers), '', 'a reader on the standby meets no wrong group');
		ok($node->poll_query_until('busy', "SELECT last_value > $first + 300 FROM ids"), 'the writers have written');
		$node->stop('immediate');
		unlike(errors_of($bench), qr/ERROR/, 'only the crash stops them');
		$node->start;
		all_agree($database, 'after recovery');
	}
	$database->agrees_across_refresh('after the crashes');
};

# Time enough for the worker to give way. The transactions that these tests leave open never do.
my $impatient = q{SET lock_timeout = '10s';};
my $changes = <<'SQL';
CALL arrive(30, 1, 6);
CALL correct($$os = 'radio' WHERE day = day(3) AND id % 2 = :half$$);
DELETE FROM events WHERE day = day(1) AND id % 2 = :half;
SQL

subtest 'a crash in mid-refresh' => sub {
	$database->run($changes =~ s/:half/0/gr);
	my $session = $database->session;
	$session->query_safe(q{BEGIN; CALL refresh_all(); SELECT hll_rebuild_rollup('present')});
	is($database->attempt("$impatient CALL arrive(30, 1, 6); CALL verify()"), '', 'a refresh or rebuild blocks no writer or reader');
	$node->stop('immediate');
	$session->{run}->kill_kill;
	$node->start;
	$database->agrees_across_refresh('after recovery');
};

subtest 'prepared transactions' => sub {
	$database->run('CALL arrive(60, 1, 6)');
	# Without a time key, inserting and deleting in one transaction could be a move.
	$database->run("BEGIN; CALL arrive(30, 1, 6); PREPARE TRANSACTION 'added'");
	$database->run("BEGIN; @{[ $changes =~ s/:half/0/gr =~ s/CALL arrive.*//r ]} PREPARE TRANSACTION 'kept'");
	$database->run("BEGIN; @{[ $changes =~ s/:half/1/gr ]} PREPARE TRANSACTION 'undone'");
	is($database->attempt("$impatient CALL refresh_all(); SELECT FROM hll_rebuild_rollup('present'); CALL verify()"), '', 'writers hold up no upkeep');
	$database->run(q{CALL arrive(30, 1, 6); BEGIN; CALL refresh_all(); PREPARE TRANSACTION 'refresh'});
	$node->stop('immediate');
	$node->start;
	all_agree($database, 'while they wait, after a crash');
	for my $end (q{COMMIT PREPARED 'kept'}, q{COMMIT PREPARED 'added'}, q{ROLLBACK PREPARED 'undone'}, q{COMMIT PREPARED 'refresh'})
	{
		$database->run($end);
		all_agree($database, $end);
	}
	$database->agrees_across_refresh('once they have ended');

	is($database->attempt(<<'SQL') =~ s/^WARNING: .*"systems".*\n?((DETAIL|HINT): .*\n?)*//mgr, '', 'an erasure is prepared');
BEGIN; SELECT FROM hll_follow_deletes();
DELETE FROM events WHERE day = day(6); DELETE FROM log WHERE day = day(6);
PREPARE TRANSACTION 'erasure';
DELETE FROM events WHERE day = day(5);
COMMIT PREPARED 'erasure';
SQL
	$database->agrees_across_refresh('it does not reach into the next transaction');
};

# A connection keeps its list of the partitions, and DISABLE TRIGGER does not wait for readers.
subtest 'loads with the triggers off, among readers who stay connected' => sub {
	my $loaded = Rollups->create($node, 'loaded');
	$loaded->run('CREATE EXTENSION hll;' . events_sql() . "SELECT hll_create_rollup('daily', '$DAILY');");
	my @finishes = (
		$loaded->start_clients(<<'SQL', '--transactions=40'),
BEGIN; ALTER TABLE day2 DISABLE TRIGGER USER; CALL arrive(1, 2, 2); ALTER TABLE day2 ENABLE TRIGGER USER; COMMIT;
\sleep 5 ms
SELECT hll_refresh_rollup('daily');
\sleep 5 ms
SQL
		$loaded->start_clients('SELECT 1 / (coalesce(sum(plays), 0) = (SELECT count(*) FROM log))::int FROM daily', '--client=3', '--transactions=300'));
	is(join('', map { $_->() } @finishes), '', 'each read has all events of its snapshot');
};

subtest 'a promoted standby' => sub {
	$database->run($changes =~ s/:half/1/gr . 'TRUNCATE day2');
	$node->wait_for_catchup($standby);
	$node->stop;
	all_agree($replica, 'it reads periods that are in doubt');
	$standby->promote;
	$replica->run('CALL arrive(30, 1, 6)');
	$replica->agrees_across_refresh('it takes over');
	is($replica->run('SELECT DISTINCT status FROM hll_rollups()'), 'current', 'and is current');
};

done_testing();
