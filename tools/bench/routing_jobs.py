"""Unchanged queries on 30M events that have a daily and an hourly roll-up."""

from jobs import Job, Query, grouped

USERS = "hll_count_distinct(user_id)"
PLAIN = {"hll.enable_rollups": "off"}
DAY = "date_trunc('day', ts)"
MONTHS = "date_trunc('month', ts), region"


def months(aggregate: str = USERS) -> str:
    return grouped(aggregate, "plays", MONTHS)


def gains(name: str, sql: str, target: float | None = None) -> Job:
    return Job(
        f"{name}, against the table",
        Query(sql, repeats=5),
        Query(sql, settings=PLAIN),
        least_speedup=target,
        tolerance=0.001,
    )


def does_not_lose(
    name: str, sql: str, repeats: int, limit: float = 1.05, before: str = "", after: str = ""
) -> Job:
    return Job(
        f"{name}, against hll.enable_rollups off",
        Query(sql, before=before, after=after, repeats=repeats),
        floor=Query(sql, settings=PLAIN, before=before, after=after, repeats=repeats),
        most_over_floor=limit,
        allowed_ms=0.2,
    )


def prepared(name: str, interval: str, repeats: int) -> Job:
    """From the sixth run on, PostgreSQL may keep one plan for all values of the parameters."""
    query = grouped(USERS, "plays WHERE ts > $1 AND ts <= $2", "os")
    run = f"EXECUTE users(now() - interval '{interval}', now())"
    before = "; ".join([f"PREPARE users AS {query}", *[run] * 6])
    return does_not_lose(f"{name}, prepared", run, repeats, 1.1, before, "DEALLOCATE users")


def one_tenant(table: str, state: str) -> list[Job]:
    name = "name = 'tenant 7'"
    return [
        does_not_lose(f"One tenant of 100 {way}, {state}", sql, 10, 1.1)
        for way, sql in [
            ("by a join", f"SELECT {USERS} FROM {table} JOIN tenants ON id = tenant WHERE {name}"),
            ("from a view", f"SELECT n FROM {table}_totals WHERE tenant = 7"),
            (
                "by a join with a view",
                f"SELECT n FROM {table}_totals JOIN tenants ON id = tenant WHERE id = 7",
            ),
        ]
    ]


def since(interval: str) -> str:
    return f"plays WHERE ts > now() - interval '{interval}' AND ts <= now()"


BY_HAND = grouped(
    "hll_count(hll_union_agg(users))", "plays_daily", "date_trunc('month', day), region"
)

WINDOW = """
    SELECT sum(n) FROM (
      SELECT day, hll_count(hll_union_agg(users) OVER (ORDER BY day RANGE '27 days' PRECEDING)) AS n
        FROM (SELECT day, hll_union_agg(users) AS users FROM plays_daily
               WHERE day BETWEEN current_date - 117 AND current_date - 1 GROUP BY 1) by_day) rolled
     WHERE day >= current_date - 90"""


def rolling() -> list[Job]:
    """Each gives the very number that the cookbook's window does."""
    within = "ts >= day - 27 AND ts < day + 1"
    spellings = {
        "a join": grouped(USERS, f"last_days JOIN plays ON {within}", "day"),
        "an outer join": grouped(USERS, f"last_days LEFT JOIN plays ON {within}", "day"),
        "a subquery": f"SELECT sum((SELECT {USERS} FROM plays WHERE {within})) FROM last_days",
        "LATERAL": f"""SELECT sum(n) FROM last_days, LATERAL (SELECT {USERS} AS n FROM plays
                        WHERE ts::date BETWEEN day - 27 AND day) rolled""",
    }
    window = Query(WINDOW, repeats=10)
    return [
        Job(
            f"Rolling 28-day users for 90 days by {name}, against the cookbook's window",
            Query(sql, repeats=10),
            rival=window,
            floor=window,
            most_over_floor=3,
            tolerance=0,
        )
        for name, sql in spellings.items()
    ]


JOBS = [
    Job(
        "Months by region, against the same written on the roll-up",
        Query(months(), repeats=20),
        floor=Query(BY_HAND, repeats=20),
        most_over_floor=1.5,
    ),
    gains("Months by region", months()),
    gains("The last 30 days with ragged ends", grouped(USERS, since("30 days"), "os"), 20),
    gains(
        "Those by New York's days",
        grouped(USERS, since("30 days"), "(ts AT TIME ZONE 'America/New_York')::date"),
    ),
    gains("Exact counts by week", grouped("count(*)", since("90 days"), "date_trunc('week', ts)")),
    *rolling(),
    does_not_lose(
        "A WITH that is used twice, where no measure fits",
        f"WITH e AS (SELECT * FROM {since('3 hours')}) "
        "SELECT (SELECT sum(seconds) FROM e) + (SELECT max(seconds) FROM e)",
        50,
    ),
    does_not_lose("No measure fits", grouped("sum(seconds)", since("1 day"), "os"), 5),
    does_not_lose("By minute", grouped(USERS, since("1 day"), "date_trunc('minute', ts)"), 10),
    does_not_lose("The last 3 hours", grouped(USERS, since("3 hours"), "os"), 50),
    does_not_lose("The last minute", grouped(USERS, since("1 minute"), None), 200),
    does_not_lose("One row of the source", "SELECT seconds FROM plays ORDER BY ts LIMIT 1", 2000),
    does_not_lose("A count of another table", "SELECT count(*) FROM pg_am", 2000),
    prepared("The last 30 days", "30 days", 5),
    prepared("The last 3 hours", "3 hours", 50),
    prepared("The last minute", "1 minute", 200),
    Job(
        "Users by day after one is deleted from 30 days and a refresh, against before",
        Query(grouped(USERS, "thinned_calls", DAY), repeats=10),
        floor=Query(grouped(USERS, "calls", DAY), repeats=10),
        most_over_floor=1.1,
        tolerance=0.001,
    ),
    *one_tenant("calls", "refreshed"),
    *one_tenant("edited_calls", "after an UPDATE"),
]
