"""Letting old data go, in transactions small enough that workers hardly wait.

Standing examples, ordering markers, the ledger's events and the served model never go.
"""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import takewhile

import sqlalchemy as sa
from sqlalchemy import Connection

from lmstreamd.store import bulk, models, results
from lmstreamd.store.activity import Traffic, minute_of
from lmstreamd.store.columns import now
from lmstreamd.store.database import Database, lock_documents
from lmstreamd.store.schema import (
    documents,
    lag_samples,
    ledger,
    model_versions,
    refused_records,
    samples,
    state,
    traffic,
)
from lmstreamd.store.state import begin_edit, lock_state, set_state

BATCH_ROWS = 1000
_LAG_DAYS = 30


def expire(
    database: Database,
    text_days: float | None,
    results_days: float | None,
    dead_letter_days: float | None,
    kept_models: int | None,
    stop: Callable[[], bool],
) -> dict[str, int]:
    def repeat(step: Callable[[Connection, datetime], int], days: float | None) -> int:
        total = 0
        while days is not None and not stop():
            if not (done := database.write(step, now() - timedelta(days=days))):
                break
            total += done
        return total

    dropped = 0
    while kept_models is not None and not stop() and database.write(_model, kept_models):
        dropped += 1
    repeat(_merge_traffic, 1)
    repeat(_lag, _LAG_DAYS)
    return {
        "results": repeat(_results, results_days),
        "texts": repeat(_document_texts, text_days) + repeat(_ledger_texts, text_days),
        "dead_letters": repeat(_dead_letters, dead_letter_days),
        "models": dropped,
    }


def _next_documents(connection: Connection, cursor: str, before: datetime) -> Sequence[str]:
    """The next batch that arrived before a time. The cursor spares each run the earlier ones."""
    lock_state(connection)
    after = connection.scalar(sa.select(state.c[cursor]))
    query = sa.select(*documents.c["seq", "id", "classified_at"]).where(documents.c.seq > after)
    oldest = query.order_by(documents.c.seq).limit(BATCH_ROWS)
    if not any(row.classified_at < before for row in connection.execute(oldest.limit(1)).all()):
        return []
    lock_documents(connection, alone=True)
    rows = list(takewhile(lambda row: row.classified_at < before, connection.execute(oldest).all()))
    if rows:
        set_state(connection, **{cursor: rows[-1].seq})
    ids = [row.id for row in rows]
    bulk.remove(connection, samples.c.id, ids)
    return ids


def _results(connection: Connection, before: datetime) -> int:
    ids = _next_documents(connection, "results_expired_until", before)
    results.blank(connection, ids)
    return len(ids)


def _document_texts(connection: Connection, before: datetime) -> int:
    ids = _next_documents(connection, "text_expired_until", before)
    chosen = bulk.among(connection, documents.c.id, ids)
    connection.execute(documents.update().where(chosen).values(text=None))
    return len(ids)


def _ledger_texts(connection: Connection, before: datetime) -> int:
    due = sa.select(ledger.c.seq).where(ledger.c.spare_since < before).limit(BATCH_ROWS)
    if connection.scalar(due.limit(1)) is None:
        return 0
    # After an undo, a fold under way may be about to need one of these again.
    begin_edit(connection)
    rows = [(seq, None, None) for seq in connection.scalars(due).all()]
    bulk.update(connection, ledger, ("seq", "text", "spare_since"), rows)
    return len(rows)


def _dead_letters(connection: Connection, before: datetime) -> int:
    due = sa.select(refused_records.c.seq).where(refused_records.c.received_at < before)
    numbers = connection.scalars(due.limit(BATCH_ROWS)).all()
    bulk.remove(connection, refused_records.c.seq, numbers)
    return len(numbers)


def _model(connection: Connection, kept: int) -> bool:
    current = lock_state(connection).current_version
    version = model_versions.c.version
    older = connection.scalars(sa.select(version).order_by(version.desc()).offset(max(kept, 1)))
    due = [number for number in older if number != current][-1:]
    models.drop(connection, due)
    return bool(due)


def _lag(connection: Connection, before: datetime) -> int:
    old = lag_samples.c.minute < minute_of(before)
    return connection.execute(lag_samples.delete().where(old)).rowcount


def _merge_traffic(connection: Connection, before: datetime) -> int:
    """Merge the minutes of one old hour into its first."""
    minute = traffic.c.minute
    loose = sa.and_(minute % 60 != 0, minute < minute_of(before) // 60 * 60)
    if (first := connection.scalar(sa.select(sa.func.min(minute)).where(loose))) is None:
        return 0
    hour = first // 60 * 60
    taking = traffic.delete().where(minute.between(hour + 1, hour + 59)).returning(*traffic.c)
    rows = connection.execute(taking).all()
    merged = Traffic()
    for row in rows:
        merged.add(hour, row.label, row.documents, row.probability_sum)
    merged.write(connection)
    return len(rows)
