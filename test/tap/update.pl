# The three ways from each earlier release, which is built from its commit.

use strict;
use warnings;

use HllTest qw(new_node query);
use Migration qw(history reports fresh_node is_updated dump_and_upgrade swappable_node swap_files);
use Rollups qw(events_sql oracle_sql tables_in $DAILY);
use Test::More;

my $history = history() . <<'SQL';
CREATE TABLE ours (n int PRIMARY KEY, plain hll, coarse hll(8), redis hll);
INSERT INTO ours SELECT n, hll_agg(i), hll_agg(i::text), hll_redis_agg(i::text)
  FROM unnest('{1, 40, 1792, 1793, 50000}'::int[]) n, generate_series(1, n) i GROUP BY n;
CREATE VIEW moving AS
  SELECT n, hll_count_distinct(n) OVER w, hll_agg(n, 10) OVER w, hll_union_agg(plain) OVER w
    FROM ours WINDOW w AS (ORDER BY n ROWS 1 PRECEDING);
CREATE AGGREGATE my_distinct("any") (SFUNC = hll_agg_trans, STYPE = internal, FINALFUNC = hll_count_final);
CREATE TABLE parts (k int, v int) PARTITION BY LIST (k);
CREATE TABLE part PARTITION OF parts DEFAULT;
INSERT INTO parts SELECT i % 20, i % 40 FROM generate_series(1, 400) i;
CREATE VIEW counts AS SELECT column_name, new_distinct FROM hll_analyze('parts');
SQL
my $reports = reports() . <<'SQL';
SELECT *, hll_count(plain), hll_bounds(coarse), hll_to_redis(redis) FROM ours ORDER BY n;
TABLE moving ORDER BY n;
SELECT my_distinct(n), hll_agg(ARRAY[n / 7.0, n * 1e30]), hll_agg((n, to_jsonb(n / 3.0))) FROM ours;
CREATE TABLE doomed (); DROP TABLE doomed;
SQL
my $statistics = q{TABLE counts; SELECT column_names FROM hll_correlations('parts');};

my $compact_column = 'CREATE TABLE shrunk AS SELECT n, plain::hll(14, compact) AS small FROM ours;';
my $compact_report = <<'SQL';
SELECT format_type(atttypid, atttypmod), n, (hll_info(small)).encoding, small
  FROM shrunk, pg_attribute WHERE attrelid = shrunk.tableoid AND attname = 'small' ORDER BY n;
SQL

my $by_os = 'SELECT os, count(*) AS plays, min(seconds), max(seconds), hll_agg(user_id)::hll(14, compact) FROM events GROUP BY 1';
my %truths = (daily => $DAILY, 'reports.systems' => $by_os);
s/FROM events/FROM log/ for values %truths;
my $received = 'SELECT day, count(*), sum(seconds), hll_agg(user_id) FROM %s GROUP BY 1';

# Day 1 is history, and so is half of day 2. Days 3 and 4 have pending rows.
my $events_of_3_1 = 'CREATE EXTENSION hll;' . events_sql() . <<"SQL";
SELECT hll_create_rollup('daily', '$DAILY'), hll_create_rollup('by_os', '$by_os');
CALL arrive(9000, 1, 3);
SELECT hll_refresh_rollup('daily'), hll_refresh_rollup('by_os');
CALL arrive(600, 2, 4);
DROP TABLE day1;
DELETE FROM day2 WHERE id % 2 = 0;

CREATE SCHEMA reports;
ALTER VIEW by_os RENAME TO systems;
ALTER VIEW systems SET SCHEMA reports;
ALTER TABLE by_os_pending RENAME TO waiting;
ALTER TRIGGER by_os_rollup ON events RENAME TO counting;
CREATE TABLE reports.systems_state AS SELECT 'mine' AS content;
SQL

# A staging table that is all history, and a roll-up whose source is gone.
my $rollups_of_3_1 = $events_of_3_1 . <<"SQL"
CREATE VIEW totals AS SELECT sum(plays) AS plays FROM daily;
CREATE VIEW backlog AS SELECT (SELECT count(*) FROM daily_stored) AS stored, count(*) AS pending FROM daily_pending;
CREATE INDEX by_plays ON daily_stored (plays);
GRANT SELECT ON daily TO reader;
GRANT INSERT ON events TO writer;

