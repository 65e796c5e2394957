# The roll-ups of release 3.2, which is built from its commit, through the three ways to this one.

use strict;
use warnings;

use HllTest qw(new_node upgraded_node);
use Migration qw(fresh_node swappable_node swap_files);
use Rollups qw(events_sql eventually oracle_sql $DAILY);
use Test::More;

my $prefix = $ENV{HLL_RELEASE_3_2_PREFIX} or plan skip_all => 'release 3.2 is not available';

# Day 1 is history, and so is half of day 2, which is still pending. Someone has also changed a stored
# group, as 3.2 allowed. `closed` is a detached roll-up whose source had row-level security.
my $setup = 'SET hll.auto_refresh = off; CREATE EXTENSION hll;' . events_sql() . <<"SQL" . oracle_sql(daily => $DAILY =~ s/events/log/r);
CALL arrive(40000, 1, 4);
SELECT hll_create_rollup('daily', '$DAILY');
DROP TABLE day1;
SELECT hll_refresh_rollup('daily');
CALL arrive(600, 2, 3);
DELETE FROM day2 WHERE id % 2 = 0;
CREATE INDEX by_plays ON daily_stored (plays);
CREATE VIEW monitored AS SELECT * FROM hll_rollups();
CREATE FUNCTION tidy() RETURNS bigint LANGUAGE sql BEGIN ATOMIC SELECT hll_refresh_rollup('daily'); END;

-- In `doubted`, day 1 is ambiguous, day 2 has a late event, and day 3's rows have been put back.
-- `staged` has no time key. Its rows have been truncated, and others have come.
CREATE TABLE reloads AS SELECT day(1 + i % 3), i AS who FROM generate_series(1, 3000) i;
CREATE TABLE staging AS SELECT 1 AS k, generate_series(1, 50) AS who;
SELECT hll_create_rollup('doubted', 'SELECT day, count(*) AS n, hll_agg(who) FROM reloads GROUP BY 1', expire => '100 years'),
       hll_create_rollup('staged', 'SELECT k, count(*) AS n FROM staging GROUP BY 1');
DELETE FROM reloads WHERE day < day(3);
INSERT INTO reloads SELECT day(1), generate_series(3, 1800, 3) UNION ALL SELECT day(2), 5000;
TRUNCATE staging;
SELECT hll_refresh_rollup('doubted'), hll_refresh_rollup('staged');
WITH gone AS (DELETE FROM reloads WHERE day = day(3) RETURNING *) INSERT INTO reloads TABLE gone;
INSERT INTO staging SELECT 1, generate_series(1, 50);

CREATE TABLE secrets AS TABLE log;
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
CREATE POLICY ios ON secrets USING (os = 'ios');
SELECT hll_create_rollup(name, 'SELECT os, count(*) FROM secrets GROUP BY 1') FROM unnest('{hidden, closed}'::text[]) name;
SELECT hll_detach_rollup('closed');
GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO reader;
ANALYZE;
SQL
my $damage = 'UPDATE daily_stored SET seconds = 0 WHERE day = day(4)';
my $revoke = 'REVOKE EXECUTE ON FUNCTION hll_rollup_capture, hll_rollup_rows, hll_rollup_keeps, hll_rollup_is_open, hll_drop_rollup FROM PUBLIC';

my $quietly = 'SET hll.auto_refresh = off;';
my $total = 'SELECT sum(seconds) FROM events';

sub has_right_total
{
	my ($database, $what) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is($database->run("$quietly SELECT FROM hll_count(NULL); $total"), $database->run("SET hll.enable_rollups = off; $total"), $what);
}

