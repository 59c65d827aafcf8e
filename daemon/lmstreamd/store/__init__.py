"""All SQL, the same on SQLite and PostgreSQL. One file per subject; `Store` gathers them."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Self

from sqlalchemy import Connection

from lmstreamd.messages import Feedback
from lmstreamd.store import arrivals, dead_letters, imports, ledger, migration, results, retention
from lmstreamd.store.activity import Activity, Traffic, minute_of
from lmstreamd.store.batch import Batch, Current, Scored
from lmstreamd.store.columns import now
from lmstreamd.store.database import Database, lock_documents
from lmstreamd.store.documents import Documents
from lmstreamd.store.errors import SchemaError
from lmstreamd.store.examples import Examples
from lmstreamd.store.labels import Labels
from lmstreamd.store.models import Models
from lmstreamd.store.outbox import Outbox
from lmstreamd.store.review import Review
from lmstreamd.store.schema import REVISION
from lmstreamd.store.state import Leases, State, read_state
from lmstreamd.store.status import Status, read_status

if TYPE_CHECKING:
    from lmstreamd.store.folding import Folding
    from lmstreamd.store.generations import Generations


class Store:
    """Every call blocks, is thread-safe, and raises UnavailableError during an outage."""

    def __init__(self, url: str) -> None:
        """Connects to nothing yet."""
        self.database = database = Database(url)
        self.activity = Activity(database)
        self.dead_letters = dead_letters.DeadLetters(database)
        self.documents = Documents(database)
        self.examples = Examples(database)
        self.labels = Labels(database)
        self.leases = Leases(database)
        self.models = Models(database)
        self.outbox = Outbox(database)
        self.review = Review(database)

    # These two load numpy and numba, which most commands can do without.
    @cached_property
    def folding(self) -> "Folding":
        from lmstreamd.store.folding import Folding

        return Folding(self.database)

    @cached_property
    def generations(self) -> "Generations":
        from lmstreamd.store.generations import Generations

        return Generations(self.database)

    @classmethod
    def open(cls, url: str) -> Self:
        store = cls(url)
        store.check()
        return store

    def close(self) -> None:
        self.database.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def revision(self) -> str | None:
        with self.database.read() as connection:
            return migration.stored_revision(connection)

    def check(self) -> None:
        """Make sure of the schema. SQLite migrates itself."""
        found = self.revision()
        if found == REVISION:
            return
        if found and found > REVISION:
            raise SchemaError(
                f"{self.database.name} has schema {found}, but this release of lmstream knows "
                f"only {REVISION}: install a newer one"
            )
        if self.database.postgres:
            has = f"has the older schema {found}" if found else "has no lmstream tables"
            raise SchemaError(f"{self.database.name} {has}: run `lmstream db upgrade`")
        self.upgrade()

    def upgrade(self) -> None:
        self.database.write(migration.upgrade)

    def state(self) -> State:
        with self.database.read() as connection:
            return read_state(connection)

    def status(self) -> Status:
        with self.database.read() as connection:
            return read_status(connection)

    def write(self, batch: Batch, *, via_outbox: bool = False) -> Current:
        """Write a batch in one transaction. Writing a Kafka record again changes nothing.

        Gives what now stands for each document named, which the caller must publish unless it
        asks for the outbox to do so.
        """
        current, waiting = self.database.write(_write, batch, now(), via_outbox)
        ledger.settle_race(self.database, waiting)
        return current

    def import_feedback(
        self, lines: Iterable[Feedback], progress: Callable[[float], object] = lambda _: None
    ) -> imports.Imported:
        """Append files' lines to the ledger, but for those that were imported before."""
        return imports.run(self.database, lines, progress)

    def expire(
        self,
        *,
        text_days: float | None = 30,
        results_days: float | None = None,
        dead_letter_days: float | None = 30,
        models: int | None = 10,
        stop: Callable[[], bool] = lambda: False,
    ) -> dict[str, int]:
        """Apply retention, where None keeps for ever. Gives how many of each kind went."""
        return retention.expire(
            self.database, text_days, results_days, dead_letter_days, models, stop
        )


def _write(
    connection: Connection, batch: Batch, arrival: datetime, via_outbox: bool
) -> tuple[Current, set[str]]:
    lock_documents(connection, alone=False)
    current: Current = {}
    written: list[Scored] = []
    waiting: set[str] = set()
    if batch.documents:
        current, written = arrivals.write(connection, batch.documents, arrival)
        ledger.attach_texts(connection, current)
        if via_outbox:
            results.announce(connection, current)
    if batch.feedback:
        waiting = ledger.append(connection, ledger.entries(batch.feedback, arrival), arrival)
    if batch.dead_letters:
        dead_letters.write(connection, batch.dead_letters)
    traffic, minute = Traffic(), minute_of(arrival)
    for record in written:
        traffic.count(minute, record.result)
    traffic.write(connection)
    return current, waiting
