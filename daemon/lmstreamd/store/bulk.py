"""Many rows in few statements, by the fastest way that each database has.

Rows are tuples of plain values: give times as `time_text` and JSON as `json_text`.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVarTuple

import sqlalchemy as sa
from sqlalchemy import Connection, Table
from sqlalchemy.dialects.postgresql import ARRAY, JSON

from lmstreamd.store.columns import json_text
from lmstreamd.store.database import is_postgres

Rows = Iterable[Sequence[Any]]
Ts = TypeVarTuple("Ts")

# Python gives up the GIL for each SQLite statement, so one statement takes many rows.
_SQLITE_ROWS = 250
_POSTGRES_ROWS = 50_000


def among(
    connection: Connection, column: sa.ColumnElement[Any], values: Collection[Any]
) -> sa.ColumnElement[bool]:
    """`column IN values` for any number of strings or integers, sent as one parameter."""
    if is_postgres(connection):
        return column == sa.any_(array(values, column.type))
    listed = sa.func.json_each(json_text(list(values)))
    return column.in_(sa.select(listed.table_valued("value")))


def array(values: Collection[Any], kind: sa.types.TypeEngine[Any]) -> sa.ColumnElement[Any]:
    """A PostgreSQL array."""
    listed = sa.cast(sa.literal(json_text(list(values)), sa.Text), JSON)
    elements = sa.select(sa.func.json_array_elements_text(listed)).scalar_subquery()
    return sa.cast(sa.func.array(elements), ARRAY(kind))


def along_index(query: sa.Select[*Ts], first: sa.Column[Any], value: object) -> sa.Select[*Ts]:
    """`first = value`, spelt so that only an index that starts with `first` gives the order.

    Given a plain equality, PostgreSQL walks all results by time if the value is common, and reads
    nearly every one when the value has not occurred lately.
    """
    return query.where(first.in_([value, value])).order_by(first.desc())


def remove(connection: Connection, column: sa.Column[Any], values: Collection[Any]) -> None:
    if values:
        connection.execute(column.table.delete().where(among(connection, column, values)))


def insert(connection: Connection, table: Table, names: Sequence[str], rows: Rows) -> None:
    target = f"{table.name} ({', '.join(names)})"
    if not is_postgres(connection):
        for values, parameters in _selections(connection, table, names, rows):
            connection.exec_driver_sql(f"INSERT INTO {target} {values}", parameters)
        return
    driver: Any = connection.connection.driver_connection
    for chunk in _chunks(rows, _POSTGRES_ROWS):
        with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in chunk:
                copy.write_row(row)


def add(
    connection: Connection, table: Table, names: Sequence[str], rows: Rows, sums: Sequence[str]
) -> None:
    """Insert rows, or add their `sums` to those that have the same primary key."""
    key = ", ".join(table.primary_key.columns.keys())
    additions = ", ".join(f"{name} = {table.name}.{name} + excluded.{name}" for name in sums)
    for values, parameters in _selections(connection, table, names, rows):
        connection.exec_driver_sql(
            f"INSERT INTO {table.name} ({', '.join(names)}) {values} "
            f"ON CONFLICT ({key}) DO UPDATE SET {additions}",
            parameters,
        )


def update(connection: Connection, table: Table, names: Sequence[str], rows: Rows) -> None:
    """Set columns of existing rows. The first name is their key."""
    key, *others = names
    settings = ", ".join(f"{name} = given.{name}" for name in others)
    for values, parameters in _selections(connection, table, names, rows):
        connection.exec_driver_sql(
            f"UPDATE {table.name} SET {settings} FROM (WITH given ({', '.join(names)}) AS "
            f"({values}) SELECT * FROM given) AS given WHERE {table.name}.{key} = given.{key}",
            parameters,
        )


def _selections(
    connection: Connection, table: Table, names: Sequence[str], rows: Rows
) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Queries that yield the rows between them, each with its parameters."""
    if not is_postgres(connection):
        marks = f"({','.join('?' * len(names))})"
        for chunk in _chunks(rows, _SQLITE_ROWS):
            yield "VALUES " + ",".join([marks] * len(chunk)), tuple(chain.from_iterable(chunk))
        return
    kinds = [table.c[name].type.compile(connection.dialect) for name in names]
    for chunk in _chunks(rows, _POSTGRES_ROWS):
        arrays, parameters = zip(*map(_array, kinds, zip(*chunk, strict=True)), strict=True)
        yield f"SELECT * FROM unnest({', '.join(arrays)})", parameters


def _array(kind: str, values: Sequence[Any]) -> tuple[str, str]:
    """psycopg adapts a list item by item in Python. JSON is made in one call."""
    listed = json_text(values)
    if kind == "TEXT":
        return "ARRAY(SELECT json_array_elements_text(%s::json))", listed
    return f"%s::{kind}[]", "{" + listed[1:-1] + "}"


def _chunks(rows: Rows, size: int) -> Iterator[list[Sequence[Any]]]:
    remaining = iter(rows)
    while chunk := list(islice(remaining, size)):
        yield chunk
