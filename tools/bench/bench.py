"""Runs the jobs on the loaded clusters, and prints Markdown tables.

usage: bench.py DIRECTORY_OF_THE_CLUSTERS CHART [PART_OF_A_TITLE_OR_JOB_NAME]
"""

import os
import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import batch_jobs
import clickhouse_peer
import dashboard_jobs
import dashboard_queries
import duckdb_peer
import exact_jobs
import jobs
import psycopg
import rollup_jobs
import rollup_loads
import routing_jobs
import shard_jobs
import shared_server_jobs
import suggestion_jobs
import tool_queries
from jobs import Job, Query
from matplotlib.figure import Figure
from rollup_loads import Connection, value

ROUNDS = int(os.environ.get("ROUNDS", "5"))


class Servers:
    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.copies: dict[str, bytes] = {}
        self.connections = {side: self.connect(side) for side in ["new", "old", "small"]}

    def connect(self, side: str) -> Connection:
        return psycopg.connect(
            host=f"{self.directory}/{side}",
            user="owner",
            dbname="bench",
            autocommit=True,
            prepare_threshold=None,
        )

    def value(self, sql: str) -> Any:
        return value(self.connections["new"], sql)

    def time_copy(self, connection: Connection, query: Query) -> float:
        cursor = connection.cursor()
        if query.sends not in self.copies:
            with cursor.copy(f"COPY {query.sends} TO STDOUT") as rows:
                self.copies[query.sends] = b"".join(rows)
        start = time.perf_counter()
        with cursor.copy(query.sql) as copy:
            copy.write(self.copies[query.sends])
        return time.perf_counter() - start

    def time_query(self, connection: Connection, query: Query, prefix: str) -> tuple[float, Any]:
        start = time.perf_counter()
        for _ in range(query.repeats):
            answer = value(connection, prefix + query.sql)
        return (time.perf_counter() - start) / query.repeats, answer

    def run(self, connection: Connection, query: Query, prefix: str = "") -> tuple[float, Any]:
        """Returns the seconds taken and the answer."""
        connection.execute("RESET ALL")
        for name, setting in query.settings.items():
            connection.execute("SELECT set_config(%s, %s, false)", (name, setting))
        if query.before:
            connection.execute(query.before)
        if query.sends:
            result = self.time_copy(connection, query), None
        else:
            result = self.time_query(connection, query, prefix)
        if query.after:
            connection.execute(query.after)
        return result


@dataclass
class Ratio:
    """Of two times taken in the same round, for each round."""

    rounds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.rounds)

    def __str__(self) -> str:
        digits = 2 if self.median < 10 else 1
        low, high = min(self.rounds), max(self.rounds)
        return f"{self.median:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


@dataclass
class Result:
    job: Job
    seconds: float
    speedup: Ratio | None
    over_floor: Ratio | None

    def verdict(self) -> str:
        job = self.job
        if job.least_speedup and self.speedup:
            target, met = f"{job.least_speedup} faster", self.speedup.median >= job.least_speedup
        elif job.most_over_floor and self.over_floor:
            target = f"at most {job.most_over_floor}"
            if job.allowed_ms:
                target += f" plus {job.allowed_ms} ms"
            floor_ms = self.seconds * 1000 / self.over_floor.median
            met = self.over_floor.median <= job.most_over_floor + job.allowed_ms / floor_ms
        elif job.most_ms:
            target, met = f"{job.most_ms} ms", self.seconds * 1000 <= job.most_ms
        else:
            return ""
        return target if met else f"{target}: MISSED"


def measure(servers: Servers, job: Job) -> Result:
    """Each query has a new connection to itself.

    A backend that has once freed a large block keeps more freed memory from then on. So in a shared
    connection, one query would spare another the page faults that a user's would have.
    """
    roles = {"ours": job.ours, "rival": job.rival, "floor": job.floor}
    queries = {role: query for role, query in roles.items() if query}
    times: dict[str, list[float]] = {role: [] for role in queries}
    answers = {}
    with ExitStack() as stack:
        connections = {
            role: stack.enter_context(servers.connect(query.side))
            for role, query in queries.items()
        }
        for _ in range(1 + ROUNDS):
            for role, query in queries.items():
                seconds, answers[role] = servers.run(connections[role], query)
                times[role].append(seconds)
    if job.rival and abs(float(answers["ours"]) / float(answers["rival"]) - 1) > job.tolerance:
        sys.exit(f"{job.name}: the answers differ: {answers}")

    def ratio(over: str, under: str) -> Ratio | None:
        if over not in times or under not in times:
            return None
        # The first round only warms the caches.
        return Ratio([a / b for a, b in zip(times[over][1:], times[under][1:], strict=True)])

    seconds = statistics.median(times["ours"][1:])
    return Result(job, seconds, ratio("rival", "ours"), ratio("ours", "floor"))


