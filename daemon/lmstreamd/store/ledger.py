"""Appending feedback to the ledger, each event with the text that it is about.

An event is open while it is `waiting` for its text or `pending` for the learner.
"""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from lmstreamd.messages import Feedback, content_hash
from lmstreamd.store import bulk
from lmstreamd.store.batch import Labelled
from lmstreamd.store.columns import json_text, now, time_text
from lmstreamd.store.database import Database, lock_documents
from lmstreamd.store.schema import documents, ledger

OUTCOMES = (
    *("waiting", "pending", "applied", "superseded", "stale"),
    *("expired", "refused", "undone", "erased"),
)
OPEN = ledger.c.settled_at.is_(None)
PENDING = OPEN & (ledger.c.outcome == "pending")
WAITING = OPEN & (ledger.c.outcome == "waiting")

_COLUMNS = (
    *("digest", "id", "annotator", "annotation", "labels", "retract", "at", "record_offset"),
    *("import_name", "import_digest", "received_at", "outcome", "settled_at"),
    *("content_hash", "text"),
)
_CLOCK_SKEW = timedelta(minutes=10)


class Entry(msgspec.Struct, frozen=True):
    """An event with its place in the order."""

    feedback: Feedback
    at: datetime
    offset: int
    origin: object
    """With the feedback and the offset, it tells a replay from a new event."""
    import_name: str | None = None


def entries(records: Sequence[Labelled], arrival: datetime) -> list[Entry]:
    made = []
    for index, record in enumerate(records):
        feedback, position = record.feedback, record.position
        if position is None:
            at = feedback.at or arrival
            made.append(Entry(feedback, at, index, at))
            continue
        sent = position.timestamp / 1000
        plausible = 0 <= sent <= (arrival + _CLOCK_SKEW).timestamp()
        at = feedback.at or (datetime.fromtimestamp(sent, UTC) if plausible else arrival)
        made.append(Entry(feedback, at, position.offset, position))
    return made


def digest(*values: object) -> str:
    return sha256(msgspec.msgpack.encode(values)).hexdigest()[:32]


def append(connection: Connection, events: Sequence[Entry], arrival: datetime) -> set[str]:
    """Add the events that are new, under the documents lock. Gives the ids for `settle_race`."""
    fresh = {digest(event.feedback, event.origin, event.offset): event for event in events}
    known = sa.select(ledger.c.digest).where(bulk.among(connection, ledger.c.digest, fresh))
    for replayed in connection.scalars(known).all():
        del fresh[replayed]
    named = bulk.among(connection, documents.c.id, ids_of(events))
    erased = set(connection.scalars(sa.select(documents.c.id).where(named, documents.c.erased)))
    when = time_text(arrival)
    rows = [(key, *_row(event, event.feedback.id in erased, when)) for key, event in fresh.items()]
    bulk.insert(connection, ledger, _COLUMNS, rows)
    return attach_texts(connection, ids_of(events))


def settle_race(database: Database, waiting: Collection[str]) -> None:
    """A document and its feedback that were written at the same moment did not see each other."""

    def look_again(connection: Connection) -> None:
        lock_documents(connection, alone=True)
        attach_texts(connection, waiting)

    if waiting and database.postgres:
        database.write(look_again)


def ids_of(events: Sequence[Entry]) -> set[str]:
    return {event.feedback.id for event in events if event.feedback.id is not None}


def attach_texts(connection: Connection, ids: Collection[str]) -> set[str]:
    """Copy these documents' texts to the events that wait for them. Gives the ids still waiting."""
    if not connection.scalar(sa.select(ledger.c.seq).where(WAITING).limit(1)):
        return set()
    query = sa.select(*ledger.c["seq", "id", "content_hash"]).with_for_update()
    named = bulk.among(connection, ledger.c.id, ids)
    waiting = connection.execute(query.where(named, ledger.c.outcome == "waiting")).all()
    wanted = {event.id for event in waiting}
    texts = _texts(connection, wanted) if wanted else {}
    when = time_text(now())
    rows = [
        (event.seq, "pending", None, found.content_hash, found.text)
        if event.content_hash in (None, found.content_hash)
        else (event.seq, "stale", when, event.content_hash, None)
        for event in waiting
        if (found := texts.get(event.id))
    ]
    bulk.update(connection, ledger, ("seq", "outcome", "settled_at", "content_hash", "text"), rows)
    return wanted.difference(texts)


def _texts(connection: Connection, ids: set[str]) -> dict[str, sa.Row[Any]]:
    """The stored document's text or, failing that, the last one that feedback brought."""
    content = ("id", "content_hash", "text")
    stored = sa.select(*documents.c[content]).where(
        bulk.among(connection, documents.c.id, ids), documents.c.text.is_not(None)
    )
    texts = {row.id: row for row in connection.execute(stored).all()}
    if missing := ids.difference(texts):
        last = sa.select(sa.func.max(ledger.c.seq)).group_by(ledger.c.id)
        last = last.where(bulk.among(connection, ledger.c.id, missing), ledger.c.text.is_not(None))
        chosen = bulk.among(connection, ledger.c.seq, connection.scalars(last).all())
        brought = connection.execute(sa.select(*ledger.c[content]).where(chosen)).all()
        texts |= {row.id: row for row in brought}
    return texts


def _row(event: Entry, erased: bool, when: str) -> tuple[Any, ...]:
    feedback = event.feedback
    end: tuple[str | None, ...]
    if erased:
        end = ("erased", when, None, None)
    elif feedback.retract:
        end = ("pending", None, None, None)
    elif feedback.text is None:
        end = ("waiting", None, feedback.content_hash, None)
    else:
        end = ("pending", None, content_hash(feedback.text), feedback.text)
    return (
        feedback.id,
        feedback.annotator,
        feedback.annotation,
        json_text(() if erased else feedback.labels),
        feedback.retract,
        time_text(event.at),
        event.offset,
        event.import_name,
        digest(feedback) if event.import_name and not erased else None,
        when,
        *end,
    )


def annotated_ids(connection: Connection, annotations: Collection[str]) -> Sequence[str]:
    """The documents that a labelling tool's annotations are about."""
    named = bulk.among(connection, ledger.c.annotation, annotations)
    return connection.scalars(sa.select(ledger.c.id).where(named, ledger.c.id.is_not(None))).all()
