"""The jobs of the batch node."""

from jobs import COUNT_DISTINCT, LOAD_LIBRARY, ONE_WORKER, STOCK, UNION, Job, Query, Side, grouped

DAY = "ts::date, os, region"
SKETCH = "hll_count(hll_agg(user_id))"
NEW_YORK = {"TimeZone": "America/New_York"}


def daily(sketch: str = SKETCH, table: str = "events", keys: str = DAY) -> str:
    """The daily build, as one number that is its sum of users."""
    inner = f"SELECT count(*) AS plays, sum(seconds) AS seconds, {sketch} AS users"
    return (
        f"SELECT sum(users + 0 * (plays + seconds)) FROM ({inner} FROM {table} GROUP BY {keys}) g"
    )


def beside_count(
    name: str,
    ours: str,
    floor: str,
    target: float,
    settings: dict[str, str] | None = None,
    side: Side = "new",
) -> Job:
    shared = settings or {}
    return Job(
        name,
        Query(ours, side, shared),
        Query(floor, side, shared),
        least_speedup=target,
        tolerance=float("inf"),
    )


def ints(
    name: str,
    key: str | None,
    target: float,
    table: str = "ints",
    settings: dict[str, str] | None = None,
) -> Job:
    return beside_count(
        name, grouped(COUNT_DISTINCT, table, key), grouped("count(x)", table, key), target, settings
    )


def events(
    name: str,
    target: float,
    sketch: str = SKETCH,
    table: str = "events",
    keys: str = DAY,
    settings: dict[str, str] | None = None,
    side: Side = "new",
) -> Job:
    return beside_count(
        name,
        daily(sketch, table, keys),
        daily("count(user_id)", table, keys),
        target,
        settings,
        side,
    )


# Here the rival is the stock plan with count(x) in the sketch's place.
AGAINST_COUNT = [
    ints("3M bigints, no groups", None, 3, "fresh_ints"),
    ints("The same after VACUUM", None, 3),
    ints("1,000 interleaved groups", "g1k", 2, "fresh_ints"),
    ints("The same at work_mem 64MB", "g1k", 3, "fresh_ints", {"work_mem": "64MB"}),
    ints("100,000 groups of 30", "g100k", 1, "fresh_ints"),
    ints("A million groups with a long tail", "g", 1, "long_tail"),
    events("The daily build", 5),
    events("By date_trunc", 5, keys="date_trunc('day', ts), os, region"),
    events("In a zone with daylight saving", 5, settings=NEW_YORK),
    events("With AT TIME ZONE", 5, keys="(ts AT TIME ZONE 'Europe/Paris')::date, os, region"),
    events("With a WHERE on ts", 5, table="events WHERE ts >= '2026-02-08'"),
    events("Partitioned by week", 5, table="weeks"),
    events("In random time order", 3, table="shuffled"),
    events("With text ids", 3, table="text_ids"),
    events("With uuid ids", 3, table="uuid_ids"),
    events("By hll_add_agg", 3, "#hll_add_agg(hll_hash_bigint(user_id))"),
    events("By hll_union_agg(hll_of(x))", 3, "#hll_union_agg(hll_of(user_id))"),
    events("Larger than shared_buffers", 3, side="small"),
]

EXACT = daily("count(DISTINCT user_id)")

AGAINST_OTHERS = [
    Job("The daily build, against count(DISTINCT)", Query(daily()), Query(EXACT, settings=STOCK)),
    Job(
        "count(DISTINCT) with hll.approximate_count_distinct, against PostgreSQL's plan",
        Query(EXACT, settings={"hll.approximate_count_distinct": "on"}, before=LOAD_LIBRARY),
        Query(EXACT, settings=STOCK),
        least_speedup=15,
    ),
    Job(
        "The daily build, against batching off",
        Query(daily()),
        Query(daily(), settings=STOCK),
        least_speedup=15,
        tolerance=0,
    ),
    Job(
        "The daily build, one worker against none",
        Query(daily(), settings=ONE_WORKER),
        Query(daily()),
        tolerance=0,
    ),
]


def at_most(name: str, ours: Query, floor: Query, most: float) -> Job:
    return Job(name, ours, floor=floor, most_over_floor=most)


MONTH = "date_trunc('month', day)"
THREE = f"{MONTH}, os, region"


def stored(keys: str | None, table: str = "stored") -> Query:
    return Query(grouped(UNION, table, keys))


def against_stock(name: str, sql: str, repeats: int = 1) -> Job:
    return at_most(
        f"{name}, against batching off",
        Query(sql, repeats=repeats),
        Query(sql, settings=STOCK, repeats=repeats),
        1.1,
    )


