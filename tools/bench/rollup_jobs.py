"""The jobs of roll-ups. Each floor is the same job without one, unless its name says otherwise."""

from jobs import Job, Query, grouped

USERS = "hll_count(hll_union_agg(users))"
ONE_DAY = "day = '2026-03-01'"


def counted(statement: str) -> str:
    return f"WITH changed AS ({statement} RETURNING 1) SELECT count(*) FROM changed"


def emptying(table: str, rollup: str) -> str:
    return f"TRUNCATE {table}, {rollup}_stored, {rollup}_pending, {rollup}_state"


def writes(
    name: str, sql: str, target: float, repeats: int = 1, sends: str = "", rows: str = ""
) -> Job:
    """Each round starts from an empty table, or one with those rows, and is undone."""

    def query(table: str) -> Query:
        load = f"INSERT INTO {table} TABLE {rows}; " if rows else ""
        return Query(
            sql.format(table),
            before=f"{emptying(table, 'watched_daily')}; {load}",
            repeats=repeats,
            sends=sends,
        )

    return Job(name, query("watched"), floor=query("unwatched"), most_over_floor=target)


def copy_into(table: str) -> Query:
    return Query(
        f"COPY {table} FROM STDIN",
        before=emptying("one_part", "one_part_daily"),
        sends="arrivals",
    )


def read(table: str, where: str, repeats: int = 1, before: str = "") -> Query:
    sql = grouped(USERS, f"{table} WHERE {where}", "region")
    return Query(sql, repeats=repeats, before=before, after="ROLLBACK" if before else "")


def reads(name: str, where: str, repeats: int = 1) -> Job:
    return Job(
        f"{name}, against a plain table",
        read("long_source_daily", where, repeats),
        floor=read("plain_daily", where, repeats),
    )


def refresh(source: str, isolation: str) -> Query:
    return Query(
        f"SELECT hll_refresh_rollup('{source}_daily')",
        before=f"BEGIN ISOLATION LEVEL {isolation}; INSERT INTO {source} TABLE last_day",
        after="ROLLBACK",
    )


LATE_EVENT = "BEGIN; INSERT INTO long_source VALUES ('2026-01-16 12:00+00', 'ios', 'north', 1, 1)"


def recount(name: str, source: str) -> Job:
    aggregate = f"""SELECT sum(n) FROM (
        SELECT count(*) + 0 * sum(seconds) + 0 * hll_count(hll_agg(user_id)) AS n FROM {source}
         WHERE ts >= '2026-03-01' AND ts < '2026-03-02'
         GROUP BY (ts AT TIME ZONE 'UTC')::date, os, region) g"""
    return Job(
        f"Counting a day of {name} events again, against aggregating it",
        Query(f"SELECT hll_rebuild_rollup('{source}_daily', $${ONE_DAY}$$)"),
        floor=Query(aggregate, settings={"hll.enable_rollups": "off"}),
        most_over_floor=2,
    )


JOBS = [
    writes("COPY of 1M rows", "COPY {} FROM STDIN", 1.5, sends="arrivals"),
    writes(
        "Single-row inserts",
        "INSERT INTO {} VALUES (now(), 'ios', 'north', 1, 1) RETURNING 1",
        1.5,
        repeats=2000,
    ),
    Job(
        "COPY straight into a partition, against through its parent",
        copy_into("the_part"),
        floor=copy_into("one_part"),
        most_over_floor=1.2,
    ),
    writes("DELETE of 1M rows", counted("DELETE FROM {}"), 2.5, rows="arrivals"),
    writes(
        "UPDATE of a counted column in 1M rows",
        counted("UPDATE {} SET seconds = seconds + 1"),
        2.5,
        rows="arrivals",
    ),
    reads("Reading all of it", "true"),
    reads("Reading 30 days", "day >= '2026-03-18'", repeats=20),
    Job(
        "Reading all of it with a 90-day-late event pending, against none",
        read("long_source_daily", "true", before=LATE_EVENT),
        floor=read("long_source_daily", "true", before="BEGIN"),
        most_over_floor=1.2,
    ),
    Job("max(hour)", Query("SELECT max(hour) IS NULL FROM hourly", repeats=50), most_ms=5),
    Job(
        "The last ten rows",
        Query("SELECT * FROM hourly ORDER BY hour DESC LIMIT 10", repeats=50),
        most_ms=5,
    ),
    Job("Reading one day, with 100 partitions", read("days_100_daily", ONE_DAY, 50), most_ms=2),
    Job("Reading one day, with 1,000", read("days_1000_daily", ONE_DAY, 50), most_ms=10),
    recount("40,000", "days_100"),
    recount("1M", "busy_days"),
    *(
        Job(
            f"A refresh at {isolation}, against one with a tenth of the days",
            refresh("long_source", isolation),
            floor=refresh("short_source", isolation),
            most_over_floor=1.5,
        )
        for isolation in ["READ COMMITTED", "REPEATABLE READ"]
    ),
]
