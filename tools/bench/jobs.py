"""What is measured, and against which target."""

from dataclasses import dataclass, field
from typing import Literal

# Our server, postgresql-hll's, and ours with the default shared_buffers.
Side = Literal["new", "old", "small"]


@dataclass(frozen=True)
class Query:
    """A query that returns one number. `before` and `after` are not timed."""

    sql: str
    side: Side = "new"
    settings: dict[str, str] = field(default_factory=dict)
    before: str = ""
    after: str = ""
    repeats: int = 1
    # For a COPY: the table whose rows the client sends.
    sends: str = ""


@dataclass(frozen=True)
class Job:
    """Our query, the rival whose answer it must match, and the floor that no extension can beat."""

    name: str
    ours: Query
    rival: Query | None = None
    floor: Query | None = None
    least_speedup: float | None = None
    most_over_floor: float | None = None
    most_ms: float | None = None
    allowed_ms: float = 0  # Beyond most_over_floor.
    # How far the answers may differ: four standard errors at postgresql-hll's default precision.
    tolerance: float = 0.092


def grouped(aggregate: str, table: str, key: str | None) -> str:
    if key is None:
        return f"SELECT {aggregate} FROM {table}"
    return f"SELECT sum(n) FROM (SELECT {aggregate} AS n FROM {table} GROUP BY {key}) groups"


COUNT_DISTINCT = "hll_count_distinct(x)"
ADD_AGG = "#hll_add_agg(hll_hash_bigint(x))"
UNION = "#hll_union_agg(s)"
FETCH = "sum(get_byte(s::bytea, 0))"
AVX2 = {"hll.kernel": "avx2"}
ONE_WORKER = {"max_parallel_workers_per_gather": "1"}
STOCK = {"hll.enable_batching": "off"}
LOAD_LIBRARY = "SELECT hll_empty()"


def build(
    name: str,
    ours: str,
    key: str | None = None,
    *,
    table: str = "ints",
    theirs: str = ADD_AGG,
    settings: dict[str, str] | None = None,
    least_speedup: float | None = 2,
) -> Job:
    shared = settings or {}
    return Job(
        name,
        Query(grouped(ours, table, key), "new", shared),
        Query(grouped(theirs, table, key), "old", shared),
        Query(grouped("count(x)", table, key), "new", shared),
        least_speedup,
    )


def stored(
    name: str,
    aggregate: str,
    target: float | None,
    table: str,
    theirs: str = "",
    key: str | None = None,
) -> Job:
    return Job(
        name,
        Query(grouped(aggregate, table, key)),
        Query(grouped(aggregate, theirs or table, key), "old"),
        Query(grouped(FETCH, table, key)),
        target,
    )


def window(rows: int) -> str:
    frame = f"ORDER BY id ROWS {rows - 1} PRECEDING"
    return f"SELECT sum(n) FROM (SELECT {UNION} OVER ({frame}) AS n FROM days11) days"


def with_settings(job: Job, settings: dict[str, str]) -> Job:
    return Job(job.name, Query(job.ours.sql, "new", settings), job.rival, job.floor)


TEXT_ADD = "#hll_add_agg(hll_hash_text(x))"
TUNED_ADD = "#hll_add_agg(hll_hash_bigint(x), 14, 5, -1, 1)"
ANY_ADD = "#hll_add_agg(hll_hash_any(x))"

BUILDS = [
    build("hll_count_distinct, 3M bigints", COUNT_DISTINCT),
    build("hll_count_distinct, 1,000 groups", COUNT_DISTINCT, "g1k"),
    build("hll_count_distinct, 100,000 groups", COUNT_DISTINCT, "g100k"),
    build("hll_count_distinct, text", COUNT_DISTINCT, table="texts", theirs=TEXT_ADD),
    build("hll_count_distinct, uuid", COUNT_DISTINCT, table="uuids", theirs=ANY_ADD),
    build("hll_add_agg, 3M bigints", ADD_AGG),
    build("hll_add_agg with four parameters", TUNED_ADD, theirs=TUNED_ADD),
    build("hll_add_agg, 1,000 groups", ADD_AGG, "g1k"),
    build("hll_add_agg, 100,000 groups", ADD_AGG, "g100k"),
    build("hll_add_agg, text", TEXT_ADD, table="texts", theirs=TEXT_ADD),
    build("hll_add_agg, uuid", ANY_ADD, table="uuids", theirs=ANY_ADD),
    build("hll_union_agg(hll_of(x))", "#hll_union_agg(hll_of(x))"),
]

