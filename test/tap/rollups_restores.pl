# Roll-ups through each kind of dump and restore, and through pg_upgrade.

use strict;
use warnings;

use HllTest qw(new_node upgraded_node);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Rollups qw(events_sql eventually oracle_sql tables_in $DAILY);
use Test::More;

my $node = new_node('main', conf => ['shared_buffers = 32MB']);
my $by_os = 'SELECT os, count(*) AS plays, hll_agg(user_id)::hll(14, compact) AS users FROM events GROUP BY 1';
my $by_kind = 'SELECT kind, count(*), hll_agg(user_id) FROM %s GROUP BY 1';

# pg_dump loads partitions that are hashed by an enum through their parent.
my $schema = 'CREATE EXTENSION hll;' . events_sql() . <<"SQL"
CREATE TYPE kind AS ENUM ('play', 'pause', 'seek', 'stop');
CREATE TABLE clicks_log (kind kind, user_id int);
CREATE TABLE clicks (LIKE clicks_log) PARTITION BY HASH (kind);
CREATE TABLE even_clicks PARTITION OF clicks FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE odd_clicks PARTITION OF clicks FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE PROCEDURE click(count int) LANGUAGE sql AS \$\$
  WITH new AS (INSERT INTO clicks_log SELECT (enum_range(NULL::kind))[1 + i % 4], nextval('ids') FROM generate_series(1, count) i RETURNING *)
  INSERT INTO clicks TABLE new \$\$;
SELECT hll_create_rollup('daily', '$DAILY'), hll_create_rollup('systems', '$by_os', follow => '0'),
       hll_create_rollup('kinds', '@{[ sprintf $by_kind, 'clicks' ]}', follow => '0');
GRANT SELECT ON daily TO reader;
SQL
  . oracle_sql(daily => $DAILY =~ s/events/log/r, systems => $by_os =~ s/events/log/r, kinds => sprintf $by_kind, 'clicks_log');

# There is stored and pending history, and a pending correction. `later` is large, so that it is
# still loading when a parallel restore reaches the triggers.
my $original = Rollups->create($node, 'original');
$original->run($schema . <<'SQL');
CALL arrive(900, 1, 3); CALL arrive(20000, 4, 6); CALL click(400);
SELECT hll_refresh_rollup(rollup) FROM hll_rollups();
DROP TABLE day1; DELETE FROM clicks WHERE user_id % 3 = 0;
SELECT hll_refresh_rollup(rollup) FROM hll_rollups();
CALL arrive(90, 3, 7); CALL click(40);
DELETE FROM day2 WHERE id % 2 = 0;
CALL correct('seconds = 0 WHERE day = day(3) AND id % 5 = 0');
SQL
$original->agrees('the original');

sub keeps_working
{
	my ($database) = @_;
	$database->agrees('nothing is lost or counted twice');
	$database->run(q{CALL arrive(30, 3, 8); CALL click(8); CALL correct('seconds = 1 WHERE day = day(4) AND id % 50 = 0')});
	$database->agrees_across_refresh('with changes before the first refresh');
	# That refresh may have mended the triggers, which only the next can vouch for.
	$database->refresh;
	is($database->run('SELECT DISTINCT status FROM hll_rollups()'), 'current', 'reads come from the roll-up alone');
	$database->as_superuser('SET session_replication_role = replica; CALL arrive(30, 3, 8); RESET ALL; TRUNCATE day3');
	$database->agrees('replicated rows are counted, and retention keeps them');
	return is($database->attempt('SELECT sum(plays) FROM daily', 'reader'), $database->run('SELECT count(*) FROM log'), 'the grant holds');
}

sub pipe_into
{
	my ($database, $role, $first, @dump) = @_;
	my $errors = '';
	IPC::Run::run([ 'pg_dump', @dump ], '|', [ 'psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-c', $first, '-f', '-', $database->connstr($role) ],
		'>', '/dev/null', '2>', \$errors);
	return is($errors, '', 'the load is quiet');
}

my $dump = $original->dump_file;

subtest 'whole' => sub { keeps_working(Rollups->create($node, 'whole')->restore($dump, '--single-transaction')) };

# A role that reads all data has no way past row-level security, so the parts cannot always have it.
subtest 'by a role that reads all data' => sub {
	$original->as_superuser('CREATE ROLE backup LOGIN IN ROLE pg_read_all_data');
	my $file = PostgreSQL::Test::Utils::tempdir() . '/dump';
	command_ok([ 'pg_dump', '--format=custom', '--file', $file, $original->connstr('backup') ], 'the dump succeeds');
	keeps_working(Rollups->create($node, 'backed_up')->restore($file));
};