sub is_upgraded
{
	my ($database) = @_;
	has_right_total($database, 'a damaged group changes no query on the source');
	my $days = q{SELECT string_agg(n::text, ' ' ORDER BY day) FROM doubted};
	like($database->attempt($days), qr/\A600 1001 1000\nWARNING: .* is ambiguous where day = '2020-01-01'\n/, 'an ambiguous period stays so');
	is($database->attempt(qq{SELECT FROM hll_rebuild_rollup('doubted', keep_history => true); $days}), '1600 1001 1000', 'and has both readings');
	is($database->attempt(q{INSERT INTO staging SELECT 1, generate_series(1, 50); SELECT n FROM staged;
		SELECT rollup, follow, expire FROM hll_rollups() WHERE rollup::text IN ('staged', 'doubted') ORDER BY 2}),
		"150\nstaged|00:00:00|\ndoubted||100 years", 'one without a time key goes on adding new rows, and the options stay');
	$database->agrees_across_refresh('all history is there, and the damage is gone');
	is($database->run(q{SELECT string_agg(rollup || ' ' || status, ', ' ORDER BY rollup::text) FROM hll_rollups()}),
		'closed detached, daily current, doubted current, hidden current, staged current', 'none is outdated');
	like($database->run("SELECT FROM hll_count(NULL); EXPLAIN $total"), qr/Rows From Roll-up: [1-9]/, 'it answers queries');
	like($database->attempt($damage, $_), qr/cannot change table/, "the $_ cannot change its tables") for qw(owner reader);
	like($database->attempt("COPY $_ (os) TO STDOUT", 'reader'), qr/\AERROR: +permission denied/, "$_ is closed")
	  for qw(hidden_stored closed_stored);
	is($database->attempt('SELECT count(*) FROM hidden_query; SELECT os FROM hidden', 'reader'), "0\nios", 'the views show no more than the source');
	my $has_user = 'SELECT count(*) FROM events WHERE user_id IS NULL';
	is($database->run(<<"SQL") =~ s/.*(Roll-up: daily).*\n/$1 /sr, 'Roll-up: daily 0', 'with a count added, it answers a test for NULL');
BEGIN; SELECT FROM hll_alter_rollup('daily', '@{[ $DAILY =~ s/ FROM/, count(user_id) FROM/r ]}'), hll_refresh_rollup('daily');
EXPLAIN $has_user; $has_user; ROLLBACK;
SQL
	is($database->run(q{SELECT 'by_plays'::regclass, tidy(), count(*) FROM monitored}), 'by_plays|0|5', "the user's index, function and view stay");
	return is($database->run(q{SELECT count(*) FROM pg_depend WHERE deptype = 'e' AND classid::regclass::text ~ '^pg_(class|trigger|policy|statistic_ext)$'}),
		0, 'the extension owns none of the parts');
}

sub is_updated_in
{
	my ($database) = @_;
	$database->run("$quietly CALL arrive(90, 2, 3); CALL correct('user_id = 0 WHERE day = day(3) AND id % 9 = 0')");
	has_right_total($database, 'reads and writes work before the update');
	is($database->run("$quietly SELECT sum(plays) FROM daily"), 40690, 'and the view has all events');
	$database->run(<<"SQL");
$quietly BEGIN; CREATE TEMP TABLE parked AS TABLE day3; DELETE FROM day3; INSERT INTO events TABLE parked; COMMIT;
SQL
	is($database->attempt("$quietly SELECT sum(plays) FROM daily; SELECT n FROM staged"), "40690\n100", 'also after a move');
	is($database->attempt("$quietly SELECT hll_rebuild_rollup('staged', keep_history => true); SELECT n FROM staged"), "50\n100", 'a rebuild works');
	is($database->run("$quietly SELECT status FROM hll_rollups() WHERE rollup = 'daily'::regclass"), 'outdated', 'it asks for the update');

	$database->as_superuser($revoke);
	my $updater = $database->run(q{SELECT extowner::regrole FROM pg_extension WHERE extname = 'hll'});
	is($database->attempt('ALTER EXTENSION hll UPDATE', $updater), '', 'the update is quiet');
	is($database->run(q{SELECT count(*) FROM pg_proc WHERE proname LIKE 'hll\_%' AND NOT has_function_privilege(oid, 'EXECUTE')}),
		5, 'it keeps the revokes');
	$database->run('CALL arrive(9, 3, 3)');
	return is_upgraded($database);
}

my ($swapped, $root) = swappable_node($prefix);
my $old = new_node('old', install_path => $prefix);
Rollups->create($_, 'legacy')->run("$setup $damage") for $swapped, $old;
my $dump = Rollups->new($old, 'legacy')->dump_file;

swap_files($swapped, $root);
subtest 'in place' => \&is_updated_in, Rollups->new($swapped, 'legacy');
subtest 'by pg_upgrade' => \&is_updated_in, Rollups->new(upgraded_node($old), 'legacy');

subtest 'from a dump, refreshed by hand' => sub {
	my $database = Rollups->create(fresh_node(), 'by_hand')->restore($dump);
	$database->run('SELECT FROM hll_rollups(), hll_refresh_rollup(rollup)');
	is_upgraded($database);
};

subtest 'from a dump, by the worker' => sub {
	my $database = Rollups->create(fresh_node(), 'by_worker')->restore($dump);
	ok(eventually(sub { $database->run(q{SELECT count(*) FROM hll_rollups() WHERE status = 'current'}) == 3 }), 'reading is enough');
	like($database->attempt($damage), qr/cannot change table/, 'its tables are guarded');
	$database->agrees('it is right');
	is($database->run(q{SELECT count(*) FROM pg_attribute WHERE attname = 'hll_checksum' AND attrelid::regclass::text ~ '^(daily|doubted|staged)_'}),
		6, 'and its tables have the new columns');
};

done_testing();