CREATE TABLE staged AS SELECT day(1 + i % 2), i AS user_id, i % 7 AS seconds FROM generate_series(1, 200) i;
CREATE TABLE staging (LIKE staged) PARTITION BY RANGE (day);
CREATE TABLE batch PARTITION OF staging DEFAULT;
SELECT hll_create_rollup('received', '@{[ sprintf $received, 'staging' ]}');
INSERT INTO staging TABLE staged;
SELECT hll_refresh_rollup('received');
TRUNCATE staging;
CREATE PROCEDURE stage(first int) LANGUAGE sql AS 'WITH new AS (
  INSERT INTO staged SELECT day(1 + i % 2), first + i, i % 5 FROM generate_series(1, 200) i RETURNING *)
  INSERT INTO staging TABLE new';

CREATE TABLE vanished AS TABLE staged;
CREATE TABLE remembered AS TABLE staged UNION ALL TABLE staged;
SELECT hll_create_rollup('orphan', '@{[ sprintf $received, 'vanished' ]}');
INSERT INTO vanished TABLE staged;
DROP TABLE vanished CASCADE;
SQL
  . oracle_sql(%truths, received => sprintf($received, 'staged'));

sub add_rollups_of_3_1
{
	my ($node) = @_;
	Rollups->create($node, 'recipes')
	  ->run($events_of_3_1 . oracle_sql(daily => $truths{daily}) . q{SELECT hll_drop_rollup('reports.systems')});
	my $database = Rollups->create($node, 'legacy');
	$database->run($rollups_of_3_1);
	is($database->run('TABLE backlog; SELECT count(*) FROM events; TABLE totals'),
		"9|9\n5000\n9600", 'the roll-up has stored groups, pending ones and history');
	return;
}

