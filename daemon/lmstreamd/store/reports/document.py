"""All that the store knows about one id."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from lmstreamd.store import Store
from lmstreamd.store.errors import NotFoundError
from lmstreamd.store.labels import EventInfo, Selection
from lmstreamd.store.schema import documents, examples, ledger

MAX_EVENTS = 100


class StoredDocument(Struct):
    """A document with its result and its newest feedback.

    One that came only as feedback has no `classified_at`. `text` is null once it has expired.
    """

    id: str
    feedback: list[EventInfo]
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
    history = store.labels.events(Selection(id=id), MAX_EVENTS)
    with store.database.read() as connection:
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
