"""Stored documents: reading their results, and scoring them again."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from lmstreamd.messages import Document, Result
from lmstreamd.store import bulk, results
from lmstreamd.store.activity import Traffic, minute_of
from lmstreamd.store.batch import Current
from lmstreamd.store.database import Database, lock_documents, size_of
from lmstreamd.store.schema import AWAITS_MODEL, HUMAN, documents, further_labels, state
from lmstreamd.store.state import read_state, set_state

BATCH_DOCUMENTS = 1000
_BATCH_CHARACTERS = 16_000_000


class Rescoring(Struct, frozen=True):
    """Documents to score again, by row number."""

    documents: dict[int, Document]
    span: tuple[int, int] | None = None
    """The stretch of a reclassification that they make up, if they are part of one."""


class Documents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self, ids: Collection[str]) -> Current:
        with self._database.read() as connection:
            return results.current(connection, ids)

    def request_rescoring(self) -> None:
        """Start a reclassification of all that is stored now."""
        last = sa.select(sa.func.coalesce(sa.func.max(documents.c.seq), 0)).scalar_subquery()
        self._database.write(set_state, rescore_after=0, rescore_until=last)

    def cancel_rescoring(self) -> None:
        self._database.write(set_state, rescore_after=0, rescore_until=0)

    def to_rescore(self, version: int) -> Rescoring | None:
        """The next documents that wait for a first model, or else for a reclassification."""
        numbers = sa.select(documents.c.seq).order_by(documents.c.seq).limit(BATCH_DOCUMENTS)
        with self._database.read() as connection:
            if waiting := connection.scalars(numbers.where(sa.text(AWAITS_MODEL))).all():
                return Rescoring(_load(connection, waiting, version)[0])
            found = read_state(connection)
            after, until = found.rescore_after, found.rescore_until
            if after >= until:
                return None
            due = connection.scalars(numbers.where(documents.c.seq.between(after + 1, until))).all()
            loaded, last = _load(connection, due, version)
            return Rescoring(loaded, (after, last or until))

    def write_rescored(self, work: Rescoring, scored: Sequence[Result]) -> None:
        """Documents that were replaced or deleted meanwhile are left alone."""
        by_number = dict(zip(work.documents, scored, strict=True))

        def write(connection: Connection) -> None:
            if work.span:
                progress = state.update().where(state.c.rescore_after == work.span[0])
                connection.execute(progress.values(rescore_after=work.span[1]))
            lock_documents(connection, alone=True)
            rows = results.stored(connection, bulk.among(connection, documents.c.seq, by_number))
            results.revise(connection, [(row, by_number[row.seq]) for row in rows])
            traffic = Traffic()
            for row in rows:
                if row.reason == "no_model":
                    traffic.count(minute_of(row.classified_at), results.prediction(row), -1)
                    traffic.count(minute_of(row.classified_at), by_number[row.seq])
            traffic.write(connection)

        self._database.write(write)

    def relabel(self, old: str, new: str | None) -> int:
        """Rename a class in the results that the model gave, or drop it. Gives how many changed."""

        def relabel(connection: Connection) -> int:
            lock_documents(connection, alone=True)
            ids: list[str] = []
            for table in (documents, further_labels):
                query = sa.select(table.c.id).where(table.c.label == old, table.c.band < HUMAN)
                ids += connection.scalars(query.limit(BATCH_DOCUMENTS))
            rows = results.stored(connection, bulk.among(connection, documents.c.id, ids))
            revised = [(row, _renamed(results.prediction(row), old, new)) for row in rows]
            results.revise(connection, revised)
            return len(rows)

        total = 0
        while old != new and (changed := self._database.write(relabel)):
            total += changed
        return total


def _load(
    connection: Connection, numbers: Sequence[int], version: int
) -> tuple[dict[int, Document], int | None]:
    """Those that `version` has not scored, as many as fit a batch, and the last number covered."""
    wanted = sa.select(documents.c.seq, size_of(connection, documents.c.text)).where(
        bulk.among(connection, documents.c.seq, numbers),
        documents.c.text.is_not(None),
        documents.c.model_version.is_distinct_from(version),
    )
    chosen, size, last = [], 0, max(numbers, default=None)
    for number, length in connection.execute(wanted.order_by(documents.c.seq)).all():
        chosen.append(number)
        size += length
        if size > _BATCH_CHARACTERS:
            last = number
            break
    query = sa.select(*documents.c["seq", "id", "text", "content_hash"])
    rows = connection.execute(query.where(bulk.among(connection, documents.c.seq, chosen)))
    return {number: Document(*fields) for number, *fields in rows}, last


def _renamed(result: Result, old: str, new: str | None) -> Result:
    probabilities = dict(result.probabilities)
    if (moved := probabilities.pop(old, None)) is not None and new:
        probabilities[new] = min(probabilities.get(new, 0.0) + moved, 1.0)
    labels = dict.fromkeys(new if label == old else label for label in result.labels)
    return replace(
        result,
        labels=[label for label in labels if label],
        probabilities=dict(sorted(probabilities.items(), key=lambda item: -item[1])),
    )
