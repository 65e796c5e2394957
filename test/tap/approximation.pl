# hll.approximate_count_distinct across connections: while the library loads, in the extended
# protocol, between a coordinator and its shard, and under pgbouncer.

use strict;
use warnings;

use HllTest qw(hll_node query sql_blocks);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $node = hll_node('main');
my $exact = 20000;
my $count = 'SELECT count(DISTINCT user_id) FROM events';
my $set = 'SET hll.approximate_count_distinct = on;';
my $load_and_set = "LOAD 'hll'; $set";
my $events = <<"SQL";
CREATE TABLE events AS SELECT i, i / 2 AS pair, i % 2 AS side, i % $exact AS user_id FROM generate_series(1, 30000) i;
ANALYZE events;
SQL
query($node, $events);
my $estimate = query($node, 'SELECT hll_count_distinct(user_id) FROM events');
isnt($estimate, $exact, 'a sketch miscounts these users');

sub plan_of
{
	my ($sql) = @_;
	return query($node, "$load_and_set SET enable_partitionwise_aggregate = on; EXPLAIN (VERBOSE, COSTS OFF) $sql");
}

subtest 'the statement that loads the library' => sub {
	my $file = PostgreSQL::Test::Utils::tempdir() . '/count';
	is(query($node, <<"SQL"), $exact, 'by a parameter of CREATE TABLE AS EXECUTE');
$set PREPARE p(hll) AS $count WHERE \$1 IS NOT NULL \\; CREATE TEMP TABLE kept AS EXECUTE p(hll_empty());
TABLE kept;
SQL
	query($node, "$set COPY ($count WHERE '\\x118b7f'::hll IS NOT NULL) TO '$file'");
	is(slurp_file($file), "$exact\n", 'by a literal in COPY to a file');
	is(query($node, <<"SQL"), $exact, 'by a DO block that then runs a prepared statement');
$set CREATE TEMP TABLE kept (n bigint);
PREPARE p AS $count \\;
DO \$\$ DECLARE n bigint; BEGIN PERFORM hll_empty(); EXECUTE 'EXECUTE p' INTO n; INSERT INTO kept VALUES (n); END \$\$;
TABLE kept;
SQL

	query($node, <<"SQL");
CREATE MATERIALIZED VIEW refreshed AS $count WITH NO DATA;
CREATE FUNCTION load() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM hll_empty(); END';
CREATE EVENT TRIGGER load ON ddl_command_start EXECUTE FUNCTION load();
SQL
	is(query($node, "$set CREATE TEMP TABLE kept AS $count; TABLE kept"), $exact, 'by an event trigger of CREATE TABLE AS');
	is(query($node, "$set REFRESH MATERIALIZED VIEW refreshed; TABLE refreshed; $count"),
		"$exact\n$estimate", 'by one of REFRESH, after which a read is approximate');
	query($node, 'DROP EVENT TRIGGER load');
};

subtest 'the extended protocol' => sub {
	local $ENV{PGOPTIONS} = '-c session_preload_libraries=hll -c hll.approximate_count_distinct=on';
	my $script = <<"SQL";
$count \\gset read_
BEGIN;
DECLARE counts CURSOR FOR $count;
FETCH counts \\gset cursor_
CREATE TEMP TABLE kept ON COMMIT DROP AS $count;
TABLE kept \\gset kept_
COMMIT;
SELECT 1 / (:read_count = $estimate AND :cursor_count = $estimate AND :kept_count = $exact)::int;
SQL
	for my $mode (qw(extended prepared))
	{
		$node->pgbench("--no-vacuum --transactions=7 --protocol=$mode", 0, [qr{processed: 7/7}], [qr/^$/], $mode, { $mode => $script });
	}
};

