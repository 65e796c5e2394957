"""Some jobs in DuckDB's command-line program, on a copy of the events in its memory."""

import re
import statistics
import subprocess
from typing import Any

import batch_jobs
import dashboard_jobs
import psycopg
import routing_jobs

SKETCH = "approx_count_distinct(user_id)"
ERROR = (
    "SELECT 100 * sqrt(avg(error * error))"
    " FROM (SELECT 1.0 * {sketch} / count(DISTINCT user_id) - 1"
    f" AS error FROM events GROUP BY {batch_jobs.DAY}) errors"
)


EVENTS = "ts AT TIME ZONE 'UTC' AS ts, os, region, user_id, seconds"
# How to copy the dashboards' tables: their columns, and the types that a CSV file does not show.
TABLES = {
    "shoppers": ("*", "*"),
    "countries": ("*", "*"),
    "clicks": (
        "id, ts AT TIME ZONE 'UTC' AS ts, user_id, name, country, page, ms, price, props",
        "* REPLACE (price::decimal(10, 2) AS price, props::json AS props)",
    ),
    "accounts": ("*", "*"),
    "industries": ("*", "*"),
    "hits": (
        "*",
        "* REPLACE (session_id::uuid AS session_id, revenue::decimal(12, 2) AS revenue,"
        " context::json AS context)",
    ),
}
# From PostgreSQL's dialect to DuckDB's.
SPELLINGS = [
    (r"to_char\((.*), 'YYYY-MM'\)", r"strftime(\1, '%Y-%m')"),
    (r"substring\((\w+) FROM ('.*?')\)", r"regexp_extract(\1, \2, 1)"),
    (r"(\w+) @> ('.*?')", r"json_contains(\1, \2)"),
    (r"\bat\b", '"at"'),
]


def copied(
    connection: psycopg.Connection[Any], directory: str, table: str, columns: str, typed: str = "*"
) -> str:
    """Writes a table to a file, and returns the statement that loads it."""
    export = f"COPY (SELECT {columns} FROM {table}) TO STDOUT CSV HEADER"
    with open(f"{directory}/{table}.csv", "wb") as file, connection.cursor().copy(export) as copy:
        file.writelines(copy)
    return f"CREATE TABLE {table} AS SELECT {typed} FROM '{table}.csv';"


def run(directory: str, first: list[str], timed: list[str], rounds: int) -> tuple[list[float], str]:
    """Returns the median seconds of each timed query after a warm-up, and the others' output."""
    repeated = [f"{query};" for query in timed for _ in range(1 + rounds)]
    output = subprocess.run(
        ["duckdb", "-csv", "-noheader", "-bail"],
        input="\n".join(["SET threads = 1;", *first, ".mode trash", ".timer on", *repeated]),
        cwd=directory,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    seconds = [float(found) for found in re.findall(r"real ([\d.]+)", output)]
    starts = range(1, len(seconds), 1 + rounds)
    return [statistics.median(seconds[start : start + rounds]) for start in starts], output


def measure(
    connection: psycopg.Connection[Any], directory: str, rounds: int
) -> tuple[float, float]:
    """Of the daily build: the seconds, and the groups' root-mean-square error in percent."""
    first = [copied(connection, directory, "events", EVENTS), ERROR.format(sketch=SKETCH) + ";"]
    seconds, output = run(directory, first, [batch_jobs.daily(SKETCH)], rounds)
    return seconds[0], float(output.split()[0])


def measure_months(connection: psycopg.Connection[Any], directory: str, rounds: int) -> float:
    first = [copied(connection, directory, "plays", EVENTS)]
    return run(directory, first, [routing_jobs.months(SKETCH)], rounds)[0][0]


def measure_exactly(
    connection: psycopg.Connection[Any], directory: str, queries: list[str], rounds: int
) -> list[float]:
    """The seconds of each of a dashboard's queries, with exact counts."""
    first = [
        copied(connection, directory, table, *columns)
        for table, columns in TABLES.items()
        if any(table in query for query in queries)
    ]
    for ours, theirs in SPELLINGS:
        queries = [re.sub(ours, theirs, query) for query in queries]
    exact = [dashboard_jobs.counting_by("count(DISTINCT ", query) for query in queries]
    return run(directory, first, exact, rounds)[0]
