-- Generated tables and queries, each run with the batch node and with the stock plan. The results
-- must be the same, and the work not much more.
SET client_min_messages = warning;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
CREATE EXTENSION IF NOT EXISTS citext;
CREATE SCHEMA generated;
SET search_path = generated, public;
CREATE TYPE size AS ENUM ('s', 'm', 'l');

-- Seeded, and the same on every version.
CREATE SEQUENCE draws;
CREATE FUNCTION draw(n int) RETURNS int LANGUAGE sql AS $$ SELECT abs(hashint8(nextval('draws')) % n) $$;
CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
  AS 'SELECT choices[1 + draw(cardinality(choices))]';

-- Each column's value for a number n.
CREATE TABLE columns (name text, type text, value text);
INSERT INTO columns VALUES
  ('i2', 'int2', 'n % 7 - 3'), ('i4', 'int4', 'n % 3000 - 100'), ('i8', 'int8', '(n % 9000 - 4500) * 2000000000000000'),
  ('b', 'bool', 'n % 3 = 0'), ('e', 'size', $$('{s,m,l}'::size[])[1 + n % 3]$$),
  ('t', 'text', $$left('abcdefghijkl', n % 12) || repeat(n % 2 || '', n / 12 % 2)$$),
  ('big', 'text', $$repeat(md5((n % 4)::text), CASE WHEN n % 200 < 2 THEN 300 ELSE 1 + n % 5 END)$$),
  ('pad', 'bpchar', $$left('north america', 3 * (n % 5)) || repeat(' ', n % 3)$$),
  ('ci', 'citext', $$(ARRAY['a', 'A', 'b'])[1 + n % 3]$$), ('u', 'uuid', 'md5((n % 50)::text)'),
  ('num', 'numeric', 'round(n % 40 / 4.0, 2 + n % 3)'), ('f', 'float8', 'n % 64 / 8.0'),
  ('iv', 'interval', $$n % 5 * interval '12 hours'$$), ('arr', 'int[]', 'ARRAY[n % 3, n % 2]'),
  ('d', 'date', $$date '2026-03-01' + n % 70$$),
  ('ts', 'timestamp', $$CASE n % 500 WHEN 0 THEN 'infinity' ELSE timestamp '2026-03-01' + n % 9000 * interval '617 s' END$$),
  ('tz', 'timestamptz', $$CASE n % 500 WHEN 0 THEN '-infinity' ELSE timestamptz '2026-03-05 00:00+00' + n % 9000 * interval '277 s' END$$),
  ('j', 'jsonb', $$CASE n % 50 WHEN 0 THEN '[1]' WHEN 1 THEN '"os"' ELSE jsonb_build_object('os', ('{ios,android,"",web}'::text[])[n % 6],
                     'v', (n % 7 - 3) * 10.0 ^ (n % 3 * 9) / (1 + n % 4 / 3 * 2), 'on', n % 2 = 0, repeat('k', n % 12), n % 20000 - 10,
                     'in', jsonb_build_object('os', repeat('x', n % 11 * (1 + n % 97 / 96 * 900)))) END$$),
  ('wide', 'numeric', $$CASE n % 1500 WHEN 0 THEN 'NaN' ELSE (n % 99999 - 40000) * 10::numeric ^ (n % 45 - 22) END$$),
  ('s', 'hll', 'CASE WHEN n % 90 = 0 THEN ids(n % 9, 3000) ELSE hll_of(n % 700, 12 + n % 3) END'),
  ('old', 'hll', 'CASE WHEN n % 90 = 0 THEN old_ids(n % 9, 900) ELSE hll_empty() || hll_hash_integer(n % 700) END');

