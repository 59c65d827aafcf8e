"""The store at a glance. No figure needs a scan of the results."""

from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from lmstreamd.store import schema
from lmstreamd.store.ledger import PENDING, WAITING
from lmstreamd.store.state import read_state


class Status(Struct, frozen=True):
    model_version: int | None
    model_created_at: datetime | None
    pinned: bool
    rebuild_due: bool
    build_error: str | None
    learner: str | None
    examples: int
    classes: int
    pending_feedback: int
    waiting_feedback: int
    last_result_at: datetime | None
    outbox: int
    dead_letters: int
    reclassifying: float | None
    """The share done of a reclassification under way."""


def read_status(connection: Connection) -> Status:
    def count(table: sa.Table, *where: sa.ColumnElement[bool]) -> int:
        query = sa.select(sa.func.count()).select_from(table).where(*where)
        return connection.execute(query).scalar_one()

    state = read_state(connection)
    created = sa.select(schema.model_versions.c.created_at).filter_by(version=state.current_version)
    return Status(
        model_version=state.current_version,
        model_created_at=connection.scalar(created),
        pinned=state.pinned,
        rebuild_due=state.built_revision < state.revision,
        build_error=state.build_error,
        learner=state.holder,
        examples=state.examples,
        classes=count(schema.class_counts, schema.class_counts.c.generation == state.generation),
        pending_feedback=count(schema.ledger, PENDING) + count(schema.refolds),
        waiting_feedback=count(schema.ledger, WAITING),
        last_result_at=connection.scalar(sa.select(sa.func.max(schema.documents.c.classified_at))),
        outbox=count(schema.outbox),
        dead_letters=count(schema.refused_records, schema.refused_records.c.replayed_at.is_(None)),
        reclassifying=state.reclassifying,
    )
