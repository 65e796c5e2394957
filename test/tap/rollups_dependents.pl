# What becomes of users' objects when a roll-up's query changes. Each case ends with a real dump and
# restore, by the database's owner.

use strict;
use warnings;

use HllTest qw(new_node query);
use Rollups;
use Test::More;

my $node = new_node('main', conf => [ 'hll.auto_refresh = off', 'allow_in_place_tablespaces = on' ]);
my $template = Rollups->create($node, 'original');
query($node, q{CREATE TABLESPACE spare LOCATION ''; CREATE TABLESPACE closed LOCATION ''; GRANT CREATE ON TABLESPACE spare TO owner});
query($node, 'GRANT reader TO owner');

# Each of three days has 10 events, and each event its own user. The first day is history.
my $columns = 'day, os, count(*) AS count, sum(seconds) AS seconds, hll_agg(who) AS users, hll_agg(who)::hll(14) AS fixed';
$template->run(<<"SQL");
CREATE EXTENSION hll;
CREATE TABLE events (day date, os varchar(5), who int, seconds int);
INSERT INTO events SELECT date '2020-01-01' + i % 3, (ARRAY['ios', 'web'])[1 + i % 2], i, 1 FROM generate_series(1, 30) i;
SELECT hll_create_rollup('r', 'SELECT $columns FROM events GROUP BY 1, 2');
DELETE FROM events WHERE day = '2020-01-01';
GRANT SELECT ON r TO writer;
SQL

sub change
{
	my ($outputs, $keys) = @_;
	return "SELECT FROM hll_alter_rollup('r', 'SELECT $outputs FROM events GROUP BY @{[ $keys // 'day, os' ]}');";
}

sub change_with
{
	my ($old, $new) = @_;
	return change($columns =~ s/\Q$old/$new/r);
}

my $move = change('os, day, hll_agg(who)::hll(12) AS users, count(*) AS count, hll_agg(who)::hll(14) AS fixed');
my $widen = q{SELECT FROM hll_detach_rollup('r'); ALTER TABLE events ALTER os TYPE varchar(20);};
my $cases = 0;

sub database_with
{
	my ($sql, $role) = @_;
	my $database = $template->copy('case' . ++$cases);
	$database->run($sql, $role);
	return $database;
}

sub schema_of
{
	my ($database) = @_;
	my ($schema) = PostgreSQL::Test::Utils::run_command([ 'pg_dump', '--schema-only', $database->connstr ]);
	return $schema =~ s/^\\(un)?restrict .*//mgr;
}

# The queries must give that here, and in a restored copy. Other roles' objects take a superuser.
sub holds
{
	my ($database, $queries, $expected, $what, $restorer) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is($database->attempt("SELECT FROM hll_refresh_rollup('r'); $queries"), $expected, $what);
	my $copy = Rollups->create($node, "$database->{name}_restored");
	$copy->run('CREATE EXTENSION hll');
	PostgreSQL::Test::Utils::system_or_bail('pg_restore', '--exit-on-error', '--dbname',
		$restorer ? $node->connstr($copy->{name}) : $copy->connstr, $database->dump_file);
	return is($copy->attempt($queries), $expected, "$what, also once restored");
}

sub types_of
{
	my ($relation) = @_;
	return "SELECT string_agg(format_type(atttypid, atttypmod), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = '$relation'::regclass AND attnum > 0;";
}

subtest 'a view that shows a column whose type changes' => sub {
	my $database = database_with("CREATE VIEW report AS SELECT day, os FROM r; $widen");
	like($database->attempt(change($columns)),
		qr/^ERROR: .*"r" because of view public.report\nDETAIL: .*"os" from character varying\(5\) to character varying\(20\).*\nHINT:  Drop/,
		'the change is refused');
	$database->run(<<"SQL");
DROP VIEW report;
@{[ change($columns) ]}
CREATE VIEW report AS SELECT day, os FROM r;
INSERT INTO events VALUES ('2020-01-02', 'windows phone');
CREATE TABLE archive (LIKE report);
INSERT INTO archive TABLE report;
SQL
	holds($database, 'SELECT max(os), count(*) FROM archive', 'windows phone|7', 'the hint works');
};

