"""What a polled roll-up sends and takes. Its postgres_fdw shards are two databases."""

import os
import socket
import statistics
import struct
import threading
from collections.abc import Iterator

from dashboard_jobs import seconds_of
from rollup_loads import Connection, connect, value

# 500,000 events a day on each shard, for 16 days up to the end of today.
SHARD = """
CREATE EXTENSION hll;
CREATE TABLE events AS
SELECT date_trunc('day', now()) - interval '15 days' + i * interval '0.1728 s' AS ts,
       'os' || i % 5 AS os, (hashint8(2 * i + {number}) & 1048575)::bigint AS user_id
  FROM generate_series(0::bigint, 7999999) i;
CREATE INDEX ON events (ts);
CREATE VIEW shard_events AS SELECT {number} AS shard, * FROM events;
GRANT SELECT ON shard_events TO owner
"""
SERVER = """
CREATE SERVER shard{number} FOREIGN DATA WRAPPER postgres_fdw
  OPTIONS (host '{host}', dbname 'shard{number}', extensions 'hll', async_capable 'true');
CREATE USER MAPPING FOR owner SERVER shard{number}
  OPTIONS (user 'owner', password_required 'false');
GRANT USAGE ON FOREIGN SERVER shard{number} TO owner
"""
PARTITION = """
CREATE FOREIGN TABLE sharded{number} PARTITION OF sharded FOR VALUES IN ({number})
  SERVER shard{number} OPTIONS (table_name 'shard_events')
"""
QUERY = """
SELECT (ts AT TIME ZONE 'UTC')::date AS day, os, count(*) AS plays, hll_agg(user_id) AS users
  FROM sharded {where} GROUP BY 1, 2
"""
SHARDS = [1, 2]
SOCKET = ".s.PGSQL.5432"


class Relay:
    """Stands between the coordinator and the shards, and counts what they send back."""

    def __init__(self, home: str, shards_home: str) -> None:
        self.row_sizes: list[int] = []
        self.shards_home = shards_home
        os.mkdir(home)
        self.listener = socket.create_server(f"{home}/{SOCKET}", family=socket.AF_UNIX)
        os.chmod(f"{home}/{SOCKET}", 0o777)
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            coordinator, shard = (
                self.listener.accept()[0],
                socket.socket(socket.AF_UNIX),
            )
            shard.connect(f"{self.shards_home}/{SOCKET}")
            for step in [self.pass_requests, self.count_replies]:
                threading.Thread(target=step, args=(coordinator, shard), daemon=True).start()

    def pass_requests(self, coordinator: socket.socket, shard: socket.socket) -> None:
        while request := coordinator.recv(65536):
            shard.sendall(request)

    def count_replies(self, coordinator: socket.socket, shard: socket.socket) -> None:
        replies = shard.makefile("rb")
        while head := replies.read(5):
            kind, length = struct.unpack("!cI", head)
            if kind == b"D":
                self.row_sizes.append(1 + length)
            coordinator.sendall(head + replies.read(length - 4))


def since(days: int) -> str:
    return f"ts >= (SELECT now() - interval '{days} days')"


def set_up(directory: str, admin: Connection, owner: Connection) -> None:
    admin.execute("CREATE EXTENSION postgres_fdw")
    owner.execute(
        "CREATE TABLE sharded (shard int, ts timestamptz, os text, user_id bigint)"
        " PARTITION BY LIST (shard)"
    )
    for number in SHARDS:
        with connect(directory, "small", "postgres") as cluster:
            cluster.execute(f"CREATE DATABASE shard{number}")
        with connect(directory, "small", "postgres", f"shard{number}") as shard:
            shard.execute(SHARD.format(number=number))
            shard.execute("VACUUM (FREEZE, ANALYZE) events")
        admin.execute(SERVER.format(number=number, host=f"{directory}/small"))
        owner.execute(PARTITION.format(number=number))
    owner.execute(
        "SELECT hll_create_rollup('polled', %s, follow => '1 day')",
        (QUERY.format(where=""),),
    )


def measure(directory: str, rounds: int) -> Iterator[tuple[str, ...]]:
    admin, owner = connect(directory, "new", "postgres"), connect(directory, "new")
    set_up(directory, admin, owner)
    relay = Relay(f"{directory}/relay", f"{directory}/small")

    def go_through(host: str) -> None:
        for number in SHARDS:
            admin.execute(f"ALTER SERVER shard{number} OPTIONS (SET host '{directory}/{host}')")

    def figures(sql: str, days: int, times: int) -> tuple[str, ...]:
        events = value(owner, f"SELECT count(*) FROM sharded WHERE {since(days)}")
        go_through("relay")
        relay.row_sizes.clear()
        owner.execute(sql)
        go_through("small")
        seconds = statistics.median(seconds_of(owner, sql) for _ in range(times))
        sent = relay.row_sizes
        return (
            f"{events:,}",
            f"{len(sent):,}",
            f"{sum(sent) / 1e6:.2f}",
            f"{seconds * 1000:.0f}",
        )

    for days in [1, 3, 7]:
        owner.execute(f"SELECT hll_alter_rollup('polled', follow => '{days} days')")
        refresh = "SELECT hll_refresh_rollup('polled')"
        # The first one also moves the seal.
        owner.execute(refresh)
        yield f"A refresh, following {days} days", *figures(refresh, days, rounds)
    plain = QUERY.format(where=f"WHERE {since(1)}")
    yield "Its query over the first of those, as it is written", *figures(plain, 1, 1)
