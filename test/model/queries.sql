-- Random queries on a table `events (at, kind, who, amount)`, to compare with and without roll-ups.
-- It needs draw(), one_in() and pick() from random.sql.

CREATE FUNCTION any_zone() RETURNS text LANGUAGE sql AS $$
  SELECT pick('UTC', 'UTC', 'America/New_York', 'Asia/Kolkata', 'Asia/Tokyo', 'America/St_Johns', 'Australia/Lord_Howe', 'America/Sao_Paulo') $$;

CREATE FUNCTION any_rounding() RETURNS text LANGUAGE sql AS $$
  SELECT format(pick(
    'date_trunc(%1$L, at)', 'date_trunc(%1$L, at)', 'date_trunc(%1$L, at::timestamptz, %2$L)', 'at::date',
    'date_trunc(%1$L, at::timestamptz AT TIME ZONE %2$L)', '(at::timestamptz AT TIME ZONE %2$L)::date',
    'date_trunc(%1$L, at::timestamptz AT TIME ZONE %2$L) AT TIME ZONE %2$L', 'date_trunc(%1$L, at::timestamp::timestamptz)',
    'date_trunc(''week'', at + interval ''1 day'') - interval ''1 day''', 'date_trunc(%1$L, at - interval ''1 month 6 hours'')',
    'floor(extract(epoch FROM at) / 86400) * 86400', 'to_timestamp(floor(date_part(''epoch'', at) / 21600) * 21600)',
    'date_bin(''2 days'', at::timestamptz, ''2000-01-01'')', 'to_char(at, ''YYYY-MM'')', 'to_char(at, ''DD HH24'')',
    'extract(dow FROM at)', 'extract(month FROM at)', 'to_char(at, ''IYYY Q'')',
    'extract(hour FROM at::timestamptz AT TIME ZONE %2$L)', 'at IS NULL', 'date_trunc(%1$L, at + interval ''1 month'')',
    'date_trunc(''day'', at::timestamptz AT TIME ZONE %2$L - interval ''1 day'' * ((7 + extract(dow FROM at::timestamptz AT TIME ZONE %2$L)::int) %% 7))',
    'floor(extract(epoch FROM at::timestamp - ''2000-01-03''::timestamp) / 1209600)'),
    pick('hour', 'day', 'day', 'week', 'month', 'month', 'year'), any_zone()) $$;

-- Each has a part that would raise an error for some of the rows that do not reach it.
CREATE FUNCTION any_guarded_key() RETURNS text LANGUAGE sql AS $$
  SELECT pick(
    'CASE WHEN ''all'' = ''all'' THEN NULL ELSE date_trunc(''all'', at) END', 'CASE WHEN kind > 5 THEN at::timestamptz AT TIME ZONE ''all'' END',
    'CASE WHEN at < ''2050-01-01'' THEN (floor(extract(epoch FROM at) / 86400) * 1e14)::bigint END',
    'CASE WHEN at < ''2200-01-01'' AND at > ''1900-01-01'' THEN (floor(extract(epoch FROM at) / 86400) * 3e13)::bigint END',
    'CASE WHEN kind <> 0 THEN 10 / kind END', 'coalesce(kind, 1, 1 / (kind - kind))', 'at::date + generate_series(0, 1)') $$;

CREATE FUNCTION any_guarded_measure() RETURNS text LANGUAGE sql AS $$
  SELECT pick(
    'sum(CASE WHEN 10 / kind > 5 THEN amount ELSE 0 END) FILTER (WHERE kind <> 0)', 'avg(10 / kind) FILTER (WHERE kind <> 0)',
    'count(CASE WHEN 10 / kind > 5 THEN amount END) FILTER (WHERE kind <> 0)', 'sum(CASE 10 / kind WHEN 5 THEN 1 WHEN 10 THEN amount END) FILTER (WHERE kind > 0)',
    'count(CASE WHEN 1 / (coalesce(kind, 3) - 3) < 0 THEN 1 END) FILTER (WHERE kind < 3)', 'count(*) FILTER (WHERE amount > 1000 AND 10 / kind > 1)',
    'count(*) FILTER (WHERE kind > 5 AND at > to_timestamp(''all'', ''YYYY''))') $$;