subtest 'postgres_fdw' => sub {
	my $shard = hll_node('shard');
	query($shard, <<"SQL");
$events
CREATE VIEW visitors AS $count;
CREATE VIEW side_0 AS SELECT 0 AS side, user_id FROM events;
CREATE TABLE totals AS SELECT 0::bigint AS n;
ALTER ROLE CURRENT_USER SET session_preload_libraries = 'hll';
ALTER ROLE CURRENT_USER $set
SQL
	is(query($shard, $count), $estimate, "the shard's own clients get estimates");
	my ($host, $port) = ($shard->host, $shard->port);
	query($node, <<"SQL");
CREATE EXTENSION postgres_fdw;
CREATE SERVER shard FOREIGN DATA WRAPPER postgres_fdw
  OPTIONS (host '$host', port '$port', dbname 'postgres', application_name 'psql');
CREATE USER MAPPING FOR CURRENT_USER SERVER shard;
CREATE SCHEMA far;
IMPORT FOREIGN SCHEMA public FROM SERVER shard INTO far;
CREATE TABLE sides (side int, user_id int) PARTITION BY LIST (side);
CREATE FOREIGN TABLE side_0 PARTITION OF sides FOR VALUES IN (0) SERVER shard;
CREATE TABLE side_1 PARTITION OF sides FOR VALUES IN (1);
INSERT INTO side_1 SELECT 1, user_id FROM events;
CREATE TABLE parent (user_id int);
CREATE FOREIGN TABLE child () INHERITS (parent) SERVER shard OPTIONS (table_name 'events');
CREATE FUNCTION far_events() RETURNS SETOF far.events LANGUAGE sql STABLE AS 'TABLE far.events';
ANALYZE sides, far.events;
SQL
	my $far_count = $count =~ s/events/far.events/r;
	for my $isolation ('READ COMMITTED', 'SERIALIZABLE')
	{
		is(query($node, "BEGIN ISOLATION LEVEL $isolation; CREATE TEMP TABLE kept AS $far_count; TABLE kept"),
			$exact, "a count that is pushed down is stored exact, in $isolation");
	}
	is(query($node, 'CREATE TEMP TABLE kept AS TABLE far.visitors; TABLE kept'), $exact, "so is one in the shard's view");
	my $update = 'UPDATE far.totals SET n = count FROM far.visitors';
	like(query($node, "SET enable_nestloop = off; EXPLAIN ANALYZE $update"), qr/Foreign Update/, 'the shard runs this update by itself');
	is(query($shard, 'TABLE totals'), $exact, 'and stores the exact count');

	my %pushed_down = (
		'a foreign table' => $far_count,
		'a subquery' => "SELECT ($far_count)",
		'an inlined function' => $count =~ s/events/far_events()/r,
		'a foreign partition' => 'SELECT count(DISTINCT user_id) FROM sides GROUP BY side');
	like(plan_of($pushed_down{$_}), qr/Remote SQL: SELECT count\(DISTINCT/, "the shard still counts for $_")
	  for sort keys %pushed_down;
	is(query($node, $load_and_set . $count =~ s/events/parent/r), $exact, 'a foreign child is counted exactly');
	is(query($node, $load_and_set . $count =~ s/events/sides WHERE side = 1/r),
		$estimate, 'a foreign partition that is pruned does not matter');
};

# A stand-in for Citus: its list of tables, and the names that it gives to shards and connections.
subtest 'Citus' => sub {
	query($node, 'CREATE DATABASE citus');
	query($node, <<"SQL", 'citus');
CREATE EXTENSION hll;
$events
CREATE TABLE events_102008 AS TABLE events;
CREATE TABLE distributed AS TABLE events;
SQL
	my $count_in = sub { query($node, $load_and_set . $count =~ s/events/$_[0]/r, 'citus') };
	is($count_in->('events_102008'), $estimate, "without Citus, a table's name does not matter");
	query($node, <<'SQL', 'citus');
SET allow_system_table_mods = on;
CREATE TABLE pg_catalog.pg_dist_partition (logicalrelid regclass);
CREATE UNIQUE INDEX pg_dist_partition_logical_relid_index ON pg_dist_partition (logicalrelid);
INSERT INTO pg_dist_partition VALUES ('distributed');
SQL
	is($count_in->('distributed'), $estimate, 'a distributed table is estimated');
	like(query($node, "$load_and_set EXPLAIN VERBOSE " . $count =~ s/events/distributed/r, 'citus'),
		qr/hll_union_agg\(hll_of/, 'by an aggregate that Citus sends to its workers');
	is($count_in->('events_102008'), $exact, 'a shard is counted exactly');
	is($count_in->('events'), $estimate, 'a local table is not');
	local $ENV{PGAPPNAME} = 'citus_internal gpid=10000000001';
	is($count_in->('events'), $exact, 'except for another node');
};

subtest 'tiny groups' => sub {
	query($node, 'CREATE VIEW renamed AS SELECT pair AS twin, user_id FROM events');
	my $from = 'SELECT count(DISTINCT user_id) FROM';
	unlike(plan_of("$from $_"), qr/hll_count_distinct/, "exact: $_")
	  for 'events GROUP BY i', 'events GROUP BY side, pair', 'renamed GROUP BY twin';
	like(plan_of("$from $_"), qr/hll_count_distinct/, "approximate: $_")
	  for 'events GROUP BY side', 'events GROUP BY i / 1000', 'events GROUP BY ROLLUP (pair)',
	  'events, generate_series(1, 100) GROUP BY pair', "events WHERE i IN ($from events GROUP BY pair)";
};

my $pgbouncer;
END
{
	# Its exit status must not become the test's.
	local $? = 0;
	$pgbouncer->kill_kill if $pgbouncer;
}

# Each pool has one server connection, so a setting that stays on it reaches the next client.
subtest "the cookbook's recipes under pgbouncer" => sub {
	my @blocks = sql_blocks('docs/cookbook.md');
	my ($for_role) = grep { /CREATE ROLE dashboard/ } map { $_->{sql} } @blocks;
	my ($for_transaction) = map { $_->{sql} } grep { $_->{label} eq 'for one transaction' } @blocks;
	my ($entry) = slurp_file("$ENV{HLL_SOURCE}/docs/cookbook.md") =~ /^(estimates = .*)/m;
	query($node, "$for_role CREATE ROLE analyst LOGIN; GRANT SELECT ON events TO PUBLIC");

	my $directory = PostgreSQL::Test::Utils::tempdir_short();
	my $server = sprintf 'host=%s port=%d dbname=postgres', $node->host, $node->port;
	append_to_file("$directory/users", qq{"analyst" ""\n"dashboard" ""\n});
	append_to_file("$directory/pgbouncer.ini", <<"INI");
[databases]
analytics = $server
@{[ $entry =~ s/dbname=analytics/$server/r ]}
[pgbouncer]
unix_socket_dir = $directory
listen_port = 6432
auth_type = trust
auth_file = $directory/users
pool_mode = transaction
default_pool_size = 1
INI
	local $ENV{PATH} = "$ENV{PATH}:/usr/sbin";
	$pgbouncer = IPC::Run::start([ 'pgbouncer', "$directory/pgbouncer.ini" ], '2>', "$directory/log");
	for (1 .. 600) { last if -S "$directory/.s.PGSQL.6432"; sleep 0.05 }
	my $last_line = sub {
		my ($user, $database, $sql) = @_;
		my (undef, $output, $error) =
		  $node->psql('postgres', $sql, connstr => "host=$directory port=6432 user=$user dbname=$database");
		return $error || $output =~ s/.*\n//sr;
	};
	my %recipes = (
		'a role' => [ 'dashboard', 'analytics', $count ],
		'one transaction' => [ 'analyst', 'analytics', $for_transaction ],
		'a database entry' => [ 'analyst', 'estimates', $count ]);
	for my $name (sort keys %recipes)
	{
		is($last_line->(@{ $recipes{$name} }), $estimate, "$name gets the estimate");
		is($last_line->('analyst', 'analytics', $count), $exact, 'and the next client does not');
	}
	$last_line->('analyst', 'analytics', $set);
	is($last_line->('analyst', 'analytics', $count), $estimate, 'whereas a plain SET reaches the next client');
};

done_testing();
