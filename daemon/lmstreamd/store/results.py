"""How a result is laid out in `documents`, read back and revised."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace
from sqlalchemy import Connection

from lmstreamd.messages import Result
from lmstreamd.store import bulk
from lmstreamd.store.batch import Current
from lmstreamd.store.columns import json_text, time_text
from lmstreamd.store.schema import (
    HUMAN,
    UNSCORED,
    documents,
    examples,
    further_labels,
    outbox,
    state,
)

COLUMNS = (
    *("source", "band", "label", "probability", "labels"),
    *("predicted_label", "predicted_labels", "probabilities", "reason", "model_version"),
)
CONTENT = ("content_hash", "url", "title", "metadata", "text")

_STORED = sa.select(
    *documents.c["seq", "id", "classified_at", "source", "labels", "predicted_labels"],
    *documents.c["probabilities", "reason", "model_version", "content_hash"],
)


def certainty(labels: Sequence[str], probabilities: dict[str, float], reason: str | None) -> float:
    """How sure the model is of its answer, which may be "none of the classes"."""
    if labels:
        return probabilities.get(labels[0], 0.0)
    likeliest = max(probabilities.values(), default=0.0)
    return likeliest if reason else 1 - likeliest


def standing(predicted: Result, human: list[str] | None) -> Result:
    """A person's label wins."""
    return predicted if human is None else replace(predicted, labels=human, source="human")


def lay_out(
    predicted: Result, human: list[str] | None, when: str, further: list[tuple[Any, ...]]
) -> tuple[Any, ...]:
    """The values of `COLUMNS`. Rows for `further_labels` are appended to `further`."""
    labels, probabilities, reason = predicted.labels, predicted.probabilities, predicted.reason
    top, listed = labels[0] if labels else None, json_text(labels)
    model = (top, listed, json_text(probabilities), reason, predicted.model_version)
    if human is not None:
        source, band, listed = "human", HUMAN, json_text(human)
        labels, probabilities, top = human, {}, human[0] if human else None
    elif reason == "no_model":
        source, band = "model", UNSCORED
    else:
        source, band = "model", min(int(10 * certainty(labels, probabilities, reason)), 9)
    if len(labels) > 1:
        further += [(predicted.id, x, probabilities.get(x), band, when) for x in labels[1:]]
    return (source, band, top, probabilities.get(top or ""), listed, *model)


def write_further(
    connection: Connection, replaced: Collection[str], rows: list[tuple[Any, ...]]
) -> None:
    bulk.remove(connection, further_labels.c.id, replaced)
    bulk.insert(connection, further_labels, further_labels.c.keys(), rows)


def human_labels(connection: Connection, ids: Collection[str]) -> dict[str, list[str]]:
    query = sa.select(examples.c.id, examples.c.labels)
    found = connection.execute(query.where(bulk.among(connection, examples.c.id, ids)))
    return {row.id: row.labels for row in found}


def stored(connection: Connection, *where: sa.ColumnElement[bool]) -> Sequence[sa.Row[Any]]:
    """Rows that `prediction` and `revise` take."""
    return connection.execute(_STORED.where(documents.c.source.is_not(None), *where)).all()


def prediction(row: sa.Row[Any]) -> Result:
    return Result(
        row.id,
        row.predicted_labels,
        row.probabilities,
        "model",
        row.reason,
        row.model_version,
        row.content_hash,
    )


def current(connection: Connection, ids: Collection[str]) -> Current:
    found: Current = dict.fromkeys(ids)
    for row in stored(connection, bulk.among(connection, documents.c.id, ids)):
        found[row.id] = standing(prediction(row), row.labels if row.source == "human" else None)
    return found


def revise(connection: Connection, revisions: Sequence[tuple[sa.Row[Any], Result]]) -> None:
    """Give stored rows new predictions and their standing labels. Hold the lock alone."""
    if not revisions:
        return
    ids = [row.id for row, _ in revisions]
    humans = human_labels(connection, ids)
    further: list[tuple[Any, ...]] = []
    rows = [
        (row.seq, *lay_out(predicted, humans.get(row.id), time_text(row.classified_at), further))
        for row, predicted in revisions
    ]
    bulk.update(connection, documents, ("seq", *COLUMNS), rows)
    write_further(connection, ids, further)
    announce(connection, ids)


def blank(connection: Connection, ids: Collection[str], **values: Any) -> None:
    """Leave nothing of these documents but their ordering markers."""
    cleared = {name: sa.null() for name in (*COLUMNS, *CONTENT)} | values
    chosen = bulk.among(connection, documents.c.id, ids)
    connection.execute(documents.update().where(chosen).values(cleared))
    write_further(connection, ids, [])


def announce(connection: Connection, ids: Iterable[str]) -> None:
    """Queue the documents for the results topic, if there is one."""
    if connection.scalar(sa.select(state.c.publishing)):
        bulk.insert(connection, outbox, ["id"], zip(ids))
