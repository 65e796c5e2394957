# Runs the same queries on postgresql-hll and on this extension, and expects the same output.

use strict;
use warnings;

use HllTest qw(hll_node old_node query);
use Test::More;

my $old = old_node('old');
query($old, 'CREATE EXTENSION hll');
my $new = hll_node('new');

sub same
{
	my ($name, $sql) = @_;
	my ($ours, $theirs) = map { [ split /\n/, query($_, $sql) ] } $new, $old;
	die "no rows for $name" unless @$theirs;
	return is_deeply($ours, $theirs, $name);
}

query($_, <<'SQL') for $old, $new;
CREATE TABLE grid AS
SELECT p, w, e, s, format('%s,%s,%s,%s', p, w, e, s) AS name
  FROM unnest('{4, 6, 9, 11}'::int[]) p, generate_series(1, 7) w,
       unnest('{-1, 0, 1, 16, 256}'::bigint[]) e, generate_series(0, 1) s;

-- Every size from 1 to past the last promotion.
CREATE TABLE sizes AS
SELECT grid.*, n, sketch
  FROM grid, LATERAL (
       SELECT n, hll_add_agg(hll_hash_integer(n), p, w, e, s) OVER (ORDER BY n) AS sketch
         FROM generate_series(1, greatest(300, 2 ^ p * 0.55)::int) n) grown;

-- postgresql-hll misreads its own sparse entries when they are narrower than a byte.
CREATE VIEW readable AS SELECT * FROM sizes WHERE p + w >= 8 OR s = 0;

CREATE TABLE large AS
SELECT p, w, n, (SELECT hll_add_agg(hll_hash_integer(i), p, w) FROM generate_series(1, n) i) AS sketch
  FROM unnest('{5, 12, 14, 17}'::int[]) p, unnest('{3, 4, 5, 6, 7}'::int[]) w,
       LATERAL (SELECT (hll_expthresh(hll_empty(p, w))).effective::int AS limit) list,
       unnest(ARRAY[list.limit, list.limit + 1, 5000, 100000]) n;
SQL

sub each_size
{
	my ($name, $expression, $source) = @_;
	return same($name,
		"SELECT name, md5(string_agg(($expression)::text, ' ' ORDER BY n)) FROM $source GROUP BY 1 ORDER BY 1");
}

each_size('hll_add_agg', 'sketch', 'sizes');
each_size('hll_add', 'sketch || hll_hash_integer(n + 1)', 'readable');
each_size('hll_add of a repeat', 'hll_hash_integer(1) || sketch', 'readable');
each_size('hll_print', 'hll_print(sketch)', 'readable WHERE n % 40 IN (1, 16, 17)');
each_size(
	'metadata',
	'hll_type(sketch), hll_log2m(sketch), hll_regwidth(sketch), hll_expthresh(sketch), '
	  . 'hll_sparseon(sketch), hll_schema_version(sketch)',
	'readable WHERE n % 40 = 1');

my $pairs = <<'SQL';
(SELECT name, n, sketch, other FROM readable JOIN (
   SELECT name, (SELECT hll_add_agg(hll_hash_integer(-i), p, w, e, s) FROM generate_series(-2, size) i) AS other
     FROM grid, unnest('{-2, 9}'::int[]) size OFFSET 0) others USING (name)
  WHERE n < 40 OR n % 3 = 0) pairs
SQL
my $by_pair = q{ORDER BY n, other::text)) FROM } . $pairs . ' GROUP BY 1 ORDER BY 1';
same('hll_union', "SELECT name, md5(string_agg(concat(sketch || other, other || sketch), ' ' $by_pair");
same('hll_union_agg', <<'SQL');
SELECT name, md5(string_agg(total::text, ' ' ORDER BY n))
  FROM grid, LATERAL (
       SELECT n, hll_union_agg(part) OVER (ORDER BY n) AS total
         FROM (SELECT i / 7 AS n, hll_add_agg(hll_hash_integer(i), p, w, e, s) AS part
                 FROM generate_series(1, 1200) i GROUP BY 1) parts) totals
 WHERE p + w >= 8 OR s = 0 GROUP BY 1 ORDER BY 1
SQL
same('large sketches',
	'SELECT p, w, n, md5(sketch::text), md5(hll_print(sketch || sketch)::text) FROM large ORDER BY 1, 2, 3');
same('empty and undefined sketches', <<'SQL');
SELECT x, hll_print(x), x || x, x || 1::hll_hashval
  FROM grid, hll_empty(p, w, e, s) empty, unnest(ARRAY[empty, replace(empty::text, 'x11', 'x10')::hll]) x
 ORDER BY name, x::text
SQL
same('hll_set_max_sparse', <<"SQL") for 0, 5, 5000;
SELECT hll_set_max_sparse($_);
SELECT n, md5(hll_add_agg(hll_hash_integer(n), 9, 5, 0) OVER (ORDER BY n)::text) FROM generate_series(1, 900) n
SQL

# 'classic' is postgresql-hll's number, wherever that is finite.
my $counted = <<'SQL';
(SELECT name, n, sketch FROM readable WHERE n % 9 = 1
 UNION ALL SELECT p || ',' || w, n, sketch FROM large) counted ORDER BY name, n
SQL
my @theirs = split /\n/, query($old, "SELECT #sketch FROM $counted");
my @ours = split /\n/, query($new, "SELECT hll_cardinality(sketch, 'classic') FROM $counted");
my @finite = grep { $theirs[$_] =~ /^\d/ } 0 .. $#theirs;
cmp_ok(scalar @finite, '>', 10000, 'many of its counts are finite');
is_deeply([ @ours[@finite] ], [ @theirs[@finite] ], 'the classic estimator');

same("hashes with seed $_", <<"SQL") for 0, 9, 123, 2147483647, -5;
SET client_min_messages = error;
SELECT hll_hash_boolean(i % 2 = 0, $_), hll_hash_smallint((i * 999)::int2, $_),
       hll_hash_integer(hashint4(i), $_), hll_hash_bigint(i * 99999999977, $_),
       hll_hash_text(left(repeat(md5(i::text), 2), i + 32), $_), hll_hash_bytea(int8send(i), $_)
  FROM generate_series(-32, 32) i
SQL

my @values = (
	'true', q{'a'::"char"}, '(-2)::int2', '-2', '(-2)::int8', '1.5::float4', '1.5::float8', '1.50',
	q{'abc'::text}, q{'abc'::char(5)}, q{'abc'::name}, q{repeat('x', 9000)}, q{date '2026-01-02'},
	q{timestamp '2026-01-02'}, q{timetz '01:02+03'}, q{interval '1 day'}, q{md5('a')::uuid},
	q{inet '192.0.2.1'}, q{macaddr '08:00:2b:01:02:03'}, 'point(1, 2)', q{'(1,2)'::tid}, q{B'101'},
	q{'{"a": 1}'::jsonb}, 'ARRAY[1, 2]', 'int4range(1, 5)', q{ROW(1, 'a'::text, NULL::int)});
same("hll_hash_any($_)", "SELECT hll_hash_any($_)") for @values;

done_testing();
