"""Times unions of stored sketches beside DataSketches' C++ library, and prints a Markdown table.

The library gets its bytes from memory. The cost of a call through Python is measured on empty
sketches, and taken off its time.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import datasketches
import psycopg

ROUNDS = 7
ROWS = 10000
KINDS = 20


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def filled(make: Callable[[], Any], size: int) -> list[Any]:
    sketches = [make() for _ in range(KINDS)]
    for kind, sketch in enumerate(sketches):
        for value in range(kind * size, (kind + 1) * size):
            sketch.update(value)
    return sketches


def merge_all(union: Callable[[], Any], read: Callable[[bytes], Any], values: list[bytes]) -> None:
    total = union()
    for value in values * (ROWS // len(values)):
        total.update(read(value))


def compare(
    name: str,
    ours: Callable[[], object],
    theirs: Callable[[list[bytes]], None],
    values: list[bytes],
    empty: bytes,
) -> None:
    rounds = [
        (seconds(ours), seconds(partial(theirs, values)) - seconds(partial(theirs, [empty])))
        for _ in range(ROUNDS)
    ]
    each = statistics.median(here for here, _ in rounds) / ROWS * 1e6
    print(
        f"| {name} | {each:.1f} | {statistics.median(there / here for here, there in rounds):.2f} |"
    )


def main() -> None:
    connection = psycopg.connect(autocommit=True)
    print("| Job | Microseconds a sketch | Times faster |\n|---|---|---|")
    merge_hll = partial(
        merge_all, partial(datasketches.hll_union, 12), datasketches.hll_sketch.deserialize
    )
    for width in ["HLL_4", "HLL_8"]:
        make = partial(datasketches.hll_sketch, 12, getattr(datasketches, width))
        values = [sketch.serialize_compact() for sketch in filled(make, 100000)]
        # In memory here too, so that neither side's time includes storage.
        union = (
            "SELECT #hll_union_agg(hll_from_datasketches(value))"
            " FROM generate_series(1, %s::int), unnest(%b::bytea[]) value"
        )
        ours = partial(connection.execute, union, (ROWS // KINDS, values))
        compare(
            f"Import and merge dense {width}, log2m 12",
            ours,
            merge_hll,
            values,
            make().serialize_compact(),
        )

    merge_cpc = partial(
        merge_all, partial(datasketches.cpc_union, 13), datasketches.cpc_sketch.deserialize
    )
    make_cpc = partial(datasketches.cpc_sketch, 13)
    for size in [1300, 200000]:
        connection.execute(
            f"CREATE TABLE of_{size} AS SELECT s::hll(14, compact)"
            f" FROM generate_series(1, {ROWS // KINDS}),"
            f" (SELECT hll_agg(i) AS s FROM generate_series(0, {KINDS * size - 1}) i"
            f" GROUP BY i / {size}) kinds"
        )
        ours = partial(connection.execute, f"SELECT #hll_union_agg(s) FROM of_{size}")
        values = [sketch.serialize() for sketch in filled(make_cpc, size)]
        compare(
            f"Union of a compact table, {size:,} values each, against CPC",
            ours,
            merge_cpc,
            values,
            make_cpc().serialize(),
        )


if __name__ == "__main__":
    main()
