# A group whose values outgrow one exact set is split, and nothing fails for that limit.

use strict;
use warnings;

use HllTest qw(new_node);
use Rollups;
use Test::More;

my $node = new_node('main', conf => [ 'hll.auto_refresh = off', 'max_wal_size = 8GB', 'jit = off' ]);
my $db = Rollups->create($node, 'large');

# Each text has 100 kB, which compress well in the table but not in a set. 2,700 of them pass 256 MB.
$db->run(<<'SQL');
CREATE EXTENSION hll;
CREATE TABLE notes (day date, side int, body text);
CREATE FUNCTION body(i int) RETURNS text LANGUAGE sql RETURN i || repeat('x', 100000);
SELECT hll_create_rollup('daily', 'SELECT day, count(*) AS notes, count(DISTINCT body) AS bodies FROM notes GROUP BY 1');
INSERT INTO notes SELECT '2020-01-01', i % 2, body(i % 2700) FROM generate_series(1, 2800) i;
INSERT INTO notes SELECT '2020-01-02', 0, body(i) FROM generate_series(2699, 2701) i;
SQL

my $shown = 'SELECT * FROM daily ORDER BY 1';
like($db->attempt('SELECT hll_count(hll_exact_agg(body)) FROM notes'), qr/cannot be larger than 256 MB/, 'one value cannot hold them');
like(
	$db->attempt(q{SET work_mem = '4GB'; SET hll.enable_rollups = off; EXPLAIN ANALYZE SELECT count(DISTINCT body) FROM notes}),
	qr/Disk Usage: [1-9]/, 'a query keeps no more of them in memory, whatever work_mem allows');
is($db->attempt($shown), "2020-01-01|2800|2700\n2020-01-02|3|3", 'one statement can insert them');

$db->run(q{SELECT hll_refresh_rollup('daily'); ANALYZE notes});
is($db->attempt($shown), "2020-01-01|2800|2700\n2020-01-02|3|3", 'a refresh stores them');
is($db->run('SELECT count(*) > 1 FROM daily_stored WHERE hll_events = 0'), 't', 'in several rows');

my $count = 'SET cpu_operator_cost = 100; %s SELECT count(DISTINCT body), count(*) FROM notes';
like($db->run(sprintf $count, 'EXPLAIN'), qr/Ranges From Table: none/, 'a query is routed');
is($db->attempt(sprintf $count, ''), '2702|2803', 'and counts the members of all those rows');

$db->run('DELETE FROM notes WHERE ctid = (SELECT min(ctid) FROM notes)');
is($db->attempt(sprintf $count, ''), '2702|2802', 'also where it must read the day from the table');
is($db->attempt(q{SELECT hll_erase_from_rollup('daily', 'bodies', hll_exact_agg(body(1)))}), 1, 'a recount finds the deleted one');
is($db->attempt($shown), "2020-01-01|2800|2700\n2020-01-02|3|3", 'which the table still has once more');

$db->run('TRUNCATE notes');
is($db->attempt(q{SELECT hll_erase_from_rollup('daily', 'bodies', hll_exact_agg(body(i))) FROM generate_series(1, 9) i}),
	9, 'their history is in several rows too');
is($db->attempt($shown), "2020-01-01|2800|2691\n2020-01-02|3|3", 'and has lost the erased ones');

done_testing();
