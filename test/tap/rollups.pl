# Roll-ups under concurrent use, a crash, replication, dumps and an upgrade.

use strict;
use warnings;

use HllTest qw(new_node query error_of upgraded_node);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_node('main', allows_streaming => 'logical', conf => ['max_prepared_transactions = 2']);
my $scratch = PostgreSQL::Test::Utils::tempdir();

# `log` has every row that was ever inserted.
my $tables = <<'SQL';
CREATE EXTENSION hll;
CREATE TABLE events (day int, os text, user_id int) PARTITION BY RANGE (day);
CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (3);
CREATE TABLE late PARTITION OF events DEFAULT;
CREATE TABLE log (LIKE events);
CREATE FUNCTION arrivals(count int) RETURNS SETOF log LANGUAGE sql AS $$
  SELECT (random() * 6)::int, (ARRAY['android', 'ios'])[i % 3], (random() * 1e5)::int FROM generate_series(1, count) i $$;
CREATE PROCEDURE arrive(count int) LANGUAGE sql AS
  'WITH new AS (INSERT INTO events SELECT * FROM arrivals(count) RETURNING *) INSERT INTO log TABLE new';
SELECT hll_create_rollup('daily', 'SELECT day, os, count(*), hll_agg(user_id) FROM events GROUP BY 1, 2');
CREATE VIEW differences AS
  WITH truth AS (SELECT day, os, count(*), hll_agg(user_id) FROM log GROUP BY 1, 2)
  SELECT count(*) FROM ((TABLE truth EXCEPT ALL TABLE daily) UNION ALL (TABLE daily EXCEPT ALL TABLE truth)) wrong;
SQL
query($node, "CREATE ROLE owner; ALTER DATABASE postgres OWNER TO owner; SET ROLE owner; $tables");

sub agrees
{
	my ($where, $what, $database) = @_;
	return is(query($where, 'TABLE differences; SELECT sum(count) > 0 FROM daily', $database), "0\nt", $what);
}

# A reader that sees a difference divides by zero. Any error or deadlock fails the run.
my %clients = (
	'one@20' => 'CALL arrive(1);',
	'many@10' => 'BEGIN; CALL arrive(100); SAVEPOINT s; CALL arrive(9); ROLLBACK TO s; CALL arrive(30); COMMIT;',
	'undone@2' => 'BEGIN; CALL arrive(50); ROLLBACK;',
	'partition@4' => q{WITH new AS (INSERT INTO late VALUES (9, 'ios', :client_id) RETURNING *) INSERT INTO log TABLE new;},
	'refresh@6' => q{SELECT hll_refresh_rollup('daily');},
	'rebuild@1' => q{SELECT hll_rebuild_rollup('daily', 'day >= 5');},
	'read@4' => 'SELECT 1 / (count = 0)::int FROM differences;');
