# The three ways from postgresql-hll: swapping the library, dump and restore, and pg_upgrade.

use strict;
use warnings;

use HllTest qw(old_node query error_of);
use Migration qw(history reports members is_updated dump_and_upgrade swappable_node swap_files);
use Test::More;

my ($history, $reports, $members) = (history(), reports(), members());
my $old = old_node('old');
query($old, "CREATE EXTENSION hll; $history");
my $expected = query($old, $reports);
dump_and_upgrade($old, $reports, $expected);

my ($swapped, $root) = swappable_node($ENV{HLL_OLD_PREFIX});
my %origins = ((map { ("v$_" => [ "2.$_", 'public' ]) } 15 .. 21), in_catalog => [ '2.21', 'pg_catalog' ]);
my %objects;
for my $database (sort keys %origins)
{
	my ($version, $schema) = @{ $origins{$database} };
	# A version that the package predates has the catalog of the last one that it has.
	query($swapped, "CREATE DATABASE $database");
	query($swapped, <<"SQL", $database);
SELECT max(version) AS nearest FROM pg_available_extension_versions
 WHERE name = 'hll' AND version <= '$version' \\gset
CREATE EXTENSION hll VERSION :'nearest' SCHEMA $schema;
UPDATE pg_extension SET extversion = '$version' WHERE extname = 'hll';
$history
SQL
	$objects{$database} = query($swapped, "$members SELECT array_agg(objid) FROM members", $database);
}
swap_files($swapped, $root);

for my $database (sort keys %origins)
{
	is(query($swapped, $reports, $database), $expected, "$database: the reports work before the update");
	query($swapped, 'ALTER EXTENSION hll UPDATE', $database);
	is(query($swapped, "$members SELECT array_agg(objid) @> '$objects{$database}' FROM members", $database),
		't', "$database: the update drops nothing");
	is_updated($swapped, $database, $database, $reports, $expected);
}

# postgresql-hll's scripts are still there, and were not written to be run for just anyone.
query($swapped, 'CREATE ROLE owner; CREATE DATABASE owned OWNER owner');
like(error_of($swapped, "SET ROLE owner; CREATE EXTENSION hll VERSION '2.$_'", 'owned'),
	qr/no installation script/, "the leftover script of 2.$_ is out of reach") for 10, 16;
is(query($swapped, 'CREATE EXTENSION hll SCHEMA pg_catalog; SELECT hll_count_distinct(1)', 'owned'),
	1, 'it can be created in pg_catalog');

done_testing();
