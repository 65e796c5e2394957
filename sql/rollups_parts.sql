-- A roll-up's parts give no role more than its source does, to read or to change.
CREATE ROLE regress_owner;
CREATE ROLE regress_web;
CREATE ROLE regress_ios;
CREATE ROLE regress_backup IN ROLE pg_read_all_data;
CREATE SCHEMA guarded AUTHORIZATION regress_owner;
GRANT ALL ON SCHEMA guarded TO PUBLIC;
\set connect '\\connect -reuse-previous=on \\\\ SET search_path = guarded, public; SET TimeZone = ''UTC'';'
:connect
\set VERBOSITY terse
\pset format unaligned
\pset tuples_only on

-- Each of two tenants has 20,000 events, of one second each.
SET ROLE regress_owner;
CREATE TABLE e AS
SELECT timestamptz '2020-01-01' + i * interval '10 s' AS ts, (ARRAY['regress_ios', 'regress_web'])[1 + i % 2] AS tenant, 1 AS seconds
  FROM generate_series(0, 39999) i;
ANALYZE e;
SELECT hll_create_rollup('r', $$SELECT date_trunc('day', ts, 'UTC') AS day, tenant, sum(seconds) AS seconds FROM e GROUP BY 1, 2$$);
INSERT INTO e SELECT '2020-01-03', tenant, 0 FROM e LIMIT 2;
GRANT ALL ON ALL TABLES IN SCHEMA guarded TO regress_web;
CREATE FUNCTION total(OUT seconds bigint, OUT is_from_rollup boolean) LANGUAGE plpgsql AS $$ BEGIN
  EXECUTE 'SELECT sum(seconds) FROM e' INTO seconds;
  is_from_rollup := plan_of('SELECT sum(seconds) FROM e') @? 'strict $.** ? (@."Rows From Roll-up" > 0)';
END $$;

-- No write gets through, whoever makes it.
CREATE VIEW writes AS
SELECT count(*), left(error_of(format(statement, part)), 25) AS outcome
  FROM unnest('{r_stored, r_pending, r_state}'::text[]) part,
       unnest(ARRAY['INSERT INTO %1$s TABLE %1$s', 'DELETE FROM %s', 'TRUNCATE %s', 'WITH gone AS (DELETE FROM %s RETURNING 1) TABLE gone',
                    CASE part WHEN 'r_state' THEN 'UPDATE %s SET stamp = 0' ELSE 'UPDATE %s SET seconds = 0' END]) statement
 GROUP BY 2;
GRANT SELECT ON writes TO PUBLIC;
TABLE writes;
SELECT left(error_of('ALTER TABLE r_stored ALTER hll_events TYPE bigint USING 0'), 5);
SET ROLE regress_web;
TABLE writes;
-- Only the owner may restore, which empties all three tables or brings rows of another origin.
\set restore 'INSERT INTO r_stored SELECT day, tenant, 7, hll_events, hll_count_3, hll_earliest, hll_latest, 1, hll_stamp, 0, 0, false, true, hll_kind FROM r_stored'
SELECT error_of(:'restore'), left(error_of('TRUNCATE r_stored, r_pending, r_state'), 5);
-- A refresh would run this function as the owner.
CREATE FUNCTION intrude() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'run as %', current_user; END $$;
BEGIN;
CREATE TRIGGER intrude AFTER INSERT ON r_stored FOR EACH ROW EXECUTE FUNCTION intrude();
SET ROLE regress_owner;
SELECT hll_refresh_rollup('r');
ROLLBACK;
CREATE FUNCTION intrudes() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'run as %', current_user; END $$;
BEGIN;
CREATE TRIGGER intrude AFTER INSERT ON r_stored FOR EACH STATEMENT WHEN (intrudes()) EXECUTE FUNCTION hll_rollup_check_write();
SET ROLE regress_owner;
SELECT hll_refresh_rollup('r');
ROLLBACK;
-- The TRIGGER right is enough to replace a guard.
BEGIN;
CREATE OR REPLACE TRIGGER hll_rollup_change AFTER TRUNCATE ON r_stored EXECUTE FUNCTION hll_rollup_check_write();
SELECT left(error_of('DELETE FROM r_stored'), 25), left(error_of('UPDATE r_stored SET seconds = 0'), 25);
ROLLBACK;
RESET ROLE;
TABLE writes;
SELECT total();