def print_header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def print_row(*cells: object) -> None:
    print("|", " | ".join(str(cell or "") for cell in cells), "|", flush=True)


def plan_nodes(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in node.get("Plans", []):
        yield from plan_nodes(child)


def memory_use(servers: Servers, query: Query) -> str:
    explain = "EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) "
    plan = servers.run(servers.connections[query.side], query, explain)[1][0]["Plan"]
    for node in plan_nodes(plan):
        if "Peak Memory Usage" in node:
            memory, disk = node["Peak Memory Usage"] / 1024, node["Disk Usage"] / 1024
            return f"{memory:.1f} MB, {disk:.0f} MB spilled"
        if "Sort Space Used" in node:
            return (
                f"sort: {node['Sort Space Used'] / 1024:.0f} MB, {node['Sort Space Type'].lower()}"
            )
    sys.exit(f"no grouping step in: {query.sql}")


def print_space(servers: Servers) -> None:
    print_header("Peak memory of the grouping step", "Job", "hll", "postgresql-hll")
    for job in jobs.BUILDS:
        if job.rival and "GROUP BY" in job.ours.sql:
            print_row(job.name, memory_use(servers, job.ours), memory_use(servers, job.rival))

    print_header("Size on disk", "Table", "MB")
    for table, name in [
        ("dense14", "10,000 dense, format 1 (14, 5)"),
        ("dense2", "10,000 dense, format 2, log2m 14"),
        ("small1", "200,000 small, format 1"),
        ("small2", "200,000 small, format 2"),
        ("mid_plain", "18,250 of 1,300 values"),
        ("mid_compact", "The same, compact"),
        ("events", "3M events"),
        ("daily", "Their daily sketches by region"),
    ]:
        print_row(name, f"{servers.value(f'SELECT pg_table_size({table!r})') / 2**20:.1f}")


def draw(results: list[Result], path: str) -> None:
    bars = [(result.job.name, result.speedup.median) for result in results if result.speedup]
    figure = Figure(figsize=(8.5, 0.9 + 0.28 * len(bars)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh([name for name, _ in bars], [x - 1 for _, x in bars], left=1, color="#2b6cb0")
    axes.bar_label(drawn, [f"{x:.1f}" for _, x in bars], padding=3)
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    axes.set_xlabel("times faster than postgresql-hll")
    axes.invert_yaxis()
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def print_duckdb(servers: Servers, directory: str) -> None:
    ours = measure(servers, Job("", Query(batch_jobs.daily()))).seconds
    theirs, their_error = duckdb_peer.measure(servers.connections["new"], directory, ROUNDS)
    our_error = servers.value(duckdb_peer.ERROR.format(sketch=batch_jobs.SKETCH))
    print_header("The daily build beside DuckDB, one thread each", "System", "ms", "RMS error, %")
    print_row("hll", f"{ours * 1000:.1f}", f"{our_error:.2f}")
    print_row("DuckDB", f"{theirs * 1000:.1f}", f"{their_error:.2f}")

    ours = measure(servers, Job("", Query(routing_jobs.months(), repeats=20))).seconds
    theirs = duckdb_peer.measure_months(servers.connections["new"], directory, ROUNDS)
    print_header("Months by region of 30M events, one thread each", "System", "ms", "Times ours")
    print_row("hll, from a roll-up", f"{ours * 1000:.1f}", 1)
    print_row("DuckDB", f"{theirs * 1000:.1f}", f"{theirs / ours:.0f}")


def print_dashboards(servers: Servers, directory: str, only: str) -> None:
    both = [servers.connections["small"], servers.connections["new"]]
    for title, queries in [
        ("Dashboards of a shop", dashboard_queries.SHOP),
        ("Dashboards of web analytics", dashboard_queries.WEB),
    ]:
        if only not in title:
            continue
        exact = None
        if shutil.which("duckdb"):
            exact = duckdb_peer.measure_exactly(both[0], directory, list(queries.values()), ROUNDS)
        figures = ["ms", "Times faster than count(x)", "Than DuckDB's exact count"]
        print_header(title, "Query", *figures, *(f"In shared_buffers: {each}" for each in figures))
        for row in dashboard_jobs.compare(both, queries, exact, ROUNDS):
            print_row(*row)
    if only in "Dashboards with a worker":
        print_header("Dashboards with a worker", "Job", "Times faster", "Merging", "Target")
        for row in dashboard_jobs.workers(both[0], ROUNDS):
            print_row(*row)


def print_exact_counts(servers: Servers, directory: str, only: str) -> None:
    with servers.connect("small") as connection:
        if only in (title := "Exact counts of the shop's dashboards"):
            types = [f"Than PostgreSQL, {ids} ids" for ids in ["bigint", "uuid", "text"]]
            print_header(title, "Query", "ms", "Times faster than DuckDB", *types)
            for row in exact_jobs.dashboards(connection, directory, ROUNDS):
                print_row(*row)
        if only in (title := "Exact counts beside ClickHouse") and clickhouse_peer.is_installed():
            print_header(title, "System", "ms", "Times ours")
            for row in exact_jobs.beside_clickhouse(connection, directory, ROUNDS):
                print_row(*row)


def print_suggestions(servers: Servers, directory: str, only: str) -> None:
    with servers.connect("small") as connection:
        if only in (title := "The shop's dashboards with suggested roll-ups"):
            print_header(title, "Query", "ms", "Times faster than PostgreSQL", "Than ClickHouse")
            for row in suggestion_jobs.dashboards(connection, directory, ROUNDS):
                print_row(*row)
        if only in (title := "What suggestions and their roll-ups cost"):
            print_header(title, "Job", "Times the floor", "Target")
            for row in suggestion_jobs.costs(connection, ROUNDS):
                print_row(*row)


def main(directory: str, chart: str, only: str = "") -> None:
    servers = Servers(directory)
    servers.value(jobs.LOAD_LIBRARY)
    kernel = servers.value("SHOW hll.kernel")
    print(f"PostgreSQL {servers.value('SHOW server_version')}, kernel {kernel}.")
    print(f"Ratios are the median (lowest-highest) of {ROUNDS} interleaved rounds.")
    charted = []
    for title, section in [
        ("Batches, against count(x)", batch_jobs.AGAINST_COUNT),
        ("Batches, against other plans", batch_jobs.AGAINST_OTHERS),
        ("Batches, what more costs", batch_jobs.COSTS),
        ("Batches, costly expressions", batch_jobs.COSTLY_EXPRESSIONS),
        ("Batches, special loops", batch_jobs.SPECIAL_LOOPS),
        ("Batches, large values", batch_jobs.LARGE_VALUES),
        ("Roll-ups", rollup_jobs.JOBS),
        ("Queries answered from roll-ups", routing_jobs.JOBS),
        ("Exact counts", exact_jobs.JOBS),
        ("Builds", jobs.BUILDS),
        ("Types", jobs.TYPES),
        ("Unions", jobs.UNIONS),
        ("Unions with AVX2 only", jobs.AVX2_UNIONS if kernel == "avx512" else []),
        ("Compact columns", jobs.COMPACT),
        ("Against other ways on the same server", jobs.AGAINST_OURSELVES),
        ("Scaling", jobs.SCALING),
    ]:
        chosen = [job for job in section if only in f"{title}: {job.name}"]
        if chosen:
            print_header(title, "Job", "ms", "Times faster", "Times the floor", "Target")
        for job in chosen:
            result = measure(servers, job)
            milliseconds = f"{result.seconds * 1000:.{1 if result.seconds > 0.001 else 2}f}"
            print_row(job.name, milliseconds, result.speedup, result.over_floor, result.verdict())
            if section in (jobs.BUILDS, jobs.UNIONS):
                charted.append(result)
    print_dashboards(servers, directory, only)
    print_exact_counts(servers, directory, only)
    print_suggestions(servers, directory, only)
    if only in "Tools' spellings, answered from roll-ups":
        print_header("Tools' spellings, answered from roll-ups", "Query", "ms", "Faster", "Target")
        with servers.connect("small") as routed, servers.connect("small") as plain:
            for row in tool_queries.compare(routed, plain, ROUNDS):
                print_row(*row)
    if only in "Roll-ups under large loads":
        print_header("Roll-ups under large loads", "Job", "With", "Without", "Ratio", "Target")
        for row in rollup_loads.measure(directory, ROUNDS):
            print_row(*row)
    if only in "Roll-ups on a shared server":
        print_header("Roll-ups on a shared server", "Job", "Result", "Target")
        for figure in shared_server_jobs.measure(directory):
            print_row(*figure)
    if only in "A polled roll-up of two shards":
        print_header("A polled roll-up of two shards", "Job", "Events", "Rows sent", "MB", "ms")
        for cells in shard_jobs.measure(directory, ROUNDS):
            print_row(*cells)
    if only in "DuckDB" and shutil.which("duckdb"):
        print_duckdb(servers, directory)
    if not only:
        print_space(servers)
        draw(charted, chart)
        print(f"\nThe chart is in {chart}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
