-- Every scalar type counts as count(DISTINCT) does: alone, and inside an array, row, range and domain.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS citext;
-- From 17 on, an extension's array types are its members anyway.
SELECT error_of('ALTER EXTENSION citext ADD TYPE citext[]') IS NOT NULL AS member;
CREATE SCHEMA nesting;
SET search_path = nesting, public;
CREATE TYPE digit AS ENUM ('0', '1', '2', '3', '4', '5', '6', '7', '8', '9');

-- Each expression of i, which runs from 0 to 59, gives repeats and different values.
CREATE TABLE samples (type regtype, expression text);
INSERT INTO samples
SELECT type, '(i % 23)::text' FROM unnest('{int2, int4, int8, oid, text, varchar, bpchar, name, bytea, money, jsonb, xid8, "\"char\""}'::regtype[]) type
UNION ALL SELECT oid, '(i % 23 + 1)::oid' FROM pg_type WHERE typname ~ '^reg[a-z]+$' AND typnamespace = 'pg_catalog'::regnamespace
UNION ALL SELECT type, $$i % 23 || '.5' || repeat('0', i % 3)$$ FROM unnest('{float4, float8, numeric}'::regtype[]) type
UNION ALL SELECT type, $$'2026-01-' || 1 + i % 23$$ FROM unnest('{date, timestamp, timestamptz}'::regtype[]) type
UNION ALL SELECT type, $$i % 23 || ':00'$$ FROM unnest('{time, timetz, interval}'::regtype[]) type
UNION ALL SELECT type, $$'10.0.0.' || i % 23$$ FROM unnest('{inet, cidr}'::regtype[]) type
UNION ALL SELECT type, $$'08:00:2b:01:02:' || 10 + i % 23$$ FROM unnest('{macaddr, macaddr8}'::regtype[]) type
UNION ALL VALUES ('citext'::regtype, $$(ARRAY['tag', 'TAG'])[1 + i % 2] || i % 23$$), ('bool', '(i > 9)::text'),
       ('bit', '(i % 2)::text'), ('varbit', '(i % 23)::bit(5)::text'), ('uuid', 'md5((i % 23)::text)'),
       ('pg_lsn', $$i % 2 || '/' || i % 23$$), ('tid', $$format('(%s,%s)', i % 5, i % 3)$$), ('digit', '(i % 10)::text'),
       ('tsvector', $$format('a%s:%s b', i % 5, 1 + i % 3)$$),
       ('tsquery', $$format('a%s <%s> !b%s', i % 5, i % 3, repeat(':*', i % 2))$$);

CREATE FUNCTION miscounted(type regtype, expression text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  name text := 't' || type::oid;
  nested text;
  same boolean;
BEGIN
  EXECUTE format('CREATE TABLE %s AS SELECT (%s)::%s AS x FROM generate_series(0, 59) i', name, expression,
                 format_type(type, -1));
  EXECUTE format('CREATE DOMAIN %s_domain AS %s', name, format_type(type, -1));
  EXECUTE format('CREATE TYPE %s_span AS RANGE (subtype = %s)', name, type);
  FOREACH nested IN ARRAY ARRAY['x', 'ARRAY[x, NULL]', '(1, x)', 'x::%1$s_domain', $r$%1$s_span(x, x, '[]')$r$,
                                'ARRAY[x::%1$s_domain]', 'ARRAY[ROW(ARRAY[x])]', '%1$s', 'ARRAY[%1$s]',
                                '%1$s_span_multirange(%1$s_span(x, NULL))'] LOOP
    EXECUTE format('SELECT hll_count_distinct(%1$s) = count(DISTINCT x) AND count(DISTINCT x) > 1 FROM %2$s',
                   format(nested, name), name) INTO same;
    IF NOT same THEN RETURN NEXT nested; END IF;
  END LOOP;
END $$;
SELECT count(*) AS types FROM samples;
SELECT type, nested FROM samples, miscounted(type, expression) nested;

-- No built-in type is missing.
SELECT typname FROM pg_type
 WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype <> 'p' AND typtype <> 'c' AND typname !~ '^_pg_'
   AND error_of(format('SELECT count(DISTINCT NULL::%s)', oid::regtype)) = 'no error'
   -- Arrays pass the parser even when their elements have no order.
   AND (typelem = 0 OR error_of(format('SELECT count(DISTINCT NULL::%s)', typelem::regtype)) = 'no error')
   AND error_of(format('SELECT hll_count_distinct(NULL::%s)', oid::regtype)) <> 'no error';
ANALYZE pg_am;
SELECT hll_count_distinct(histogram_bounds) = count(histogram_bounds) AS anyarray FROM pg_stats WHERE tablename = 'pg_am';

SET client_min_messages = error;
DROP SCHEMA nesting CASCADE;
