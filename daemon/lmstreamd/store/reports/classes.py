"""The classes, their telling terms and their doubtful examples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec.structs import astuple

from lmstreamd.store import Store
from lmstreamd.store.bulk import among
from lmstreamd.store.reports.results import EXCERPT_CHARACTERS
from lmstreamd.store.schema import (
    examples,
    ledger,
    model_versions,
    state,
    term_counts,
)

_GENERATION = sa.select(state.c.generation).scalar_subquery()
_IS_CURRENT = model_versions.c.version == sa.select(state.c.current_version).scalar_subquery()


class Class(NamedTuple):
    name: str
    documents: int
    tokens: int
    scaling_factor: float | None
    precision: float | None
    recall: float | None


class Doubt(NamedTuple):
    id: str
    labels: list[str]
    predicted: str
    probability: float
    excerpt: str


def names(store: Store) -> list[str]:
    return sorted((info.name for info in store.labels.classes()), key=str.casefold)


def every(store: Store) -> list[Class]:
    """Sizes as they are now, and held-out quality as the current model measured it."""
    with store.database.read() as connection:
        measured = _of_current_model(connection, model_versions.c.report["classes"]) or {}
    return [
        Class._make((*astuple(info), *map(measured.get(info.name, {}).get, Class._fields[-2:])))
        for info in store.labels.classes()
    ]


def telling_terms(store: Store, classes: Sequence[str], limit: int) -> dict[str, list[str]]:
    """The n-grams that most set each class apart, best first."""
    with store.database.read() as connection:
        telling = _of_current_model(connection, model_versions.c.telling_terms) or {}
        keys = {name: telling.get(name, [])[:limit] for name in classes}
        wanted = [key for of_class in keys.values() for key in of_class]
        spelt = sa.select(term_counts.c.term, term_counts.c.text).where(
            term_counts.c.generation == _GENERATION, among(connection, term_counts.c.term, wanted)
        )
        texts = {row.term: row.text for row in connection.execute(spelt)}
    return {name: [texts[key] for key in keys[name] if texts.get(key)] for name in classes}


def doubts(store: Store, limit: int, label: str | None = None) -> list[Doubt]:
    """Examples likeliest to be mislabelled, less those corrected or withdrawn since."""
    with store.database.read() as connection:
        listed = _of_current_model(connection, model_versions.c.doubts) or []
        wanted = {d["id"]: d for d in listed if label is None or label in d["labels"]}
        excerpt = sa.func.substr(ledger.c.text, 1, EXCERPT_CHARACTERS).label("excerpt")
        query = (
            sa.select(examples.c.id, examples.c.labels, excerpt)
            .join(ledger, ledger.c.seq == examples.c.event)
            .where(among(connection, examples.c.id, list(wanted)))
        )
        standing = {row.id: row for row in connection.execute(query)}
    return [
        Doubt(id, doubt["labels"], doubt["predicted"], doubt["probability"], standing[id].excerpt)
        for id, doubt in wanted.items()
        if id in standing and set(standing[id].labels) == set(doubt["labels"])
    ][:limit]


def _of_current_model(connection: sa.Connection, column: sa.ColumnElement[Any]) -> Any:
    return connection.scalar(sa.select(column).where(_IS_CURRENT))
