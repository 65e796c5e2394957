"""What roll-ups and their workers cost the other users of a server that has default settings."""

import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from rollup_loads import Connection, connect, value

Row = tuple[str, str, str]

COLUMNS = "ts timestamptz NOT NULL, os int, user_id bigint"
INSERT = "INSERT INTO {} VALUES (now(), random() * 100 - 0.5, random() * 1e9)"
SKETCH = "hll_agg(user_id)"


def create_rollup(connection: Connection, source: str, os: str = "os", users: str = SKETCH) -> None:
    connection.execute(f"""SELECT hll_create_rollup('{source}_daily', $$
        SELECT (ts AT TIME ZONE 'UTC')::date AS day, {os} AS os, count(*) AS n,
               {users} AS users FROM {source} GROUP BY 1, 2 $$)""")
    refresh(connection, source)


def refresh(connection: Connection, source: str) -> None:
    connection.execute(f"SELECT hll_refresh_rollup('{source}_daily')")


def create_events(connection: Connection, name: str, rows: int, groups: int = 100) -> None:
    connection.execute(f"""CREATE TABLE {name} ({COLUMNS}); CREATE INDEX ON {name} (ts);
        INSERT INTO {name} SELECT now(), i % {groups}, i FROM generate_series(1, {rows}) i""")


def row(name: str, figure: float, unit: str, most: float) -> Row:
    missed = "" if figure <= most else ": MISSED"
    return name, f"{figure:,.{0 if figure >= 100 else 2}f} {unit}", f"at most {most:,g}{missed}"


def milliseconds(connection: Connection, sql: str) -> float:
    start = time.perf_counter()
    connection.execute(sql, prepare=False)
    return 1000 * (time.perf_counter() - start)


def wal_of(connection: Connection, step: Callable[[], object]) -> int:
    start = value(connection, "SELECT pg_current_wal_insert_lsn()")
    step()
    return int(value(connection, f"SELECT pg_current_wal_insert_lsn() - '{start}'"))


def wait_until(connection: Connection, condition: str) -> None:
    while not value(connection, f"SELECT {condition}"):
        time.sleep(0.01)


class Server:
    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.admin = connect(directory, "shared", "postgres")
        self.owner = self.connect()

    def connect(self, database: str = "bench") -> Connection:
        return connect(self.directory, "shared", database=database)

    def clients(self, sql: str, *options: str, database: str = "bench") -> subprocess.Popen[bytes]:
        script = Path(f"{self.directory}/{database}.sql")
        script.write_text(sql)
        target = f"host={self.directory}/shared user=owner dbname={database}"
        return subprocess.Popen(
            ["pgbench", "-n", f"-f{script}", *options, target], stdout=subprocess.DEVNULL
        )


def samples_during(
    clients: subprocess.Popen[bytes], sample: Callable[[], float], pause: float = 0.02
) -> list[float]:
    samples = []
    while clients.poll() is None:
        samples.append(sample())
        time.sleep(pause)
    assert clients.returncode == 0
    return samples


def single_inserts(server: Server) -> Iterator[Row]:
    create_events(server.owner, "bare", 3_000_000)
    yield from inserts_into(server, "dense", SKETCH, "hll_count(users)")
    yield from inserts_into(server, "exact", "count(DISTINCT user_id)", "users")


def inserts_into(server: Server, source: str, measure: str, count: str) -> Iterator[Row]:
    owner = server.owner
    create_events(owner, source, 3_000_000)
    create_rollup(owner, source, users=measure)
    # Or autovacuum's first visit would count as one table's WAL.
    owner.execute(f"VACUUM (ANALYZE) bare, {source}")
    read = f"SELECT os, n, {count} FROM {source}_daily"

    def wal_and_read(table: str, options: list[str]) -> tuple[int, float]:
        reads: list[float] = []

        def insert() -> None:
            clients = server.clients(INSERT.format(table), "-Mprepared", *options)
            reads.extend(samples_during(clients, lambda: milliseconds(owner, read), 0.05))

        return wal_of(owner, insert), statistics.median(reads)

    paces = {"at full speed": ["-t300000"], "2,000 a second": ["-t60000", "--rate=2000"]}
    for pace, options in paces.items():
        refresh(owner, source)
        server.admin.execute("CHECKPOINT")
        floor, fresh = wal_and_read("bare", options)
        ours, busy = wal_and_read(source, options)
        name = f"WAL for single inserts into 100 {source} groups, {pace}, against no roll-up"
        yield row(name, ours / floor, "times", 3)
        # A read of exact sets must go through all members of the groups that have new events.
        name, figure, target = row("A read meanwhile, beyond a fresh one", busy - fresh, "ms", 5)
        yield name, figure, target if measure == SKETCH else ""
    assert value(owner, f"SELECT sum(n) FROM {source}_daily") == 3_360_000


def one_update(server: Server) -> Iterator[Row]:
    owner = server.owner
    create_events(owner, "wide", 200_000, groups=50_000)
    create_rollup(owner, "wide")
    owner.execute("VACUUM wide, wide_daily_stored")

    def update() -> None:
        owner.execute("UPDATE wide SET user_id = 0 WHERE user_id = 7")
        refresh(owner, "wide")

    name = "WAL for a one-row UPDATE in a period of 50,000 groups, and its refresh"
    yield row(name, wal_of(owner, update) / 1000, "kB", 100)


