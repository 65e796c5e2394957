"""Exact count(DISTINCT) at the default settings: from the table, and from roll-ups' sets."""

import shutil
import statistics
from collections.abc import Iterator

import clickhouse_peer
import dashboard_jobs
import dashboard_queries
import duckdb_peer
from dashboard_jobs import Row, seconds_of
from jobs import LOAD_LIBRARY, STOCK, Job, Query, grouped
from rollup_jobs import emptying
from rollup_loads import Connection, value
from routing_jobs import PLAIN

USERS = "count(DISTINCT user_id)"
MONTHS = grouped(USERS, "streams", "date_trunc('month', ts), region")


def against(name: str, sql: str, settings: dict[str, str], ours: dict[str, str]) -> Job:
    query = Query(sql, "small", ours, LOAD_LIBRARY)
    return Job(name, query, Query(sql, "small", settings), tolerance=0)


def batched(name: str, sql: str) -> Job:
    return against(f"{name}, against PostgreSQL's plan", sql, STOCK | PLAIN, PLAIN)


def routed(name: str, sql: str) -> Job:
    return against(f"{name}, against the table", f"SELECT count(*) FROM ({sql}) found", PLAIN, {})


def writes(name: str, sql: str, repeats: int = 1, sends: str = "") -> Job:
    def query(table: str) -> Query:
        before = emptying(table, "kept_streams_daily")
        return Query(sql.format(table), "small", before=before, repeats=repeats, sends=sends)

    return Job(name, query("kept_streams"), floor=query("bare_streams"), most_over_floor=1.6)


JOBS = [
    batched("A million groups of three", grouped(USERS, "clicks", "id / 3")),
    batched(
        "One group of 3M sparse ids",
        grouped("count(DISTINCT hashint8extended(id, 0))", "clicks", None),
    ),
    batched(
        "Days by name with subtotals, and five measures",
        "SELECT sum(users) FROM (SELECT count(DISTINCT user_id) AS users, count(*), min(ts),"
        " max(ts), avg(ms) FROM clicks GROUP BY ROLLUP (ts::date, name) OFFSET 0) days",
    ),
    batched("Months by region of 30M events", MONTHS),
    against("The same from a roll-up, against the table in batches", MONTHS, PLAIN, {}),
    Job(
        "The same from a roll-up's sketches, against its sets",
        Query(MONTHS.replace("count(DISTINCT ", "hll_count_distinct("), "small", repeats=5),
        Query(MONTHS, "small", repeats=5),
    ),
    routed("Distinct ids", "SELECT DISTINCT user_id FROM steps WHERE ts >= '2026-02-01'"),
    routed("Distinct ids of each day", "SELECT DISTINCT user_id, ts::date FROM steps"),
    routed(
        "Users by a column of another table",
        "SELECT plan, count(DISTINCT s.id) FROM steps LEFT JOIN shoppers s ON s.id = user_id"
        " WHERE ts >= '2026-03-01' GROUP BY 1",
    ),
    routed(
        "NOT IN",
        f"SELECT name, {USERS} FROM steps"
        " WHERE user_id NOT IN (SELECT id FROM shoppers WHERE id < 50) GROUP BY 1",
    ),
    routed(
        "INTERSECT",
        "SELECT user_id FROM steps WHERE name = 'cart'"
        " INTERSECT SELECT user_id FROM steps WHERE name = 'buy'",
    ),
    routed(
        "Retention by cohort",
        "WITH first AS (SELECT user_id, min(date_trunc('week', ts)) AS cohort"
        f" FROM steps GROUP BY 1) SELECT cohort, date_trunc('week', ts), {USERS}"
        " FROM steps JOIN first USING (user_id) GROUP BY 1, 2",
    ),
    writes("COPY of 1M rows under a roll-up with sets", "COPY {} FROM STDIN", sends="new_streams"),
    writes("Single-row inserts", "INSERT INTO {} VALUES (now(), 'north', 1) RETURNING 1", 2000),
]


def against_stock(connection: Connection, query: str, rounds: int) -> tuple[float, float]:
    """Our median seconds, and the median of PostgreSQL's over ours."""
    dashboard_jobs.check_against_stock(connection, query)
    pairs = []
    for _ in range(rounds):
        ours = seconds_of(connection, query)
        connection.execute("SET hll.enable_batching = off")
        pairs.append((ours, seconds_of(connection, query)))
        connection.execute("RESET hll.enable_batching")
    return statistics.median(a for a, _ in pairs), statistics.median(b / a for a, b in pairs)


def dashboards(connection: Connection, directory: str, rounds: int) -> Iterator[Row]:
    """For each query: our milliseconds, and the speed-ups over DuckDB and for each type of id."""
    queries = dashboard_queries.SHOP
    duckdb = None
    if shutil.which("duckdb"):
        duckdb = duckdb_peer.measure_exactly(connection, directory, list(queries.values()), rounds)
    connection.execute(LOAD_LIBRARY)
    table = []
    for index, (name, query) in enumerate(queries.items()):
        exact = dashboard_jobs.counting_by("count(DISTINCT ", query)
        results = []
        for schemas in ["public", "uuid_ids, public", "text_ids, public"]:
            connection.execute(f"SET search_path = {schemas}")
            results.append(against_stock(connection, exact, rounds))
        seconds = results[0][0]
        figures = [seconds * 1000, duckdb[index] / seconds if duckdb else 0]
        table.append(figures + [speedup for _, speedup in results])
        yield dashboard_jobs.row_of(name, table[-1])
    connection.execute("RESET search_path")
    yield dashboard_jobs.means_of(table)


def beside_clickhouse(connection: Connection, directory: str, rounds: int) -> Iterator[Row]:
    theirs, answer = clickhouse_peer.measure_months(connection, directory, 3 * rounds)
    if value(connection, MONTHS) != answer:
        raise SystemExit(f"ClickHouse has another answer: {answer}")
    ours = statistics.median(seconds_of(connection, MONTHS) for _ in range(3 * rounds))
    yield "hll, from a roll-up", f"{ours * 1000:.1f}", "1"
    yield "ClickHouse, from a projection", f"{theirs * 1000:.1f}", f"{theirs / ours:.2f}"
