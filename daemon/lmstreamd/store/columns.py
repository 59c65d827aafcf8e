"""Column and index types that mean the same on SQLite and PostgreSQL."""

from datetime import UTC, datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

# SQLite numbers rows by itself only in a column declared as exactly INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Jsonb = sa.JSON(none_as_null=True).with_variant(JSONB(none_as_null=True), "postgresql")


class Time(sa.TypeDecorator[datetime]):
    """An instant in UTC. SQLite holds it as text that its date functions read."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Json(sa.TypeDecorator[Any]):
    """JSON that SQL never looks into. Unlike jsonb, it keeps the order of keys."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else json_text(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else msgspec.json.decode(value)


def json_text(value: object) -> str:
    return msgspec.json.encode(value).decode()


def time_text(instant: datetime) -> str:
    """A `Time` for bulk writes, which bypass column types."""
    return instant.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "microseconds")


def now() -> datetime:
    return datetime.now(UTC)


def partial_index(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def id_index(name: str) -> sa.Index:
    """Ids may be long URLs, which PostgreSQL's B-trees refuse and its hash indexes take."""
    return sa.Index(name, "id", postgresql_using="hash")
