CREATE FUNCTION estimated_rows(query text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
  RETURN plan #>> '{0, Plan, Plan Rows}';
END $$;
SELECT 'visitors', estimated_rows('SELECT FROM hits GROUP BY visitor') / 401001 BETWEEN 0.95 AND 1.05;
SELECT 'cities', estimated_rows('SELECT FROM hits WHERE city = 7 AND province = 0') BETWEEN 5000 AND 20000;
