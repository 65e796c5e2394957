# A few new events in large groups are folded in the pending table, and not stored. Whatever happens
# next must treat them as it would stored ones.

use strict;
use warnings;

use HllTest qw(new_node);
use Rollups qw(events_sql eventually oracle_sql $DAILY);
use Test::More;

my $node = new_node('main', conf => ['shared_buffers = 32MB']);
my $template = Rollups->create($node, 'original');
$template->run('CREATE EXTENSION hll;' . events_sql() . <<"SQL" . oracle_sql(daily => $DAILY =~ s/events/log/r));
CALL arrive(36000, 1, 2);
CREATE PROCEDURE trickle(count int) LANGUAGE plpgsql AS \$\$ BEGIN
  FOR i IN 1 .. count / 6 LOOP CALL arrive(6, 1, 2); END LOOP;
END \$\$;
SELECT hll_create_rollup('daily', '$DAILY');
SQL

my $versions = 'SELECT string_agg(DISTINCT xmin::text, \' \') FROM daily_stored';

# Each of the six groups has a stored row, a folded one and a new one.
sub folded
{
	my ($name) = @_;
	my $database = $template->copy($name);
	$database->refresh;
	my $before = $database->run($versions);
	$database->run('SET hll.auto_refresh = off; CALL trickle(240); RESET ALL; TABLE daily');
	eventually(sub { $database->run('SELECT count(*), sum(plays) FROM daily_pending') eq '6|240' }) or die 'nothing is folded';
	$database->run($versions) eq $before or die 'the stored rows have changed';
	$database->as_superuser("ALTER DATABASE $name SET hll.auto_refresh = off");
	$database->run('CALL trickle(6)');
	return $database;
}

subtest 'reading' => sub {
	my $database = folded('reading');
	$database->agrees('the view');
	is($database->run('SELECT status, pending_events FROM hll_rollups()'), 'current|246', 'its events are still pending');
	like($database->run("TABLE daily LIMIT 0; EXPLAIN $DAILY"), qr/Roll-up: daily/, 'a query is routed');
	is($database->run("TABLE daily LIMIT 0; $DAILY ORDER BY 1, 2"), $database->run('TABLE daily ORDER BY 1, 2'), 'and has them');
	$database->run('SET hll.auto_refresh = on; CALL trickle(240); TABLE daily');
	ok(eventually(sub { $database->run('SELECT count(*), sum(plays) FROM daily_pending') eq '6|486' }), 'they are folded again');
	$database->agrees_across_refresh('which loses nothing');
	is($database->run('SELECT count(*) FROM daily_pending'), 0, 'a refresh by hand stores them');
};

subtest 'storing' => sub {
	my $database = folded('many');
	$database->run('SET hll.auto_refresh = on; BEGIN; CALL trickle(240); CALL arrive(36000, 1, 2); COMMIT; TABLE daily');
	ok(eventually(sub { $database->run('SELECT count(*) FROM daily_pending') == 0 }), 'comes once there are enough events');
	$database->agrees('and loses nothing');
};

my $newest = 'id > 36100';
my %changes = (
	update => "CALL correct('user_id = 0, seconds = 1 WHERE $newest')",
	move => "CALL correct('day = day(3) WHERE $newest')",
	erasure => "BEGIN; SELECT FROM hll_follow_deletes(); DELETE FROM events WHERE $newest; DELETE FROM log WHERE $newest; COMMIT",
	retention => 'DELETE FROM events WHERE day = day(1); DELETE FROM events WHERE id % 2 = 0',
	truncate => 'TRUNCATE day1',
	drop => 'DROP TABLE day1',
	reattach => 'ALTER TABLE events DETACH PARTITION day1; ALTER TABLE events ATTACH PARTITION day1 FOR VALUES FROM (day(1)) TO (day(2))',
	reload => 'TRUNCATE day1; INSERT INTO events SELECT * FROM log WHERE day = day(1)',
	rewrite => 'VACUUM FULL day1, daily_stored, daily_pending, daily_state; DROP TABLE day2',
	unseen => 'ALTER TABLE events DISABLE TRIGGER USER; CALL trickle(12); ALTER TABLE events ENABLE TRIGGER USER',
	new_query => "DROP TABLE day1; SELECT FROM hll_alter_rollup('daily', '@{[ $DAILY =~ s/ FROM/, max(id) FROM/r ]}');"
	  . 'CREATE VIEW shown AS SELECT day, os, plays, seconds, users FROM daily;'
	  . oracle_sql(shown => $DAILY =~ s/events/log/r),
	tier => "DROP TABLE day1; SELECT FROM hll_create_rollup('days', 'SELECT day, sum(plays)::bigint AS plays, hll_union_agg(users) FROM daily GROUP BY 1');"
	  . oracle_sql(days => 'SELECT day, count(*), hll_agg(user_id) FROM log GROUP BY 1'));
for my $name (sort keys %changes)
{
	my $database = folded("after_$name");
	$database->run('DROP VIEW wrong') if $name eq 'new_query';
	$database->run($changes{$name});
	$database->agrees_across_refresh($name);
}

subtest 'a dump' => sub {
	my $database = folded('dumped');
	$database->run('DROP TABLE day1');
	Rollups->create($node, 'restored')->restore($database->dump_file)->agrees_across_refresh('has the history of a dropped partition');
};

done_testing();