-- What does get in never changes a query on the source, before or after a refresh.
CREATE FUNCTION after(change text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  outcome text;
BEGIN
  EXECUTE change;
  outcome := concat_ws(' ', total(), (SELECT status FROM hll_rollups() WHERE rollup = 'r'::regclass));
  -- The first puts the guards back, and the second can then vouch for the rows.
  PERFORM hll_refresh_rollup('r') FROM generate_series(1, 2);
  RETURN concat_ws(' ', outcome, total(), (SELECT sum(seconds) FROM r));
END $$;
SELECT after(change) FROM unnest(ARRAY[
  'ALTER TABLE r_stored DISABLE TRIGGER USER; UPDATE r_stored SET seconds = 0',
  'ALTER TABLE r_stored DISABLE TRIGGER hll_rollup_change; DELETE FROM r_stored WHERE tenant = ''regress_ios'';
   ALTER TABLE r_stored ENABLE ALWAYS TRIGGER hll_rollup_change',
  'DROP TRIGGER hll_rollup_change ON r_stored; UPDATE r_stored SET hll_events = 1, seconds = 1',
  'SET session_replication_role = replica; UPDATE r_stored SET seconds = 0; RESET session_replication_role',
  'TRUNCATE r_stored, r_pending, r_state']) change;
BEGIN;
SET ROLE regress_owner;
:restore;
SELECT total();
ROLLBACK;
INSERT INTO e SELECT '2020-01-03', tenant, 0 FROM e LIMIT 2;
ANALYZE r_stored;

-- Without row-level security, a backup reads all.
\set backup 'SET ROLE regress_backup; SET row_security = off; COPY r_stored (hll_kind) TO STDOUT \\g /dev/null \\\\ RESET row_security;'
:backup
SET ROLE regress_owner;
CREATE FUNCTION reads() RETURNS TABLE (part text, outcome text) LANGUAGE sql AS $$
  SELECT part, left(error_of('TABLE ' || part), 5) FROM unnest('{r_stored, r_pending, r_state}'::text[]) part
  UNION ALL SELECT 'r_query', count(*)::text FROM r_query
  UNION ALL SELECT 'pg_stats', (count(*) > 0)::text FROM pg_stats WHERE tablename = 'r_stored' $$;
SET ROLE regress_backup;
SELECT reads();

-- With it, no part shows anything to a role that it restricts, also in a new connection.
SET ROLE regress_owner;
CREATE POLICY own ON e USING (tenant = current_user);
BEGIN;
DECLARE open_groups CURSOR FOR TABLE r;
ALTER TABLE e ENABLE ROW LEVEL SECURITY;
ROLLBACK;
ALTER TABLE e ENABLE ROW LEVEL SECURITY;
:connect
SET ROLE regress_web;
COPY r_stored (tenant) TO STDOUT;
SELECT reads();
CREATE VIEW through_view AS TABLE r_stored;
TABLE through_view;
DROP VIEW through_view;
SET ROLE regress_backup;
SELECT reads();
SET ROLE regress_owner;
SELECT reads();
BEGIN;
ALTER TABLE e FORCE ROW LEVEL SECURITY;
SELECT error_of('TABLE r_stored');
ROLLBACK;

-- The tables lose it with the source, unless their owner gave it to them.
DROP POLICY hll_rollup ON r_state;
ALTER TABLE e DISABLE ROW LEVEL SECURITY;
SELECT string_agg(relname, ' ') FROM pg_class WHERE relnamespace = 'guarded'::regnamespace AND relrowsecurity;
:backup
-- A connection that has not loaded the library cannot pass it on. Queries are refused all the same.
:connect
ALTER TABLE r_state DISABLE ROW LEVEL SECURITY;
:connect
ALTER TABLE e ENABLE ROW LEVEL SECURITY;
SELECT count(*) FROM pg_class WHERE relname = 'r_stored' AND relrowsecurity;
:connect
SET ROLE regress_web;
SELECT count(*) FROM r_pending;
SET ROLE regress_owner;
SELECT FROM hll_refresh_rollup('r');
SELECT count(*) FROM pg_class WHERE relnamespace = 'guarded'::regnamespace AND relname ~ '^r_' AND relrowsecurity;

-- A view over the roll-up gives what the same view over the table does: here the owner's have all
-- events, and the tenant's have none but the reader's.
CREATE VIEW owners_events AS SELECT tenant, seconds FROM e;
CREATE VIEW owners_groups AS SELECT tenant, seconds FROM r;
GRANT SELECT ON owners_events, owners_groups TO PUBLIC;
GRANT SELECT ON e, r TO regress_ios;
SET ROLE regress_web;
CREATE VIEW tenants_events AS SELECT tenant, seconds FROM e;
CREATE VIEW tenants_groups AS SELECT tenant, seconds FROM r;
GRANT SELECT ON tenants_events, tenants_groups TO PUBLIC;
CREATE FUNCTION sums() RETURNS text LANGUAGE sql AS $$
  SELECT concat_ws(' ', (SELECT sum(seconds) FROM owners_events), (SELECT sum(seconds) FROM owners_groups),
                   coalesce((SELECT sum(seconds) FROM tenants_events), 0), coalesce((SELECT sum(seconds) FROM tenants_groups), 0)) $$;
SET ROLE regress_ios;
SELECT sums();
\set both 'SELECT sum(seconds) FROM (SELECT seconds FROM r UNION ALL SELECT seconds FROM owners_groups) g;'
:both
SET ROLE regress_owner;
SELECT sums();
-- A cursor keeps the policies of the role that declared it, whoever fetches.
BEGIN;
ALTER POLICY own ON e USING (tenant = 'regress_ios');
DECLARE owners CURSOR FOR SELECT (SELECT sum(seconds) FROM e), (SELECT sum(seconds) FROM r);
SET LOCAL ROLE regress_ios;
DECLARE tenants CURSOR FOR SELECT (SELECT sum(seconds) FROM e), (SELECT sum(seconds) FROM r);
FETCH owners;
SET LOCAL ROLE regress_owner;
FETCH tenants;
ROLLBACK;
-- Views work alike in a connection's first statement. A call beside the view does not get its role.
:connect
SET ROLE regress_ios;
SELECT (SELECT sum(seconds) FROM owners_groups), (SELECT sum(seconds) FROM r), (SELECT max(tenant) FROM tenants_groups);
:connect
SET ROLE regress_ios;
SELECT count(DISTINCT o.tenant), count(DISTINCT forged.tenant)
  FROM owners_groups o, hll_rollup_rows('r_description', (SELECT NULL::uuid), false) AS forged(day timestamptz, tenant text, seconds bigint);
:connect
SET ROLE regress_ios;
:both
-- Where it joins the roll-up with a view of it, nothing says which is which. The next one knows.
\set joined 'SELECT count(DISTINCT r.tenant), count(DISTINCT o.tenant) FROM r, owners_groups o;'
:connect
SET ROLE regress_ios;
:joined
:joined

-- A change of query keeps all that, here with a view that casts a column back to its old type.
SET ROLE regress_owner;
CREATE POLICY mine ON r_stored USING (false);
ALTER TABLE r_pending SET (autovacuum_vacuum_threshold = 77);
GRANT SELECT ON r_stored TO regress_ios WITH GRANT OPTION;
SET ROLE regress_ios;
GRANT SELECT ON r_stored TO regress_backup;
-- On r_pending, the grant to regress_backup comes before the option that it now rests on.
SET ROLE regress_owner;
GRANT SELECT ON r_pending TO regress_ios WITH GRANT OPTION;
GRANT REFERENCES ON r_pending TO regress_ios;
GRANT SELECT ON r_pending TO regress_web WITH GRANT OPTION;
SET ROLE regress_ios;
GRANT SELECT ON r_pending TO regress_backup;
GRANT SELECT (tenant) ON r_stored TO regress_backup;
SET ROLE regress_web;
GRANT SELECT ON r_pending TO regress_ios WITH GRANT OPTION;
SET ROLE regress_owner;
REVOKE SELECT ON r_pending FROM regress_ios;
\set query 'SELECT date_trunc(''day'', ts, ''UTC'') AS day, tenant, sum(seconds) AS seconds, hll_agg(ts)'
SELECT FROM hll_alter_rollup('r', :'query' || ' AS times FROM e GROUP BY 1, 2', history => false);
SELECT FROM hll_alter_rollup('r', :'query' || '::hll(12) AS times FROM e GROUP BY 1, 2', history => true), hll_refresh_rollup('r');
INSERT INTO e SELECT '2020-01-03', tenant, 0 FROM e LIMIT 2;
TABLE writes;
SELECT pg_get_viewdef('r') ~ 'uncast', (SELECT count(*) FROM pg_policy JOIN pg_class c ON c.oid = polrelid WHERE relname ~ '^r_' AND relrowsecurity);
SELECT grantor::regrole FROM pg_class, aclexplode(relacl) WHERE oid = 'r_stored'::regclass AND grantee = 'regress_backup'::regrole;
SELECT privilege_type FROM pg_class, aclexplode(relacl) WHERE oid = 'r_pending'::regclass AND grantee = 'regress_backup'::regrole;
SELECT attname, grantor::regrole FROM pg_attribute, aclexplode(attacl) WHERE attrelid = 'r_stored'::regclass;
SELECT 'autovacuum_vacuum_threshold=77' = ANY (reloptions) FROM pg_class WHERE oid = 'r_pending'::regclass;
DROP POLICY mine ON r_stored;
SET ROLE regress_ios;
:joined

-- Writers and readers need no right to the internal functions.
RESET ROLE;
BEGIN;
SELECT FROM pg_proc, error_of(format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', oid::regprocedure)) WHERE proname LIKE 'hll\_rollup\_%';
SELECT has_function_privilege('regress_web', 'hll_rollup_rows'::regproc, 'EXECUTE');
SET LOCAL ROLE regress_web;
INSERT INTO e VALUES ('2020-01-09', 'regress_web', 5), ('2020-01-09', 'regress_web', 100), ('2020-01-09', 'regress_web', 1);
UPDATE e SET seconds = 7 WHERE seconds = 5;
DELETE FROM e WHERE seconds = 100;
SELECT sums(), (SELECT sum(seconds) FROM r);
SELECT error_of($$SELECT hll_rollup_keeps('r_description', NULL, '(0,1)')$$), left(error_of($$SELECT ('1'::hll_rollup_call)[1]$$), 5);
SET LOCAL ROLE regress_owner;
ALTER TABLE e DISABLE ROW LEVEL SECURITY;
ANALYZE e, r_stored;
SET LOCAL ROLE regress_web;
SELECT sums(), (SELECT max(day) FROM r) = '2020-01-09', (SELECT count(*) FROM generate_series(1, 3) i, LATERAL (SELECT FROM r WHERE seconds > i OFFSET 0) g);
ROLLBACK;

SET client_min_messages = warning;
DROP SCHEMA guarded CASCADE;
DROP ROLE regress_owner, regress_web, regress_ios, regress_backup;
