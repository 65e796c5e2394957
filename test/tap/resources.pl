# Long work can be cancelled, and repeated work does not leak.

use strict;
use warnings;

use HllTest qw(hll_node query error_of);
use Test::More;

my $node = hll_node('main', conf => ['jit = off']);

# The request arrives as the call's argument is evaluated, and the executor does not look for one
# before the sequence is set. So it stays unset only if our own loop has noticed.
query($node, 'CREATE SEQUENCE reached');
sub notices_cancel
{
	my ($call, $input) = @_;
	my $cancelling = sprintf $call, 'CASE WHEN pg_cancel_backend(pg_backend_pid()) THEN input END';
	my $error = error_of($node, <<"SQL");
SELECT setval('reached', 1);
SELECT setval('reached', 2 + num_nulls($cancelling)) FROM (SELECT $input AS input OFFSET 0) prepared
SQL
	return "another error: $error" if $error !~ /\A(?:[^\n]*ERROR:  canceling statement due to user request)?\z/;
	return $error && query($node, 'SELECT last_value FROM reached') == 1 ? 'yes' : 'no';
}
is(notices_cancel('hll_of(%s)', '1'), 'no', 'a call without a loop does not notice a cancel request');
like(notices_cancel('hll_of(%s)', 'point(1, 2)'), qr/^another error/, 'a call that fails is not taken for one that does');
my $list = '(SELECT hll_agg(i) FROM generate_series(1, 100) i)';
for my $case (
	[ 'hll_of(%s)', 'ARRAY[1, 2]' ], [ 'hll_of(%s)', q{'[1, 2]'::jsonb} ],
	[ 'hll_of(%s)', q{'{[1,2)}'::int4multirange} ], [ 'hll_hash_any(%s)', 'ROW(1)' ],
	[ 'hll_print(%s)', $list ], [ 'hll_print(%s)', "$list\::hll(8)" ], [ '%s || hll_of(0)', $list ])
{
	is(notices_cancel(@$case), 'yes', "$case->[0] of $case->[1] notices");
}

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

# Calls each scalar function of the catalog, with arguments chosen by type.
my $calls = $ENV{HLL_CALLS} // 20000;
query($node, <<'SQL');
CREATE FUNCTION private_kb() RETURNS int LANGUAGE sql VOLATILE
  AS $$ SELECT substring(pg_read_file('/proc/self/status') FROM 'RssAnon:\s*(\d+)')::int $$;
CREATE FUNCTION allocated_bytes() RETURNS numeric LANGUAGE sql VOLATILE
  AS 'SELECT sum(used_bytes) FROM pg_backend_memory_contexts';
CREATE TABLE arguments AS
SELECT hll_add_agg(hll_hash_integer(i), 5) AS old, hll_redis_agg(i::text) AS redis, hll_agg(i, 6) AS new,
       hll_datasketches_agg(i, 6) AS datasketches, hll_trino_agg(i, 6) AS trino, hll_bigquery_agg(i, 10) AS bigquery,
       hll_exact_agg(7) AS exact, 1::bigint AS one, ('classic', 1.5, ARRAY['{"a": 1}'::jsonb])::text AS word
  FROM generate_series(1, 50) i
SQL
my @calls = split /\n/, query($node, <<'SQL');
SELECT format('%s(%s)', proname, string_agg(
         CASE
           WHEN proname ~ '^hll_from_(redis|datasketches|trino|bigquery)' THEN substr(proname, 10) || '_bytes'
           WHEN proname ~ '^hll_to_' THEN substr(proname, 8)
           WHEN name IN ('set', 'members') THEN 'exact'
           WHEN name = 'like' THEN 'one'
           WHEN name = 'parts' THEN '2'
           WHEN name = 'log2m' THEN '4 + one::int'
           WHEN name = 'seed' THEN '10 + one::' || type
           WHEN name = 'typmod' THEN '4862 + one::int'
           WHEN name = 'estimator' THEN $$'classic'$$
           WHEN name = 'confidence' THEN '0.9'
           WHEN type = 'hll'::regtype THEN 'old'
           WHEN type = 'hll[]'::regtype THEN 'ARRAY[new, new]'
           WHEN type = 'anyarray'::regtype THEN 'ARRAY[word]'
           WHEN type = 'bytea'::regtype THEN 'new::bytea'
           WHEN type IN ('"any"', 'anyelement') THEN $$(word, one / 3.0, ARRAY[document])$$
           WHEN type = 'boolean'::regtype THEN 'one > 0'
           ELSE 'one::' || type
         END, ', ' ORDER BY position))
  FROM pg_proc, unnest(proargtypes::regtype[], proargnames[:pronargs]) WITH ORDINALITY a(type, name, position)
 WHERE proname LIKE 'hll%' AND prokind = 'f' AND provolatile = 'i'
   AND NOT proargtypes::regtype[] && '{internal, cstring, cstring[], hll_rollup_call}'
 GROUP BY oid, proname ORDER BY 1
SQL
cmp_ok(scalar @calls, '>', 50, 'the catalog gave the calls');

# The memory contexts' own count is exact, so a short run shows the least leak, of 16 bytes a call.
# The process's size also shows what malloc gave, but only in a long one.
sub leak_of
{
	my ($call) = @_;
	my $growth = query($node, <<"SQL");
SELECT max(bytes) - min(bytes), max(kb) - min(kb), count(result) FROM (
  SELECT CASE WHEN i % ($calls / 10) = 0 THEN allocated_bytes() END AS bytes,
         CASE WHEN i % ($calls / 10) = 0 THEN private_kb() END AS kb, $call AS result
    FROM (SELECT generate_series(1, $calls) AS i, *
            FROM (SELECT *, hll_to_redis(redis) AS redis_bytes, hll_to_datasketches(datasketches) AS datasketches_bytes,
                         hll_to_trino(trino) AS trino_bytes, hll_to_bigquery(bigquery) AS bigquery_bytes,
                         to_jsonb(word) AS document FROM arguments OFFSET 0) a) calls) results
SQL
	my ($bytes, $kb, $made) = split /\|/, $growth;
	return "only $made results" if $made != $calls;
	return $bytes < 4 * $calls && $kb < 1024 ? 'none' : "$bytes bytes in contexts, $kb kB in all";
}
like(leak_of(q{pg_notify('kept', i::text)}), qr/bytes/, 'a call that keeps a few bytes is found out');
for my $call (@calls, 'new::text::hll', 'new || hll_of(one)', 'hll_empty() || one::hll_hashval',
	'hll_of(CASE WHEN i % 2 = 0 THEN ROW(ARRAY[one]) ELSE ROW(word, one) END)')
{
	is(leak_of($call), 'none', "memory is flat over $calls of $call");
}

done_testing();