subtest 'under row-level security' => sub {
	my $protected = $original->copy('protected');
	$protected->run(q{SELECT FROM hll_rollups(), hll_refresh_rollup(rollup); CREATE POLICY ios ON events USING (os = 'ios');
		ALTER TABLE events ENABLE ROW LEVEL SECURITY; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader});
	for my $jobs (1, 3)
	{
		my $database = Rollups->create($node, "protected$jobs")->restore($protected->dump_file, "--jobs=$jobs");
		like($database->attempt("COPY daily_$_ (hll_kind) TO STDOUT", 'reader'), qr/\AERROR: +permission denied/, "daily_$_ stays closed")
		  for qw(stored pending);
		is($database->attempt('SELECT DISTINCT os FROM daily', 'reader'), 'ios', 'the view applies the policy');
		like($database->attempt('DELETE FROM daily_stored'), qr/cannot change table/, 'and the tables are guarded');
	}
};

subtest 'parallel' => sub {
	my $directory = $original->dump_file('--format=directory', '--jobs=2');
	keeps_working(Rollups->create($node, 'parallel')->restore($directory, '--jobs=4'));
};

# Such an archive lacks the tables' sizes and places, so they are loaded in another order.
subtest 'parallel, of a dump that went through a pipe, under another name' => sub {
	my $file = PostgreSQL::Test::Utils::tempdir() . '/dump';
	IPC::Run::run([ 'pg_dump', '--format=custom', $original->connstr ], '|', ['cat'], '>', $file) or die 'pg_dump failed';
	local $ENV{PGAPPNAME} = 'nightly';
	keeps_working(Rollups->create($node, 'piped')->restore($file, '--jobs=4'));
};

subtest 'a script from a pipe' => sub {
	my $database = Rollups->create($node, 'script');
	pipe_into($database, 'owner', '', '--rows-per-insert=500', $original->connstr);
	keeps_working($database);
};

my $empty = Rollups->create($node, 'empty')->restore($dump, '--schema-only');

subtest 'the schema alone' => sub {
	my $database = $empty->copy('schema_only');
	is($database->attempt('SELECT count(*) FROM daily'), 0, 'the roll-up is empty');
	$database->run('CALL arrive(90, 2, 4); CALL click(40); DELETE FROM day2');
	keeps_working($database);
};

# The worst that a parallel restore can do, without leaving it to chance.
my @tables = tables_in($dump);
my @parts = grep { /_(stored|pending|state)$/ } @tables;
my @others = grep { !/_(stored|pending|state)$/ } @tables;
my %orders = (
	first => [ @parts, @others ],
	last => [ @others, @parts ],
	'on both sides' => [ (grep { /pending/ } @parts), @others, grep { !/pending/ } @parts ]);
for my $order (sort keys %orders)
{
	subtest "the triggers before the data, and the roll-ups' tables $order" => sub {
		my $database = $empty->copy('order_' . $order =~ tr/ /_/r);
		$database->load_in_order($dump, @{ $orders{$order} });
		keeps_working($database);
	};
}

# Migrations make the schema, so the roll-ups there are not the dump's.
my $migrated = Rollups->create($node, 'migrated');
$migrated->run("$schema DROP TABLE day1");

my %loads = (
	plain => [ 'owner', '' ],
	disabled => [ undef, '', '--disable-triggers' ],
	replica => [ undef, 'SET session_replication_role = replica' ]);