-- The columns come in any order. One is dropped, two are added later, and some rows are dead.
CREATE FUNCTION fill(relation text, first int, last int, null_share int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE (SELECT format('INSERT INTO %s (id, %s) SELECT id, %s FROM generate_series(%s, %s) id',
                         relation, string_agg(name, ', '),
                         string_agg(format('(SELECT (%s)::%s FROM abs(hashint4(id * 50 + %s) / 2) n WHERE n / 1000 %% 100 >= %s)',
                                           value, type, attnum, null_share), ', '), first, last)
             FROM columns JOIN pg_attribute ON attname = name AND attrelid = relation::regclass);
END $$;
CREATE FUNCTION make_table(relation text, rows int, partitions int, null_share int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE (SELECT format('CREATE TABLE %s (%s) %s', relation, string_agg(definition, ', ' ORDER BY draw(1000)),
                         CASE WHEN partitions > 0 THEN 'PARTITION BY HASH (id)' END)
             FROM (SELECT name || ' ' || type FROM columns WHERE name NOT IN ('i2', 't')
                   UNION ALL VALUES ('id int'), ($d$gone text DEFAULT 'x'$d$)) every(definition));
  FOR part IN 0..partitions - 1 LOOP
    EXECUTE format('CREATE TABLE %s_%s PARTITION OF %1$s FOR VALUES WITH (MODULUS %3$s, REMAINDER %2$s)', relation, part, partitions);
  END LOOP;
  EXECUTE format('ALTER TABLE %s ALTER big SET STORAGE %s', relation, pick('external', 'extended'));
  PERFORM fill(relation, 1, rows / 3, null_share);
  EXECUTE format($a$ALTER TABLE %s DROP gone, ADD i2 int2 DEFAULT -2, ADD t text DEFAULT 'added later'$a$, relation);
  PERFORM fill(relation, rows / 3 + 1, rows, null_share);
  EXECUTE format('DELETE FROM %1$s WHERE id %% 17 = 3; UPDATE %1$s SET b = NOT b WHERE id %% 13 = 0; CREATE INDEX ON %1$s (id);
                  CREATE INDEX ON %1$s (i4); CREATE INDEX ON %1$s USING brin (tz); CREATE INDEX ON %1$s USING hash (t); ANALYZE %1$s', relation);
END $$;
SELECT count(make_table(relation, rows, partitions, null_share)) AS tables
  FROM (VALUES ('t0', 0, 0, 0), ('t1', 40, 0, 30), ('t2', 4000, 0, 0), ('t3', 4000, 0, 15), ('t4', 4000, 3, 5)) v(relation, rows, partitions, null_share);
VACUUM t2;
CREATE TABLE labels AS
SELECT n - 50 AS k4, (nullif(n, 7) % 1200)::int8 AS k8, left('abcdefghijkl', n % 900) || repeat('0', n / 900) AS kt, n / 4.0 AS kn,
       CASE WHEN n % 9 > 0 THEN repeat(md5((n % 1000 / 3)::text), CASE n % 400 WHEN 1 THEN 500 ELSE n % 2 END) END AS label
  FROM generate_series(1, 2500) n;
CREATE UNIQUE INDEX ON labels (k4);
ANALYZE labels;

CREATE FUNCTION any_key() RETURNS text LANGUAGE sql AS $$
  SELECT pick('i2', 'i4', 'i8', 'b', 'e', 't', 'big', 'pad', 'ci', 'u', 'num', 'f', 'iv', 'arr', 'd', 'id', 'i4 % 10',
              't COLLATE "C"', 'upper(t)', $k$coalesce(t, 'none')$k$, 'i2 IS NULL', 'ts::date', 'tz::date',
              $k$date_trunc('month', d)$k$, $k$date_trunc('hour', tz)$k$, $k$date_trunc('week', ts)$k$,
              $k$(tz AT TIME ZONE 'America/New_York')::date$k$, $k$date_bin('7 hours', tz, '2026-01-01 00:10+00')$k$,
              'label', 'wide', 'f::real - 1', $k$j ->> 'os'$k$, $k$j -> 'in' ->> 'os'$k$, $k$j #>> '{in,os}'$k$, $k$j -> 'v'$k$,
              format('j ->> %L', pick('v', 'on', 'in', '', 'kkk', 'kkkkkkkkkk')), $k$t || '/' || i2$k$, $k$concat(t, b)$k$, 'nullif(i2, 0)',
              'coalesce(i2, i4, id, 1 / (id - id))', 'CASE WHEN i2 <> 0 THEN 6 / i2 END', 'greatest(i2, i4 % 5)', 'b AND i2 > 0 OR NOT i4 < 900',
              $k$CASE i2 WHEN 1 THEN t WHEN 2 THEN big WHEN i4 % 3 THEN NULL ELSE upper(pad) END$k$, 'i2 NOT IN (1, NULL)', 'pg_column_size(big)',
              $k$CASE t WHEN CASE i2 WHEN 1 THEN 'a' END THEN 1 ELSE 0 END$k$, 'extract(dow FROM tz)', $k$to_char(ts, 'YYYY-MM')$k$,
              $k$CASE CASE upper(t) WHEN 'A' THEN i2 WHEN 'AB' THEN 1 ELSE i4 % 4 END WHEN 1 THEN pad WHEN i2 THEN CASE j ->> 'os' WHEN 'ios' THEN t END ELSE big END$k$,
              format('CASE CASE %s WHEN 0 THEN NULL WHEN i2 THEN 0 ELSE i2 END WHEN 0 THEN 0 WHEN 1 THEN id %% 5 ELSE CASE i2 WHEN 0 THEN 7 ELSE 6 / i2 END END',
                     pick('i4 % 3', 'num', 'length(big) % 5', '(SELECT 1)')),
              'floor(extract(epoch FROM tz) / 86400) * 86400', $k$date_trunc('week', tz + interval '1 day') - interval '1 day'$k$,
              $k$date_part('month', coalesce(ts, d))$k$,
              -- Long keys, in every row or only in late ones.
              format('repeat(md5((id %% %s)::text), %s)', pick('5', '300', '9999'), pick('1', '10', '60')),
              format($k$CASE WHEN id %% 1000 > 980 THEN repeat(md5(id::text), %s) ELSE '' END$k$, pick('100', '3000'))) $$;
CREATE FUNCTION any_condition() RETURNS text LANGUAGE sql AS $$
  SELECT pick('b', 'NOT b', 'i2 > 0', '1 >= i2', 'i4 <> 7::int8', 'i8 <= 0', 'id < 300', 'id = -1', 'id % 3 = 1', $c$t = 'ab'$c$,
              $c$'abcdefghi' <> t$c$, 'big <> md5(1::text)', 'u IS NOT NULL', 'num < 5', 'i2 IN (1, 2)', 'b OR i4 > 2000',
              $c$tz >= date '2026-03-09'$c$, $c$ts < date '2026-04-01'$c$, $c$tz < timestamp '2026-03-29 02:30'$c$,
              $c$d = '2026-03-05'$c$, 'i4 > (SELECT 1000)', 'i4 < (SELECT NULL::int)', 'i2 <> 0 AND 6 / nullif(i2, 0) > 2',
              'i2 = 0 OR 6 / i2 > 2', 'i4 BETWEEN 500 AND 1500', 'i4 < 100 OR id > 3000', 'id > (SELECT 1000)', 'id = ANY (ARRAY(SELECT k4 FROM labels))',
              $c$tz BETWEEN '2026-03-10' AND '2026-03-20'$c$, $c$t IN ('a', 'abcdefghij1', '')$c$, $c$t NOT IN ('ab', 'added later')$c$,
              'num IN (1, 2.50, NULL)', 'i4 IN (1::int8, 2, 3000000000)', $c$pad IN ('nor', 'north ')$c$, $c$ci IN ('A', 'c')$c$, 'f NOT IN (0, 1)',
              format('%s %s LIKE %L', pick('t', 'big', 'label'), pick('', 'NOT'),
                     pick('a%', '%1', '%c%', 'a%c%1', 'abcdefghi%', '%bcdefghijk0', 'ab', 'a_c%', '%', '', 'a\%', 'ab%b', 'c4ca%b%')),
              $c$starts_with(t, 'abc')$c$, $c$t LIKE (SELECT '%d%')$c$, $c$t ~ 'd.$'$c$, $c$j ->> 'os' = 'ios'$c$, $c$j @> '{"on": true}'$c$,
              'b IS NOT TRUE', 'i2 IS DISTINCT FROM 1', 'extract(hour FROM tz) < 12', 'label IS NULL', 'wide > 1', 'f >= 2.5', 'i4 > id') $$;
CREATE FUNCTION any_source() RETURNS text LANGUAGE sql AS $$
  SELECT format('(SELECT x.*, ' || CASE WHEN draw(3) > 0 THEN pick('t AS label FROM %s x', 't AS label FROM %s x', 't AS label FROM %s x',
                  't AS label FROM %s x', 't AS label FROM %s x OFFSET 0', 't AS label FROM %s x JOIN (VALUES (1), (1), (2)) v(i2) USING (i2)')
                ELSE pick('label FROM %s x JOIN labels ON %s', 'label FROM %s x LEFT JOIN labels ON %s', 'label FROM %s x FULL JOIN labels ON %s',
                          't AS label FROM %s x WHERE EXISTS (SELECT FROM labels WHERE %s)', 't AS label FROM %s x WHERE NOT EXISTS (SELECT FROM labels WHERE %s)',
                          'label FROM %s x JOIN (SELECT k4 AS k FROM labels) y ON k = id / 2 LEFT JOIN labels ON %s') END || ') x',
                pick('t0', 't1', 't2', 't2', 't3', 't3', 't4', 't4'),
                pick('k4 = i4', 'k4 = i4', 'k8 = i4', 'k8 = i4 % 700', 'kt = t', 'kn = num', 'k8 = id AND k4 % 3 = i2', 'k4 % 400 = i4')
                  || pick('', '', '', ' AND k4 > id', $c$ AND label <> ''$c$, ' AND k4 < -100')) $$;
CREATE FUNCTION any_sketch() RETURNS text LANGUAGE sql AS $$
  SELECT format(pick('hll_agg(%s)', 'hll_count_distinct(%s)', 'hll_agg(%s, 6)', 'hll_union_agg(hll_of(%s))',
                     'hll_union_agg(hll_of(%s, 9))', 'hll_redis_agg((%s)::text)', 'hll_union_agg(s)', 'hll_union_agg(old)',
                     'hll_add_agg(hll_hash_text((%s)::text))', 'hll_add_agg(hll_hash_bigint(i8), 8, 4, 0)', 'hll_agg((%s, id))',
                     'count(DISTINCT %s)', 'count(DISTINCT (%s)::text)', 'count(DISTINCT i8)', 'count(DISTINCT u)', 'hll_exact_agg((%s)::text)'),
                any_key()) $$;
-- Which spelling of a value min and max return is up to the plan. These floats add up exactly.
CREATE FUNCTION any_other() RETURNS text LANGUAGE sql AS $$
  SELECT pick('count(*)', 'count(t)', 'sum(i2)', 'sum(i4)', 'sum(i8)', 'avg(i2)', 'avg(i4)', 'avg(i8)', 'sum(num)', 'avg(num)',
              'sum(f)', 'avg(f)', 'sum(iv)', 'avg(iv)', 'min(i2)', 'max(i8)', 'min(d)', 'max(tz)', 'max(f)', 'min(big)',
              'max(t)', 'min(e)', 'max(arr)', 'min(round(num, 2))', 'sum(wide)', 'avg(wide)', 'sum(1e19 * i4)', 'bool_or(b)', 'every(i2 > -3)',
              'bit_xor(i8)', 'bit_or(i2)', 'stddev(i4)', 'var_pop(num)', 'variance(i8)', 'regr_count(f, i2)', 'sum(i4::money)') $$;
CREATE FUNCTION filtered(call text) RETURNS text LANGUAGE sql
  AS $$ SELECT call || CASE WHEN draw(4) = 0 THEN format(' FILTER (WHERE %s)', any_condition()) ELSE '' END $$;

CREATE FUNCTION any_query() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  keys text[] := ARRAY(SELECT DISTINCT any_key() COLLATE "C" FROM generate_series(1, draw(4) + draw(8) / 7 * 3) ORDER BY 1);
  listed text := array_to_string(keys, ', ');
  grouping text := pick('%s', '%s', '%s', 'ROLLUP (%s)', 'CUBE (%s)', 'GROUPING SETS ((%s), (), (%1$s))', 'GROUPING SETS (%s)');
  -- The node may be rescanned with a parameter that only HAVING uses, or that it does not use.
  wrapper text := CASE draw(12)
    WHEN 0 THEN 'SELECT (SELECT count(x::text) FROM (%s HAVING count(*) > p) x) FROM generate_series(0, 2) p'
    WHEN 1 THEN 'SELECT (SELECT count(x::text) + p FROM (%s OFFSET 0) x) FROM generate_series(0, 1) p'
    WHEN 2 THEN '%s HAVING count(*) %% 2 = 0'
    ELSE '%s' END;
  others text := (SELECT string_agg(', ' || filtered(any_other()), '') FROM generate_series(1, draw(4)));
BEGIN
  -- Grouping sets would add floats in another order, so the node leaves those alone.
  IF others ~ '\(f[,)]' OR cardinality(keys) > 3 THEN grouping := '%s'; END IF;
  -- Equal keys can be spelled differently, and the plan decides which spelling is shown.
  RETURN format(wrapper, concat('SELECT ', (SELECT string_agg(format('hll_of(%s), ', key), '') FROM unnest(keys) key),
                filtered(any_sketch()), others, CASE WHEN draw(3) = 0 THEN ', ' || filtered(any_sketch()) END,
                CASE WHEN listed <> '' THEN format(', grouping(%s)', listed) END,
                ' FROM ', any_source(),
                (SELECT ' WHERE ' || string_agg('(' || any_condition() || ')', ' AND ') FROM generate_series(1, draw(5) / 2)),
                CASE WHEN listed <> '' THEN ' GROUP BY ' || format(grouping, listed) END));
END $$;

CREATE FUNCTION at_any_settings(query text) RETURNS text LANGUAGE sql AS $$
  SELECT set_config('work_mem', pick('64kB', '64kB', '64kB', '200kB', '1MB', '4MB'), true),
         set_config('hash_mem_multiplier', pick('1', '2'), true), set_config('enable_seqscan', pick('on', 'on', 'off'), true),
         set_config('enable_indexscan', pick('on', 'off'), true), set_config('enable_mergejoin', pick('on', 'off', 'off'), true);
  SELECT query $$;

-- It lists the queries that break a rule.
CREATE FUNCTION trial(count int, OUT different text, OUT wasteful text, OUT mostly_batched boolean,
                      OUT some_spilled boolean, OUT errors bigint) LANGUAGE sql AS $$
  SELECT string_agg(query, E'\n') FILTER (WHERE NOT same), string_agg(query, E'\n') FILTER (WHERE NOT (little_disk AND few_rows)),
         avg(batched::int) FILTER (WHERE query !~ '\(f[,)]') > 0.6, avg((batched AND spilled)::int) > 0.05,
         count(*) FILTER (WHERE outcome NOT LIKE '% rows')
    FROM (SELECT any_query() AS query FROM generate_series(1, count) OFFSET 0) queries,
         work_versus_stock(at_any_settings(query)) $$;

SET TimeZone = 'Europe/London';
SELECT * FROM trial(130);
SET TimeZone = 'Asia/Kathmandu';
SELECT * FROM trial(100);
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT * FROM trial(70);

DROP SCHEMA generated CASCADE;