my @scripts;
for my $client (sort keys %clients)
{
	append_to_file("$scratch/" . $client =~ s/@.*//r, $clients{$client} =~ s/; /;\n/gr);
	push @scripts, '--file', "$scratch/$client";
}
$node->command_checks_all([ 'pgbench', '-n', '--random-seed=1', '--client=6', '--jobs=2', '--transactions=300', @scripts, 'postgres' ],
	0, [qr{processed: 1800/1800}], [], 'writers, refreshers and readers run together');
agrees($node, 'and every event is counted once');

my $other = $node->background_psql('postgres', on_error_stop => 0);
my $impatient = 'SET lock_timeout = 1;';
$other->query_safe(q{BEGIN; CALL arrive(99); SELECT hll_refresh_rollup('daily'), hll_rebuild_rollup('daily')});
is(query($node, "$impatient CALL arrive(99); TABLE differences"), 0, 'a refresh or rebuild blocks no writer or reader');
$node->stop('immediate');
$other->{run}->kill_kill;
$node->start;
agrees($node, 'after a crash in mid-refresh');

$other = $node->background_psql('postgres', on_error_stop => 0);
$other->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; CALL arrive(1)');
query($node, q{SELECT hll_refresh_rollup('daily')});
$other->query(q{SELECT hll_refresh_rollup('daily'); COMMIT;});
like($other->{stderr}, qr/could not serialize/, 'a refresh with an outdated snapshot is refused');
$other->quit;

query($node, q{SELECT hll_create_rollup('doomed', 'SELECT os, count(*) FROM events GROUP BY 1')});
$other = $node->background_psql('postgres');
$other->query_safe(q{BEGIN; SELECT hll_refresh_rollup('doomed')});
my $waiting = $node->background_psql('postgres', on_error_stop => 0);
$waiting->query_until(qr/started/, "\\echo started\nSELECT hll_refresh_rollup('doomed');\n");
$node->poll_query_until('postgres', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted') or BAIL_OUT('no refresh waits');
$other->query_safe(q{SELECT hll_drop_rollup('doomed'); COMMIT});
$waiting->query('SELECT 1');
like($waiting->{stderr}, qr/dropped concurrently/, 'a refresh that has waited for a drop says so');
$_->quit for $other, $waiting;

query($node, "BEGIN; CALL arrive(99); PREPARE TRANSACTION '$_'") for qw(kept undone);
query($node, qq{$impatient SELECT hll_refresh_rollup('daily'), hll_rebuild_rollup('daily')});
query($node, q{COMMIT PREPARED 'kept'; ROLLBACK PREPARED 'undone'});
agrees($node, 'prepared transactions that outlast a refresh');

SKIP:
{
	skip 'MERGE needs PostgreSQL 15', 1 if $node->pg_version < 15;
	query($node, <<'SQL');
CREATE TEMP TABLE new AS SELECT * FROM arrivals(50);
MERGE INTO events USING new ON false WHEN NOT MATCHED THEN INSERT VALUES (new.day, new.os, new.user_id);
INSERT INTO log TABLE new;
SQL
	agrees($node, 'MERGE');
}

my $subscriber = new_node('subscriber');
query($subscriber, $tables);
query($node, 'CREATE PUBLICATION feed FOR TABLE events, log');
query($subscriber, "CREATE SUBSCRIPTION feed CONNECTION '@{[ $node->connstr ]} dbname=postgres' PUBLICATION feed");
$subscriber->wait_for_subscription_sync($node, 'feed');
query($node, 'CALL arrive(500); TRUNCATE early');
$node->wait_for_catchup('feed');
agrees($subscriber, 'a source fed by logical replication');
query($subscriber, 'DROP SUBSCRIPTION feed');

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
agrees($standby, 'a standby reads it');
$standby->stop;

query($node, 'CREATE TABLE shrunk AS SELECT day, hll_agg(user_id)::hll(14, compact) AS s FROM log GROUP BY 1');
my $shrunk = <<'SQL';
SELECT format_type(atttypid, atttypmod), day, (hll_info(s)).encoding, md5(s::bytea)
  FROM shrunk, pg_attribute WHERE attrelid = shrunk.tableoid AND attname = 's' ORDER BY day
SQL
my $compact = query($node, $shrunk);
like($compact, qr/^hll\(14,compact\)\|0\|compact\|/, 'a compact column has compact bytes');

sub keeps_working
{
	my ($where, $route, $database) = @_;
	agrees($where, "$route: nothing is lost or counted twice", $database);
	is(query($where, $shrunk, $database), $compact, "$route: a compact column keeps its type and bytes");
	query($where, q{CALL arrive(99); SELECT hll_refresh_rollup('daily'); CALL arrive(9)}, $database);
	agrees($where, "$route: it stays current", $database);
	like(error_of($where, 'CREATE TABLE loaded AS SELECT 20 AS day, os, user_id FROM log; ALTER TABLE events ATTACH PARTITION loaded FOR VALUES FROM (20) TO (21)', $database),
		qr/cannot attach/, "$route: it still guards its source");
	is(query($where, q{DROP VIEW differences; SELECT hll_drop_rollup('daily'); SELECT count(*) FROM pg_trigger}, $database), "\n0", "$route: it drops whole");
	return;
}

# A large partition can still be loading when a parallel restore reaches the triggers.
query($node, q{DROP PUBLICATION feed; CALL arrive(200000); DELETE FROM events WHERE day < 3});
system_or_bail('pg_dump', '--format=directory', '--file', "$scratch/dump", $node->connstr('postgres'));
for my $jobs (1, 4)
{
	query($node, "CREATE DATABASE restored$jobs");
	system_or_bail('pg_restore', '--exit-on-error', "--jobs=$jobs", '--dbname', $node->connstr("restored$jobs"), "$scratch/dump");
	keeps_working($node, "a restore with $jobs jobs", "restored$jobs");
}
keeps_working(upgraded_node($node), 'pg_upgrade');

done_testing();
