"""All that the store knows about one id."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from lmstreamd.store import Store
from lmstreamd.store.errors import NotFoundError
from lmstreamd.store.schema import documents, examples, ledger

MAX_EVENTS = 100


class FeedbackEvent(Struct):
    """One piece of feedback, and what came of it."""

    seq: int
    annotator: str
    labels: list[str]
    retract: bool
    at: datetime
    outcome: str


class StoredDocument(Struct):
    """A document with its result and its newest feedback.

    One that came only as feedback has no `classified_at`. `text` is null once it has expired.
    """

    id: str
    feedback: list[FeedbackEvent]
    labels: list[str] = []
    source: str | None = None
    predicted_labels: list[str] | None = None
    probabilities: dict[str, float] | None = None
    reason: str | None = None
    model_version: int | None = None
    classified_at: datetime | None = None
    content_hash: str | None = None
    url: str | None = None
    title: str | None = None
    metadata: dict[str, Any] | None = None
    text: str | None = None


def read(store: Store, id: str, *, examples_too: bool = False) -> StoredDocument:
    """Raise NotFoundError unless the id has a result or, with `examples_too`, any feedback."""
    columns = (documents.c[name] for name in StoredDocument.__struct_fields__[2:])
    stored = sa.select(*columns).where(documents.c.id == id, documents.c.source.is_not(None))
    standing = (
        sa.select(examples.c.labels, ledger.c.text, ledger.c.content_hash)
        .join(ledger, ledger.c.seq == examples.c.event)
        .where(examples.c.id == id)
    )
    with store.database.read() as connection:
        history = _events(connection, id)
        if row := connection.execute(stored).first():
            found = StoredDocument(id, history, *row)
        elif history and examples_too:
            found = StoredDocument(id, history)
        else:
            raise NotFoundError(f"No document has the id {id[:200]!r}.")
        if found.text is None and (example := connection.execute(standing).first()):
            found.labels, found.text, found.content_hash = example
            found.source = "human"
    return found


def events(store: Store, id: str) -> list[FeedbackEvent]:
    """Newest first."""
    with store.database.read() as connection:
        return _events(connection, id)


def _events(connection: sa.Connection, id: str) -> list[FeedbackEvent]:
    query = (
        sa.select(*(ledger.c[name] for name in FeedbackEvent.__struct_fields__))
        .where(ledger.c.id == id)
        .order_by(ledger.c.seq.desc())
        .limit(MAX_EVENTS)
    )
    return [FeedbackEvent(*row) for row in connection.execute(query)]
