# The three ways from postgresql-hll: swapping the library, dump and restore, and pg_upgrade.

use strict;
use warnings;

use HllTest qw(hll_node new_node old_node query error_of restore_into);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $history = <<'SQL';
CREATE TABLE daily (day int PRIMARY KEY, users hll(11, 5, -1, 1), fine hll(14, 6, 16, 0), last hll_hashval);
INSERT INTO daily
SELECT day, hll_add_agg(hll_hash_integer(i)), hll_add_agg(hll_hash_integer(i), 14, 6, 16, 0), hll_hash_integer(day)
  FROM generate_series(1, 12) day, generate_series(day, (day ^ 4 / 2)::int + 1) i GROUP BY day;
CREATE VIEW weekly AS
  SELECT day / 7 AS week, hll_union_agg(users) AS users, hll_union_agg(fine) AS fine FROM daily GROUP BY 1;
CREATE VIEW recent AS SELECT day, hll_union_agg(users) OVER (ORDER BY day ROWS 2 PRECEDING) FROM daily;
CREATE MATERIALIZED VIEW total AS SELECT hll_union_agg(users) || hll_hash_text('a') AS users FROM daily;
CREATE AGGREGATE my_union(hll) (SFUNC = hll_union_trans, STYPE = internal, FINALFUNC = hll_pack);
CREATE AGGREGATE my_count(hll_hashval) (SFUNC = hll_add_trans0, STYPE = internal, FINALFUNC = hll_ceil_card_unpacked);
SQL

my $reports = <<'SQL';
TABLE daily ORDER BY day; TABLE weekly ORDER BY week; TABLE recent ORDER BY day; TABLE total;
REFRESH MATERIALIZED VIEW total; TABLE total;
SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'daily'::regclass ORDER BY attnum;
SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
SELECT my_union(users), my_count(last) FROM daily;
SELECT hll_union_agg(users), hll_add_agg(last, 10), #hll_add_agg(last) FROM daily;
SELECT * FROM hll_set_defaults(10, 4, 8, 1), hll_expthresh(hll_empty(9, 5, -1, 1));
SQL

my $members = <<'SQL';
CREATE TEMP VIEW members AS SELECT classid, objid FROM pg_depend
 WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'hll');
SQL

# Everything about the extension's objects but their OIDs.
my $catalog = $members . <<'SQL';
SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name),
       ARRAY(SELECT DISTINCT pg_describe_object(refclassid, refobjid, 0) || deptype::text FROM pg_depend d
              WHERE (d.classid, d.objid) = (m.classid, m.objid) ORDER BY 1)
  FROM members m ORDER BY 1;
SELECT p.oid::regprocedure::text, pg_get_function_arguments(p.oid), pg_get_function_result(p.oid),
       to_jsonb(p) - '{oid, prorettype, proargtypes, proallargtypes, proargdefaults}'::text[],
       to_jsonb(a) - 'aggfnoid'
  FROM members JOIN pg_proc p ON (p.tableoid, oid) = (classid, objid)
   LEFT JOIN pg_aggregate a ON aggfnoid = objid ORDER BY 1;
SELECT oid::regoperator::text, oprcode, oprcom::regoperator, oprnegate::regoperator, oprrest, oprjoin,
       oprcanmerge, oprcanhash FROM members JOIN pg_operator ON (tableoid, oid) = (classid, objid) ORDER BY 1;
SELECT castsource::regtype::text, casttarget::regtype::text, castfunc::regprocedure, castcontext, castmethod
  FROM members JOIN pg_cast ON (tableoid, oid) = (classid, objid) ORDER BY 1, 2;
SELECT typname, to_jsonb(t) - '{oid, typarray, typelem, typrelid}'::text[]
  FROM members JOIN pg_type t ON (tableoid, oid) = (classid, objid) ORDER BY 1;
SELECT extversion, extrelocatable FROM pg_extension WHERE extname = 'hll';
SQL

my $old = old_node('old');
my $fresh = hll_node('fresh');
my $fresh_catalog = query($fresh, $catalog);

sub is_updated
{
	my ($node, $database, $route, $expected) = @_;
	is_deeply([ split /\n/, query($node, $catalog, $database) ],
		[ split /\n/, $fresh_catalog ], "$route: the catalog is that of a fresh install");
	is(query($node, $reports, $database), $expected, "$route: the reports are unchanged");
	is(query($node, <<'SQL', $database), "12|t\n12", "$route: the new functions work");
SELECT hll_count_distinct(day), bool_and((users || NULL::hll) = users) FROM daily;
SELECT new_distinct FROM hll_analyze('daily', '{day}');
SQL
	like(error_of($node, q{SELECT '\xdeadbeef'::bytea::hll}, $database), qr/invalid hll value/,
		"$route: the cast validates");
	return;
}

query($old, "CREATE EXTENSION hll; $history");
my $expected = query($old, $reports);

restore_into($old, 'postgres', $fresh, 'restored');
is_updated($fresh, 'restored', 'dump and restore', $expected);

$old->stop;
my $upgraded = PostgreSQL::Test::Cluster->new('upgraded');
$upgraded->init;
command_ok(
	[
		'pg_upgrade', '--old-bindir', "$ENV{HLL_OLD_PREFIX}/bin", '--old-datadir', $old->data_dir,
		'--new-bindir', $fresh->config_data('--bindir'), '--new-datadir', $upgraded->data_dir,
		'--old-port', $old->port, '--new-port', $upgraded->port, '--socketdir', $upgraded->host
	],
	'pg_upgrade succeeds');
$upgraded->start;
is(query($upgraded, $reports), $expected, 'pg_upgrade: the reports work before the update');
query($upgraded, 'ALTER EXTENSION hll UPDATE');
is_updated($upgraded, 'postgres', 'pg_upgrade', $expected);

# The library is swapped in a copy of the old installation.
my $root = PostgreSQL::Test::Utils::tempdir() . '/root';
system_or_bail('cp', '-R', $ENV{HLL_OLD_ROOT}, $root);
my $swapped = new_node('swapped', install_path => $ENV{HLL_OLD_PREFIX} =~ s/^\Q$ENV{HLL_OLD_ROOT}/$root/r);
my %objects;
for my $minor (15 .. 20)
{
	# A version that the package predates has the catalog of the last one that it has.
	query($swapped, "CREATE DATABASE v$minor");
	query($swapped, <<"SQL", "v$minor");
SELECT max(version) AS nearest FROM pg_available_extension_versions
 WHERE name = 'hll' AND version <= '2.$minor' \\gset
CREATE EXTENSION hll VERSION :'nearest';
UPDATE pg_extension SET extversion = '2.$minor' WHERE extname = 'hll';
$history
SQL
	$objects{$minor} = query($swapped, "$members SELECT array_agg(objid) FROM members", "v$minor");
}
$swapped->stop;
system_or_bail('cp', '-R', '--remove-destination', "$ENV{HLL_FILES}/.", $root);
$swapped->start;

for my $minor (15 .. 20)
{
	is(query($swapped, $reports, "v$minor"), $expected, "2.$minor: the reports work before the update");
	query($swapped, 'ALTER EXTENSION hll UPDATE', "v$minor");
	is(query($swapped, "$members SELECT array_agg(objid) @> '$objects{$minor}' FROM members", "v$minor"),
		't', "2.$minor: the update drops nothing");
	is_updated($swapped, "v$minor", "2.$minor", $expected);
}

done_testing();