UNIONS = [
    stored("Union of 100,000 dense (11, 5)", UNION, 6, "dense11"),
    stored("Union of 10,000 dense (14, 5), TOASTed", UNION, 3.5, "dense14"),
    stored("Union of 10,000 format 2, in the row", UNION, 12, "dense2", "dense14"),
    stored("200,000 small into 1,000, format 1", UNION, 3, "small1", key="g"),
    stored("200,000 small into 1,000, format 2", UNION, 3, "small2", "small1", key="g"),
    stored("200,000 small, format 2 at log2m 11", UNION, None, "small2_coarse", "small1", key="g"),
    stored("Cardinality of 100,000 dense (11, 5)", "sum(#s)", 8, "dense11"),
    stored(
        "Add one value to 100,000 dense (11, 5)", "count(s || hll_hash_integer(id))", 5, "dense11"
    ),
    Job(
        "30-row window over 10,000 dense (11, 5)",
        Query(window(30)),
        Query(window(30), "old"),
        Query(window(30).replace(UNION, FETCH)),
        least_speedup=25,
    ),
]

TYPES = [
    build(name.replace("_", " "), COUNT_DISTINCT, table=f"of_{name}", theirs=ANY_ADD)
    for name in [
        "numeric",
        "float",
        "timestamp",
        "interval",
        "inet",
        "url",
        "array",
        "range",
        "jsonb",
        "long_array",
        "long_jsonb",
    ]
] + [
    build(
        "row",
        "hll_count_distinct((x, y))",
        table="of_timestamp",
        theirs="#hll_add_agg(hll_hash_any((x, y)))",
    )
]

AVX2_UNIONS = [with_settings(job, AVX2) for job in UNIONS]

SERIAL = grouped(COUNT_DISTINCT, "ints", None)
MONTHS = "date_trunc('month', day), region"
EVENT_MONTHS = "date_trunc('month', ts), region"
ANALYZE_WIDE = "SELECT sum(new_distinct) FROM hll_analyze('wide')"
ANALYZE_PARTS = "SELECT sum(new_distinct) FROM hll_analyze('parted', keep_in => 'kept')"

# Here the rival is another way to the same answer on our own server.
AGAINST_OURSELVES = [
    Job(
        "One worker beside the leader, against none",
        Query(SERIAL, settings=ONE_WORKER),
        Query(SERIAL),
    ),
    Job(
        "One worker for count(x), against none",
        Query("SELECT count(x) FROM ints", settings=ONE_WORKER),
        Query("SELECT count(x) FROM ints"),
    ),
    Job(
        "Months by region from daily sketches, against count(DISTINCT)",
        Query(grouped("hll_count(hll_union_agg(users))", "daily", MONTHS)),
        Query(grouped("count(DISTINCT user_id)", "events", EVENT_MONTHS)),
    ),
    Job(
        "hll_segment of five dense sets, 100 times",
        Query(
            "SELECT sum((hll_segment(sets[1 + i % 70:5 + i % 70])).estimate)"
            " FROM generate_series(1, 100) i,"
            " (SELECT array_agg(users) AS sets FROM daily WHERE region = 'north') days"
        ),
    ),
    Job(
        "hll_analyze of ten columns, against count(DISTINCT) on each",
        Query(ANALYZE_WIDE),
        Query("SELECT " + " + ".join(f"count(DISTINCT {c})" for c in "abcdefghjk") + " FROM wide"),
        least_speedup=5,
    ),
    Job(
        "hll_analyze with 1 of 30 partitions changed, against its first run",
        Query(ANALYZE_PARTS, before="UPDATE parted_7 SET page = page WHERE visitor < 10"),
        Query(ANALYZE_PARTS, before="DROP TABLE IF EXISTS kept"),
        least_speedup=10,
    ),
]


def scaling(name: str, large: str, small: str, most: float | None = 12) -> Job:
    return Job(name, Query(large), floor=Query(small), most_over_floor=most)


# Here the floor is the same on a plain column.
COMPACT = [
    scaling(
        "Union of 18,250 sketches of 1,300 values",
        grouped(UNION, "mid_compact", None),
        grouped(UNION, "mid_plain", None),
        1,
    ),
    scaling(
        "Union of 10,000 sketches of 200,000 values",
        grouped(UNION, "dense_compact", None),
        grouped(UNION, "dense_plain", None),
        3,
    ),
]

# Here the floor is the smaller job.
SCALING = [
    scaling("365-row window, against 30 rows", window(365), window(30), 1.3),
    scaling("3M rows, against 300,000", SERIAL, grouped(COUNT_DISTINCT, "ints_tenth", None)),
    scaling(
        "100,000 groups of 30, against 10,000",
        grouped(COUNT_DISTINCT, "ints", "g100k"),
        grouped(COUNT_DISTINCT, "ints_tenth", "g100k"),
    ),
    scaling(
        "The same for count(x)",
        grouped("count(x)", "ints", "g100k"),
        grouped("count(x)", "ints_tenth", "g100k"),
        None,
    ),
    scaling(
        "3M rows in 10,000 groups, against 1,000",
        grouped(COUNT_DISTINCT, "ints", "g100k % 10000"),
        grouped(COUNT_DISTINCT, "ints", "g100k % 1000"),
    ),
    scaling(
        "Union of 100,000 format 2, against 10,000",
        grouped(UNION, "dense2_tenfold", None),
        grouped(UNION, "dense2", None),
    ),
]