for my $template ($empty, $migrated)
{
	for my $load (sort keys %loads)
	{
		my ($role, $first, @options) = @{ $loads{$load} };
		subtest "data alone, $load, into the $template->{name} schema" => sub {
			my $database = $template->copy("$template->{name}_$load");
			pipe_into($database, $role // $original->as_superuser('SELECT user'), $first, '--data-only', @options, $original->connstr);
			keeps_working($database);
		};
	}
}

subtest 'data alone, into the emptied tables that it came from' => sub {
	my $database = $original->copy('emptied');
	$database->refresh;
	$database->run('CALL arrive(30, 3, 4)');
	my $backup = $database->dump_file('--data-only');
	$database->run('TRUNCATE ' . join ', ', @tables);
	keeps_working($database->restore($backup));
};

subtest 'the events alone' => sub {
	my $database = $migrated->copy('events_only');
	my $present = $original->copy('present');
	$present->run('TRUNCATE log, clicks_log; INSERT INTO log TABLE events; INSERT INTO clicks_log TABLE clicks');
	keeps_working($database->restore($present->dump_file('--data-only', '--exclude-table=*_(stored|pending|state)'), '--jobs=2'));
};

for my $jobs (1, 2)
{
	subtest "one partition from another database, with $jobs jobs" => sub {
		my $archive = Rollups->create($node, "archive$jobs");
		$archive->run(events_sql() . <<'SQL');
CREATE TABLE day10 PARTITION OF events FOR VALUES FROM (day(10)) TO (day(11));
CALL arrive(60, 10, 10);
SQL
		my $database = $original->copy("extended$jobs");
		$database->run('ALTER TABLE events DROP CONSTRAINT events_pkey');
		$archive->run('ALTER TABLE events DROP CONSTRAINT events_pkey');
		$database->restore($archive->dump_file('--table=day10'), "--jobs=$jobs");
		$database->restore($archive->dump_file('--table=log', '--data-only'));
		is($database->run('SELECT count(*) FROM events WHERE day = day(10)'), 60, 'it is attached');
		keeps_working($database);
	};
}

subtest "the manual's commands for one table" => sub {
	my ($with, $without) = slurp_file("$ENV{HLL_SOURCE}/docs/operating.md") =~ /^```sh\n(.*?)^```/msg;
	my $source = Rollups->create($node, 'app');
	$source->run(<<'SQL');
CREATE EXTENSION hll;
CREATE TABLE events (day date, user_id int PRIMARY KEY);
CREATE TABLE unrelated ();
INSERT INTO events SELECT date '2020-01-01' + i % 3, i FROM generate_series(1, 30) i;
SELECT hll_create_rollup('daily', 'SELECT day, count(*) AS plays FROM events GROUP BY 1');
DELETE FROM events WHERE day = '2020-01-01';
SQL
	my $restored_by = sub {
		my ($commands) = @_;
		$source->as_superuser('SET client_min_messages = warning; DROP DATABASE IF EXISTS other WITH (FORCE)');
		my $other = Rollups->create($node, 'other');
		my $directory = PostgreSQL::Test::Utils::tempdir();
		local @ENV{qw(PGHOST PGPORT PGUSER)} = ($node->host, $node->port, 'owner');
		is(join('', run_command([ 'sh', '-ec', "cd $directory\n$commands" ])), '', 'they are quiet');
		return $other;
	};
	my $other = $restored_by->($with);
	$other->run(q{INSERT INTO events VALUES ('2020-01-05', 0); SELECT hll_refresh_rollup('daily')});
	is($other->run(q{SELECT sum(plays), to_regclass('unrelated') FROM daily; SELECT status FROM hll_rollups()}), "31|\ncurrent", 'with the roll-up');
	is($restored_by->($without)->run(q{INSERT INTO events VALUES ('2020-01-05', 0); SELECT count(*), to_regtype('hll') FROM events}), '21|', 'and without');
};

subtest 'over the same database' => sub {
	my $database = $original->copy('cleaned');
	$database->run('CALL arrive(30, 3, 4)');
	$database->run('ALTER TABLE events DROP CONSTRAINT events_pkey');
	my $backup = $database->dump_file;
	$database->run(q{CALL arrive(30, 3, 4); SELECT hll_refresh_rollup('daily')});
	keeps_working($database->restore($backup, '--clean', '--if-exists'));
};

subtest 'the worker leaves alone what such a restore has dropped' => sub {
	my $database = $original->copy('half_cleaned');
	$database->refresh;
	my $objects = q{SELECT (SELECT count(*) FROM pg_trigger), (SELECT count(*) FROM pg_statistic_ext)};
	$database->run('DROP STATISTICS daily_pending_rollup; DROP TRIGGER hll_rollup_change ON daily_stored');
	my $left = $database->run($objects);
	$database->run(q{CALL correct('seconds = 2 WHERE day = day(3)')});
	ok(eventually(sub { $database->run(q{SELECT FROM daily LIMIT 1; SELECT count(*) FROM daily_pending}) == 0 }), 'it refreshes');
	is($database->run($objects), $left, 'and creates nothing');
	$database->refresh;
	isnt($database->run($objects), $left, 'unlike a refresh by hand');
};

subtest 'pg_upgrade' => sub {
	$original->as_superuser(q{SELECT format('DROP DATABASE %I', datname) FROM pg_database WHERE datdba = 'owner'::regrole AND datname <> 'original' \gexec});
	keeps_working(Rollups->new(upgraded_node($node), 'original'));
};

done_testing();
