"""The review queue: the least certain documents, and a share drawn at random.

The random ones measure accuracy without bias. So each is remembered, and is offered again until
somebody labels it.
"""

import random
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from lmstreamd.store import bulk
from lmstreamd.store.database import Database
from lmstreamd.store.ledger import PENDING
from lmstreamd.store.results import certainty
from lmstreamd.store.schema import HUMAN, UNSCORED, documents, ledger, samples, state

_CANDIDATES = 1000
"""How many of a band's newest documents are compared, beyond those that are wanted."""
_DRAWS = 5

_REVIEWABLE = sa.and_(
    documents.c.source == "model",
    documents.c.text.is_not(None),
    documents.c.reason.is_distinct_from("empty"),
)


class ReviewItem(Struct, frozen=True):
    id: str
    text: str
    url: str | None
    title: str | None
    content_hash: str
    labels: list[str]
    probabilities: dict[str, float]
    model_version: int | None
    sampled: bool


class Review:
    def __init__(self, database: Database) -> None:
        self._database = database

    def queue(
        self, limit: int = 20, random_share: float = 0.2, label: str | None = None
    ) -> list[ReviewItem]:
        """Least certain first, with the random ones spread among them.

        A queue for one `label` has none: they would be no fair sample.
        """
        wanted = 0 if label else round(limit * random_share)
        with self._database.read() as connection:
            kept = _outstanding(connection)
            drawn = _draw(connection, wanted - len(kept), set(kept))
            sampled = (kept + drawn)[:wanted]
            unsure = _least_certain(connection, limit - len(sampled), label, set(sampled))
            ids = _spread(unsure, sampled)
            query = sa.select(*documents.c[ReviewItem.__struct_fields__[:-1]])
            rows = connection.execute(query.where(bulk.among(connection, documents.c.id, ids)))
            chance = {*kept, *drawn}
            items = {x.id: ReviewItem(**x._asdict(), sampled=x.id in chance) for x in rows}
        if drawn:
            self._database.write(bulk.insert, samples, ["id"], list(zip(drawn)))
        return [items[id] for id in ids]


def _unanswered(connection: Connection, ids: Sequence[str]) -> list[str]:
    query = sa.select(ledger.c.id).where(bulk.among(connection, ledger.c.id, ids), PENDING)
    answered = set(connection.scalars(query))
    return [id for id in dict.fromkeys(ids) if id not in answered]


def _outstanding(connection: Connection) -> list[str]:
    ids = connection.scalars(sa.select(samples.c.id).order_by(samples.c.seq)).all()
    query = sa.select(documents.c.id).where(bulk.among(connection, documents.c.id, ids))
    reviewable = set(connection.scalars(query.where(_REVIEWABLE)))
    return _unanswered(connection, [id for id in ids if id in reviewable])


def _draw(connection: Connection, wanted: int, taken: set[str]) -> list[str]:
    """Try row numbers at random and pass over the gaps, which keeps the draw uniform."""
    if wanted <= 0:
        return []
    expired = connection.execute(sa.select(state.c.text_expired_until)).scalar_one()
    first = sa.select(sa.func.min(documents.c.seq)).where(documents.c.seq > expired)
    last = sa.select(sa.func.max(documents.c.seq))
    numbers = range(connection.scalar(first) or 0, (connection.scalar(last) or 0) + 1)
    found: list[str] = []
    for attempt in range(1, _DRAWS + 1):
        tried = random.sample(numbers, min(wanted * 4**attempt, len(numbers), 20_000))
        query = sa.select(documents.c.id).where(bulk.among(connection, documents.c.seq, tried))
        ids = connection.scalars(query.where(_REVIEWABLE)).all()
        found = _unanswered(connection, [id for id in ids if id not in taken])
        if len(found) >= wanted or len(tried) == len(numbers):
            break
    return random.sample(found, min(wanted, len(found)))


def _least_certain(
    connection: Connection, wanted: int, label: str | None, taken: set[str]
) -> list[str]:
    columns = documents.c["id", "labels", "probabilities", "reason"]
    query = sa.select(*columns, _REVIEWABLE.label("reviewable"))
    query = query.limit(wanted + len(taken) + _CANDIDATES)
    ids: list[str] = []
    for band in range(UNSCORED, HUMAN):
        if len(ids) >= wanted:
            break
        if label:
            own = bulk.along_index(query, documents.c.label, label).where(documents.c.band == band)
        else:
            own = bulk.along_index(query, documents.c.band, band)
        # Filtering in SQL would walk a whole band of empty or expired texts.
        newest = connection.execute(own.order_by(documents.c.classified_at.desc())).all()
        rows = sorted((row for row in newest if row.reviewable), key=_certainty)
        ids += _unanswered(connection, [row.id for row in rows if row.id not in taken])
    return ids[:wanted]


def _certainty(row: sa.Row[*tuple[Any, ...]]) -> float:
    return certainty(row.labels, row.probabilities, row.reason)


def _spread(unsure: list[str], sampled: list[str]) -> list[str]:
    places = {id: (n + 1) / len(ids) for ids in (unsure, sampled) for n, id in enumerate(ids)}
    return sorted(places, key=places.__getitem__)
