"""Exact counts in ClickHouse, which Node.js embeds once `npm i chdb` has been run."""

import json
import shutil
import statistics
import subprocess
import tempfile

import duckdb_peer
from rollup_loads import Connection

# Runs the statements that it is given, and prints each one's milliseconds and output.
RUNNER = """
const session = new (require('chdb').Session)(process.argv[1]);
console.log(JSON.stringify(JSON.parse(process.argv[2]).map((sql) => {
  const start = performance.now();
  const output = session.query(sql, 'CSV');
  return [performance.now() - start, output];
})));
"""

MONTHS = """SELECT sum(n) FROM (SELECT groupBitmap(user_id) AS n FROM streams
                                 GROUP BY toStartOfMonth(day), region)
            SETTINGS max_threads = 1, force_optimize_projection = 1"""


SHOP = {
    "clicks": (
        "ts::timestamp, user_id, name, country, page, ms, price, props->>'os' AS os",
        """ts DateTime64(6, 'UTC'), user_id UInt32, name LowCardinality(String),
           country LowCardinality(String), page String, ms Int32, price Decimal(10, 2),
           os LowCardinality(String)""",
    ),
    "shoppers": ("*", "id UInt32, plan LowCardinality(String)"),
    "countries": ("*", "code String, region String"),
}
SPELLINGS = [
    ("props->>'os'", "os"),
    ("extract(epoch FROM ts)", "toUnixTimestamp(ts)"),
    ("to_char(ts, 'YYYY-MM')", "toYYYYMM(ts)"),
]


def is_installed() -> bool:
    probe = ["node", "-e", "require.resolve('chdb')"]
    if not shutil.which("node"):
        return False
    return subprocess.run(probe, stderr=subprocess.DEVNULL, check=False).returncode == 0


def run(directory: str, statements: list[str]) -> list[tuple[float, str]]:
    """The milliseconds and output of each, in a new database."""
    with tempfile.TemporaryDirectory(dir=directory) as data:
        output = subprocess.check_output(["node", "-e", RUNNER, data, json.dumps(statements)])
    return [(ms, text) for ms, text in json.loads(output)]


def measure_shop(
    connection: Connection, directory: str, queries: list[str], rounds: int
) -> list[float]:
    """The median seconds of each of the shop's queries, from the raw rows."""
    load = []
    for table, (columns, types) in SHOP.items():
        duckdb_peer.copied(connection, directory, table, columns)
        rows = f"file('{directory}/{table}.csv', CSVWithNames, $${types}$$)"
        load += [
            f"CREATE TABLE {table} ({types}) ENGINE = MergeTree ORDER BY {types.split()[0]}",
            f"INSERT INTO {table} SELECT * FROM {rows}",
            f"OPTIMIZE TABLE {table} FINAL",
        ]
    for ours, theirs in SPELLINGS:
        queries = [query.replace(ours, theirs) for query in queries]
    repeated = [f"{query} SETTINGS max_threads = 1" for query in queries for _ in range(1 + rounds)]
    times = [ms / 1000 for ms, _ in run(directory, load + repeated)[len(load) :]]
    return [statistics.median(times[i : i + rounds]) for i in range(1, len(times), 1 + rounds)]


def measure_months(connection: Connection, directory: str, rounds: int) -> tuple[float, int]:
    """The median seconds from a projection with a bitmap by day and region, and the answer."""
    duckdb_peer.copied(connection, directory, "streams", "ts::date AS day, region, user_id")
    load = [
        """CREATE TABLE streams (day Date, region LowCardinality(String), user_id UInt32,
             PROJECTION daily (SELECT day, region, groupBitmap(user_id) GROUP BY day, region))
           ENGINE = MergeTree ORDER BY day""",
        f"INSERT INTO streams SELECT * FROM file('{directory}/streams.csv', CSVWithNames)",
        "OPTIMIZE TABLE streams FINAL",
        MONTHS,
    ]
    timed = run(directory, load + [MONTHS] * rounds)[len(load) :]
    return statistics.median(ms for ms, _ in timed) / 1000, int(timed[0][1])
