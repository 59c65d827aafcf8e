"""What the learner reads to plan a fold, and the one transaction that carries it out."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from lmstream.counts import Counts
from lmstreamd.store import bulk, counts, results, schema
from lmstreamd.store.activity import add_accuracy
from lmstreamd.store.columns import json_text, now, time_text
from lmstreamd.store.database import Database, lock_documents, size_of
from lmstreamd.store.examples import Standing, standing_examples
from lmstreamd.store.ledger import PENDING, WAITING, annotated_ids
from lmstreamd.store.schema import ledger, refolds, samples
from lmstreamd.store.state import Lease, State, check_lease, fence

_BATCH_EVENTS = 20_000
_EVENT_CHARACTERS = 100  # what an event costs besides its text
_TYPICAL_CHARACTERS = 2000  # stands in for a text that is to be taken out


class Event(Struct, gc=False):
    """A ledger row without its text."""

    seq: int
    id: str
    annotator: str
    annotation: str | None
    labels: list[str]
    retract: bool
    at: datetime
    record_offset: int
    digest: str
    received_at: datetime
    outcome: str
    spare_since: datetime | None
    content_hash: str | None
    has_text: bool


class Backlog(Struct):
    """Some documents whose labels may have changed, and all that bears on them."""

    state: State
    histories: dict[str, list[Event]]
    """Each document's events, in order of arrival."""
    deletions: list[int]
    """Pending events that delete an annotation by name alone."""
    refolds: list[int]
    deleted_annotations: set[str]
    examples: dict[str, Standing]
    aliases: dict[str, str | None]
    classes: set[str]
    sampled: set[str]
    full: bool
    """Whether more work was left for the next fold."""


class Judgement(Struct, frozen=True):
    """What the served model said of a document before it learnt the label."""

    predicted: list[str]
    correct: bool
    sampled: bool


class Fold(Struct):
    outcomes: dict[int, str] = {}
    judgements: dict[int, Judgement] = {}
    spare: dict[int, bool] = {}
    """Events whose text has stopped, or started again, being needed."""
    erased: list[int] = []
    aliases: dict[str, str] = {}
    examples: dict[str, Standing | None] = {}
    """Only those that change. None removes one."""

    @property
    def calls_for_model(self) -> bool:
        return bool(self.examples or self.erased)


class Folding:
    def __init__(self, database: Database) -> None:
        self._database = database

    def backlog(self, lease: Lease, characters: int) -> Backlog | None:
        """The oldest work, up to about this much text."""
        with self._database.read() as connection:
            return _backlog(connection, check_lease(connection, lease), characters)

    def commit(
        self, lease: Lease, backlog: Backlog, fold: Fold, delta: Counts, spellings: Sequence[str]
    ) -> None:
        """All or nothing. Raises FencedError if the backlog is no longer what it was."""
        seen = backlog.state
        revision = seen.revision + fold.calls_for_model

        def commit(connection: Connection) -> None:
            check_lease(connection, lease)
            if fold.examples:
                counts.add(connection, seen.generation, delta, spellings)
            _write_examples(connection, backlog, fold)
            _write_outcomes(connection, backlog, fold)
            fence(
                connection,
                lease,
                seen,
                revision=revision,
                examples=seen.examples + delta.documents,
                erased_revision=revision if fold.erased else seen.erased_revision,
            )
            if fold.examples:
                lock_documents(connection, alone=True)
                changed = bulk.among(connection, schema.documents.c.id, fold.examples)
                rows = results.stored(connection, changed)
                results.revise(connection, [(row, results.prediction(row)) for row in rows])

        self._database.write(commit)

    def expire_waiting(self, before: datetime) -> None:
        """Give up on events whose document has not come since `before`."""
        oldest = sa.select(ledger.c.received_at).where(WAITING).order_by(ledger.c.seq).limit(1)
        with self._database.read() as connection:
            since = connection.scalar(oldest)
        if since and since < before:
            overdue = ledger.update().where(WAITING, ledger.c.received_at < before)
            overdue = overdue.values(outcome="expired", settled_at=now())
            self._database.write(lambda connection: connection.execute(overdue))

    def marks(self) -> tuple[int, int]:
        """The last event and the last refold so far."""
        with self._database.read() as connection:
            event, refold = (
                connection.scalar(sa.select(sa.func.max(table.c.seq))) or 0
                for table in (ledger, refolds)
            )
        return event, refold

    def outstanding(self, marks: tuple[int, int]) -> int:
        """How much of the work up to `marks` is yet to be folded."""
        count = sa.select(sa.func.count())
        queries = (
            count.where(PENDING, ledger.c.seq <= marks[0]),
            count.where(refolds.c.seq <= marks[1]),
        )
        with self._database.read() as connection:
            return sum(connection.execute(query).scalar_one() for query in queries)

    def is_refolding(self) -> bool:
        with self._database.read() as connection:
            return connection.scalar(sa.select(sa.func.min(refolds.c.seq))) is not None


