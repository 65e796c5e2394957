# Binary COPY, encodings, and what an ordinary database owner can do.

use strict;
use warnings;

use HllTest qw(hll_node query error_of);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = hll_node('main', extra => [ '--encoding=UTF8', '--locale=C' ]);
my $file = PostgreSQL::Test::Utils::tempdir_short() . '/copy';

query($node, <<"SQL");
CREATE TABLE source AS
SELECT hll_agg(i) AS new, hll_add_agg(hll_hash_integer(i)) AS old, hll_hash_integer(n) AS hash
  FROM unnest('{3, 9000}'::int[]) n, generate_series(1, n) i GROUP BY n;
CREATE TABLE same (LIKE source);
CREATE TABLE coarse (new hll(10), old hll(10), hash hll_hashval);
CREATE TABLE fine (new hll(15), old hll, hash hll_hashval);
COPY source TO '$file' (FORMAT binary);
COPY same FROM '$file' (FORMAT binary);
COPY coarse FROM '$file' (FORMAT binary);
SQL
is(query($node, 'SELECT count(*) FROM (TABLE source INTERSECT TABLE same) s'), 2, 'binary COPY round-trips');
is(query($node, 'SELECT count(*) FROM (SELECT new::hll(10), old::hll(10), hash FROM source INTERSECT TABLE coarse) s'),
	2, 'binary COPY applies the type modifier');
like(error_of($node, "COPY fine FROM '$file' (FORMAT binary)"), qr/cannot convert/, 'and refuses coarser registers');
like(
	error_of($node, "COPY (SELECT '\\xdeadbeef'::bytea) TO '$file' (FORMAT binary); COPY same (old) FROM '$file' (FORMAT binary)"),
	qr/invalid hll value/, 'binary COPY refuses bad bytes');

# In LATIN1 the key with two accents is the shorter, and in UTF-8 the longer.
my $sketches = <<'SQL';
SELECT hll_of(e), hll_of(e::name), hll_of(ARRAY[e]), hll_of(jsonb_build_object(e || e, 1, 'abc', e)),
       hll_redis_agg(e)
  FROM convert_from('\xc3a9', 'UTF8') e GROUP BY e
SQL
query($node, q{CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0});
query($node, 'CREATE EXTENSION hll', 'latin');
my $expected = query($node, $sketches);
is(query($node, $sketches, 'latin'), $expected, 'hashes do not depend on the server encoding');
is(query($node, "SET client_encoding = 'LATIN1'; $sketches"), $expected, 'nor on the client encoding');
my $name_hash = q{SELECT hll_hash_any(convert_from('\xc3a9', 'UTF8')::name)};
is(query($node, "SET client_encoding = 'LATIN1'; $name_hash"), query($node, $name_hash), 'nor does hll_hash_any');

query($node, 'CREATE ROLE owner LOGIN; CREATE DATABASE owned OWNER owner');
my $as_owner = $node->connstr('owned') . ' user=owner';
is($node->safe_psql('owned', <<'SQL', connstr => $as_owner), 3, 'a database owner can create the extension');
CREATE EXTENSION hll;
CREATE TABLE kept AS SELECT hll_agg(i) AS s FROM generate_series(1, 3) i;
SELECT hll_count(s) FROM kept
SQL
command_like([ 'pg_dump', $as_owner ], qr/\\x22010e00/, 'and dump the database');
is($node->psql('owned', <<'SQL', connstr => $as_owner), 0, 'and grant on, or empty, all its tables');
GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC;
SELECT format('TRUNCATE %I', tablename) FROM pg_tables WHERE schemaname = 'public' \gexec
SQL
is($node->psql('owned', 'DROP EXTENSION hll CASCADE', connstr => $as_owner), 0, 'and drop it again');

done_testing();
