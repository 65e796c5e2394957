"""Months by region in ClickHouse, which Node.js embeds once `npm i chdb` has been run."""

import json
import shutil
import statistics
import subprocess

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


def is_installed() -> bool:
    probe = ["node", "-e", "require.resolve('chdb')"]
    if not shutil.which("node"):
        return False
    return subprocess.run(probe, stderr=subprocess.DEVNULL, check=False).returncode == 0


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
    statements = json.dumps(load + [MONTHS] * rounds)
    output = subprocess.check_output(["node", "-e", RUNNER, f"{directory}/chdb", statements])
    timed = json.loads(output)[len(load) :]
    return statistics.median(ms for ms, _ in timed) / 1000, int(timed[0][1])
