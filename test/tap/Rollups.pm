# A database for the tests of roll-ups, used by its owner, who is no superuser.
package Rollups;

use strict;
use warnings;

use Exporter 'import';
use HllTest qw(query);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep time);

our @EXPORT_OK = qw(events_sql oracle_sql tables_in eventually file_with $DAILY);

our $DAILY = 'SELECT day, os, count(*) AS plays, sum(seconds) AS seconds, hll_agg(user_id) AS users FROM events GROUP BY 1, 2';

# `log` has the same rows as `events`, but retention leaves it alone. Day 1 is 2020-01-01, and the
# partitions are day1, day2, day3 and later, which ends with day 9. Release 3.1 can run all this.
sub events_sql
{
	return <<'SQL';
CREATE FUNCTION day(number int) RETURNS date LANGUAGE sql IMMUTABLE RETURN date '2019-12-31' + number;
CREATE TABLE log (id int, day date, os text, user_id int, seconds int, PRIMARY KEY (id, day));
CREATE SEQUENCE ids;
CREATE TABLE events (LIKE log INCLUDING INDEXES) PARTITION BY RANGE (day);
CREATE TABLE day1 PARTITION OF events FOR VALUES FROM (day(1)) TO (day(2));
CREATE TABLE day2 PARTITION OF events FOR VALUES FROM (day(2)) TO (day(3));
CREATE TABLE day3 PARTITION OF events FOR VALUES FROM (day(3)) TO (day(4));
CREATE TABLE later PARTITION OF events FOR VALUES FROM (day(4)) TO (day(10));
-- Logs and returns new events, in turn for each day and each of three systems.
CREATE FUNCTION arrivals(count int, first int, last int) RETURNS SETOF log LANGUAGE sql AS $$
  INSERT INTO log SELECT id, day(first + i % (last - first + 1)), (ARRAY['ios', 'web'])[i / (last - first + 1) % 3], id / 2, id % 97
    FROM (SELECT i, nextval('ids') AS id FROM generate_series(1, count) i) numbered RETURNING * $$;
CREATE PROCEDURE arrive(count int, first int, last int) LANGUAGE sql AS
  'INSERT INTO events SELECT * FROM arrivals(count, first, last)';
CREATE PROCEDURE correct(change text) LANGUAGE plpgsql AS $$ BEGIN
  EXECUTE format('UPDATE events SET %1$s; UPDATE log SET %1$s', change);
END $$;
SQL
}

# Makes the view `wrong`, of the groups in which each roll-up differs from the query given for it.
sub oracle_sql
{
	my (%truths) = @_;
	my @parts = map {
		(
			"SELECT '$_ lacks', t::text FROM (($truths{$_}) EXCEPT ALL TABLE $_) t",
			"SELECT '$_ has', t::text FROM (TABLE $_ EXCEPT ALL ($truths{$_})) t")
	} sort keys %truths;
	return sprintf "CREATE OR REPLACE VIEW wrong (fault, shown) AS %s;\n", join ' UNION ALL ', @parts;
}

# Whether a condition comes to hold.
sub eventually
{
	my ($holds) = @_;
	my $deadline = time + 30;
	until ($holds->())
	{
		return 0 if time > $deadline;
		sleep 0.02;
	}
	return 1;
}

sub file_with
{
	my ($text) = @_;
	my $file = PostgreSQL::Test::Utils::tempdir() . '/script';
	append_to_file($file, $text);
	return $file;
}

sub new
{
	my ($class, $node, $name) = @_;
	return bless { node => $node, name => $name }, $class;
}

