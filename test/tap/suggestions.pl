# What hll_suggest_rollups and `scans` need a real cluster for: pg_stat_statements, a timeout, and a standby.

use strict;
use warnings;

use HllTest qw(new_node);
use Rollups qw(eventually);
use Test::More;

my $node = new_node('main', allows_streaming => 1, conf => ["shared_preload_libraries = 'pg_stat_statements'"]);
my $database = Rollups->create($node, 'shop');
$database->as_superuser('CREATE SCHEMA tools; GRANT USAGE ON SCHEMA tools TO PUBLIC; CREATE EXTENSION pg_stat_statements SCHEMA tools; GRANT reader, pg_read_all_stats TO owner');
$database->run(<<'SQL');
CREATE EXTENSION hll;
CREATE TABLE events AS
SELECT timestamp '2026-01-01' + i * interval '1 minute' AS ts, i % 5 AS os, i % 7 AS kind, i % 3 AS secret, i % 999 AS user_id FROM generate_series(1, 200000) i;
CREATE VIEW visits AS TABLE events;
GRANT SELECT ON events, visits TO PUBLIC;
ANALYZE events;
SQL

my $by_day = q{SELECT date_trunc('day', ts), count(DISTINCT user_id) FROM events
  WHERE ts >= timestamp '2026-01-05' - interval '1 day' AND os IN (1, 2) GROUP BY date_trunc('day', ts)};
my $by_kind = q{/* from a tool */ SELECT kind, count(1), sum(CASE WHEN os = 1 THEN 1 ELSE 0 END) FROM visits GROUP BY 1};

my $by_hour = q{SELECT date_trunc('hour', ts), count(*) FROM events WHERE ts < current_date + 30 GROUP BY date_trunc('hour', ts)};
my $as_text = q{SELECT to_char(ts, 'YYYY-MM'), max(user_id) FROM events GROUP BY 1};

subtest 'pg_stat_statements' => sub {
	$database->run('CREATE TABLE old_events (os int); SELECT count(*) FROM old_events');
	$database->run("$by_day; $by_hour; $as_text; SELECT * FROM events LIMIT 1; SELECT count(*) FROM pg_class");
	$database->run($by_kind, 'reader');
	$database->run('SELECT secret, count(*) FROM events GROUP BY 1', 'writer');
	my $suggest = q{SELECT statement FROM hll_suggest_rollups('events') WHERE statement IS NOT NULL};
	my $told = $database->attempt("SET client_min_messages = notice; $suggest");
	is(scalar(() = $told =~ /^NOTICE:  query \d/mg), 4, 'the statements of its own roles that summarize the table are listed');
	unlike($told, qr/secret/, 'and those of another role are not used');
	$database->run("$suggest \\gexec");
	like($database->run("EXPLAIN $_"), qr/Roll-up: events_by/, 'the query is routed with its constants') for $by_day, $by_kind, $by_hour, $as_text;
};

subtest "a recorded query's functions have only its role's rights" => sub {
	$database->run(<<'SQL', 'reader');
CREATE FUNCTION who() RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RAISE WARNING 'as %', current_user; RETURN 1; END $$;
SELECT count(*) FROM events WHERE os = who();
SQL
	my $told = $database->attempt(q{SELECT FROM hll_suggest_rollups('events')});
	like($told, qr/as reader/, 'planning calls them');
	unlike($told, qr/as owner/, 'but never as the caller');
};

subtest 'cancelling' => sub {
	$database->run(q{CREATE FUNCTION slow() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 1 FROM pg_sleep(600)'});
	like(
		$database->attempt(q{SET statement_timeout = 100; SELECT hll_suggest_rollups('events', '{"SELECT count(*) FROM events WHERE os = slow()"}')}),
		qr/ERROR:  canceling statement/, 'a timeout is no reason for one query, and ends the call');
};

subtest 'scans' => sub {
	my $scans = 'SELECT sum(scans) FROM hll_rollups()';
	my $before = $database->run($scans);
	$database->run($by_day, 'writer') for 1 .. 3;
	ok(eventually(sub { $database->run($scans) == $before + 3 }), "other connections' queries count");

	$node->backup('copy');
	my $standby = PostgreSQL::Test::Cluster->new('standby');
	$standby->init_from_backup($node, 'copy', has_streaming => 1);
	$standby->start;
	my $copy = Rollups->new($standby, 'shop');
	$copy->run($by_day);
	ok(eventually(sub { $copy->run($scans) == 1 }), 'a standby counts its own');
	like($copy->run(q{SELECT statement FROM hll_suggest_rollups('events', '{"SELECT secret, count(*) FROM events GROUP BY 1"}')}),
		qr/hll_create_rollup.*secret/, 'and can suggest');
};

done_testing();
