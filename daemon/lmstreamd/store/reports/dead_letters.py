"""Refused records, without their whole bytes."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from lmstreamd.store import Store
from lmstreamd.store.schema import refused_records

PREVIEW_BYTES = 400


class Letter(NamedTuple):
    seq: int
    kind: str
    topic: str
    record_partition: int
    record_offset: int
    received_at: datetime
    reason: str
    size: int | None
    preview: bytes | None


def newest(store: Store, limit: int, before: int | None = None) -> list[Letter]:
    """Those that have not been replayed."""
    letters = refused_records.c
    query = (
        sa.select(
            *(letters[name] for name in Letter._fields[:-2]),
            sa.func.length(letters.value),
            sa.func.substr(letters.value, 1, PREVIEW_BYTES, type_=sa.LargeBinary),
        )
        .where(letters.replayed_at.is_(None))
        .order_by(letters.seq.desc())
        .limit(limit)
    )
    if before is not None:
        query = query.where(letters.seq < before)
    with store.database.read() as connection:
        return [Letter._make(row) for row in connection.execute(query)]