def ddl_during_recount(server: Server) -> Iterator[Row]:
    owner = server.owner
    create_events(owner, "slow", 0)
    owner.execute("""CREATE FUNCTION slowly(os int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
        BEGIN PERFORM pg_sleep(20) WHERE current_setting('application_name') = ''; RETURN os;
        END $$;
        SET application_name = 'bench'; INSERT INTO slow VALUES (now(), 1, 1)""")
    create_rollup(owner, "slow", "slowly(os)")
    waits = []
    for number, pause in enumerate([0, 0.3, 0.45, 0.6, 2]):
        owner.execute("UPDATE slow SET user_id = user_id + 1; TABLE slow_daily")
        wait_until(owner, "count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
        time.sleep(pause)
        waits.append(milliseconds(owner, f"ALTER TABLE slow ADD extra{number} int"))
        refresh(owner, "slow")
    yield row("The longest wait of DDL on the source during a recount", max(waits), "ms", 1000)


def insert_during_alter(server: Server) -> Iterator[Row]:
    create_events(server.owner, "altered", 1000)
    create_rollup(server.owner, "altered")
    with server.connect() as reader, server.connect() as changer:
        reader.execute("BEGIN; TABLE altered_daily")
        change = threading.Thread(
            target=changer.execute,
            args=["SELECT hll_alter_rollup('altered_daily', follow => '3 days')"],
        )
        change.start()
        wait_until(server.owner, "count(*) > 0 FROM pg_locks WHERE NOT granted")
        server.owner.execute("SET lock_timeout = '5s'")
        wait = milliseconds(server.owner, INSERT.format("altered"))
        server.owner.execute("RESET lock_timeout")
        reader.execute("COMMIT")
        change.join()
    yield row("An INSERT while a change of options waits for a reader", wait, "ms", 20)


def worker_processes(server: Server) -> float:
    """Also those that have not connected yet, and so are not in pg_stat_activity."""
    postmaster = Path(f"{server.directory}/shared/data/postmaster.pid").read_text().split()[0]
    found = subprocess.run(
        ["pgrep", "--count", "--parent", postmaster, "--full", "hll refresh"],
        capture_output=True,
        check=False,
    )
    return int(found.stdout)


def nine_databases(server: Server) -> Iterator[Row]:
    names = [f"tenant{number}" for number in range(9)]
    with ExitStack() as stack:
        tenants = []
        for name in names:
            server.admin.execute(f"CREATE DATABASE {name} OWNER owner")
            tenants.append(stack.enter_context(server.connect(name)))
            tenants[-1].execute("CREATE EXTENSION hll")
            create_events(tenants[-1], "events", 1000)
            create_rollup(tenants[-1], "events")
        clients = [
            stack.enter_context(
                server.clients(INSERT.format("events"), "-T15", "--rate=500", database=name)
            )
            for name in names
        ]
        pending: list[int] = []

        def sample() -> float:
            pending.extend(value(t, "SELECT count(*) FROM events_daily_pending") for t in tenants)
            return worker_processes(server)

        slots = samples_during(clients[0], sample)
    yield row("The most worker slots, with nine busy databases", max(slots), "slots", 2)
    yield row("The most pending rows in any of them", max(pending), "rows", 5000)


def overlapping_writers(server: Server) -> Iterator[Row]:
    create_events(server.owner, "crowded", 3_000_000)
    create_rollup(server.owner, "crowded")
    script = f"BEGIN; {INSERT.format('crowded')};\n\\sleep 1 ms\nCOMMIT;"
    pending = samples_during(
        server.clients(script, "-c8", "-T20"),
        lambda: int(value(server.owner, "SELECT count(*) FROM crowded_daily_pending")),
    )
    yield row("The most pending rows under eight overlapping writers", max(pending), "rows", 5000)


def create_leaves(connection: Connection, name: str, count: int, are_children: bool) -> None:
    partitioning = "" if are_children else "PARTITION BY RANGE (ts)"
    connection.execute(f"CREATE TABLE {name} ({COLUMNS}) {partitioning}")
    for day in range(count):
        start, end = (f"timestamptz '2020-01-01 00:00+00' + '{d} days'" for d in (day, day + 1))
        start, end = (f"'{value(connection, f'SELECT {bound}')}'" for bound in (start, end))
        leaf = f"{name}_{day}"
        connection.execute(
            f"CREATE TABLE {leaf} (CHECK (ts >= {start} AND ts < {end})) INHERITS ({name})"
            if are_children
            else f"CREATE TABLE {leaf} PARTITION OF {name} FOR VALUES FROM ({start}) TO ({end})"
        )
        connection.execute(f"INSERT INTO {leaf} SELECT {start}, i, i FROM generate_series(1, 4) i")


def many_leaves(server: Server) -> Iterator[Row]:
    owner = server.owner
    create_events(owner, "other", 0)
    for count, kind in [(1000, "partitions"), (3000, "partitions"), (3000, "children")]:
        name = f"{kind}{count}"
        create_leaves(owner, name, count, kind == "children")
        create_rollup(owner, name)
        read = f"SELECT hll_count(hll_union_agg(users)) FROM {name}_daily WHERE day = '2020-06-01'"
        with server.clients(INSERT.format("other"), "-T3", "--rate=1000") as clients:
            times = samples_during(clients, lambda: milliseconds(owner, read))  # noqa: B023
        name = f"Reading one day, with {count:,} {kind}, beside writers of another table"
        yield row(name, statistics.median(times), "ms", 2)
    seconds = []
    for count in [250, 1000]:
        create_leaves(owner, f"heirs{count}", count, True)
        start = time.perf_counter()
        create_rollup(owner, f"heirs{count}")
        seconds.append(time.perf_counter() - start)
    name = f"Creation with 1,000 children, against the {seconds[0]:.2f} s with 250"
    yield row(name, seconds[1] / seconds[0], "times", 5)


def measure(directory: str) -> Iterator[Row]:
    server = Server(directory)
    for job in [
        single_inserts,
        one_update,
        ddl_during_recount,
        insert_during_alter,
        nine_databases,
        overlapping_writers,
        many_leaves,
    ]:
        yield from job(server)