# Here the floor is the simpler query, or the stock plan.
COSTS = [
    at_most(
        "Sketches by month and region, against no groups",
        stored(f"{MONTH}, region"),
        stored(None),
        1.5,
    ),
    at_most(
        "The same, TOASTed", stored(f"{MONTH}, region", "toasted"), stored(None, "toasted"), 1.5
    ),
    at_most(
        "CUBE of events, against GROUP BY", Query(daily(keys=f"CUBE ({DAY})")), Query(daily()), 1.5
    ),
    at_most("CUBE of sketches, against GROUP BY", stored(f"CUBE ({THREE})"), stored(THREE), 1.5),
    against_stock("100 rows", grouped(SKETCH, "hundred", None), 300),
    against_stock("The daily build of 100 rows", daily(table="hundred"), 300),
    against_stock(
        "Rows from a join",
        grouped(SKETCH, "events JOIN (VALUES ('ios'), ('web')) v(os) USING (os)", None),
    ),
    against_stock(
        "TOASTed sketches in 1,125 interleaved groups",
        stored("(day - '2026-01-01') % 375, os", "toasted").sql,
    ),
    against_stock(
        "Wide rows with a selective filter", grouped(SKETCH, "broad WHERE i > 99000", None)
    ),
    against_stock("Wide rows", grouped(SKETCH, "broad", None)),
    against_stock("Disjoint sets of events", daily(keys="GROUPING SETS (seconds, user_id % 1000)")),
    against_stock(
        "Disjoint sets of sketches", stored("GROUPING SETS (day, region)", "toasted").sql
    ),
    against_stock("A late first match", grouped(SKETCH, "events WHERE ts >= '2026-04-16'", None)),
    against_stock("2,000 partitions", daily(table="sliced", keys="os, region")),
]


def case_of(tested: str, arms: int) -> str:
    whens = " ".join(f"WHEN '{arm}' THEN {arm + 1}" for arm in range(arms))
    return f"CASE {tested} {whens} ELSE 0 END"


SECTION = "substring(url FROM '/([0-9]+)/')"

# The URLs are all different, so no memo hides an expression that is evaluated too often.
COSTLY_EXPRESSIONS = [
    against_stock("CASE x with twelve WHENs", grouped(SKETCH, "visited", case_of(SECTION, 12))),
    against_stock(
        "Three nested CASEs of thirty",
        grouped(SKETCH, "visited", case_of(case_of(case_of("user_id % 40", 30), 30), 30)),
    ),
    against_stock(
        "A computed join key",
        grouped(SKETCH, f"visited JOIN (VALUES ('1'), ('77')) v(k) ON k = {SECTION}", None),
    ),
]

LARGE_VALUES = [
    against_stock("Union of 10,000 TOASTed (14, 5)", grouped(UNION, "dense14", None)),
    against_stock(
        "Union of 5,000 imports from Redis",
        grouped("#hll_union_agg(hll_from_redis(bytes))", "from_redis", None),
    ),
] + [
    against_stock(f"{name} of {size} kB", grouped(aggregate, f"documents_{size}", key))
    for size in [3, 60, 500]
    for name, aggregate, key in [
        ("Texts", "hll_count_distinct(body)", None),
        ("Computed texts", "hll_count_distinct(body || id)", None),
        ("Keys", "hll_count_distinct(id)", "body"),
    ]
]


def special_loop(name: str, table: str, condition: str, general: str) -> Job:
    """A loop is worth its code only if it makes a whole query a fifth faster."""

    def query(where: str) -> Query:
        counted = "account_id" if table == "hits" else "user_id"
        return Query(f"SELECT hll_count_distinct({counted}) FROM {table} WHERE {where}", "small")

    return Job(name, query(condition), query(general), least_speedup=1.2, tolerance=0)


SPECIAL_LOOPS = [
    special_loop(
        "A field of jsonb",
        "hits",
        "context -> 'utm' ->> 'source' = 'social'",
        "other_jsonb_object_field_text(other_jsonb_object_field(context, 'utm'), 'source')"
        " = 'social'",
    ),
    special_loop(
        "Containment of jsonb",
        "hits",
        """context @> '{"utm": {"source": "social"}}'""",
        """other_jsonb_contains(context, '{"utm": {"source": "social"}}')""",
    ),
    special_loop("LIKE a prefix", "clicks", "page LIKE '/p/1%'", "other_textlike(page, '/p/1%')"),
    special_loop(
        "LIKE in the middle", "hits", "visitor LIKE '%abc%'", "other_textlike(visitor, '%abc%')"
    ),
    special_loop("Equal texts", "clicks", "page = '/p/1'", "other_texteq(page, '/p/1')"),
    special_loop("A greater numeric", "payments", "amount > 9e5", "other_numeric_gt(amount, 9e5)"),
    special_loop("A greater integer", "payments", "user_id > 9999", "other_int84gt(user_id, 9999)"),
]
