"""What hll_suggest_rollups takes, and what its roll-ups gain and cost."""

import itertools
import statistics
import time
from collections.abc import Iterator

import clickhouse_peer
import dashboard_jobs
import dashboard_queries
from dashboard_jobs import Connection, Row, seconds_of
from rollup_loads import value

SIXTEEN = {
    name: dashboard_jobs.counting_by("count(DISTINCT ", query)
    for name, query in dashboard_queries.SHOP.items()
}
SUGGEST = "SELECT statement, bytes FROM hll_suggest_rollups(%s, %s) WHERE statement IS NOT NULL"
INSERT = (
    """INSERT INTO {} VALUES (1, now(), 7, 'view', 'c1', '/p/1', 10, 9.99, '{{"os": "ios"}}')"""
)


def hundred_queries() -> list[str]:
    groups = ["date_trunc('day', ts)", "date_trunc('month', ts), country", "props->>'os'", "name"]
    groups += ["extract(hour FROM ts)", "country, name", "page", "ms / 1000", "ts::date, name"]
    groups += ["props->>'v', date_trunc('week', ts)"]
    conditions = ["true", "name = 'buy'", "ts >= '2027-06-01'", "country IN ('c1', 'c2')"]
    conditions += ["page LIKE '/p/2%' AND price > 50"]
    measures = ["count(DISTINCT user_id)", "count(*), sum(price)"]
    return [
        f"SELECT {keys}, {measure} FROM many_clicks WHERE {condition} GROUP BY {keys}"
        for keys, condition, measure in itertools.product(groups, conditions, measures)
    ]


def create_suggested(connection: Connection, table: str) -> list[tuple[str, float]]:
    """Creates on that table what is suggested for clicks. Gives the names and the sizes' errors."""
    created = []
    for statement, expected in connection.execute(SUGGEST, ["clicks", list(SIXTEEN.values())]):
        name = value(connection, statement.replace("clicks", table))
        size = value(
            connection, f"SELECT bytes FROM hll_rollups() WHERE rollup = '{name}'::regclass"
        )
        created.append((name, expected / size))
    return created


def drop(connection: Connection, created: list[tuple[str, float]]) -> None:
    for name, _ in created:
        connection.execute("SELECT hll_drop_rollup(%s)", [name])


def against_postgresql(connection: Connection, query: str, rounds: int) -> tuple[float, float]:
    """Our median seconds, and the median of PostgreSQL's over ours."""
    answer = sorted(map(repr, connection.execute(query)))
    pairs = []
    for _ in range(rounds):
        ours = seconds_of(connection, query)
        connection.execute("SET hll.enable_batching = off; SET hll.enable_rollups = off")
        start = time.perf_counter()
        rows = connection.execute(query)
        pairs.append((ours, time.perf_counter() - start))
        if sorted(map(repr, rows)) != answer:
            raise SystemExit(f"the answers differ: {query}")
        connection.execute("RESET ALL")
    return statistics.median(a for a, _ in pairs), statistics.median(b / a for a, b in pairs)


def dashboards(connection: Connection, directory: str, rounds: int) -> Iterator[Row]:
    """For each query: our milliseconds, and the speed-ups over PostgreSQL and ClickHouse."""
    clickhouse = None
    if clickhouse_peer.is_installed():
        clickhouse = clickhouse_peer.measure_shop(
            connection, directory, list(SIXTEEN.values()), rounds
        )
    created = create_suggested(connection, "clicks")
    table = []
    for index, (name, query) in enumerate(SIXTEEN.items()):
        seconds, speedup = against_postgresql(connection, query, rounds)
        table.append([seconds * 1000, speedup, clickhouse[index] / seconds if clickhouse else 0])
        yield dashboard_jobs.row_of(name, table[-1])
    drop(connection, created)
    yield dashboard_jobs.means_of(table)
    errors = [error for _, error in created]
    sizes = f"{min(errors):.2f} to {max(errors):.2f}"
    yield f"{len(created)} roll-ups, expected at {sizes} of their size", "", "", ""


def costs(connection: Connection, rounds: int) -> Iterator[Row]:
    """Each job's time over that of its floor, and the target."""

    def inserting(table: str) -> float:
        return sum(seconds_of(connection, INSERT.format(table)) for _ in range(2000))

    def suggesting() -> float:
        start = time.perf_counter()
        connection.execute(SUGGEST, ["many_clicks", hundred_queries()])
        return time.perf_counter() - start

    created = create_suggested(connection, "kept_clicks")
    ratios = [inserting("kept_clicks") / inserting("bare_clicks") for _ in range(rounds)]
    drop(connection, created)
    yield (
        "Single inserts under those roll-ups, against none",
        f"{statistics.median(ratios):.2f}",
        "2",
    )
    scan = "SELECT count(DISTINCT user_id) FROM many_clicks"
    ratios = [suggesting() / seconds_of(connection, scan) for _ in range(rounds)]
    yield (
        "Suggesting for 100 queries on 30M rows, against a scan",
        f"{statistics.median(ratios):.2f}",
        "5",
    )
