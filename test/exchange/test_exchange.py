"""Both directions against the real libraries. usage: test_exchange.py ENGINE...

An engine builds the sketch of a range, merges another's bytes into it if given any, and returns
the bytes and its count.
"""

import functools
import glob
import itertools
import os
import subprocess
import sys

import psycopg


def datasketches(kind, log2m, first, last, other):
    import datasketches as library

    width = [library.HLL_4, library.HLL_6, library.HLL_8][last % 3]
    sketch = library.hll_sketch(log2m, width)
    for i in range(first, last + 1):
        sketch.update(f"é{i}" if kind == "text" else i)
    if other:
        union = library.hll_union(log2m)
        union.update(library.hll_sketch.deserialize(other))
        union.update(sketch)
        sketch = union.get_result(width)
    data = sketch.serialize_compact() if last % 2 else sketch.serialize_updatable()
    return data, sketch.get_estimate()


@functools.cache
def spark_session():
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    return builder.config("spark.driver.host", "127.0.0.1").getOrCreate()


def spark(kind, log2m, first, last, other):
    value = "concat('é', id)" if kind == "text" else "id"
    sketch = f"hll_sketch_agg({value}, {log2m})"
    if other:
        sketch = f"hll_union({sketch}, unhex('{other.hex()}'))"
    inner = f"SELECT {sketch} AS s FROM range({first}, {last + 1})"
    data, count = spark_session().sql(f"SELECT s, hll_sketch_estimate(s) FROM ({inner})").first()
    return bytes(data), count


@functools.cache
def trino_process():
    names = ["stats-", "slice-", "jol-core-", "guava-"]
    jars = [glob.glob(f"{sys.prefix}/**/lib/*{name}[0-9]*.jar", recursive=True) for name in names]
    source = os.path.join(os.path.dirname(__file__), "TrinoSketches.java")
    command = ["java", "-cp", ":".join(found[0] for found in jars if found), source]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def trino(kind, log2m, first, last, other):
    process = trino_process()
    print(kind, log2m, first, last, other.hex(), file=process.stdin, flush=True)
    # One of its libraries prints warnings there too.
    data, count = next(line for line in process.stdout if not line.startswith("#")).split()
    return bytes.fromhex(data), int(count)


def check(connection, engine, kind, log2m, size):
    system = "trino" if engine is trino else "datasketches"
    value = "'é' || i" if kind == "text" else "i"
    ours = f"(SELECT hll_{system}_agg({value}, {log2m}) FROM generate_series(1, %s::int) i)"

    def has_same_registers(data, last):
        # Exports are compared, since Trino keeps only the higher of two tokens with one index.
        query = (
            f"SELECT hll_to_{system}(a) = hll_to_{system}(b)"
            " OR (hll_type(a) <> hll_type(b) AND (a || b) IN (a, b)"
            " AND hll_difference_count(a, b) + hll_difference_count(b, a) = 0)"
            f" FROM hll_from_{system}(%s) a, {ours} built(b)"
        )
        return connection.execute(query, (data, last)).fetchone()[0]

    case = f"{engine.__name__}, {kind}, log2m {log2m}, {size} values"
    assert has_same_registers(engine(kind, log2m, 1, size, b"")[0], size), f"import: {case}"

    exported = connection.execute(f"SELECT hll_to_{system}({ours})", (size,)).fetchone()[0]
    # First by itself, and then merged with an overlapping range.
    for first, last in [(size + 1, size), (size // 2 + 1, 2 * size)]:
        merged, count = engine(kind, log2m, first, last, exported)
        assert abs(count - last) <= 4 * last / 2 ** (log2m / 2), f"count {count}: {case}"
        assert has_same_registers(merged, last), f"merge: {case}"


def main(names):
    connection = psycopg.connect(autocommit=True, client_encoding="UTF8")
    sizes = [1, 7, 8, 100, 384, 449, 3000, 100001]
    cases = list(itertools.product(["bigint", "text"], [6, 12, 16], sizes))
    for name in names:
        for case in cases:
            check(connection, globals()[name], *case)
        print(f"{name}: {len(cases)} cases agree in both directions")


if __name__ == "__main__":
    main(sys.argv[1:])