# Takes all three routes, the last up to the update. `early` are the reports that work before it, and
# `prepare` is called for each old cluster. Returns the two clusters, and the reports' output.
sub leave_release
{
	my ($release, %plan) = @_;
	my $name = $release =~ tr/./_/r;
	my $prefix = $ENV{"HLL_RELEASE_${name}_PREFIX"} or plan skip_all => "release $release is not available";
	my $old = new_node("old_$name", install_path => $prefix);
	query($old, "CREATE EXTENSION hll; $plan{setup}");
	is(query($old, q{SELECT extversion FROM pg_extension WHERE extname = 'hll'}), $release, "it starts at $release");
	my ($expected, $expected_early) = map { query($old, $plan{$_}) } qw(reports early);
	$plan{prepare}->($old) if $plan{prepare};
	my $upgraded = dump_and_upgrade($old, $plan{reports}, $expected, $plan{early});

	# In place, as a database owner.
	my ($swapped, $root) = swappable_node($prefix);
	Rollups->create($swapped, 'owned')->run('CREATE EXTENSION hll;' . $plan{setup} =~ s/^CREATE AGGREGATE.*\n//mgr);
	query($swapped, join('', $plan{setup} =~ /^CREATE AGGREGATE.*\n/mg), 'owned');
	$plan{prepare}->($swapped) if $plan{prepare};
	swap_files($swapped, $root);
	is(query($swapped, "SET ROLE owner; $plan{early}", 'owned'), $expected_early, 'queries and DDL work before the update');
	return ($swapped, $upgraded, $expected);
}

my $needs_update = qr/^ERROR: .*^HINT: .*ALTER EXTENSION hll UPDATE/ms;

subtest 'from 3.0' => sub {
	my ($swapped, undef, $expected) =
	  leave_release('3.0', setup => $history, reports => $reports . $statistics, early => $reports);
	like(Rollups->new($swapped, 'owned')->attempt("SELECT FROM $_"), $needs_update, "$_ asks for the update")
	  for 'counts', q{hll_correlations('parts')};
	# With 3.0's table renamed and another in its place.
	query($swapped, <<'SQL', 'owned');
ALTER TABLE hll_sketch_cache RENAME TO moved;
SET ROLE owner;
CREATE TABLE hll_sketch_cache AS SELECT 'mine' AS content;
ALTER EXTENSION hll UPDATE;
SQL
	is(query($swapped, <<'SQL', 'owned'), "mine\n|0", 'the table and trigger are gone, and only those');
SET ROLE owner;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC;
TABLE hll_sketch_cache;
SELECT to_regclass('moved'), count(*) FROM pg_event_trigger;
SQL
	is_updated($swapped, 'owned', 'in place', $reports . $statistics, $expected);
};

# Each batch of the staging table is as large as its history was, in the same groups.
sub counts_writers
{
	my ($database, $when) = @_;
	my $row = $database->run('SELECT quote_literal(a) FROM arrivals(1, 3, 3) a');
	$database->run("INSERT INTO events SELECT ($row\::events).*", 'writer');
	$database->run(<<'SQL');
CALL arrive(90, 2, 5);
SELECT count(*) AS last FROM staged \gset
CALL stage(:last);
DELETE FROM staging;
CALL stage(:last + 200);
BEGIN; TRUNCATE staging; CALL stage(:last + 400); COMMIT;
SQL
	return $database->agrees("writers are counted $when");
}

sub keeps_its_surroundings
{
	my ($database, $when) = @_;
	my $total = $database->run('SELECT count(*) FROM log');
	is($database->attempt('SELECT sum(plays) FROM daily', 'reader'), $total, "$when: a reader's grant holds");
	like($database->attempt("TABLE daily_$_", 'reader'), qr/permission denied/, "$when: but not for daily_$_") for qw(stored state);
	is($database->attempt(q{TABLE totals; SELECT pending FROM backlog; TABLE reports.systems_state; SELECT 'by_plays'::regclass}),
		"$total\n0\nmine\nby_plays", "$when: the user's views, table and index are as they were");
	is($database->attempt("SELECT md5(array_agg(o ORDER BY day)::text) FROM orphan o") =~ s/\nWARNING: .*"orphan".*/ warns/sr,
		$database->run('SELECT md5(array_agg(o ORDER BY day)::text) FROM (' . sprintf($received, 'remembered') . ') o') . ' warns',
		"$when: the roll-up without a source has its history, and warns");
	is($database->attempt('SELECT rollup, source, status, follow FROM hll_rollups() ORDER BY rollup::text'),
		<<'TEXT' =~ s/\n$//r, "$when: all take every removal for retention");
daily|events|current|00:00:00
orphan||detached|00:00:00
received|staging|current|00:00:00
reports.systems|events|current|00:00:00
TEXT
	return;
}

# What must hold once the roll-ups have been converted.
sub is_converted
{
	my ($database) = @_;
	$database->agrees_across_refresh('the conversion keeps all events');
	keeps_its_surroundings($database, 'converted');
	is($database->run(<<'SQL'), "0\n0", "the extension owns none of it, and 3.1's triggers and indexes are gone");
SELECT count(*) FROM pg_depend JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid) WHERE deptype = 'e';
SELECT count(*) FROM pg_depend WHERE refclassid = 'pg_proc'::regclass
   AND refobjid = ANY ('{hll_rollup_row, hll_rollup_statement, hll_rollup_guard}'::regproc[]);
SQL
	$database->run(q{CALL correct('day = day(6), seconds = seconds WHERE day = day(4) AND id % 5 = 0'); DELETE FROM day2; TRUNCATE day3});
	$database->agrees_across_refresh('updates are followed, and retention keeps the rest');

	my $copy = Rollups->create($database->{node}, "$database->{name}_again")->restore($database->dump_file);
	$copy->agrees_across_refresh('a later dump');
	keeps_its_surroundings($copy, 'restored');
	is($copy->attempt(<<'SQL'), "0\nbatch day2 day3 events later log remembered staged staging systems_state", 'they drop whole');
DROP VIEW wrong, totals, backlog;
SELECT FROM hll_rollups(), hll_drop_rollup(rollup);
SELECT count(*) FROM pg_trigger;
SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class WHERE relowner = 'owner'::regrole AND relkind IN ('r', 'p', 'v');
SQL
	return;
}

sub converts_at_update
{
	my ($database) = @_;
	$database->agrees('it reads before the update');
	counts_writers($database, 'before the update');
	like($database->attempt(q{SELECT hll_refresh_rollup('daily')}), qr/\A0\nWARNING: .*^HINT: .*ALTER EXTENSION hll UPDATE/ms,
		'a refresh only warns');
	like($database->attempt($_), $needs_update, "$_ asks for the update")
	  for "SELECT hll_create_rollup('new', '$DAILY')", q{SELECT hll_rebuild_rollup('daily')}, q{SELECT hll_drop_rollup('daily')},
	  q{UPDATE events SET os = 'tv'}, 'UPDATE events SET day = day(9)';
	# pg_upgrade gives the extension to the superuser.
	my $updater = $database->run(q{SELECT extowner::regrole FROM pg_extension WHERE extname = 'hll'});
	is($database->attempt('ALTER EXTENSION hll UPDATE', $updater), '', 'the update is quiet');
	is($database->run(q{SELECT count(*) FROM hll_rollups() WHERE status <> 'outdated'}), 4, 'and converts all');
	counts_writers($database, 'before the first refresh');
	return is_converted($database);
}

sub converts_at_refresh
{
	my ($database) = @_;
	$database->agrees('it reads as restored');
	is($database->run(q{SELECT count(*) FROM hll_rollups() WHERE status = 'outdated'}), 4, 'all are outdated');
	counts_writers($database, 'before the first refresh');
	$database->run(q{SELECT hll_refresh_rollup(name) FROM unnest('{daily, received}'::regclass[]) name});
	counts_writers($database, 'with one of two on a source converted');
	is($database->attempt(q{SELECT FROM hll_refresh_rollup('reports.systems')}), '', 'a refresh converts the other');
	like($database->attempt(q{SELECT hll_refresh_rollup('orphan')}), qr/^WARNING: .*does not follow its source/m,
		'and one without a source, with a warning');
	return is_converted($database);
}

my $rebuild = q{SELECT hll_rebuild_rollup('daily', 'day >= day(3)', allow_fewer => true);};
my $make_smaller = <<"SQL";
BEGIN;
DROP VIEW wrong;
LOCK TABLE daily, events;
SELECT hll_create_rollup('smaller', '@{[ $DAILY =~ s/hll_agg\(user_id\)/$&::hll(14, compact)/r ]}', fill => false);
%s;
SELECT hll_refresh_rollup('smaller');
SELECT hll_drop_rollup('daily');
ALTER VIEW smaller RENAME TO daily;
ALTER VIEW smaller_query RENAME TO daily_query;
ALTER TABLE smaller_stored RENAME TO daily_stored;
ALTER TABLE smaller_pending RENAME TO daily_pending;
ALTER TRIGGER smaller_rollup ON events RENAME TO daily_rollup;
@{[ oracle_sql(daily => $truths{daily} =~ s/hll_agg\(user_id\)/$&::hll(14, compact)/r) ]}
COMMIT;
SQL
my $lacks_columns = qr/violates not-null constraint/;

# The recipes of 3.1's manual, and how each fails, if it does: before the update, after a restore,
# and once converted. Whatever happens, no event may be lost.
my @recipes = (
	[ 'retention', 'DELETE FROM day2; TRUNCATE day3; ALTER TABLE events DETACH PARTITION later' ],
	[ 'erasure', <<"SQL", $needs_update ],
BEGIN;
DELETE FROM events WHERE user_id % 7 = 4;
DELETE FROM log WHERE user_id % 7 = 4 AND day >= day(3);
$rebuild
COMMIT;
SQL
	[ 'a rebuild that would lose events', q{SELECT hll_rebuild_rollup('daily')}, $needs_update, (qr/holds fewer rows/) x 2 ],
	[ 'a correction', <<"SQL", $needs_update ],
BEGIN;
ALTER TABLE events DISABLE TRIGGER daily_rollup;
CALL correct(\$\$os = 'web' WHERE os IS NULL AND day >= day(3)\$\$);
ALTER TABLE events ENABLE ALWAYS TRIGGER daily_rollup;
$rebuild
COMMIT;
SQL
	[ 'attaching rows', <<"SQL", $needs_update ],
BEGIN;
CREATE TABLE loaded (LIKE log INCLUDING ALL);
INSERT INTO loaded SELECT * FROM arrivals(50, 10, 10);
ALTER TABLE events DISABLE TRIGGER daily_rollup;
ALTER TABLE events ATTACH PARTITION loaded FOR VALUES FROM (day(10)) TO (day(11));
ALTER TABLE events ENABLE ALWAYS TRIGGER daily_rollup;
$rebuild
COMMIT;
SQL
	[ 'creating without a fill', <<"SQL", $needs_update ],
SELECT hll_create_rollup('late', '$DAILY', fill => false);
SELECT hll_rebuild_rollup('late');
SELECT 1 / (count(*) = 0)::int FROM ($DAILY EXCEPT TABLE late) lacking;
SELECT hll_drop_rollup('late');
SQL
	[
		'passing on the history', sprintf($make_smaller, 'INSERT INTO smaller_pending TABLE daily_stored UNION ALL TABLE daily_pending'),
		$needs_update, $lacks_columns, qr/is of type oid but expression is of type/
	],
	[
		'passing on chosen columns',
		sprintf($make_smaller, 'INSERT INTO smaller_pending SELECT day, os, plays, seconds, users, hll_events FROM daily_stored'),
		$needs_update, ($lacks_columns) x 2
	],
	[ 'enabling the three triggers', <<"SQL", $needs_update, undef, qr/trigger "0_hll_rollups_\w+" .* does not exist/ ],
BEGIN;
ALTER TABLE events DISABLE TRIGGER USER;
CALL arrive(30, 3, 4);
ALTER TABLE events ENABLE ALWAYS TRIGGER daily_rollup,
  ENABLE ALWAYS TRIGGER "0_hll_rollups_begin", ENABLE ALWAYS TRIGGER "0_hll_rollups_flush";
$rebuild
COMMIT;
SQL
	[ 'a new owner for both views and both tables', <<'SQL', $needs_update, undef, qr/owner/ ],
BEGIN;
ALTER TABLE events OWNER TO heir;
ALTER TABLE day2 OWNER TO heir;
ALTER TABLE day3 OWNER TO heir;
ALTER TABLE later OWNER TO heir;
ALTER VIEW daily OWNER TO heir;
ALTER VIEW daily_query OWNER TO heir;
ALTER TABLE daily_stored OWNER TO heir;
ALTER TABLE daily_pending OWNER TO heir;
CALL arrive(30, 3, 4);
SELECT hll_refresh_rollup('daily');
SELECT hll_rebuild_rollup('daily', 'day >= day(3)');
COMMIT;
SQL
);

sub follows_recipes
{
	my ($template, $state) = @_;
	$template->as_superuser('SET client_min_messages = warning; GRANT heir TO owner');
	for my $number (0 .. $#recipes)
	{
		my ($name, $sql, @errors) = @{ $recipes[$number] };
		my $database = $template->copy("recipe_${state}_$number");
		my $outcome = $database->attempt($sql);
		$errors[$state] ? like($outcome, $errors[$state], "$name fails loudly") : unlike($outcome, qr/^(ERROR|WARNING)/m, "$name works");
		is($database->attempt(q{ALTER EXTENSION hll UPDATE; TABLE wrong; SELECT FROM hll_refresh_rollup('daily'); TABLE wrong}),
			'', "$name loses nothing");
	}
	return;
}

subtest 'from 3.1' => sub {
	my $queries = $reports . $statistics . $compact_report;
	my %dumps;
	my $prepare = sub {
		my ($node) = @_;
		add_rollups_of_3_1($node);
		$dumps{$_} //= Rollups->new($node, $_)->dump_file for qw(legacy recipes);
		$dumps{via_root} //= Rollups->new($node, 'legacy')->dump_file('--load-via-partition-root');
	};
	my ($swapped, $upgraded, $expected) =
	  leave_release('3.1', setup => $history . $compact_column, reports => $queries, early => $queries, prepare => $prepare);
	like($expected, qr/^hll\(14,compact\)\|1792\|compact\|/m, 'a column had compact bytes');
	query($swapped, 'SET ROLE owner; ALTER EXTENSION hll UPDATE', 'owned');
	is_updated($swapped, 'owned', 'in place', $queries, $expected);

	subtest 'roll-ups, in place' => \&converts_at_update, Rollups->new($swapped, 'legacy');
	subtest 'roll-ups, by pg_upgrade' => \&converts_at_update, Rollups->new($upgraded, 'legacy');
	subtest "roll-ups, restored with $_ jobs" => \&converts_at_refresh,
	  Rollups->create(fresh_node(), "legacy$_")->restore($dumps{legacy}, "--jobs=$_")
	  for 1, 4;

	# A parallel restore can make a partitioned table's triggers before it has loaded the partitions.
	for my $kind (qw(legacy via_root))
	{
		my $database = Rollups->create(fresh_node(), "${kind}_late")->restore($dumps{$kind}, '--schema-only');
		$database->load_in_order($dumps{$kind}, sort { ($a =~ /^(day\d|later)$/) <=> ($b =~ /^(day\d|later)$/) } tables_in($dumps{$kind}));
		$database->run(q{SELECT hll_drop_rollup('orphan')});
		$database->agrees_across_refresh("$kind: partitions that are restored after the triggers");
	}

	my $recipes = Rollups->new($swapped, 'recipes');
	subtest 'recipes, before the update' => \&follows_recipes, $recipes, 0;
	subtest 'recipes, after a restore' => \&follows_recipes, Rollups->create(fresh_node(), 'recipes')->restore($dumps{recipes}), 1;
	$recipes->run('ALTER EXTENSION hll UPDATE');
	subtest 'recipes, after the update' => \&follows_recipes, $recipes, 2;
};

done_testing();
