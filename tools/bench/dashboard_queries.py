"""Queries as dashboards send them. USERS( stands for the function that counts distinct values."""

SHOP = {
    "All users": "SELECT USERS(user_id) FROM clicks",
    "By day": "SELECT date_trunc('day', ts), USERS(user_id) FROM clicks GROUP BY 1",
    "A month through an index": "SELECT date_trunc('day', ts), USERS(user_id) FROM clicks"
    " WHERE ts >= '2026-03-02' GROUP BY 1",
    "A week through an index": "SELECT country, USERS(user_id) FROM clicks"
    " WHERE ts >= '2026-03-25' GROUP BY 1",
    "IN": "SELECT country, USERS(user_id) FROM clicks WHERE name IN ('cart', 'buy') GROUP BY 1",
    "OR": "SELECT country, USERS(user_id) FROM clicks WHERE name = 'cart' OR ms > 4000 GROUP BY 1",
    "LIKE": "SELECT USERS(user_id) FROM clicks WHERE page LIKE '/p/1%'",
    "A funnel with CASE": "SELECT date_trunc('week', ts),"
    " USERS(CASE WHEN name = 'view' THEN user_id END),"
    " USERS(CASE WHEN name = 'cart' THEN user_id END),"
    " USERS(CASE WHEN name = 'buy' THEN user_id END) FROM clicks GROUP BY 1",
    "A JSON field": "SELECT props->>'os', USERS(user_id) FROM clicks GROUP BY 1",
    "Numeric sums": "SELECT country, sum(price), avg(price), USERS(user_id) FROM clicks GROUP BY 1",
    "The top of 20,000 pages": "SELECT page, USERS(user_id) FROM clicks"
    " GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
    "A join to 60 countries": "SELECT region, USERS(user_id)"
    " FROM clicks JOIN countries ON code = country GROUP BY 1",
    "A join to 300,000 users": "SELECT plan, date_trunc('month', ts), USERS(user_id)"
    " FROM clicks JOIN shoppers s ON s.id = user_id GROUP BY 1, 2",
    "Grafana's hours": "SELECT floor(extract(epoch FROM ts) / 3600) * 3600, USERS(user_id)"
    " FROM clicks GROUP BY 1",
    "The hour of the day": "SELECT extract(hour FROM ts), USERS(user_id) FROM clicks GROUP BY 1",
    "Months as text": "SELECT to_char(ts, 'YYYY-MM'), USERS(user_id) FROM clicks GROUP BY 1",
}

WEB = {
    "A quarter through BRIN": "SELECT CAST(at AS date), USERS(visitor) FROM hits"
    " WHERE at >= timestamp '2026-01-01' AND at < timestamp '2026-04-01' GROUP BY 1 ORDER BY 1",
    "Weeks from Sunday": "SELECT date_trunc('week', at + interval '1 day') + interval '-1 day',"
    " USERS(session_id) FROM hits GROUP BY 1 ORDER BY 1",
    "Days by device": "SELECT date_trunc('day', at), device, USERS(visitor) AS users FROM hits"
    " WHERE event IN ('sign_up', 'purchase') AND NOT is_bot GROUP BY 1, 2"
    " ORDER BY users DESC, 1, 2 LIMIT 1000",
    "Epoch milliseconds": "SELECT date_trunc('day', to_timestamp(at_ms / 1000)), USERS(visitor)"
    " FROM hits GROUP BY 1",
    "Months in a zone": "SELECT to_char(date_trunc('month', (at AT TIME ZONE 'UTC')"
    " AT TIME ZONE 'America/Los_Angeles'), 'YYYY-MM'), USERS(account_id) FROM hits GROUP BY 1",
    "Years and quarters": "SELECT CAST(trunc(extract(year FROM at)) AS integer),"
    " CAST(trunc(extract(quarter FROM at)) AS integer), USERS(visitor) FROM hits GROUP BY 1, 2",
    "A heat map": "SELECT date_part('dow', at), date_part('hour', at), USERS(session_id) FROM hits"
    " GROUP BY 1, 2",
    "A nested field": "SELECT context->'utm'->>'source', USERS(visitor) FROM hits GROUP BY 1",
    "Containment": "SELECT device, USERS(visitor) FROM hits"
    """ WHERE context @> '{"utm": {"source": "social"}}' GROUP BY 1""",
    "ILIKE": "SELECT event, USERS(visitor) FROM hits WHERE path ILIKE '%Checkout%' GROUP BY 1",
    "Sections of the site": "SELECT split_part(path, '/', 2), USERS(visitor), count(*) FROM hits"
    " WHERE upper(event) LIKE upper('%view%') GROUP BY 1",
    "Referring hosts": "SELECT coalesce(substring(referrer FROM '//([^/]+)'), '(direct)'),"
    " USERS(session_id) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20",
    "Buckets with CASE": "SELECT CASE WHEN seconds < 10 THEN 'bounce'"
    " WHEN seconds < 60 THEN 'glance'"
    " ELSE 'read' END, USERS(session_id) FROM hits WHERE device IS NOT NULL GROUP BY 1",
    "Accounts or visitors": "SELECT date_trunc('month', at),"
    " USERS(coalesce(CAST(account_id AS text), visitor)) FROM hits GROUP BY 1",
    "Key figures": "SELECT device, USERS(visitor), USERS(visitor) FILTER (WHERE revenue > 100),"
    " sum(revenue), max(revenue), bool_or(is_bot) FROM hits GROUP BY 1",
    "Durations": "SELECT event, USERS(session_id), avg(seconds), stddev(seconds), max(seconds)"
    " FROM hits GROUP BY 1",
    "A left join": "SELECT coalesce(tier, 'anonymous'), USERS(visitor)"
    " FROM hits LEFT JOIN accounts a ON a.id = account_id GROUP BY 1",
    "A semi join": "SELECT date_trunc('week', at), USERS(visitor) FROM hits"
    " WHERE account_id IN (SELECT id FROM accounts WHERE tier = 'enterprise') GROUP BY 1",
    "Two joins": "SELECT title, USERS(account_id), sum(revenue) FROM hits"
    " JOIN accounts a ON a.id = account_id JOIN industries i ON i.id = industry_id GROUP BY 1",
    "Subtotals": "SELECT lower(device), nullif(event, 'scroll'), USERS(visitor) FROM hits"
    " GROUP BY ROLLUP (1, 2)",
}