-- `start` and `days` say where most events are.
CREATE FUNCTION any_condition(start timestamptz, days int) RETURNS text LANGUAGE sql AS $$
  SELECT format(pick(
    'at >= %1$L', 'at >= %1$L::timestamptz', 'at < %2$L::timestamp', 'at BETWEEN %1$L AND %2$L', 'at::date <= %2$L', 'at::date = %1$L::date',
    '%1$L::timestamptz < at + interval ''1 day''', 'at >= (SELECT %1$L::timestamptz)', 'at <= now()', '(at < %1$L OR at >= %2$L)',
    'at::timestamptz AT TIME ZONE %3$L >= %1$L::timestamp', 'extract(epoch FROM at) * -1 < -extract(epoch FROM %1$L::timestamptz)',
    'kind = 1', 'kind IS DISTINCT FROM 2', 'kind IN (SELECT 0 UNION ALL SELECT 2)', '(kind = 0 OR at > %1$L)', 'at IS NOT NULL',
    'EXISTS (SELECT FROM generate_series(0, 1) g WHERE g = kind)', 'kind = (SELECT 1)', 'at::date = (SELECT %1$L::date)',
    'who IS NOT NULL', 'amount IS NOT NULL', '(''any'' = ''any'' OR who = 1)', 'amount >= 1001', '1000::bigint < amount',
    'kind NOT IN (SELECT 0) AND 10 / kind + 0 > 1', '(extract(epoch FROM at) * 4e9) > 0'), first, first + draw(days) * interval '1 day', any_zone())
    FROM (SELECT start + draw(days) * interval '1 day' + draw(2) * draw(1440) * interval '1 minute') v(first) $$;

CREATE FUNCTION any_measure(sketches boolean) RETURNS text LANGUAGE sql AS $$
  SELECT format(CASE WHEN sketches AND one_in(2)
    THEN pick('hll_agg(who)%s', 'hll_agg(who, 14)%s', 'hll_count_distinct(who)%s', 'hll_count_distinct(CASE WHEN kind = 1 THEN who END)%s',
              'min(amount)%s', 'max(amount)%s', 'max(CASE kind WHEN 0 THEN amount WHEN 1 THEN 7 END)%s', 'hll_agg(kind)%s',
              'count(DISTINCT who)%s', 'count(DISTINCT CASE WHEN kind = 1 THEN who END)%s', 'hll_exact_agg(who)%s', 'hll_agg(who, 9)%s', 'max(who)%s',
              'max(CASE WHEN who IS NULL THEN 1 ELSE 0 END)%s', 'count(who)%s', 'min(coalesce(amount, 5))%s',
              'hll_count_distinct(CASE WHEN at >= (SELECT ''2010-10-20''::timestamptz) THEN who END)%s')
    ELSE pick('count(*)%s', 'count(1)%s', 'count(amount)%s', 'count(kind)%s', 'sum(amount)%s', 'avg(amount)%s', 'avg(kind)%s', 'sum(kind * 1.5)%s',
              'sum(CASE WHEN kind = 1 THEN amount ELSE 0 END)%s', 'count(CASE WHEN kind > 0 THEN amount END)%s', 'count(DISTINCT kind)%s',
              'count(DISTINCT at::date)%s', 'min(kind)%s', 'min(at)%s', 'max(at)%s', 'sum(amount::numeric)%s', 'sum(amount::bigint)%s',
              'sum(coalesce(amount, 0))%s', 'sum(coalesce(amount, kind, 2))%s', 'sum(CASE WHEN kind = 1 THEN amount ELSE 0.0 END)%s',
              'sum(CASE WHEN amount IS NULL THEN 1 ELSE 0 END)%s', 'count(coalesce(kind, 1))%s') END,
    CASE WHEN one_in(4) THEN ' FILTER (WHERE kind <> 1)' END) $$;

-- In a query that seems to cost this much, no gap is too costly for a scan to use its roll-up.
CREATE FUNCTION seems_costly() RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE COST 1e6 AS 'BEGIN RETURN true; END';

