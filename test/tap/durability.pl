# Concurrent writers, a crash, and replication.

use strict;
use warnings;

use HllTest qw(hll_node query error_of);
use IPC::Run qw(start);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = hll_node('primary', allows_streaming => 'logical');
my $table = 'CREATE TABLE totals (id int PRIMARY KEY, new hll, old hll, last hll_hashval)';
# Without a key, replication finds the row by comparing sketches.
my $keyless = 'CREATE TABLE keyless (s hll, h hll_hashval); ALTER TABLE keyless REPLICA IDENTITY FULL';
query($primary, "$table; $keyless; CREATE TABLE batches (id int, first bigint)");

$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

query($primary, 'CREATE PUBLICATION sketches FOR TABLE totals, keyless');
my $subscriber = hll_node('subscriber', conf => ['wal_retrieve_retry_interval = 100ms']);
my %binary = (as_text => 'false', as_binary => 'true');
for my $database (sort keys %binary)
{
	query($subscriber, "CREATE DATABASE $database");
	query($subscriber, <<"SQL", $database);
CREATE EXTENSION hll; $table; $keyless;
CREATE SUBSCRIPTION $database CONNECTION '@{[ $primary->connstr ]} dbname=postgres'
  PUBLICATION sketches WITH (binary = $binary{$database}, copy_data = false)
SQL
}

# Each transaction adds 20 users to one of three rows, and records which.
my $script = PostgreSQL::Test::Utils::tempdir() . '/upsert.sql';
append_to_file($script, <<'SQL');
\set id random(1, 3)
\set first random(1, 100000)
BEGIN;
INSERT INTO batches VALUES (:id, :first);
INSERT INTO totals
SELECT :id, hll_agg(u), hll_add_agg(hll_hash_bigint(u)), hll_hash_bigint(:first)
  FROM generate_series(:first, :first + 19) u
    ON CONFLICT (id) DO UPDATE
   SET new = totals.new || excluded.new, old = totals.old || excluded.old, last = excluded.last;
COMMIT;
SQL
my @pgbench = ('pgbench', '--no-vacuum', '--client=6', '--random-seed=1', '--file', $script, $primary->connstr('postgres'));
my $as_built_serially = <<'SQL';
SELECT count(*) FROM totals JOIN (
  SELECT id, hll_agg(u) AS new, hll_add_agg(hll_hash_bigint(u)) AS old
    FROM batches, generate_series(first, first + 19) u GROUP BY id) serial USING (id, new, old)
SQL

command_checks_all([ @pgbench, '--transactions=150' ], 0, [qr{processed: 900/900}], [], 'pgbench');
is(query($primary, $as_built_serially), 3, 'concurrent upserts end in the bytes of a serial build');

my $load = start([ @pgbench, '--time=120', '--random-seed=2' ], '>&', \my $ignored);
$primary->poll_query_until('postgres', 'SELECT count(*) > 1200 FROM batches') or die 'no load';
my $committed = query($primary, 'SELECT count(*) FROM batches');
$primary->stop('immediate');
$load->finish;
$primary->start;
ok($primary->log_contains(qr/automatic recovery in progress/), 'the server crashed in mid-load');
cmp_ok(query($primary, 'SELECT count(*) FROM batches'), '>=', $committed, 'no commit is lost');
is(query($primary, $as_built_serially), 3, 'the sketches hold exactly the committed batches');

query($primary, <<'SQL');
INSERT INTO keyless SELECT hll_of(i), hll_hash_integer(i) FROM generate_series(1, 3) i;
UPDATE keyless SET s = s || hll_of(9);
DELETE FROM keyless WHERE h = hll_hash_integer(2)
SQL
my $contents = 'TABLE totals ORDER BY id; TABLE keyless ORDER BY h; SELECT hll_union_agg(new) FROM totals';
my $expected = query($primary, $contents);
$primary->wait_for_catchup($_) for $standby, keys %binary;
is(query($standby, $contents), $expected, 'a standby has the same bytes');
is(query($subscriber, $contents, $_), $expected, "so has a subscriber, $_") for sort keys %binary;
like(error_of($standby, q{SELECT hll_analyze('totals')}), qr/during recovery/, 'hll_analyze knows that a standby is read-only');

done_testing();
