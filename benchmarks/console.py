"""Times each page of the console and each query of docs/sql.md on a large store.

    python -m benchmarks.console [--results N] [--publish]

Every statement that they run is then run again under the database's own instruments, to see
whether it scans the results. The exit status is 1 if a page is too slow or anything scans.
"""

import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

import click
import sqlalchemy as sa

from benchmarks import large_store
from benchmarks.record import ROOT, publish, table
from lmstreamd.store import Store
from lmstreamd.store.database import Database
from lmstreamd.web.console.rendering import link
from tests.daemon.web.site import Site, serve
from tests.servers.postgres import Postgres

LIMIT_MS = 300
RUNS = 7
_RESULT_TABLES = ("documents", "further_labels")


class Timing(NamedTuple):
    median_ms: float
    slowest_ms: float
    scans: bool

    def __str__(self) -> str:
        return f"{self.median_ms:.0f} ({self.slowest_ms:.0f}){', scans' if self.scans else ''}"


def pages(results: int) -> dict[str, str]:
    then = (datetime.now(UTC) - timedelta(days=20)).isoformat()
    return {
        **{f"Overview, {x}": link("/", period=x) for x in ("hour", "day", "week", "month")},
        "Review": "/review",
        "Results": "/results",
        "Results, paged back 20 days": link("/results", after_time=then, after_seq=1),
        "Results of the largest class": "/results?label=earn",
        "Results of a rare class": "/results?label=rye",
        "Results from people": "/results?source=human",
        "Results with no label": "/results?source=none",
        "Results with low confidence": "/results?confidence=low",
        "Results, every filter at once": link(
            "/results", label="wheat", source="model", confidence="fair", until=then
        ),
        "A document": link("/document", id=large_store.id_of(results // 2)),
        "Classes": "/classes",
        "A class": "/class?name=earn",
        "Models": "/models",
        "Two models compared": "/models/compare?before=1&after=2",
        "Dead letters": "/dead-letters",
    }


def documented_queries(database: Database) -> dict[str, str]:
    """By heading. A block whose first line names one database is for that one alone."""
    other = "-- SQLite" if database.postgres else "-- PostgreSQL"
    queries = {}
    for section in re.split(r"^#+ ", (ROOT / "docs" / "sql.md").read_text(), flags=re.MULTILINE):
        for query in re.findall(r"```sql\n(.*?)```", section, re.DOTALL):
            if not query.startswith(other):
                queries["SQL: " + section.partition("\n")[0]] = query
    return queries


def time_all(site: Site, results: int) -> dict[str, Timing]:
    database = site.service.store.database
    as_analyst = database.engine.connect  # without the planner settings of lmstream's own reads

    def ask(query: str) -> None:
        with as_analyst() as connection:
            connection.execute(sa.text(query)).all()

    work: dict[str, Callable[[], object]] = {
        **{name: partial(_fetch, site, path) for name, path in pages(results).items()},
        "Try": lambda: site.post("/try", data={"text": "Wheat rose. " * 200}).raise_for_status(),
    }
    timings = {name: _time(job, database, database.read, results) for name, job in work.items()}
    for name, query in documented_queries(database).items():
        timings[name] = _time(partial(ask, query), database, as_analyst, results)
    return timings


def _fetch(site: Site, path: str) -> None:
    site.get(path).raise_for_status()


def _time(job: Callable[[], object], database: Database, connect: Callable, results: int) -> Timing:
    statements: dict[str, Any] = {}

    def note(_connection: Any, _cursor: Any, statement: str, parameters: Any, *_: Any) -> None:
        if re.search(r"^\s*(SELECT|WITH)\b", statement, re.MULTILINE):
            statements[statement] = parameters

    times = []
    sa.event.listen(database.engine, "before_cursor_execute", note)
    for _ in range(RUNS):
        started = time.perf_counter()
        job()
        times.append(1000 * (time.perf_counter() - started))
    sa.event.remove(database.engine, "before_cursor_execute", note)
    check = _scans_postgres if database.postgres else _scans_sqlite
    with connect() as connection:
        scans = any(check(connection, *statement, results) for statement in statements.items())
    return Timing(statistics.median(times), max(times), scans)


def _scans_postgres(connection: sa.Connection, statement: str, given: Any, results: int) -> bool:
    """Whether it reads a quarter of the results, through an index or not."""

    def rows_read(node: dict[str, Any]) -> Iterator[float]:
        if node.get("Relation Name") in _RESULT_TABLES:
            rows = node["Actual Rows"] + node.get("Rows Removed by Filter", 0)
            yield rows * node["Actual Loops"]
        for child in node.get("Plans", ()):
            yield from rows_read(child)

    explained = connection.exec_driver_sql(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", given)
    return sum(rows_read(explained.scalar_one()[0]["Plan"])) > results / 4


def _scans_sqlite(connection: sa.Connection, statement: str, given: Any, results: int) -> bool:
    """Whether it plans an endless scan of the results, or takes the three steps a row of one."""
    plan = [row[-1] for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", given)]
    reads = [words[0] for words in map(str.split, plan) if set(words[1:2]) & {*_RESULT_TABLES}]
    thousands: list[None] = []
    driver: Any = connection.connection.driver_connection
    driver.set_progress_handler(lambda: thousands.append(None), 1000)
    connection.exec_driver_sql(statement, given).all()
    driver.set_progress_handler(None, 0)
    endless = "SCAN" in reads and "LIMIT" not in statement
    return endless or (bool(reads) and 1000 * len(thousands) > 3 * results)


def measure(url: str, results: int) -> dict[str, Timing]:
    with Store(url) as store:
        store.upgrade()
    with serve(url) as site:
        database = site.service.store.database
        click.echo(f"Filling {database.name}", err=True)
        large_store.fill(site.service, results)
        if database.postgres:
            # As autovacuum would have done during the month.
            with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as own:
                own.exec_driver_sql("VACUUM ANALYZE")
        return time_all(site, results)


@click.command(help=__doc__)
@click.option("--results", type=click.IntRange(100_000), default=1_000_000, help="Rows to store.")
@click.option("--publish", "publishing", is_flag=True, help="Write the table into docs/console.md.")
def main(results: int, publishing: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sqlite = measure(f"sqlite:///{folder}/lmstream.db", results)
    with Postgres() as cluster:
        postgres = measure(cluster.create_database(), results)
    rows = [(name, sqlite[name], postgres[name]) for name in sqlite]
    figures = table(["page or query", "SQLite", "PostgreSQL"], rows)
    click.echo(figures)
    if publishing:
        publish("console.md", "timings", figures)
    slow = any(x.median_ms > LIMIT_MS for name, *both in rows for x in both if "SQL:" not in name)
    sys.exit(slow or any(timing.scans for _, *both in rows for timing in both))


if __name__ == "__main__":
    main()
