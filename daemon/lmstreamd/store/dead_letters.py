"""Records that were refused for a fault of their own."""

import json
from collections.abc import Collection, Sequence

import sqlalchemy as sa
from msgspec import msgpack
from sqlalchemy import Connection
from sqlalchemy.dialects import postgresql, sqlite

from lmstreamd.store import bulk
from lmstreamd.store.batch import DeadLetter, Position
from lmstreamd.store.columns import json_text, now
from lmstreamd.store.database import Database, is_postgres
from lmstreamd.store.schema import refused_records as refused

_LONGEST_REASON = 2000


def write(connection: Connection, letters: Sequence[DeadLetter]) -> None:
    """One per position, however often the record is delivered."""
    insert = postgresql.insert(refused) if is_postgres(connection) else sqlite.insert(refused)
    rows = [
        {
            "kind": letter.kind,
            "topic": letter.position.topic,
            "record_partition": letter.position.partition,
            "record_offset": letter.position.offset,
            "record_time": letter.position.timestamp,
            "received_at": now(),
            "reason": _storable(letter.reason),
            "headers": msgpack.encode(letter.headers),
            "record_key": letter.key,
            "value": letter.value,
        }
        for letter in letters
    ]
    connection.execute(insert.on_conflict_do_nothing(), rows)


def scrub(connection: Connection, id: str) -> int:
    """Blank the letters that have the id as their key, or as a JSON string in their value."""
    mentions = [refused.c.record_key == id.encode()]
    for quoted in {json_text(id), json.dumps(id), json.dumps(id).replace("/", r"\/")}:
        find = sa.func.pg_catalog.position if is_postgres(connection) else sa.func.instr
        mentions.append(find(refused.c.value, sa.literal(quoted.encode(), sa.LargeBinary)) > 0)
    # The position stays, so that a replay of the record does not bring its bytes back.
    blank = refused.update().values(
        record_key=None, value=None, headers=msgpack.encode(()), reason="erased", replayed_at=now()
    )
    return connection.execute(blank.where(sa.or_(*mentions))).rowcount


class DeadLetters:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(
        self, numbers: Collection[int] | None = None, limit: int = 100, after: int = 0
    ) -> list[tuple[int, DeadLetter]]:
        """Those not yet replayed, oldest first."""
        query = sa.select(refused).where(refused.c.replayed_at.is_(None), refused.c.seq > after)
        with self._database.read() as connection:
            if numbers is not None:
                query = query.where(bulk.among(connection, refused.c.seq, numbers))
            rows = connection.execute(query.order_by(refused.c.seq).limit(limit)).all()
        return [
            (
                row.seq,
                DeadLetter(
                    row.kind,
                    Position(row.topic, row.record_partition, row.record_offset, row.record_time),
                    row.reason,
                    row.record_key,
                    row.value,
                    tuple(map(tuple, msgpack.decode(row.headers))),
                ),
            )
            for row in rows
        ]

    def mark_replayed(self, numbers: Collection[int]) -> None:
        self._database.write(_set, numbers, replayed_at=now())

    def set_reason(self, number: int, reason: str) -> None:
        self._database.write(_set, [number], reason=_storable(reason))


def _set(connection: Connection, /, numbers: Collection[int], **values: object) -> None:
    chosen = bulk.among(connection, refused.c.seq, numbers)
    connection.execute(refused.update().where(chosen).values(values))


def _storable(reason: str) -> str:
    """A dead letter is the last resort, so nothing in it may be refused."""
    return reason[:_LONGEST_REASON].replace("\0", "?").encode(errors="replace").decode()
