"""What a roll-up adds to large writes, where that takes connections of their own."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psycopg
from rollup_jobs import emptying

Connection = psycopg.Connection[tuple[Any, ...]]
Row = tuple[str, str, str, str, str]
BUSY_READ = "SELECT os, n, hll_count(users) FROM busy_daily"


def connect(directory: str, side: str, user: str = "owner", database: str = "bench") -> Connection:
    return psycopg.connect(host=f"{directory}/{side}", user=user, dbname=database, autocommit=True)


def value(connection: Connection, sql: str) -> Any:
    row = connection.execute(sql).fetchone()
    assert row is not None
    return row[0]


def private_megabytes(directory: str, sql: str) -> float:
    """The most private memory of a new connection during a statement, which is then undone."""
    with connect(directory, "new") as connection:
        status = Path(f"/proc/{connection.info.backend_pid}/status")
        connection.execute("BEGIN")
        connection.pgconn.send_query(sql.encode())
        peak = 0
        while connection.pgconn.is_busy():
            peak = max(peak, int(status.read_text().split("RssAnon:")[1].split()[0]))
            time.sleep(0.005)
            connection.pgconn.consume_input()
        while (result := connection.pgconn.get_result()) is not None:
            assert result.status == psycopg.pq.ExecStatus.COMMAND_OK, result.error_message
        connection.execute("ROLLBACK")
        return peak / 1024


def memory(directory: str, name: str, sql: str, tables: tuple[str, str]) -> Row:
    ours, floor = (private_megabytes(directory, sql.format(table)) for table in tables)
    verdict = "at most 2" if ours <= 2 * floor else "at most 2: MISSED"
    return name, f"{ours:.0f} MB", f"{floor:.0f} MB", f"{ours / floor:.2f}", verdict


def seconds_to_apply(directory: str, table: str) -> float:
    """Of one INSERT of a million rows, from when the subscription starts on it."""
    with connect(directory, "small", "postgres") as source:
        with connect(directory, "new", "postgres") as target:
            target.execute(emptying(table, "watched_daily"))
            source.execute(f"CREATE TABLE {table} (LIKE events)")
            source.execute(f"CREATE PUBLICATION feed FOR TABLE {table}")
            target.execute(
                "CREATE SUBSCRIPTION feed"
                f" CONNECTION 'host={directory}/small dbname=bench user=postgres'"
                " PUBLICATION feed WITH (enabled = false, copy_data = false)"
            )
            source.execute(f"INSERT INTO {table} SELECT * FROM events LIMIT 1000000")
            target.execute("ALTER SUBSCRIPTION feed ENABLE")
            while not value(target, f"SELECT pg_relation_size('{table}') > 0"):
                time.sleep(0.01)
            start = time.perf_counter()
            while value(target, "SELECT count(backend_xid) > 0 FROM pg_stat_activity"):
                time.sleep(0.01)
            seconds = time.perf_counter() - start
            assert value(target, f"SELECT count(*) FROM {table}") == 1000000
            target.execute("DROP SUBSCRIPTION feed")
        source.execute(f"DROP PUBLICATION feed; DROP TABLE {table}")
    return seconds


def replication(directory: str, rounds: int) -> Row:
    pairs = [
        (seconds_to_apply(directory, "unwatched"), seconds_to_apply(directory, "watched"))
        for _ in range(rounds)
    ]
    floor, ours = (statistics.median(times) for times in zip(*pairs, strict=True))
    ratio = statistics.median(b / a for a, b in pairs)
    return "Applying 1M rows by replication", f"{ours:.1f} s", f"{floor:.1f} s", f"{ratio:.2f}", ""


def pending_rows(directory: str, name: str, rollup: str) -> Row:
    with connect(directory, "new") as connection:
        rows = value(connection, f"SELECT count(*) FROM {rollup}_pending")
        groups = value(
            connection, f"SELECT count(DISTINCT (day, os, region)) FROM {rollup}_pending"
        )
    return name, f"{rows} rows", f"{groups} groups", f"{rows / groups:.2f}", "about 1"


def read_milliseconds(connection: Connection) -> float:
    """After a pause, as a dashboard's reads come."""
    time.sleep(0.02)
    start = time.perf_counter()
    connection.execute(BUSY_READ, prepare=False).fetchall()
    return 1000 * (time.perf_counter() - start)


def reads_under_inserts(directory: str) -> Row:
    """Of 20 dense groups, while a million single inserts arrive and nobody calls for a refresh."""
    script = Path(f"{directory}/insert.sql")
    script.write_text("INSERT INTO busy VALUES (now(), random() * 19, random() * 1e7)")
    writer = f"host={directory}/new user=owner dbname=bench options=-chll.auto_refresh=on"
    with connect(directory, "new") as connection:
        connection.execute("SET hll.auto_refresh = on")
        with subprocess.Popen(
            ["pgbench", "-n", "-Mprepared", "-t1000000", f"-f{script}", writer],
            stdout=subprocess.DEVNULL,
        ) as inserts:
            loaded = []
            while inserts.poll() is None:
                loaded.append(read_milliseconds(connection))
        assert value(connection, "SELECT sum(n) FROM busy_daily") == 1400000
        connection.execute("SELECT hll_refresh_rollup('busy_daily')")
        fresh = statistics.median(read_milliseconds(connection) for _ in range(200))
    ours = statistics.median(loaded)
    verdict = "at most 3" if ours <= 3 * fresh else "at most 3: MISSED"
    name = "A read during 1M single inserts, against a freshly refreshed one"
    return name, f"{ours:.2f} ms", f"{fresh:.2f} ms", f"{ours / fresh:.2f}", verdict


def measure(directory: str, rounds: int) -> Iterator[Row]:
    yield reads_under_inserts(directory)
    yield memory(
        directory,
        "Memory of an INSERT of 10M rows",
        "INSERT INTO {} SELECT a.* FROM generate_series(1, 10), arrivals a",
        ("watched", "unwatched"),
    )
    yield memory(
        directory,
        "Memory of an UPDATE over 1,000 partitions",
        "UPDATE {} SET seconds = seconds + 1",
        ("days_1000", "unwatched_1000"),
    )
    with connect(directory, "new") as connection:
        connection.execute(emptying("one_part", "one_part_daily"))
        connection.execute("INSERT INTO the_part TABLE arrivals")
    yield pending_rows(directory, "Pending after a load into a partition", "one_part_daily")
    applying = replication(directory, rounds)
    yield pending_rows(directory, "Pending after replication", "watched_daily")
    yield applying
