# A roll-up of a table that pglogical feeds. Its workers fire triggers in their own way.

use strict;
use warnings;

use HllTest qw(new_node query);
use Rollups qw(events_sql oracle_sql $DAILY);
use Test::More;

my $node = new_node('main', allows_streaming => 'logical', conf => ['max_worker_processes = 16']);
query($node, q{SELECT name FROM pg_available_extensions WHERE name = 'pglogical'}) or plan skip_all => 'pglogical is not available';
$node->append_conf('postgresql.conf', 'shared_preload_libraries = pglogical');
# Newer minor versions want each output plugin named.
if (query($node, q{SELECT current_setting('output_plugin_libraries', true)}))
{
	$node->append_conf('postgresql.conf', 'output_plugin_libraries = pglogical_output');
}
$node->restart;

my ($from, $to) = map { Rollups->create($node, $_) } qw(provider subscriber);
for my $database ($from, $to)
{
	$database->run('CREATE EXTENSION hll;' . events_sql());
	$database->as_superuser(<<"SQL");
CREATE EXTENSION pglogical;
GRANT USAGE ON SCHEMA pglogical TO owner;
SELECT pglogical.create_node('$database->{name}', \$\$@{[ $node->connstr($database->{name}) ]}\$\$);
SQL
}
$to->run("SELECT hll_create_rollup('daily', '$DAILY');" . oracle_sql(daily => $DAILY =~ s/events/log/r));
$to->refresh;
$from->run('CREATE TABLE marks (number serial PRIMARY KEY); CALL arrive(3000, 1, 4)');
$to->run('CREATE TABLE marks (number int PRIMARY KEY)');

# A table's sync ends only when a later commit arrives. Changes are applied in order, so all have
# arrived when a later mark has.
sub catch_up
{
	$node->poll_query_until('provider', <<'SQL') or die 'no sync';
\set QUIET on
INSERT INTO marks DEFAULT VALUES;
\connect subscriber
SELECT bool_and(sync_status = 'r') FROM pglogical.local_sync_status;
SQL
	my $mark = $from->run('INSERT INTO marks DEFAULT VALUES RETURNING number');
	return $node->poll_query_until('subscriber', "SELECT count(*) = 1 FROM marks WHERE number = $mark") || die 'no catch-up';
}

$from->as_superuser(q{SELECT pglogical.replication_set_add_table('default', name) FROM unnest('{log, marks, day1, day2, day3, later}'::regclass[]) name});

$to->as_superuser("SELECT pglogical.create_subscription('feed', \$\$@{[ $node->connstr('provider') ]}\$\$)");
catch_up();
my $pending = 'SELECT count(*), sum(hll_events) FROM daily_pending';
is($to->run($pending), '12|3000', 'the initial copy writes one pending row for each group');
$to->agrees_across_refresh('the initial copy');

$from->run('CALL arrive(3, 1, 4); CALL arrive(600, 1, 4)');
catch_up();
$to->agrees_across_refresh('inserts');

$from->run(q{CALL correct($$os = 'tv', user_id = 0 WHERE day = day(3) AND id % 3 = 0$$)});
catch_up();
is($to->run(q{SELECT count(*) > 0 FROM events WHERE os = 'tv'}), 't', 'an update arrives');
$to->agrees_across_refresh('and is followed');

$from->run('DELETE FROM day2 WHERE id % 2 = 0; TRUNCATE day1');
catch_up();
is($to->run('SELECT count(*) FROM day1'), 0, 'retention arrives');
$to->agrees_across_refresh('and its events are history');

# This truncates the table in one transaction and copies it in another, which is a reload.
$to->as_superuser(q{SELECT pglogical.alter_subscription_resynchronize_table('feed', 'day3')});
catch_up();
is($to->run('SELECT count(*) FROM day3'), 901, 'a table is copied again');
$to->agrees_across_refresh('it is counted once');
is($to->attempt(q{SELECT hll_rebuild_rollup('daily', 'day = day(3)')}), 901, 'and leaves no history');

done_testing();