sub create
{
	my ($class, $node, $name, $template) = @_;
	query($node, <<"SQL");
SELECT format('CREATE ROLE %I LOGIN', name) FROM unnest('{owner, reader, writer, heir}'::text[]) name WHERE to_regrole(name) IS NULL \\gexec
CREATE DATABASE $name OWNER owner TEMPLATE @{[ $template // 'template0' ]};
\\connect $name
GRANT CREATE ON SCHEMA public TO PUBLIC;
SQL
	return $class->new($node, $name);
}

sub copy
{
	my ($self, $name) = @_;
	return Rollups->create($self->{node}, $name, $self->{name});
}

sub connstr
{
	my ($self, $role) = @_;
	return $self->{node}->connstr($self->{name}) . ' user=' . ($role // 'owner');
}

# The output, followed by any warnings and the error that stopped it.
sub attempt
{
	my ($self, $sql, $role) = @_;
	my (undef, $output, $messages) =
	  $self->{node}->psql($self->{name}, "SET client_min_messages = warning;\n$sql", connstr => $self->connstr($role));
	return join "\n", grep { $_ ne '' } $output =~ s/^\n+//r, $messages =~ s/^psql:<stdin>:\d+: //mgr;
}

# The same, where an error ends the test.
sub run
{
	my ($self, $sql, $role) = @_;
	my $output = $self->attempt($sql, $role);
	die "$output\nin: $sql" if $output =~ /^(ERROR|FATAL|psql):|connection to server was lost/m;
	return $output;
}

sub as_superuser
{
	my ($self, $sql) = @_;
	return query($self->{node}, $sql, $self->{name});
}

sub session
{
	my ($self) = @_;
	return $self->{node}->background_psql($self->{name}, extra_params => [ '--username', 'owner' ]);
}

# Starts pgbench, and returns a function that waits for it and gives its errors.
sub start_clients
{
	my ($self, $script, @options) = @_;
	my ($output, $errors) = ('', '');
	my $run = IPC::Run::start([ 'pgbench', '--no-vacuum', '--file', file_with($script), @options, $self->connstr ], '>', \$output, '2>', \$errors);
	return sub { $run->finish; return $errors };
}

sub refresh
{
	my ($self) = @_;
	return $self->attempt(q{SELECT FROM hll_rollups(), hll_refresh_rollup(rollup) WHERE status <> 'detached'});
}

# A warning fails this too.
sub agrees
{
	my ($self, $what) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is($self->attempt('SELECT fault, left(shown, 40) FROM wrong ORDER BY 2, 1 LIMIT 6; SELECT count(*) > 0 FROM log'), 't', $what);
}

sub agrees_across_refresh
{
	my ($self, $what) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	$self->agrees($what);
	is($self->refresh, '', "$what: a refresh is quiet");
	return $self->agrees("$what: and changes nothing");
}

# Returns the path of a dump in the custom format, or in the one that the options name.
sub dump_file
{
	my ($self, @options) = @_;
	my $file = PostgreSQL::Test::Utils::tempdir() . '/dump';
	system_or_bail('pg_dump', '--format=custom', @options, '--file', $file, $self->connstr);
	return $file;
}

sub restore
{
	my ($self, $file, @options) = @_;
	system_or_bail('pg_restore', '--exit-on-error', '--dbname', $self->connstr, @options, $file);
	return $self;
}

sub tables_in
{
	my ($file) = @_;
	my ($contents) = run_command([ 'pg_restore', '--list', $file ]);
	return $contents =~ /TABLE DATA public (\w+)/g;
}

# Loads tables as a parallel restore does, which truncates each in the transaction that fills it,
# unless its rows go through a parent. A roll-up's own tables have no triggers yet at that point.
sub load_in_order
{
	my ($self, $file, @tables) = @_;
	my $script = '';
	for my $table (@tables)
	{
		my ($copy) = run_command([ 'pg_restore', '--data-only', "--table=$table", '--file=-', $file ]);
		my $truncate = $copy =~ /^COPY public\.$table /m && $table !~ /_(stored|pending|state)$/ ? "TRUNCATE ONLY public.$table;" : '';
		$script .= "BEGIN; $truncate\n$copy\nCOMMIT;\n";
	}
	$self->run("$script SELECT setval('public.ids', max(id) * 2) FROM public.log");
	return $self;
}

1;
