"""Importing files of labels so that importing them again changes nothing."""

import secrets
import tempfile
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, msgpack
from sqlalchemy import Connection

from lmstreamd.messages import Feedback
from lmstreamd.store import bulk, ledger
from lmstreamd.store.columns import now
from lmstreamd.store.database import Database, lock_documents
from lmstreamd.store.schema import ledger as events

_BATCH_LINES = 2000
_BATCH_CHARACTERS = 4_000_000


class Imported(Struct):
    name: str
    """What `feedback undo --import` takes."""
    added: int = 0
    unchanged: int = 0
    """Lines that equal the last one imported for their id and annotator."""
    overridden: int = 0
    """Lines that give way to a later one for the same id and annotator."""


def run(
    database: Database, lines: Iterable[Feedback], progress: Callable[[float], object]
) -> Imported:
    """Nothing is written until every line has been read, so an unreadable file leaves no trace."""
    started = now()
    imported = Imported(f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
    last: dict[object, tuple[datetime, int, int]] = {}
    with tempfile.TemporaryFile() as spool:
        for number, feedback in enumerate(lines):
            place = (feedback.at or started, number, spool.tell())
            voter = _voter(feedback)
            imported.overridden += voter in last
            last[voter] = max(place, last.get(voter, place))
            packed = msgpack.encode(feedback)
            spool.write(len(packed).to_bytes(8) + packed)

        def final_entries() -> Iterator[ledger.Entry]:
            for at, number, start in sorted(last.values(), key=lambda place: place[1]):
                spool.seek(start)
                feedback = msgpack.decode(spool.read(int.from_bytes(spool.read(8))), type=Feedback)
                yield ledger.Entry(feedback, at, number, imported.name, imported.name)

        for batch in _batches(final_entries()):
            added, waiting = database.write(_append_changed, batch)
            ledger.settle_race(database, waiting)
            imported.added += added
            imported.unchanged += len(batch) - added
            progress((imported.added + imported.unchanged) / len(last))
    return imported


def _voter(vote: Feedback | sa.Row[Any]) -> object:
    return (vote.id, vote.annotator, vote.annotation)


def _batches(entries: Iterable[ledger.Entry]) -> Iterator[list[ledger.Entry]]:
    batch, size = [], 0
    for entry in entries:
        batch.append(entry)
        size += len(entry.feedback.text or "")
        if len(batch) >= _BATCH_LINES or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _append_changed(connection: Connection, batch: list[ledger.Entry]) -> tuple[int, set[str]]:
    lock_documents(connection, alone=False)
    earlier = sa.select(*events.c["id", "annotator", "annotation", "import_digest"]).where(
        bulk.among(connection, events.c.id, ledger.ids_of(batch)),
        events.c.import_digest.is_not(None),
        events.c.outcome.not_in(["undone", "expired", "refused"]),
    )
    rows = connection.execute(earlier.order_by(events.c.seq)).all()
    last = {_voter(row): row.import_digest for row in rows}
    changed = [x for x in batch if last.get(_voter(x.feedback)) != ledger.digest(x.feedback)]
    return len(changed), ledger.append(connection, changed, now())
