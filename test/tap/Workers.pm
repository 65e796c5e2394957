# A server for the tests of the worker. Reading a roll-up can start one, so the tests watch its tables
# and the server's log instead.
package Workers;

use strict;
use warnings;

use Exporter 'import';
use HllTest qw(new_node query);
use PostgreSQL::Test::Utils;
use Rollups qw(events_sql eventually oracle_sql);
use Test::More;

our @EXPORT_OK = qw(start_server fresh pending gets_refreshed times_logged workers_started workers_leave
  $BURST $DOUBT $QUIETLY $READ $QUERY);

# Each pending row asks for a worker by chance. So many all but certainly do.
our $BURST = 'CALL burst(5000);';
our $DOUBT = q{UPDATE events SET user_id = user_id + 1 WHERE day = day(1);};
our $QUIETLY = 'SET hll.auto_refresh = off;';
our $READ = 'SELECT sum(plays) FROM daily;';
our $QUERY = 'SELECT day, label(os) AS os, count(*) AS plays, hll_agg(user_id) AS users FROM events GROUP BY 1, 2';

my ($node, $template);

# In the worker, which has no application name, label() says who runs it. It then waits while there
# is a role named "stall_" and the database's name, and fails if there is one named "fail". With one
# named "stubborn", it catches any cancellation.
sub start_server
{
	my (%options) = @_;
	my @settings = ('shared_buffers = 32MB', 'max_connections = 30', 'log_min_messages = debug1', 'wal_retrieve_retry_interval = 50ms');
	$node = new_node('main', %options, conf => \@settings);
	$template = Rollups->create($node, 'original');
	$template->run('CREATE EXTENSION hll;' . events_sql() . <<'SQL' . <<"SQL" . oracle_sql(daily => $QUERY));
CREATE FUNCTION obey_roles() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
  RAISE LOG 'counting in % as %, %, %, with %', current_database(), current_user, session_user,
    CASE WHEN has_table_privilege('pg_authid', 'SELECT') THEN 'privileged' ELSE 'unprivileged' END,
    concat_ws(' ', current_setting('temp_file_limit'), current_setting('work_mem'), current_setting('temp_buffers'));
  WHILE EXISTS (SELECT FROM pg_roles WHERE rolname = 'stall_' || current_database()) LOOP
    BEGIN
      PERFORM pg_sleep(0.02);
    EXCEPTION WHEN query_canceled THEN
      IF to_regrole('stubborn') IS NULL THEN RAISE; END IF;
    END;
  END LOOP;
  IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'fail') THEN RAISE 'out of labels'; END IF;
END $$;
CREATE FUNCTION label(os text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN
  IF current_setting('application_name') = '' THEN PERFORM public.obey_roles(); END IF;
  RETURN os;
END $$;
CREATE PROCEDURE burst(groups int) LANGUAGE sql AS
  $$ INSERT INTO events SELECT nextval('ids'), day(4), i, i, 0 FROM generate_series(1, groups) i $$;
GRANT INSERT ON events TO writer;
GRANT USAGE ON ids TO writer;
CALL arrive(30, 1, 3);
SQL
SELECT hll_create_rollup('daily', '$QUERY');
GRANT SELECT ON daily TO reader;
SQL
	return $node;
}

sub times_logged
{
	my ($pattern, $where) = @_;
	return scalar(() = slurp_file(($where // $node)->logfile) =~ /$pattern/g);
}

# The postmaster has seen every earlier request by the time it serves a new connection.
sub workers_started
{
	my ($where) = @_;
	query($where // $node, 'SELECT');
	return times_logged(qr/ registering background worker "hll refresh"/, $where);
}

sub workers_running
{
	return workers_started() - times_logged(qr/ unregistering background worker "hll refresh"/);
}

sub workers_leave
{
	return eventually(sub { workers_running() == 0 });
}

# A refreshed copy of the original, with no worker running anywhere.
sub fresh
{
	my ($name) = @_;
	my $database = $template->copy($name);
	$database->run("$QUIETLY SELECT hll_refresh_rollup('daily')");
	workers_leave() or die 'a worker stays';
	return $database;
}

sub pending
{
	my ($database, $rollup) = @_;
	return $database->as_superuser("SELECT count(*) FROM @{[ $rollup // 'daily' ]}_pending");
}

sub gets_refreshed
{
	my ($database, $what) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return ok(eventually(sub { pending($database) == 0 }), $what);
}

1;
