"""The jobs of managed roll-ups. Each floor is the same job without one, or with less history."""

from jobs import Job, Query, grouped

EMPTY = "TRUNCATE watched, unwatched, watched_daily_pending"
USERS = "hll_count(hll_union_agg(users))"


def writes(name: str, sql: str, repeats: int = 1, sends: str = "") -> Job:
    ours, floor = (
        Query(sql.format(table), before=EMPTY, repeats=repeats, sends=sends)
        for table in ["watched", "unwatched"]
    )
    return Job(name, ours, floor=floor, most_over_floor=2)


def reads(name: str, where: str, repeats: int = 1, target: float | None = 1.3) -> Job:
    ours, floor = (
        Query(grouped(USERS, f"{table} WHERE {where}", "region"), repeats=repeats)
        for table in ["long_source_daily", "plain_daily"]
    )
    return Job(name, ours, floor=floor, most_over_floor=target)


def refresh(source: str) -> Query:
    return Query(
        f"SELECT hll_refresh_rollup('{source}_daily')",
        before=f"INSERT INTO {source} TABLE last_day",
    )


JOBS = [
    writes("COPY of 1M rows, against no roll-up", "COPY {} FROM STDIN", sends="arrivals"),
    writes(
        "Single-row inserts, against no roll-up",
        "INSERT INTO {} (ts, os, region, user_id, seconds)"
        " VALUES (now(), 'ios', 'north', 1, 1) RETURNING 1",
        repeats=2000,
    ),
    reads("Reading all of it, against a plain table", "true"),
    reads("Reading 30 days, against a plain table", "day >= '2026-03-18'", repeats=20),
    reads("Reading one day, against a plain table", "day = '2026-03-01'", repeats=100),
    Job(
        "A refresh with ten times the history",
        refresh("long_source"),
        floor=refresh("short_source"),
        most_over_floor=1.5,
    ),
]
