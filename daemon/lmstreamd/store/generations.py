"""The counts as a whole: reading them, replacing them and checking them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import Connection

from lmstream.counts import Counts
from lmstream.labels import Example
from lmstreamd.store import counts
from lmstreamd.store.database import Database
from lmstreamd.store.examples import Standing, pages, standing_examples
from lmstreamd.store.labels import ClassInfo, read_classes
from lmstreamd.store.schema import state as state_table
from lmstreamd.store.state import Lease, State, check_lease, fence, read_state, set_state

RECOUNT = "recount requested"
"""A fingerprint that no tokenizer has."""


class Snapshot(NamedTuple):
    """Readers that all see the store at the same moment."""

    state: State
    counts: Callable[[], Counts]
    classes: Callable[[], list[ClassInfo]]
    rows: Callable[[], int]
    standing: Callable[[], dict[str, Standing]]
    pages: Callable[[], Iterator[list[Example]]]


class Generations:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self._database.read() as connection:
            state = read_state(connection)
            yield Snapshot(
                state,
                lambda: counts.read(connection, state.generation, state.examples),
                lambda: read_classes(connection),
                lambda: counts.count_rows(connection, state.generation),
                lambda: standing_examples(connection),
                lambda: pages(connection),
            )

    def request_recount(self) -> None:
        self._database.write(set_state, fingerprint=RECOUNT, revision=state_table.c.revision + 1)

    def extend(self, lease: Lease, generation: int, part: Counts, spellings: Sequence[str]) -> None:
        """Add to a generation that is not current yet."""

        def extend(connection: Connection) -> None:
            check_lease(connection, lease)
            counts.add(connection, generation, part, spellings)
            fence(connection, lease)

        self._database.write(extend)

    def switch(self, lease: Lease, seen: State, fingerprint: str, examples: int) -> None:
        """Make the generation after `seen` the current one."""
        self._database.write(
            fence,
            lease,
            generation=seen.generation + 1,
            revision=state_table.c.revision + 1,
            fingerprint=fingerprint,
            examples=examples,
        )

    def drop_others(self, lease: Lease) -> None:
        """Delete replaced generations, and any that a recount left unfinished."""

        def drop(connection: Connection) -> bool:
            dropped = counts.drop_some(connection, check_lease(connection, lease).generation)
            fence(connection, lease)
            return dropped

        while self._database.write(drop):
            pass