-- A measure of the events within some days of each day of a calendar. Some days come twice.
CREATE FUNCTION any_rolling_query(start timestamptz, days int, sketches boolean, filter text) RETURNS text LANGUAGE sql AS $$
  SELECT format(pick(
    'SELECT day, %3$s FROM %1$s JOIN events ON %2$s GROUP BY 1', 'SELECT day, kind, %3$s FROM %1$s, events WHERE %2$s GROUP BY 1, 2',
    'SELECT day, %3$s FROM %1$s LEFT JOIN events ON %2$s GROUP BY 1', 'SELECT day, kind, %3$s FROM events RIGHT JOIN %1$s ON %2$s GROUP BY ROLLUP (1, 2)',
    'SELECT day, (SELECT %3$s FROM events WHERE %2$s) FROM %1$s',
    'SELECT * FROM %1$s, LATERAL (SELECT kind, %3$s AS measure FROM events WHERE %2$s GROUP BY 1) rolled'),
    format('(SELECT %L::date + i / %s * %s AS day FROM generate_series(0, %s) i) calendar', start::date + draw(days / 2), pick('1', '1', '2'), pick('1', '1', '3', '-1'), 4 + draw(12)),
    concat_ws(' AND ', format(pick('at >= day - %s AND at < day + 1', 'at::date BETWEEN day - %s AND day', 'at::date = day',
                                   'at > day - interval ''%s days 5 hours'' AND at <= day', 'at < day + 1'), 1 + draw(9)),
              filter, 'seems_costly()', CASE WHEN one_in(3) THEN any_condition(start, days) END),
    any_measure(sketches)) $$;

-- A query that needs the ids themselves, and to which their duplicates do not matter.
CREATE FUNCTION any_query_of_ids(start timestamptz, days int, filter text) RETURNS text LANGUAGE sql AS $$
  SELECT format(pick(
    'SELECT DISTINCT who, %2$s AS period FROM events WHERE %1$s', 'SELECT who, min((%2$s)::text), count(DISTINCT kind) FROM events WHERE %1$s GROUP BY 1',
    'SELECT kind, count(DISTINCT who), min(who), hll_agg(who) FROM events WHERE %1$s AND %4$s GROUP BY ROLLUP (1)',
    'SELECT plan, count(DISTINCT person), max(who) FROM events LEFT JOIN %3$s ON person = who WHERE %1$s GROUP BY 1',
    'SELECT plan, count(DISTINCT who), bool_or(who IS NULL) FROM %3$s LEFT JOIN events ON person = who AND %1$s GROUP BY 1',
    'SELECT plan, count(*), sum(person) FROM %3$s WHERE person IN (SELECT who FROM events WHERE %1$s) GROUP BY 1',
    'SELECT plan, count(*) FROM %3$s WHERE NOT EXISTS (SELECT FROM events WHERE who = person AND %1$s) GROUP BY 1',
    'SELECT count(*) FROM %3$s LEFT JOIN events ON who = person AND %1$s WHERE who IS NULL',
    'SELECT count(*) FROM %3$s WHERE person NOT IN (SELECT DISTINCT who FROM events WHERE %1$s)',
    'SELECT who FROM events WHERE %1$s AND kind = 0 %5$s SELECT who FROM events WHERE %1$s AND %4$s',
    'SELECT who %% 5, count(*) FROM events WHERE %1$s GROUP BY 1'),
    concat_ws(' AND ', filter, 'seems_costly()', CASE WHEN one_in(2) THEN any_condition(start, days) END), any_rounding(),
    '(SELECT nullif(i, 9) AS person, i % 3 AS plan FROM generate_series(0, 400) i) users',
    pick('who < 100', 'who IS NULL', 'who NOT IN (SELECT generate_series(1, 300))', 'who = (SELECT 7)', '(who % 2 = 0 OR kind = 1)', 'kind = 1'),
    pick('INTERSECT', 'EXCEPT', 'UNION', 'INTERSECT ALL', 'EXCEPT ALL')) $$;

