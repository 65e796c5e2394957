"""Twenty questions in the spellings of BI tools and ORMs, against hll.enable_rollups off."""

import statistics
from collections.abc import Iterator

from dashboard_jobs import Connection, Row, seconds_of
from jobs import LOAD_LIBRARY

USERS = "count(DISTINCT user_id)"
LOCAL = "ts AT TIME ZONE 'America/New_York'"

QUERIES = {
    "WITH": f"""WITH staged AS (TABLE visits),
        final AS (SELECT ts::date, {USERS} FROM staged GROUP BY 1) TABLE final""",
    "WITH, used twice": f"""WITH kept AS (SELECT * FROM visits WHERE name <> 'click')
        SELECT (SELECT count(*) FROM kept), (SELECT {USERS} FROM kept)""",
    "Days without events": f"""SELECT day, {USERS}, count(id)
        FROM calendar LEFT JOIN visits ON ts::date = day GROUP BY 1""",
    "Rolling weeks, by a join": f"""SELECT day, {USERS} FROM calendar
        JOIN visits ON ts >= day - 6 AND ts < day + 1 WHERE day > '2026-03-20' GROUP BY 1""",
    "Rolling 28 days, by an outer join": f"""SELECT day, {USERS} FROM calendar
        LEFT JOIN visits ON ts >= day - 27 AND ts < day + 1 WHERE day > '2026-04-05' GROUP BY 1""",
    "Rolling weeks, by a subquery": f"""SELECT day,
        (SELECT {USERS} FROM visits WHERE ts >= day - 6 AND ts < day + 1)
        FROM calendar WHERE day > '2026-03-20'""",
    "Rolling weeks, by LATERAL": f"""SELECT day, users FROM calendar,
        LATERAL (SELECT {USERS} AS users FROM visits WHERE ts::date BETWEEN day - 6 AND day) week
        WHERE day > '2026-04-05'""",
    "NULL counts as a value": f"""SELECT name,
        {USERS} + max(CASE WHEN user_id IS NULL THEN 1 ELSE 0 END)
        FROM visits GROUP BY 1 LIMIT 1000001""",
    "A widened sum, and the first and last time": """SELECT name, sum(ms::decimal), min(ts), max(ts)
        FROM visits GROUP BY 1""",
    "OFFSET 0": """SELECT count(*)
        FROM (SELECT id FROM visits WHERE name = 'buy' AND ts >= '2026-02-01' OFFSET 0) sub""",
    "A branch that folds away": f"""SELECT floor(extract(epoch FROM ts) / 86400) * 86400, {USERS}
        FROM visits WHERE 'All' = 'All' OR country = 'All' GROUP BY 1""",
    "A shift by a month": f"""SELECT date_trunc('day', ts + interval '1 month'), {USERS}
        FROM visits GROUP BY 1""",
    "A JSON path": f"SELECT (props #>> ARRAY['os']::text[])::text, {USERS} FROM visits GROUP BY 1",
    "Sums with a default": """SELECT ts::date, sum(CASE WHEN name = 'buy' THEN ms ELSE 0.0 END),
        sum(coalesce(price, 0)) FROM visits GROUP BY 1""",
    "A subquery as a measure's bound": """SELECT count(DISTINCT CASE
        WHEN ts >= (SELECT timestamptz '2026-03-01' - (6 || ' day')::interval) THEN user_id END)
        FROM visits""",
    "Weeks from Sunday, in a zone": f"""SELECT date_trunc('day',
        {LOCAL} - interval '1 day' * ((7 + extract(dow FROM {LOCAL})::int) % 7))::date, {USERS}
        FROM visits WHERE ts IS NOT NULL GROUP BY 1""",
    "IS NOT NULL": f"SELECT ts::date, {USERS} FROM visits WHERE user_id IS NOT NULL GROUP BY 1",
    "The roll-up's WHERE, turned round": "SELECT count(*) FROM visits WHERE 4 * 1000 <= ms",
    "A key of char(3)": "SELECT country::char(3), count(*) FROM visits WHERE ms >= 4000 GROUP BY 1",
    "The roll-up's WHERE, with a bigint": f"SELECT {USERS} FROM visits WHERE ms >= 4000::bigint",
}


def compare(routed: Connection, plain: Connection, rounds: int) -> Iterator[Row]:
    """For each query: our milliseconds, and the speed-up."""
    for connection in (routed, plain):
        connection.execute(f"{LOAD_LIBRARY}; SET hll.approximate_count_distinct = on")
    plain.execute("SET hll.enable_rollups = off")
    times, speedups = [], []
    for name, query in QUERIES.items():
        if sorted(map(repr, routed.execute(query))) != sorted(map(repr, plain.execute(query))):
            raise SystemExit(f"the answers differ: {query}")
        pairs = [(seconds_of(routed, query), seconds_of(plain, query)) for _ in range(rounds)]
        times.append(1000 * statistics.median(ours for ours, _ in pairs))
        speedups.append(statistics.median(theirs / ours for ours, theirs in pairs))
        yield name, f"{times[-1]:.1f}", f"{speedups[-1]:.1f}", ""
    mean = statistics.geometric_mean(speedups)
    verdict = "20 faster" if mean >= 20 else "20 faster: MISSED"
    yield "Geometric mean", f"{statistics.geometric_mean(times):.1f}", f"{mean:.1f}", verdict
