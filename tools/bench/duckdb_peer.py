"""The daily build in DuckDB's command-line program, on a copy of the events in its memory."""

import re
import statistics
import subprocess
from typing import Any

import batch_jobs
import psycopg

SKETCH = "approx_count_distinct(user_id)"
ERROR = (
    "SELECT 100 * sqrt(avg(error * error))"
    " FROM (SELECT 1.0 * {sketch} / count(DISTINCT user_id) - 1"
    f" AS error FROM events GROUP BY {batch_jobs.DAY}) errors"
)


def measure(
    connection: psycopg.Connection[Any], directory: str, rounds: int
) -> tuple[float, float]:
    """Returns the median seconds, and the groups' root-mean-square error in percent."""
    path = f"{directory}/events.csv"
    export = "COPY (SELECT ts AT TIME ZONE 'UTC' AS ts, os, region, user_id, seconds FROM events)"
    with (
        open(path, "wb") as file,
        connection.cursor().copy(f"{export} TO STDOUT CSV HEADER") as copy,
    ):
        file.writelines(copy)
    script = [
        "SET threads = 1;",
        "CREATE TABLE events AS FROM 'events.csv';",
        ERROR.format(sketch=SKETCH) + ";",
        ".timer on",
        *[batch_jobs.daily(SKETCH) + ";"] * (1 + rounds),
    ]
    output = subprocess.run(
        ["duckdb", "-csv", "-noheader"],
        input="\n".join(script),
        cwd=directory,
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    seconds = [float(found) for found in re.findall(r"real ([\d.]+)", output)]
    return statistics.median(seconds[1:]), float(output.split()[0])
