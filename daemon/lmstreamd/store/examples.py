"""The labels that stand, and their texts."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from lmstream.labels import Example
from lmstreamd.store import bulk
from lmstreamd.store.database import Database
from lmstreamd.store.schema import examples, ledger

_PAGE_EXAMPLES = 2000


class Standing(NamedTuple):
    event: int
    """The ledger row that holds the text."""
    labels: tuple[str, ...]


def standing_examples(
    connection: Connection, ids: Collection[str] | None = None
) -> dict[str, Standing]:
    query = sa.select(*examples.c["id", "event", "labels"])
    if ids is not None:
        query = query.where(bulk.among(connection, examples.c.id, ids))
    rows = connection.execute(query).all()
    return {id: Standing(event, tuple(labels)) for id, event, labels in rows}


def pages(connection: Connection) -> Iterator[list[Example]]:
    """Every example, oldest first, a page at a time."""
    query = sa.select(examples, ledger.c.text).join(ledger, ledger.c.seq == examples.c.event)
    query = query.order_by(examples.c.event).limit(_PAGE_EXAMPLES)
    after = 0
    while rows := connection.execute(
        query.where(examples.c.event > after, ledger.c.seq > after)
    ).all():
        yield [Example(row.id, row.text, tuple(row.labels)) for row in rows]
        after = rows[-1].event


class Examples:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __iter__(self) -> Iterator[Example]:
        """One snapshot of them all, oldest first."""
        with self._database.read() as connection:
            for page in pages(connection):
                yield from page

    def texts(self, events: Collection[int]) -> dict[int, str]:
        """An event's text never changes, but it is missing once erased or expired."""
        if not events:
            return {}
        query = sa.select(ledger.c.seq, ledger.c.text).where(ledger.c.text.is_not(None))
        with self._database.read() as connection:
            rows = connection.execute(query.where(bulk.among(connection, ledger.c.seq, events)))
            return dict(rows.all())
