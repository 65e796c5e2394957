# An update keeps what users have built on the old release: their privileges, views, functions and
# indexes, and all of a roll-up's history. The database's owner runs it.

use strict;
use warnings;

use Migration qw(swappable_node swap_files);
use PostgreSQL::Test::Utils;
use Rollups;
use Test::More;

my $prefix = $ENV{HLL_RELEASE_3_1_PREFIX} or plan skip_all => 'release 3.1 is not available';
my ($node, $root) = swappable_node($prefix);
$node->append_conf('postgresql.conf', 'hll.auto_refresh = off');

sub old_database
{
	my ($name, $sql) = @_;
	my $database = Rollups->create($node, $name);
	$database->run("CREATE EXTENSION hll; $sql");
	return $database;
}

# As a superuser, since the dumps have other roles' objects and grants.
sub restored
{
	my ($database) = @_;
	my $copy = Rollups->create($node, "$database->{name}_restored");
	$copy->run('CREATE EXTENSION hll');
	system_or_bail('pg_restore', '--exit-on-error', '--dbname', $node->connstr($copy->{name}), $database->dump_file);
	return $copy;
}

sub privileges_of
{
	my ($database, $names) = @_;
	return $database->run(<<"SQL");
SELECT proname, ARRAY(SELECT unnest(proacl)::text ORDER BY 1) FROM pg_proc WHERE proname ~ '^hll_($names)\$' ORDER BY 1;
SQL
}

my $replaced = '(create|drop|rebuild)_rollup';
my $callers = old_database('callers', <<'SQL');
CREATE TABLE events AS SELECT i % 2 AS k FROM generate_series(1, 10) i;
CREATE FUNCTION make(name text) RETURNS regclass
  RETURN hll_create_rollup(name, query => 'SELECT k, count(*) FROM events GROUP BY 1');
CREATE PROCEDURE unmake(rollup regclass) BEGIN ATOMIC SELECT hll_drop_rollup(rollup); END;
CREATE VIEW rebuilt WITH (security_barrier) AS SELECT hll_rebuild_rollup(to_regclass('made'), NULL, true);
-- Reading this function's constant runs the check, which tells the log who runs it.
CREATE FUNCTION tell() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE LOG 'checked as %', current_user; RETURN true; END $$;
CREATE DOMAIN checked AS int CHECK (tell());
CREATE FUNCTION trap() RETURNS bigint RETURN hll_rebuild_rollup(NULL) + cardinality('{1}'::checked[]);
SQL
$callers->run(q{CREATE FUNCTION theirs(rollup regclass) RETURNS bigint SECURITY DEFINER RETURN hll_rebuild_rollup(rollup)}, 'heir');
$callers->as_superuser(<<'SQL');
REVOKE EXECUTE ON FUNCTION hll_create_rollup, hll_rebuild_rollup FROM PUBLIC;
GRANT EXECUTE ON FUNCTION hll_create_rollup, hll_rebuild_rollup TO owner WITH GRANT OPTION;
SET ROLE owner;
GRANT EXECUTE ON FUNCTION hll_rebuild_rollup TO heir;
SQL
my $privileges = privileges_of($callers, $replaced);
my $stuck = old_database('stuck', 'CREATE MATERIALIZED VIEW m AS SELECT hll_rebuild_rollup(NULL) WITH NO DATA');

my $indexed = old_database('indexed', <<'SQL');
CREATE TABLE events (day date, os varchar(5), price numeric(4, 1), who int);
INSERT INTO events VALUES ('2020-01-01', 'ios', 1, 1), ('2020-01-02', 'ios', 1, 2);
SELECT hll_create_rollup('daily', 'SELECT day, os, price, count(*) AS n, min(os), hll_agg(who)::hll(12, compact) FROM events GROUP BY 1, 2, 3');
CREATE UNIQUE INDEX one ON daily_stored (day, os) WITH (fillfactor = 70) WHERE n > 0;
COMMENT ON INDEX one IS 'an index';
ALTER TABLE daily_stored ADD CONSTRAINT main PRIMARY KEY (day, os), ADD CONSTRAINT later UNIQUE (os, day) DEFERRABLE INITIALLY DEFERRED,
  ADD CONSTRAINT apart EXCLUDE (day WITH =, os WITH =);
ALTER TABLE daily_stored REPLICA IDENTITY USING INDEX main;
COMMENT ON CONSTRAINT main ON daily_stored IS 'a constraint';
CREATE PUBLICATION parts FOR TABLE daily_stored;
CREATE VIEW report AS TABLE daily;
SQL