my $inspectors = <<'SQL';
CREATE VIEW shown AS SELECT day, users, fixed FROM r;
CREATE MATERIALIZED VIEW copied AS SELECT day, users, fixed FROM r;
CREATE TABLE typed AS SELECT r AS whole FROM r;
CREATE FUNCTION total() RETURNS numeric RETURN (SELECT sum(count) FROM r);
SQL
subtest 'a lower precision, and going compact' => sub {
	my $database = database_with($inspectors);
	$database->run(change('day, os, count(*) AS count, sum(seconds) AS seconds, hll_agg(who)::hll(10, compact) AS users, '
		  . 'hll_agg(who)::hll(14, compact) AS fixed, count(os) AS more'));
	holds($database, types_of('shown') . <<'SQL', <<'TEXT' =~ s/\n$//r, 'all that read the view stay, with their types');
SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'r_stored'::regclass AND attname IN ('users', 'fixed') ORDER BY attnum;
REFRESH MATERIALIZED VIEW copied;
SELECT hll_log2m(hll_union_agg(users)), hll_count(hll_union_agg(fixed)), total() FROM copied;
SELECT sum((whole).count) FROM typed;
SQL
date, hll, hll(14,5,-1,1)
hll(10,compact)
hll(14,compact)
10|30|30
30
TEXT
	is($template->copy('unread')->attempt(change_with('hll(14)', 'hll(14, compact)') . types_of('r')),
		'date, character varying(5), bigint, bigint, hll, hll(14,compact)', 'without users, the view shows compact sketches');
};

subtest 'views and functions follow a new view' => sub {
	my $database = database_with(<<'SQL', 'writer');
CREATE VIEW "their view" WITH (security_barrier) AS SELECT day, count, users, '{NULL}'::text[] AS nothing FROM r WHERE os = 'ios';
COMMENT ON VIEW "their view" IS 'theirs';
ALTER VIEW "their view" RENAME count TO plays;
CREATE VIEW above AS SELECT sum(plays) AS plays, bool_and(nothing[1] IS NULL) AS is_null FROM "their view";
GRANT SELECT ON "their view", above TO owner;
CREATE FUNCTION total() RETURNS numeric SECURITY DEFINER RETURN (SELECT sum(count) FROM r);
SQL
	is($database->attempt(<<"SQL"), '30', "the change works, also for the session's temporary view");
ALTER VIEW r SET (security_barrier);
CREATE TEMP VIEW passing AS SELECT sum(count) FROM r;
SET array_nulls = off;
$move
TABLE passing;
SQL
	holds($database, <<'SQL', <<'TEXT' =~ s/\n$//r, 'they keep their owners, options and meaning', 'superuser');
SELECT *, total() FROM above;
SELECT relname, relowner::regrole, reloptions, obj_description(oid) FROM pg_class WHERE relname IN ('r', 'their view') ORDER BY 1;
SELECT proowner::regrole, prosecdef FROM pg_proc WHERE proname = 'total';
SQL
15|t|30
r|owner|{security_barrier=true}|
their view|writer|{security_barrier=true}|theirs
writer|t
TEXT
};

# The user's object, the change, and what the error must say.
for my $case (
	[ 'CREATE VIEW v AS SELECT fixed FROM r', change_with('hll(14)', 'hll(12)'), 'view public.v', 'cannot change data type' ],
	[ 'CREATE VIEW v AS SELECT r.count FROM r', change('day, os, count(*) AS n'), 'view public.v', 'column "count"' ],
	[ 'CREATE VIEW v AS SELECT a::text FROM r x(a)', change($columns =~ s/day, os/os, day/r), 'view public.v', 'positions' ],
	[ 'CREATE VIEW v AS SELECT r FROM r', $move, 'column r of view public.v', 'row type' ],
	[ 'CREATE MATERIALIZED VIEW m AS SELECT sum(count) FROM r', $move, 'materialized view public.m', 'view public.r,' ],
	[ 'CREATE TABLE t (rows r[])', $move, 'column rows of table public.t', 'row type' ],
	[ q{CREATE FUNCTION f() RETURNS SETOF r LANGUAGE sql AS 'TABLE public.r'}, $move, 'function public.f()', 'row type' ],
	[ 'CREATE RULE ignore AS ON DELETE TO r DO INSTEAD NOTHING', $move, 'rule ignore on view public.r', 'replaced' ],
	[ 'CREATE VIEW v AS SELECT count(*) FROM r_pending', change($columns), 'view public.v', 'table public.r_pending' ],
	[ 'CREATE POLICY p ON r_stored USING (seconds > 0)', $move, 'policy p on table public.r_stored', '"seconds" does not exist' ],
	[
		'CREATE SCHEMA s; GRANT ALL ON SCHEMA s TO reader; CREATE VIEW s.v AS SELECT day FROM r; '
		  . 'ALTER VIEW s.v OWNER TO reader; REVOKE CREATE ON SCHEMA s FROM reader',
		$move, 'view s.v', 'permission denied for schema s'
	])
{
	my ($object, $change, $name, $reason) = @$case;
	my $database = database_with($object);
	my $before = schema_of($database);
	like($database->attempt("\\set VERBOSITY verbose\n$change"),
		qr/\AERROR:  2BP01: .* because of \Q$name\E\nDETAIL: .*\Q$reason\E.*\nHINT:  Drop/, "refused after $object");
	ok($before =~ /CREATE VIEW public.r / && schema_of($database) eq $before, 'and nothing has changed');
}

my $indexes = <<'SQL';
SELECT relname, substring(pg_get_indexdef(c.oid) FROM '.* USING (.*)'), spcname, obj_description(c.oid), indisclustered
  FROM pg_index JOIN pg_class c ON c.oid = indexrelid LEFT JOIN pg_tablespace s ON s.oid = reltablespace
 WHERE indrelid = 'r_stored'::regclass AND NOT indisunique ORDER BY relname COLLATE "C";
SELECT count(*) FROM pg_index WHERE indrelid = 'r_stored'::regclass AND indisunique;
SELECT attstattarget FROM pg_attribute WHERE attrelid = 'lowered'::regclass;
SQL
subtest 'indexes' => sub {
	my $database = database_with(<<'SQL');
CREATE INDEX "a USING b" ON r_stored (count DESC) INCLUDE (os) WITH (fillfactor = 70) TABLESPACE spare;
COMMENT ON INDEX "a USING b" IS 'it''s mine';
ALTER TABLE r_stored CLUSTER ON "a USING b";
CREATE INDEX by_day ON r_stored (day);
CREATE INDEX lowered ON r_stored (lower(os)) WHERE hll_shown;
ALTER INDEX lowered ALTER 1 SET STATISTICS 7;
CREATE INDEX by_seconds ON r_stored (seconds);
CREATE INDEX moved ON r_stored (hll_events);
ALTER VIEW r RENAME count TO plays;
SQL
	$database->as_superuser('ALTER INDEX moved SET TABLESPACE closed');
	my $change = change('day, os, count(*) AS plays');
	is(join("\n", $database->attempt("RESET client_min_messages; $change $change") =~ /^(?:NOTICE|WARNING|ERROR): +(.*)/mg),
		qq{index public.by_seconds is not kept: column "seconds" does not exist\nindex public.moved is now in the default tablespace},
		'what cannot be kept is named');
	holds($database, $indexes, <<'TEXT' =~ s/\n$//r, 'the others stay as they were');
a USING b|btree (plays DESC) INCLUDE (os) WITH (fillfactor='70')|spare|it's mine|t
by_day|btree (day)|||f
lowered|btree (lower((os)::text)) WHERE hll_shown|||f
moved|btree (hll_events)|||f
r_stored_day_idx|btree (day)|||f
r_stored_hash_record_idx|btree (hash_record(ROW(day, os)))|||f
1
7
TEXT
};

subtest 'a unique index' => sub {
	my $database = database_with(q{CREATE UNIQUE INDEX one ON r_stored (day, os); INSERT INTO events VALUES ('2020-01-02', 'ios')});
	like($database->attempt(q{SELECT hll_refresh_rollup('r')}), qr/^ERROR: .*"one"/, 'it fails a refresh');
	like($database->attempt(q{SELECT FROM hll_alter_rollup('r')}), qr/\AWARNING:  public.one is now an ordinary index/, 'any call mends it');
	holds($database, q{SELECT indisunique, (SELECT sum(count) FROM r) FROM pg_index WHERE indexrelid = 'one'::regclass}, 'f|31', 'it stays');
};

subtest 'row-level security on the tables' => sub {
	my $database = database_with(<<'SQL');
GRANT SELECT ON r_stored, r_pending, r_state TO writer;
ALTER TABLE r_stored ENABLE ROW LEVEL SECURITY;
CREATE POLICY "only iOS" ON r_stored FOR SELECT TO writer, heir USING (os = 'ios' AND hll_shown);
COMMENT ON POLICY "only iOS" ON r_stored IS 'why';
CREATE POLICY known ON r_stored AS RESTRICTIVE USING (day > (SELECT min(day) FROM r)) WITH CHECK (false);
ALTER TABLE r_state ENABLE ROW LEVEL SECURITY;
SQL
	my $policies = <<'SQL';
SELECT policyname, permissive, roles, cmd, with_check FROM pg_policies WHERE policyname <> 'hll_rollup' ORDER BY 1;
SELECT description FROM pg_description WHERE classoid = 'pg_policy'::regclass AND description = 'why';
SQL
	my $before = $database->run($policies);
	# The transaction's snapshot is older than this policy.
	my $session = $database->session;
	$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM events');
	$database->run('CREATE POLICY zealous ON r_pending FOR INSERT WITH CHECK (false)');
	$session->query_safe("$move COMMIT");
	$session->quit;
	holds($database, $policies, $before =~ s/why/zealous|PERMISSIVE|{public}|INSERT|false\nwhy/r, 'the policies stay');
	is($database->attempt('SELECT sum(count) FROM r_stored', 'writer'), 10, 'and still restrict a reader');
	is($database->run(q{SELECT relrowsecurity FROM pg_class WHERE relname = 'r_state'}), 't', 'a table without policies stays closed');
};

done_testing();