def _oldest(connection: Connection, room: int) -> tuple[list[sa.Row[*tuple[Any, ...]]], bool]:
    """The pending events that fit, and whether there may be more."""
    size = sa.func.coalesce(size_of(connection, ledger.c.text), _TYPICAL_CHARACTERS).label("size")
    query = sa.select(*ledger.c["seq", "id", "annotation"], size).where(PENDING)
    taken = []
    with connection.execute(query.order_by(ledger.c.seq).limit(_BATCH_EVENTS)) as rows:
        for row in rows:
            taken.append(row)
            room -= row.size + _EVENT_CHARACTERS
            if room <= 0:
                break
    return taken, room <= 0 or len(taken) == _BATCH_EVENTS


def _backlog(connection: Connection, state: State, characters: int) -> Backlog | None:
    due = sa.select(refolds).order_by(refolds.c.seq).limit(characters // _TYPICAL_CHARACTERS + 1)
    again = connection.execute(due).all()
    pending, full = _oldest(connection, characters)
    if not again and not pending:
        return None
    ids = {row.id for row in (*again, *pending) if row.id is not None}
    deletions = {row.seq: row.annotation for row in pending if row.id is None}
    if deletions:
        ids.update(annotated_ids(connection, deletions.values()))

    histories = _histories(connection, ids)
    annotations = {event.annotation for events in histories.values() for event in events} - {None}
    deleted = sa.select(ledger.c.annotation).where(
        bulk.among(connection, ledger.c.annotation, annotations),
        ledger.c.id.is_(None),
        ledger.c.outcome != "undone",
    )
    classes = sa.select(schema.class_counts.c.name).filter_by(generation=state.generation)
    drawn = sa.select(samples.c.id).where(bulk.among(connection, samples.c.id, ids))
    return Backlog(
        state,
        histories,
        list(deletions),
        [row.seq for row in again],
        set(connection.scalars(deleted)) if annotations else set(),
        standing_examples(connection, ids),
        {row.identity: row.name for row in connection.execute(sa.select(schema.aliases)).all()},
        set(connection.scalars(classes).all()),
        set(connection.scalars(drawn)),
        full,
    )


def _histories(connection: Connection, ids: Collection[str]) -> dict[str, list[Event]]:
    columns = [*ledger.c[Event.__struct_fields__[:-1]], ledger.c.text.is_not(None)]
    query = sa.select(*columns)
    rows = connection.execute(query.where(bulk.among(connection, ledger.c.id, ids))).all()
    histories = defaultdict(list)
    for event in sorted((Event(*row) for row in rows), key=lambda event: event.seq):
        histories[event.id].append(event)
    return histories


def _write_examples(connection: Connection, backlog: Backlog, fold: Fold) -> None:
    table = schema.examples
    gone = [backlog.examples[id].event for id in fold.examples if id in backlog.examples]
    bulk.remove(connection, table.c.event, gone)
    rows = [(new.event, id, json_text(new.labels)) for id, new in fold.examples.items() if new]
    bulk.insert(connection, table, ("event", "id", "labels"), rows)
    bulk.insert(connection, schema.aliases, ("identity", "name"), fold.aliases.items())
    bulk.remove(connection, samples.c.id, backlog.sampled.intersection(fold.examples))


def _write_outcomes(connection: Connection, backlog: Backlog, fold: Fold) -> None:
    when = time_text(now())
    rows: list[tuple[Any, ...]] = []
    for seq, outcome in (dict.fromkeys(backlog.deletions, "applied") | fold.outcomes).items():
        if said := fold.judgements.get(seq):
            rows.append((seq, outcome, when, json_text(said.predicted), said.correct, said.sampled))
        else:
            rows.append((seq, outcome, when, None, None, None))
    names = ("seq", "outcome", "settled_at", "predicted", "correct", "sampled")
    bulk.update(connection, ledger, names, rows)
    spare = [(seq, when if is_spare else None) for seq, is_spare in fold.spare.items()]
    bulk.update(connection, ledger, ("seq", "spare_since"), spare)
    scrubbed = [(seq, None, None, None) for seq in fold.erased]
    bulk.update(connection, ledger, ("seq", "text", "content_hash", "spare_since"), scrubbed)
    bulk.remove(connection, refolds.c.seq, backlog.refolds)
    add_accuracy(connection, [(said.correct, said.sampled) for said in fold.judgements.values()])
