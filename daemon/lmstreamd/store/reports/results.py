"""Results, newest first, under a filter."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from lmstreamd.store import Store
from lmstreamd.store.bulk import along_index
from lmstreamd.store.schema import HUMAN, UNSCORED, documents, further_labels

EXCERPT_CHARACTERS = 160
_EXPORT_BATCH = 2000


@dataclass(frozen=True)
class Filter:
    label: str | None = None
    unlabelled: bool = False
    source: str | None = None
    tenths: range | None = None
    """Of the first label's probability: `range(5, 7)` is from 0.5 to below 0.7."""
    since: datetime | None = None
    until: datetime | None = None

    def bands(self) -> list[int]:
        bands = range(UNSCORED, HUMAN + 1) if self.tenths is None else self.tenths
        return [b for b in bands if self.source in (None, "human" if b == HUMAN else "model")]


class Cursor(NamedTuple):
    """A place in the order of results."""

    classified_at: datetime
    seq: int


class Row(NamedTuple):
    seq: int
    id: str
    url: str | None
    title: str | None
    labels: list[str]
    probability: float | None
    source: str
    predicted_label: str | None
    reason: str | None
    model_version: int | None
    classified_at: datetime
    excerpt: str | None

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.classified_at, self.seq)


def newest(
    store: Store, wanted: Filter, limit: int, after: Cursor | None = None, excerpts: bool = True
) -> list[Row]:
    """Each band is one short walk along an index, so a filter that matches little reads little."""
    tables = [documents] if wanted.label is None else [documents, further_labels]
    walks = [
        _walk(table, band, wanted, after).limit(limit).subquery().select()
        for table in tables
        for band in wanted.bands()
    ]
    if not walks:
        return []
    found = sa.union_all(*walks).subquery()
    page = sa.select(found.c.seq).order_by(found.c.classified_at.desc(), found.c.seq.desc())
    excerpt = sa.func.substr(documents.c.text, 1, EXCERPT_CHARACTERS) if excerpts else sa.null()
    query = (
        sa.select(*(documents.c[name] for name in Row._fields[:-1]), excerpt)
        .where(documents.c.seq.in_(page.limit(limit)))
        .order_by(documents.c.classified_at.desc(), documents.c.seq.desc())
    )
    with store.database.read() as connection:
        return [Row._make(row) for row in connection.execute(query)]


def every(store: Store, wanted: Filter) -> Iterator[list[Row]]:
    """In batches, with no transaction open between them: the reader may be slow."""
    after = None
    while rows := newest(store, wanted, _EXPORT_BATCH, after, excerpts=False):
        yield rows
        after = rows[-1].cursor


def _walk(table: sa.Table, band: int, wanted: Filter, after: Cursor | None) -> sa.Select[Any, Any]:
    time, seq = table.c.classified_at, documents.c.seq
    query = sa.select(seq, time)
    if table is further_labels:
        query = query.select_from(table.join(documents, documents.c.id == table.c.id))
    if wanted.label is not None:
        query = along_index(query, table.c.label, wanted.label).where(table.c.band == band)
    elif not wanted.unlabelled:
        query = along_index(query, table.c.band, band)
    if wanted.unlabelled:
        query = query.where(table.c.label.is_(None), table.c.band == band)
        query = query.order_by(table.c.label.desc())
    if wanted.since is not None:
        query = query.where(time >= wanted.since)
    # One upper bound only, as SQLite would start its walk from whichever came first.
    if after is not None:
        query = query.where(
            time <= after.classified_at, (time < after.classified_at) | (seq < after.seq)
        )
    elif wanted.until is not None:
        query = query.where(time < wanted.until)
    return query.order_by(time.desc(), seq.desc())
