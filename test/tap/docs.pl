# Runs the SQL of the README and the manual, each page in its own database.
#
# The output shown under a block must be what it prints, where a line "..." stands for some rows. A
# block labelled "keep NAME" has its last query's result kept as table NAME, for test/docs/PAGE.sql to
# compare with exact counts.

use strict;
use warnings;

use File::Basename qw(basename);
use HllTest qw(new_node query sql_blocks);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_node('main', extra => [ '--encoding=UTF8', '--locale=C' ]);

# shards.pl runs the scaling page.
my @pages = grep { !/scaling/ } map { 'docs/' . basename($_) } glob "$ENV{HLL_SOURCE}/docs/*.md";
for my $page ('README.md', @pages)
{
	my @blocks = sql_blocks($page) or next;
	my $database = lc basename($page, '.md') =~ tr/-/_/r;
	query($node, "CREATE DATABASE $database");
	# Each block runs in a connection of its own, so a page's search path must outlast it.
	query($node, "ALTER DATABASE $database $_") for $blocks[0]{sql} =~ /^(SET search_path = .*)/m;
	query($node, 'CREATE EXTENSION hll SCHEMA public', $database) unless $blocks[0]{sql} =~ /CREATE EXTENSION/;

	for my $block (@blocks)
	{
		my $sql = $block->{sql};
		my ($title) = $sql =~ /(.*)/;
		if (my ($kept) = $block->{label} =~ /^keep (\w+)/)
		{
			$sql =~ s/\A(.*;\n)?(?=.*\S)/@{[ $1 \/\/ '' ]}CREATE TABLE $kept AS /s;
			$sql .= "TABLE $kept;";
		}
		my ($status, $output, $error) =
		  $node->psql($database, $sql, extra_params => [ '--pset=format=aligned', '--pset=tuples_only=off', '--pset=footer=off' ]);
		is($status, 0, "$page: $title") or diag $error;
		next unless defined $block->{output};
		my ($got, $shown) = map { s/ +$//mgr =~ s/\s+\z//r } $output, $block->{output};
		# How deep a plan's last node lies depends on the statistics.
		if ($shown =~ /\A[.]{3}$/m) { s/^ +//mg for $got, $shown; }
		my $pattern = join "\n", map { $_ eq '...' ? '.+(?:\n.+)*' : quotemeta } split /\n/, $shown;
		like($got, qr/\A$pattern\z/, "$page: its output");
	}

	my $checks = "$ENV{HLL_SOURCE}/test/docs/$database.sql";
	next unless -e $checks;
	my @results = split /\n/, query($node, slurp_file($checks), $database);
	ok(@results > 0, "$page has checks");
	like($_, qr/\|t$/, "$page: $_") for @results;
}

# The cookbook's role, whose first statement names no sketch.
query($node, 'GRANT USAGE ON SCHEMA cookbook TO dashboard; GRANT SELECT ON events TO dashboard', 'cookbook');
like($node->safe_psql('cookbook', 'SET hll.enable_rollups = off; EXPLAIN VERBOSE SELECT count(DISTINCT user_id) FROM events', extra_params => [ '--username', 'dashboard' ]),
	qr/hll_count_distinct/, 'a role can have count(DISTINCT) approximated');

# Every function that users may call is in the reference.
my $reference = slurp_file("$ENV{HLL_SOURCE}/docs/reference.md");
my @missing = grep { $reference !~ /\b$_\b/ } split /\n/, query($node, <<'SQL', 'readme');
SELECT DISTINCT proname FROM pg_proc
 WHERE proname LIKE 'hll\_%' AND NOT (proargtypes::regtype[] || prorettype::regtype) && '{internal, event_trigger}'
   AND obj_description(oid) !~ '^(internal:|sorts |text |binary |type modifier |take |validate )|support$|bytes$'
SQL
is("@missing", '', 'the reference is complete');

done_testing();
