# The three ways from release 3.0, which is built from its commit.

use strict;
use warnings;

use HllTest qw(new_node query);
use Migration qw(history reports is_updated dump_and_upgrade swappable_node swap_files);
use Test::More;

plan skip_all => 'release 3.0 is not available' unless $ENV{HLL_RELEASE_PREFIX};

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
TABLE moving ORDER BY n; TABLE counts;
SELECT my_distinct(n), hll_agg(ARRAY[n / 7.0, n * 1e30]), hll_agg((n, to_jsonb(n / 3.0))) FROM ours;
SELECT column_names FROM hll_correlations('parts');
CREATE TABLE doomed (); DROP TABLE doomed;
SQL

my $old = new_node('old', install_path => $ENV{HLL_RELEASE_PREFIX});
query($old, "CREATE EXTENSION hll; $history");
is(query($old, q{SELECT extversion FROM pg_extension WHERE extname = 'hll'}), '3.0', 'it starts at 3.0');
my $expected = query($old, $reports);
dump_and_upgrade($old, $reports, $expected);

# In place, as a database owner, with 3.0's table renamed and another in its place.
my ($swapped, $root) = swappable_node($ENV{HLL_RELEASE_PREFIX});
query($swapped, 'CREATE ROLE owner; CREATE DATABASE owned OWNER owner');
my $plain_history = $history =~ s/^CREATE AGGREGATE.*\n//mgr;
query($swapped, "SET ROLE owner; CREATE EXTENSION hll; $plain_history", 'owned');
query($swapped, join('', $history =~ /^CREATE AGGREGATE.*\n/mg), 'owned');
swap_files($swapped, $root);
is(query($swapped, "SET ROLE owner; $reports", 'owned'), $expected, 'queries and DDL work before the update');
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
is_updated($swapped, 'owned', 'in place', $reports, $expected);

done_testing();