# Each case has the measures, the steps in release 3.1 and the true number of day 1's events. In the
# steps, @ is the case's own source, and CREATE and UNFILLED make its roll-up. add() puts new events
# into a table and into `log`.
my %measures = (counts => 'count(*) AS n', all => 'count(*) AS n, sum(who) AS total, max(who), hll_agg(who) AS users');
my $child = 'CREATE TABLE @_child () INHERITS (@);';
my $history = q{CALL add('@', 1000); DELETE FROM ONLY @;};
my %cases = (
	child => [ counts => "CREATE; $history $child CALL add('\@_child', 1500)", 2500 ],
	small_child => [ all => "CREATE; $history CALL add('\@', 7); $child CALL add('\@_child', 500)", 1507 ],
	equal_child => [ all => "CREATE; $history $child CALL add('\@_child', 1000)", 2000 ],
	retained => [ all => "CREATE; $history CALL add('\@', 1500)", 2500 ],
	unpartitioned => [
		all => 'DROP TABLE @; CREATE TABLE @ (day date, os text, who int) PARTITION BY RANGE (day); '
		  . q{CREATE TABLE @_part PARTITION OF @ DEFAULT; CREATE; CALL add('@', 1000); DROP TABLE @_part},
		1000
	],
	never_counted => [ all => q{CALL add('@', 1500); UNFILLED}, 1500 ],
	null_key => [
		all => q{CALL add('@', 1500); UNFILLED; INSERT INTO log VALUES ('@', '2020-01-01', NULL, 0); INSERT INTO @ VALUES ('2020-01-01', NULL, 0)},
		1501
	],
	# These are ambiguous, so they also have what the view shows, and the option that settles it rightly.
	archived => [ all => "CREATE; CALL add('\@', 1000); $child WITH old AS (DELETE FROM ONLY \@ RETURNING *) INSERT INTO \@_child TABLE old", 1000, 1000, 'allow_fewer' ],
	unfilled_whole => [ all => q{CALL add('@', 1500); UNFILLED; CALL add('@', 1000)}, 2500, 2500, 'allow_fewer' ],
	map {
		my ($name, $measures, $uncounted) = @$_;
		$name => [
			$measures => qq{CALL add('\@', $uncounted); UNFILLED; CALL add('\@', 1000); DELETE FROM \@ WHERE who > $uncounted},
			1000 + $uncounted, $uncounted, 'keep_history'
		]
	} [ 'unfilled', 'counts', 1500 ], [ 'unfilled_equal', 'all', 1000 ], [ 'unfilled_small', 'all', 500 ]);

# Day 2 is counted and then half deleted, and must not be drawn into the doubt.
my $histories = old_database('histories', <<'SQL');
CREATE TABLE log (source text, day date, os text, who int);
CREATE PROCEDURE add(target text, count int) LANGUAGE plpgsql AS $$ BEGIN
  EXECUTE format($sql$
    WITH added AS (INSERT INTO log SELECT $1, '2020-01-01', 'ios', (SELECT count(*) FROM log WHERE source = $1) + i
                     FROM generate_series(1, $2) i RETURNING day, os, who)
    INSERT INTO %I TABLE added $sql$, target) USING current_setting('test.source'), count;
END $$;
SQL
my @names = sort keys %cases;
for my $name (@names)
{
	my ($measures, $steps) = @{ $cases{$name} };
	my $create = "SELECT hll_create_rollup('\@_daily', 'SELECT day, os, $measures{$measures} FROM \@ GROUP BY 1, 2'";
	$steps =~ s/CREATE;/$create);/;
	$steps =~ s/UNFILLED/$create, fill => false)/;
	$steps .= q{; INSERT INTO log VALUES ('@', '2020-01-02', NULL, 1), ('@', '2020-01-02', NULL, 2);
		INSERT INTO @ VALUES ('2020-01-02', NULL, 1), ('2020-01-02', NULL, 2); DELETE FROM @ WHERE os IS NULL AND who = 1}
	  unless $name eq 'unpartitioned';
	# Half of the cases have their counts in the stored table, and the others in the pending one.
	$steps .= q{; SELECT hll_refresh_rollup('@_daily')} if length($name) % 2;
	$histories->run("SET test.source = '\@'; CREATE TABLE \@ (day date, os text, who int); $steps" =~ s/@/$name/gr);
}
my $dump_of_3_1 = $histories->dump_file;

swap_files($node, $root);

