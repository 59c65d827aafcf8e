"""Small rollups over time, so that no chart has to scan the results."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection

from lmstreamd.messages import Result
from lmstreamd.store import bulk
from lmstreamd.store.columns import now
from lmstreamd.store.database import Database
from lmstreamd.store.schema import accuracy, lag_samples, traffic


def minute_of(instant: datetime) -> int:
    return int(instant.timestamp()) // 60


class Traffic:
    """Changes to the traffic rollup. Write them last: every worker wants the same rows."""

    def __init__(self) -> None:
        self._sums: dict[tuple[int, str], list[float]] = defaultdict(lambda: [0, 0.0])

    def add(self, minute: int, label: str, documents: int, probability_sum: float) -> None:
        sums = self._sums[minute, label]
        sums[0] += documents
        sums[1] += probability_sum

    def count(self, minute: int, result: Result, times: int = 1) -> None:
        label = result.labels[0] if result.labels else ""
        self.add(minute, label, times, times * result.probabilities.get(label, 0.0))

    def write(self, connection: Connection) -> None:
        rows = [(*key, *sums) for key, sums in sorted(self._sums.items())]
        bulk.add(connection, traffic, traffic.c.keys(), rows, ("documents", "probability_sum"))


def add_accuracy(connection: Connection, judged: Iterable[tuple[bool, bool]]) -> None:
    """Count (correct, sampled) pairs."""
    verdicts = defaultdict(list)
    for correct, sampled in judged:
        verdicts[sampled].append(correct)
    rows = [(minute_of(now()), sampled, len(each), sum(each)) for sampled, each in verdicts.items()]
    bulk.add(connection, accuracy, accuracy.c.keys(), rows, ("judged", "correct"))


class Activity:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record_lag(self, process: str, lag: int) -> None:
        """The latest figure of each minute is kept."""

        def record(connection: Connection) -> None:
            key = {"minute": minute_of(now()), "process": process}
            connection.execute(lag_samples.delete().filter_by(**key))
            connection.execute(lag_samples.insert().values(**key, lag=lag))

        self._database.write(record)