-- `filter` is the roll-up's WHERE, or NULL.
CREATE FUNCTION any_query(start timestamptz, days int, sketches boolean, filter text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  source text := pick('events', 'events', 'events', '(SELECT * FROM events) e', '(SELECT at, kind + 0 AS kind, who, amount FROM events WHERE kind < 2) e',
                      '(SELECT *, kind + 1 AS label FROM events) e',
                      'events JOIN (VALUES (0, 5), (0, 6), (1, 7)) d(k, label) ON k = kind',
                      'events LEFT JOIN (VALUES (0, 5), (0, 6), (1, 7)) d(k, label) ON k = kind AND label > 5',
                      '(VALUES (0, 5), (0, 6), (7, 7)) d(k, label) LEFT JOIN events ON k = kind',
                      '(VALUES (0, 5), (7, 7)) d(k, label) LEFT JOIN (SELECT * FROM events WHERE ' || coalesce(filter, 'true') || ') e ON k = kind',
                      '(VALUES (0, 5), (7, 7)) d(k, label) FULL JOIN events ON k = kind',
                      '(SELECT * FROM events WHERE kind < 2 OFFSET 0) e', '(SELECT * FROM events ORDER BY at) e', 'shared',
                      'events LEFT JOIN (VALUES (0, 1), (1, 2)) d(k, n) ON k = kind CROSS JOIN LATERAL generate_series(1, n) label',
                      '(WITH a AS (TABLE events), b AS (SELECT * FROM a WHERE kind > 0) TABLE b) e');
  time_key text := CASE WHEN one_in(8) THEN any_guarded_key() WHEN NOT one_in(4) THEN any_rounding() END;
  key text := CASE WHEN one_in(2) THEN pick('kind', 'kind', 'kind % 2', 'kind + 1', filter) END;
  label text := CASE WHEN source ~ 'label' AND one_in(2) THEN 'label' END;
  keys text[] := array_remove(ARRAY[time_key, key, label], NULL);
  key_list text := nullif(array_to_string(keys, ', '), '');
  -- Under grouping sets these must see the NULL of a key that a set lacks.
  derived text := CASE key WHEN 'kind' THEN pick('kind + 1', '(SELECT g FROM generate_series(0, 9) g WHERE g = kind + 1)', 'grouping(kind)')
                           WHEN filter THEN format('coalesce((%s)::text, ''none'')', filter) END;
  grouped text := format('SELECT %s AS measure FROM %s WHERE %s %s %s',
    concat_ws(', ', keys[1] || ' AS first', keys[2], keys[3], derived, CASE WHEN one_in(2) THEN any_measure(sketches) END,
              CASE WHEN one_in(8) THEN any_guarded_measure() ELSE any_measure(sketches) END), source,
    concat_ws(' AND ', coalesce(filter, 'true'), CASE WHEN NOT one_in(3) THEN 'seems_costly()' END, CASE WHEN one_in(2) THEN any_condition(start, days) END,
              CASE WHEN one_in(4) THEN any_condition(start, days) END),
    'GROUP BY ' || pick(key_list, key_list, key_list, 'CUBE (' || key_list || ')', 'ROLLUP (' || key_list || ')', 'GROUPING SETS (' || key_list || ')'),
    CASE WHEN one_in(6) THEN 'HAVING count(*) > 2' END);
BEGIN
  IF one_in(6) THEN RETURN any_rolling_query(start, days, sketches, filter); END IF;
  IF sketches AND one_in(6) THEN RETURN any_query_of_ids(start, days, filter); END IF;
  IF source = 'shared' THEN
    RETURN format('WITH shared AS (SELECT * FROM events WHERE %s) SELECT *, %s FROM (%s) q', coalesce(filter, 'true'),
                  pick('1', '(SELECT count(*) FROM shared)'), grouped);
  END IF;
  -- The planner moves a condition from outside into the query.
  IF keys[1] IN ('kind', 'kind % 2', 'kind + 1') AND one_in(2) THEN
    RETURN format('SELECT first, measure FROM (%s) q WHERE %s', grouped, pick('first = 1', 'first = (SELECT 1)', 'first IS NULL', 'first % 2 = 0'));
  ELSIF keys[1] ~ '::date$' THEN
    RETURN format('SELECT first, measure FROM (%s) q WHERE first >= %L', grouped, start::date + draw(days));
  END IF;
  RETURN grouped;
END $$;

-- The rows that a statement gives as an array, or the SQLSTATE of its error.
CREATE FUNCTION rows_or_error(statement text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  result text[];
BEGIN
  EXECUTE statement INTO result;
  RETURN result;
EXCEPTION WHEN data_exception OR cardinality_violation OR feature_not_supported THEN
  RETURN ARRAY['error ' || SQLSTATE];
END $$;

-- Prepares a query with a parameter for each time and each 'all' in it. Returns its EXECUTE.
CREATE FUNCTION prepare_compared(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  literals text[] := ARRAY(SELECT DISTINCT part[1] COLLATE "C" FROM regexp_matches(query, $r$'(?:\d{4}-\d\d-[^']*|all)'$r$, 'g') part ORDER BY 1);
BEGIN
  IF EXISTS (SELECT FROM pg_prepared_statements WHERE name = 'compared') THEN DEALLOCATE compared; END IF;
  FOR i IN 1..cardinality(literals) LOOP
    query := replace(query, literals[i], '$' || i);
  END LOOP;
  EXECUTE format('PREPARE compared %s AS %s',
    (SELECT '(' || string_agg(CASE WHEN literal ~ 'all' THEN 'text' ELSE 'timestamptz' END, ', ') || ')' FROM unnest(literals) literal), query);
  RETURN concat('EXECUTE compared', '(' || nullif(array_to_string(literals, ', '), '') || ')');
END $$;

CREATE FUNCTION events_read() RETURNS bigint LANGUAGE sql
  AS $$ SELECT sum(pg_stat_get_xact_tuples_returned(to_regclass(name)))::bigint FROM unnest('{events, events_at_idx}'::text[]) name $$;

-- Raises an error if a roll-up changes the query's rows or its error. One in four runs by a generic
-- plan. Returns 'not routed', or what the scan read: 'table', 'roll-up' or 'both'. Under a policy
-- EXPLAIN does not tell, so the events that were read are counted. The cost makes a roll-up pay even for a few rows.
CREATE FUNCTION compare_routed(query text, zone text) RETURNS text LANGUAGE plpgsql
  SET cpu_operator_cost = 20 SET TimeZone = 'UTC' SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  statement text := format('SELECT array_agg(q::text ORDER BY q::text COLLATE "C") FROM (%s) q', query);
  plan jsonb;
  routed text[];
  plain text[];
  saved bigint := -events_read();
BEGIN
  PERFORM set_config('TimeZone', zone, true);
  IF one_in(4) THEN statement := prepare_compared(statement); END IF;
  SET LOCAL hll.enable_rollups = off;
  plain := rows_or_error(statement);
  saved := saved + 2 * events_read();
  SET LOCAL hll.enable_rollups = on;
  routed := rows_or_error(statement);
  saved := saved - events_read();
  IF routed IS DISTINCT FROM plain THEN
    RAISE 'a roll-up changes a result in %: %', zone, query USING HINT = statement, DETAIL = format(E'only routed %s\nonly plain %s',
      ARRAY(SELECT left(unnest(routed), 80) EXCEPT ALL SELECT left(unnest(plain), 80) LIMIT 3),
      ARRAY(SELECT left(unnest(plain), 80) EXCEPT ALL SELECT left(unnest(routed), 80) LIMIT 3));
  END IF;
  IF plain[1] ~ '^error' THEN RETURN 'not routed'; END IF;
  EXECUTE 'EXPLAIN (FORMAT JSON) ' || statement INTO plan;
  RETURN CASE WHEN plan::text !~ 'HllRollupScan' THEN 'not routed'
              WHEN plan::text !~ 'Rows From Roll-up' THEN CASE WHEN saved > 0 THEN 'both' ELSE 'table' END
              WHEN NOT plan @? 'strict $.** ? (@."Rows From Roll-up" > 0)' THEN 'table'
              WHEN plan @? 'strict $.** ? (@."Ranges From Table".size() > 0)' THEN 'both' ELSE 'roll-up' END;
END $$;