subtest 'privileges, views and functions' => sub {
	my $log_start = -s $node->logfile;
	is($callers->attempt('ALTER EXTENSION hll UPDATE'), '', 'the update is quiet');
	my %checkers = map { $_ => 1 } slurp_file($node->logfile, $log_start) =~ /LOG:  checked as (\w+)/g;
	is(join(' ', keys %checkers), 'owner', "a user's code runs only as that user");
	like($privileges, qr/^hll_rebuild_rollup\|\{heir=X\/owner,/m, 'there were grants');
	for my $database ($callers, restored($callers))
	{
		is(privileges_of($database, $replaced), $privileges, "$database->{name}: they are as they were");
		like($database->attempt(q{SELECT make('refused')}, 'reader'), qr/permission denied for function hll_create_rollup/,
			'a revoke holds');
		is($database->attempt(<<'SQL'), "made\n10\nt\nheir|t\n{security_barrier=true}\n0", 'the callers work, and are not members');
SELECT make('made');
TABLE rebuilt;
CALL unmake('made');
SELECT to_regclass('made') IS NULL;
SELECT proowner::regrole, prosecdef FROM pg_proc WHERE proname = 'theirs';
SELECT reloptions FROM pg_class WHERE relname = 'rebuilt';
SELECT count(*) FROM pg_depend WHERE deptype = 'e' AND pg_describe_object(classid, objid, 0) ~ 'make|rebuilt|theirs|trap|replace';
SQL
	}
	like($stuck->attempt('ALTER EXTENSION hll UPDATE'), qr/\AERROR: .* because of materialized view public.m\n.*^HINT:  Drop/ms,
		'an object that cannot be redefined is named');
};

subtest 'unique indexes' => sub {
	is(join(' ', $indexed->attempt('ALTER EXTENSION hll UPDATE') =~ /^(?:WARNING|ERROR):  (\S+)/mg),
		'public.apart public.later public.main public.one', 'the update names each');
	for my $database ($indexed, restored($indexed))
	{
		is($database->attempt(<<'SQL'), <<'TEXT' =~ s/\n$//r, "$database->{name}: they stay, and refreshes work");
DELETE FROM events WHERE who = 1;
INSERT INTO events VALUES ('2020-01-01', 'ios', 1, 3), ('2020-01-02', NULL, 1, 4);
SELECT FROM hll_refresh_rollup('daily');
SELECT sum(n) - (SELECT count(*) FROM events) FROM report;
SELECT pg_get_indexdef(id), obj_description(id, 'pg_class') FROM unnest('{apart, later, main, one}'::regclass[]) id;
SQL
1
CREATE INDEX apart ON public.daily_stored USING btree (day, os)|
CREATE INDEX later ON public.daily_stored USING btree (os, day)|
CREATE INDEX main ON public.daily_stored USING btree (day, os)|a constraint
CREATE INDEX one ON public.daily_stored USING btree (day, os) WITH (fillfactor='70') WHERE (n > 0)|an index
TEXT
	}
};

sub keeps_history
{
	my ($database) = @_;
	for my $name (@names)
	{
		my ($measures, undef, $events, $shown, $option) = @{ $cases{$name} };
		my $read = "SELECT sum(n) FROM ${name}_daily WHERE day = '2020-01-01';";
		my $refresh = "SELECT FROM hll_refresh_rollup('${name}_daily');";
		if ($option)
		{
			my $warns = qr/\A$shown\nWARNING: .* is ambiguous where day = '2020-01-01'\n/;
			like($database->attempt($read), $warns, "$name: the day is ambiguous");
			like($database->attempt("$refresh $read"), $warns, "$name: also after a refresh");
			$database->run("SELECT hll_rebuild_rollup('${name}_daily', \$\$day = '2020-01-01'\$\$, $option => true)");
		}
		my $truth = "SELECT day, os, $measures{$measures} FROM log WHERE source = '$name' GROUP BY 1, 2";
		my $check = "$read SELECT count(*) FROM (($truth EXCEPT TABLE ${name}_daily) UNION ALL (TABLE ${name}_daily EXCEPT $truth)) wrong;";
		is($database->attempt("$check $refresh $check") =~ s/\n+/ /gr, "$events 0 $events 0", "$name: it has each event once");
	}
	return;
}

is($histories->attempt('ALTER EXTENSION hll UPDATE'), '', 'the roll-ups are converted');
subtest 'history, in place' => \&keeps_history, $histories;

my $from_dump = Rollups->create($node, 'from_dump')->restore($dump_of_3_1);
$from_dump->run('SELECT hll_alter_rollup(rollup) FROM hll_rollups()');
subtest 'history, from a dump' => \&keeps_history, $from_dump;

subtest 'privileges, from 3.0' => sub {
	my $older = $ENV{HLL_RELEASE_3_0_PREFIX} or plan skip_all => 'release 3.0 is not available';
	$node->stop;
	($node, $root) = swappable_node($older);
	my $database = old_database('profiles', '');
	$database->as_superuser('REVOKE EXECUTE ON ROUTINE hll_profile, hll_profile_trans FROM PUBLIC; GRANT EXECUTE ON ROUTINE hll_profile TO reader');
	my $before = privileges_of($database, 'profile(_trans)?');
	like($before, qr/reader=X/, 'there were grants');
	swap_files($node, $root);
	$database->run('ALTER EXTENSION hll UPDATE');
	is(privileges_of($_, 'profile(_trans)?'), $before, "$_->{name}: they are as they were") for $database, restored($database);
};

done_testing();
