# Long work can be cancelled, and repeated work does not leak.

use strict;
use warnings;

use HllTest qw(hll_node query error_of);
use Test::More;
use Time::HiRes qw(time);

my $node = hll_node('main', conf => ['jit = off']);

query($node, <<'SQL');
CREATE TABLE big AS SELECT hll_agg(i, 24) AS s FROM generate_series(1, 2000000) i;
CREATE VIEW endless AS SELECT generate_series(1, 100000000000) AS i;
SQL
my %long = (
	'hll_agg' => 'SELECT hll_agg(i, 24) FROM endless',
	'hll_add_agg' => 'SELECT hll_add_agg(i::hll_hashval, 24, 8, 131072) FROM endless',
	'hll_union_agg' => 'SELECT hll_union_agg((SELECT s FROM big)) FROM endless',
	'a window' => 'SELECT count(s) FROM (SELECT hll_union_agg((SELECT s FROM big)) OVER (ROWS 9 PRECEDING) AS s FROM endless) w',
	'a long array' => 'SELECT hll_agg(array_fill(1e3000, ARRAY[2000000 + i::int])) FROM endless',
	'hll_print' => 'SELECT count(hll_print(s || hll_of(i))) FROM big, endless');
for my $name (sort keys %long)
{
	my $start = time;
	like(error_of($node, "SET statement_timeout = 500; $long{$name}"), qr/statement timeout/, "$name is interrupted");
	cmp_ok(time - $start, '<', 1.5, 'within a second');
}

like(error_of($node, 'SELECT hll_agg(i) FROM endless WHERE i <> 1000000 OR pg_cancel_backend(pg_backend_pid())'),
	qr/user request/, 'a cancel request stops an aggregate');

query($node, <<'SQL');
CREATE FUNCTION peak_kb() RETURNS int LANGUAGE sql VOLATILE
  AS $$ SELECT substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)')::int $$;
CREATE TABLE packed AS SELECT repeat('x', 100000) AS letters;
CREATE FUNCTION nested(depth int) RETURNS record LANGUAGE plpgsql AS $$
DECLARE
  value record := ROW(repeat('x', 100000));
BEGIN
  FOR i IN 1..depth LOOP value := ROW(value); END LOOP;
  RETURN value;
END $$;
SQL
for my $call ('hll_of(array_fill(1e131071, ARRAY[4000]))', 'hll_of(to_jsonb(array_fill(1e131071, ARRAY[2000])))',
	'hll_of(array_fill(packed, ARRAY[4000])) FROM packed', 'hll_hash_any(nested(2000))')
{
	my ($before, undef, $after) = split /\n/, query($node, "SELECT peak_kb(); SELECT $call; SELECT peak_kb()");
	cmp_ok($after - $before, '<', 50_000, "$call takes memory in proportion to its value");
}

# Calls each scalar function of the catalog, with arguments chosen by type. The least leak, 16 bytes
# a call, comes to over 4 MB.
my $calls = $ENV{HLL_CALLS} // 300000;
query($node, <<'SQL');
CREATE FUNCTION private_kb() RETURNS int LANGUAGE sql VOLATILE
  AS $$ SELECT substring(pg_read_file('/proc/self/status') FROM 'RssAnon:\s*(\d+)')::int $$;
CREATE TABLE arguments AS
SELECT hll_add_agg(hll_hash_integer(i), 5) AS old, hll_redis_agg(i::text) AS redis, hll_agg(i, 6) AS new,
       1::bigint AS one, ('classic', 1.5, ARRAY['{"a": 1}'::jsonb])::text AS word
  FROM generate_series(1, 50) i
SQL
my @calls = split /\n/, query($node, <<'SQL');
SELECT format('%s(%s)', proname, string_agg(
         CASE
           WHEN proname = 'hll_from_redis' THEN 'exported'
           WHEN proname = 'hll_to_redis' THEN 'redis'
           WHEN name = 'log2m' THEN '4 + one::int'
           WHEN name = 'seed' THEN '10 + one::' || type
           WHEN name = 'typmod' THEN '4862 + one::int'
           WHEN name = 'estimator' THEN $$'classic'$$
           WHEN name = 'confidence' THEN '0.9'
           WHEN type = 'hll'::regtype THEN 'old'
           WHEN type = 'bytea'::regtype THEN 'new::bytea'
           WHEN type IN ('"any"', 'anyelement') THEN $$(word, one / 3.0, ARRAY[document])$$
           WHEN type = 'boolean'::regtype THEN 'one > 0'
           ELSE 'one::' || type
         END, ', ' ORDER BY position))
  FROM pg_proc, unnest(proargtypes::regtype[], proargnames[:pronargs]) WITH ORDINALITY a(type, name, position)
 WHERE proname LIKE 'hll%' AND prokind = 'f' AND provolatile = 'i'
   AND NOT proargtypes::regtype[] && '{internal, cstring, cstring[]}'
 GROUP BY oid, proname ORDER BY 1
SQL
cmp_ok(scalar @calls, '>', 50, 'the catalog gave the calls');
for my $call (@calls, 'new::text::hll', 'new || hll_of(one)', 'hll_empty() || one::hll_hashval',
	'hll_of(CASE WHEN i % 2 = 0 THEN ROW(ARRAY[one]) ELSE ROW(word, one) END)')
{
	my $growth = query($node, <<"SQL");
SELECT max(kb) - min(kb), count(result) FROM (
  SELECT CASE WHEN i % ($calls / 10) = 0 THEN private_kb() END AS kb, $call AS result
    FROM (SELECT generate_series(1, $calls) AS i, *
            FROM (SELECT *, hll_to_redis(redis) AS exported, to_jsonb(word) AS document FROM arguments OFFSET 0) a) calls) results
SQL
	my ($kb, $made) = split /\|/, $growth;
	ok($kb < 1024 && $made == $calls, "memory is flat over $calls of $call") or diag $growth;
}

done_testing();
