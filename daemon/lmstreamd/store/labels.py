"""Looking after the labels of a running system: listing, undoing, renaming and erasing.

An edit only changes the ledger or the aliases, and queues the documents that it bears on. The
learner then folds them like any feedback, so the counts stay exact.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from lmstream.labels import clean, identity
from lmstreamd.store import bulk, dead_letters, results
from lmstreamd.store.columns import json_text, now
from lmstreamd.store.database import Database, lock_documents
from lmstreamd.store.errors import NotFoundError, StoreError
from lmstreamd.store.ledger import annotated_ids
from lmstreamd.store.schema import (
    aliases,
    class_counts,
    documents,
    examples,
    ledger,
    refolds,
    samples,
    state,
)
from lmstreamd.store.state import begin_edit


class Selection(Struct, frozen=True, kw_only=True):
    """The events that meet every condition given. Times are those of arrival."""

    events: Collection[int] | None = None
    id: str | None = None
    annotator: str | None = None
    import_name: str | None = None
    outcome: str | None = None
    since: datetime | None = None
    until: datetime | None = None


class EventInfo(Struct, frozen=True):
    event: int
    id: str | None
    annotator: str
    labels: list[str]
    retract: bool
    at: datetime
    received_at: datetime
    outcome: str
    import_name: str | None


class ClassInfo(Struct, frozen=True):
    name: str
    documents: int
    tokens: int
    scaling_factor: float | None


class Erasure(Struct, frozen=True):
    """What was found of an erased id."""

    document: bool
    events: int
    dead_letters: int


class Labels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def events(self, selection: Selection, limit: int | None = None) -> list[EventInfo]:
        """Newest first."""
        query = sa.select(ledger.c.seq, *ledger.c[EventInfo.__struct_fields__[1:]])
        query = query.order_by(ledger.c.seq.desc()).limit(limit)
        with self._database.read() as connection:
            rows = connection.execute(query.where(*_conditions(connection, selection)))
            return [EventInfo(*row) for row in rows]

    def outcomes(self, selection: Selection) -> dict[str, int]:
        """How many events have each outcome."""
        query = sa.select(ledger.c.outcome, sa.func.count()).group_by(ledger.c.outcome)
        with self._database.read() as connection:
            rows = connection.execute(query.where(*_conditions(connection, selection)))
            return dict(rows.all())

    def standing(self, selection: Selection) -> Iterator[dict[str, Any]]:
        """The examples that stem from these events, oldest first, as feedback messages."""
        query = sa.select(examples.c.id, examples.c.labels, *ledger.c["annotator", "at", "text"])
        query = query.join(ledger, ledger.c.seq == examples.c.event).order_by(examples.c.event)
        with self._database.read() as connection:
            query = query.where(*_conditions(connection, selection))
            yield from map(
                dict, connection.execute(query.execution_options(yield_per=500)).mappings()
            )

    def classes(self) -> list[ClassInfo]:
        with self._database.read() as connection:
            return read_classes(connection)

    def undo(self, selection: Selection) -> int:
        """Void events as if they had never come, so that earlier votes stand again."""

        def undo(connection: Connection) -> int:
            begin_edit(connection)
            chosen = _conditions(connection, selection)
            undoing = ledger.update().values(outcome="undone", settled_at=now())
            undoing = undoing.where(*chosen, ledger.c.outcome.not_in(["undone", "erased"]))
            rows = connection.execute(undoing.returning(ledger.c.id, ledger.c.annotation)).all()
            revived = annotated_ids(connection, [x.annotation for x in rows if x.id is None])
            _refold(connection, {row.id for row in rows if row.id is not None}.union(revived))
            return len(rows)

        return self._database.write(undo)

    def rename(self, old: str, new: str) -> list[str]:
        """Like `merge` and `retire`, it gives the stored names of the classes that go."""
        return self._database.write(_redirect, [old], clean(new), merge=False)

    def merge(self, sources: Sequence[str], target: str) -> list[str]:
        return self._database.write(_redirect, sources, clean(target), merge=True)

    def retire(self, name: str) -> list[str]:
        return self._database.write(_redirect, [name], None, merge=False)

    def restore(self, label: str) -> None:
        """Stop treating a label as retired, or as another name of some class."""

        def restore(connection: Connection) -> None:
            begin_edit(connection)
            key = identity(label)
            alias = connection.execute(sa.select(aliases).filter_by(identity=key)).first()
            if alias is None or (alias.name and identity(alias.name) == key):
                raise NotFoundError(f"{label!r} has not been retired, merged or renamed")
            connection.execute(aliases.update().filter_by(identity=key).values(name=clean(label)))
            votes = sa.select(ledger.c.id, ledger.c.labels).where(ledger.c.id.is_not(None))
            rows = connection.execute(votes.execution_options(yield_per=5000))
            _refold(connection, {id for id, labels in rows if key in map(identity, labels)})

        self._database.write(restore)

    def class_of(self, label: str) -> str | None:
        """The class that a label stands for, if it is known and not retired."""
        with self._database.read() as connection:
            return _class_of(connection, label)

    def erase(self, id: str) -> Erasure:
        """Scrub a document and refuse its id for good.

        The ledger's copies of the text go with the next fold, which needs them to unlearn it.
        """
        letters = self._database.write(dead_letters.scrub, id)

        def erase(connection: Connection) -> Erasure:
            begin_edit(connection)
            lock_documents(connection, alone=True)
            found = connection.execute(sa.select(documents.c.source).filter_by(id=id)).first()
            if found is None:
                marker = {"id": id, "record_time": 0, "classified_at": now()}
                connection.execute(documents.insert().values(marker))
            results.blank(connection, [id], erased=True, record_key=None)
            results.announce(connection, [id])
            bulk.remove(connection, samples.c.id, [id])
            scrubbing = ledger.update().values(
                outcome="erased", settled_at=now(), labels=[], predicted=None, import_digest=None
            )
            events = connection.execute(scrubbing.filter_by(id=id)).rowcount
            _refold(connection, [id] if events else [])
            return Erasure(bool(found and found.source), events, letters)

        return self._database.write(erase)


def _conditions(connection: Connection, selection: Selection) -> list[sa.ColumnElement[bool]]:
    conditions = [
        ledger.c[name] == value
        for name in ("id", "annotator", "import_name", "outcome")
        if (value := getattr(selection, name)) is not None
    ]
    if selection.events is not None:
        conditions.append(bulk.among(connection, ledger.c.seq, selection.events))
    if selection.since:
        conditions.append(ledger.c.received_at >= selection.since)
    if selection.until:
        conditions.append(ledger.c.received_at < selection.until)
    return conditions


def read_classes(connection: Connection) -> list[ClassInfo]:
    query = sa.select(*class_counts.c[ClassInfo.__struct_fields__])
    query = query.join(state, state.c.generation == class_counts.c.generation)
    return sorted((ClassInfo(*row) for row in connection.execute(query)), key=lambda x: x.name)


def _class_of(connection: Connection, label: str) -> str | None:
    name: str | None = connection.scalar(
        sa.select(aliases.c.name).filter_by(identity=identity(label))
    )
    return name


def _redirect(
    connection: Connection, sources: Sequence[str], target: str | None, *, merge: bool
) -> list[str]:
    """Make every label of the source classes stand for `target` from now on, and in the past."""
    begin_edit(connection)
    names = []
    for source in sources:
        if (name := _class_of(connection, source)) is None:
            raise NotFoundError(f"there is no class {source!r}: see `lmstream classes list`")
        names.append(name)
    if target is not None:
        taken = _class_of(connection, target)
        if taken and taken not in names:
            if merge:
                target = taken
            elif any(each.name == taken for each in read_classes(connection)):
                raise StoreError(f"{target!r} is already the class {taken!r}: merge them instead")
            else:
                names.append(taken)
        bulk.remove(connection, aliases.c.identity, [identity(target)])
        connection.execute(aliases.insert().values(identity=identity(target), name=target))
    names = [name for name in dict.fromkeys(names) if name != target]
    connection.execute(aliases.update().where(aliases.c.name.in_(names)).values(name=target))
    listed = sa.type_coerce(examples.c.labels, sa.Text)
    for name in names:
        holders = sa.select(examples.c.id).where(listed.contains(json_text(name), autoescape=True))
        connection.execute(refolds.insert().from_select(["id"], holders))
    return names


def _refold(connection: Connection, ids: Iterable[str]) -> None:
    bulk.insert(connection, refolds, ["id"], zip(ids))
