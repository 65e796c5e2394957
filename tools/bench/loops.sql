-- PostgreSQL's own functions under other names, for which the batch node has no special loop.
RESET ROLE;
SELECT format('CREATE FUNCTION other_%s(%s) RETURNS %s LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS %L',
              proname, pg_get_function_identity_arguments(oid), prorettype::regtype, prosrc)
  FROM pg_proc WHERE proname IN ('jsonb_object_field', 'jsonb_object_field_text', 'jsonb_contains', 'textlike', 'texteq', 'numeric_gt', 'int84gt') \gexec
SET ROLE owner;

-- Amounts that seldom repeat, so that no cache of results can stand in for a loop.
CREATE TABLE payments AS SELECT user_id, (dice(id, 19) % 100000000 / 100.0)::numeric(10, 2) AS amount FROM clicks;
VACUUM ANALYZE payments;
