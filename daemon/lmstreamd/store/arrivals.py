"""Writing documents and tombstones as they arrive: the hot path."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from lmstreamd.store import bulk, results
from lmstreamd.store.batch import Current, Deleted, Position, Scored
from lmstreamd.store.columns import time_text
from lmstreamd.store.schema import documents

_MARK = ("record_key", "stream", "record_offset", "record_time")
_COLUMNS = ("id", *_MARK, "classified_at", *results.COLUMNS, *results.CONTENT)
_NOTHING = (None,) * (len(results.COLUMNS) + len(results.CONTENT))
_LONGEST_KEY = 400
_LATEST_TIME = 2**62


class _Mark(Struct, gc=False):
    """Which record last changed a document."""

    key: str | None
    stream: str | None
    offset: int | None
    time: int
    erased: bool | None = None


def write(
    connection: Connection, records: Sequence[Scored | Deleted], arrival: datetime
) -> tuple[Current, list[Scored]]:
    """Apply the records in order. Gives what then stands, and the documents that were new."""
    marks = _stored_marks(connection, records)
    stored_ids = set(marks)
    winners, touched = _decide(records, marks, int(arrival.timestamp() * 1e6))
    humans = results.human_labels(connection, winners)
    when = time_text(arrival)
    current: Current = {}
    rows, written = [], []
    further: list[tuple[Any, ...]] = []
    for id, record in winners.items():
        mark = marks[id]
        head = (id, mark.key, mark.stream, mark.offset, mark.time, when)
        if isinstance(record, Deleted):
            current[id] = None
            rows.append(head + _NOTHING)
            continue
        page, human = record.document, humans.get(id)
        content = (page.content_hash, page.url, page.title, page.metadata, page.text)
        rows.append(head + results.lay_out(record.result, human, when, further) + content)
        current[id] = results.standing(record.result, human)
        written.append(record)

    # If another writer has added one of these ids meanwhile, the insert fails and all is redone.
    replaced = stored_ids.intersection(winners)
    bulk.remove(connection, documents.c.id, replaced)
    bulk.insert(connection, documents, _COLUMNS, rows)
    results.write_further(connection, replaced, further)
    if unchanged := touched.difference(winners):
        current |= results.current(connection, unchanged)
    return current, written


def _stored_marks(connection: Connection, records: Sequence[Scored | Deleted]) -> dict[str, _Mark]:
    keys = [record.deletion.key for record in records if isinstance(record, Deleted)]
    ids = [record.document.id for record in records if isinstance(record, Scored)]
    conditions = [bulk.among(connection, documents.c.id, ids + keys)]
    if keys:
        conditions.append(bulk.among(connection, documents.c.record_key, [*map(_short, keys)]))
    query = sa.select(*documents.c[("id", *_MARK, "erased")]).with_for_update()
    return {
        id: _Mark(*mark)
        for condition in conditions
        for id, *mark in connection.execute(query.where(condition)).all()
    }


def _decide(
    records: Sequence[Scored | Deleted], marks: dict[str, _Mark], now: int
) -> tuple[dict[str, Scored | Deleted], set[str]]:
    """The record that wins for each id that changes, and all ids named. Updates `marks`."""
    winners: dict[str, Scored | Deleted] = {}
    touched = set()
    keyed = defaultdict(set)
    for id, mark in marks.items():
        if mark.key:
            keyed[mark.key].add(id)
    for record in records:
        if isinstance(record, Scored):
            id = record.document.id
            key = _short(record.key) if record.key and record.key != id else None
            targets = [(id, key)]
            if key:
                keyed[key].add(id)
        else:
            id, key = record.deletion.key, _short(record.deletion.key)
            # A tombstone from Kafka names a key. Any other deletion names an id.
            targets = [(x, key) for x in keyed[key] if record.position and marks[x].key == key]
            if not targets or (id in marks and marks[id].key is None):
                targets.append((id, None))
        for id, key in targets:
            touched.add(id)
            if newer := _advance(marks.get(id), key, record.position, now):
                marks[id], winners[id] = newer, record
    return winners, touched


def _advance(old: _Mark | None, key: str | None, at: Position | None, now: int) -> _Mark | None:
    """The mark that a record leaves, or None unless it is strictly newer than `old`.

    A mark keeps the latest timestamp seen. So no replay is later than it, but a record of a
    re-created topic is, however low its offset.
    """
    if old and old.erased:
        return None
    if at is None:
        return (
            _Mark(old.key, None, None, max(now, old.time)) if old else _Mark(key, None, None, now)
        )
    time = min(max(at.timestamp, 0) * 1000, _LATEST_TIME)
    new = _Mark(key, f"{at.topic}/{at.partition}", at.offset, time)
    if old is None or time > old.time:
        return new
    if old.stream == new.stream and old.offset is not None and at.offset > old.offset:
        new.time = old.time
        return new
    return None


def _short(key: str) -> str:
    """The key in a length that a B-tree takes."""
    return key if len(key) <= _LONGEST_KEY else sha256(key.encode()).hexdigest()
