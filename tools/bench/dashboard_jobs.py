"""Times the dashboards' queries beside count(x) and DuckDB, and what a worker gains."""

import statistics
import time
from collections.abc import Iterator
from typing import Any

import psycopg

Connection = psycopg.Connection[Any]
Row = tuple[str, ...]


def counting_by(function: str, query: str) -> str:
    return query.replace("USERS(", function)


def seconds_of(connection: Connection, query: str) -> float:
    start = time.perf_counter()
    connection.execute(query)
    return time.perf_counter() - start


def check_against_stock(connection: Connection, query: str) -> None:
    answers = []
    for batching in ["off", "on"]:
        connection.execute(f"SET hll.enable_batching = {batching}")
        answers.append(sorted(map(repr, connection.execute(query))))
    if answers[0] != answers[1]:
        raise SystemExit(f"the answers differ: {query}")


def against_count(connection: Connection, query: str, rounds: int) -> tuple[float, float]:
    """Our median seconds, and the median of count(x)'s over ours."""
    ours, theirs = counting_by("hll_count_distinct(", query), counting_by("count(", query)
    connection.execute("RESET ALL")
    check_against_stock(connection, ours)
    pairs = [(seconds_of(connection, ours), seconds_of(connection, theirs)) for _ in range(rounds)]
    return statistics.median(a for a, _ in pairs), statistics.median(b / a for a, b in pairs)


def row_of(name: str, figures: list[float]) -> Row:
    """A figure of 0 was not measured."""
    return name, *(f"{figure:.2f}" if figure else "" for figure in figures)


def means_of(table: list[list[float]]) -> Row:
    columns = zip(*table, strict=True)
    return row_of("Geometric mean", [c[0] and statistics.geometric_mean(c) for c in columns])


def compare(
    servers: list[Connection], queries: dict[str, str], duckdb: list[float] | None, rounds: int
) -> Iterator[Row]:
    """For each query and server: our milliseconds, and the speed-ups over count(x) and DuckDB."""
    table = []
    for index, (name, query) in enumerate(queries.items()):
        figures = []
        for connection in servers:
            seconds, speedup = against_count(connection, query, rounds)
            figures += [seconds * 1000, speedup, duckdb[index] / seconds if duckdb else 0]
        table.append(figures)
        yield row_of(name, figures)
    yield means_of(table)


def workers(connection: Connection, rounds: int) -> Iterator[Row]:
    """What one worker gains on 30M rows, and the share of that time in which the leader merges."""
    for name, key, target in [("100 groups", "few", 1.8), ("100,000 groups", "many", 1.5)]:
        query = f"SELECT {key}, hll_count_distinct(x) FROM crowd GROUP BY 1"
        gains, shares = [], []
        for _ in range(rounds):
            connection.execute("SET max_parallel_workers_per_gather = 0")
            alone = seconds_of(connection, query)
            connection.execute("SET max_parallel_workers_per_gather = 1")
            gains.append(alone / seconds_of(connection, query))
            row = connection.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}").fetchone()
            assert row is not None
            plan = row[0][0]["Plan"]
            shares.append(1 - plan["Plans"][0]["Actual Total Time"] / plan["Actual Total Time"])
        gain = statistics.median(gains)
        verdict = f"{target}" if gain >= target else f"{target}: MISSED"
        yield name, f"{gain:.2f}", f"{statistics.median(shares):.0%}", verdict
