"""The counts in SQL. Only the learner writes them."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import msgspec
import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection, Table

from lmstream.compiled import Ints
from lmstream.counts import Cells, Counts, Terms
from lmstreamd.store import bulk
from lmstreamd.store.database import is_postgres
from lmstreamd.store.schema import cell_counts, class_counts, term_counts

_SUMS = ("occurrences", "documents")
_PAGE_ROWS = 100_000


def add(connection: Connection, generation: int, delta: Counts, spellings: Sequence[str]) -> None:
    """Add a change to the counts, leaving no row of zeros. The cost follows the change alone."""
    numbers = _add_classes(connection, generation, delta)
    terms, cells = delta.terms, delta.cells
    changed = np.flatnonzero((terms.occurrences != 0) | (terms.documents != 0))
    texts = np.array(spellings, object)[changed]
    _add(connection, term_counts, [generation], [*(column[changed] for column in terms), texts])
    # Cells come sorted by term, so a stable sort leaves each class's in the order of the key.
    order = np.argsort(cells.classes, stable=True)
    ends = np.cumsum(np.bincount(cells.classes, minlength=len(numbers)))
    for number, rows in zip(numbers, np.split(order, ends), strict=False):
        columns = [terms.keys[cells.terms[rows]], cells.occurrences[rows], cells.documents[rows]]
        _add(connection, cell_counts, [generation, number], columns)


def read(connection: Connection, generation: int, documents: int) -> Counts:
    classes = connection.execute(sa.select(class_counts).filter_by(generation=generation)).all()
    names = ("term", "context", "suffix", *_SUMS)
    terms = Terms(*_read(connection, term_counts, [generation], names))
    parts = [np.zeros((len(Cells._fields), 0), np.int64)]
    for index, row in enumerate(classes):
        part = _read(connection, cell_counts, [generation, row.number], ("term", *_SUMS))
        parts.append(np.insert(part, 1, index, axis=0))
    cells = Cells(*np.ascontiguousarray(np.concatenate(parts, axis=1)))
    sizes = [row.documents for row in classes]
    return Counts.from_rows(documents, [row.name for row in classes], sizes, terms, cells)


def count_rows(connection: Connection, generation: int) -> int:
    """Terms and cells together, whether or not `read` can make sense of them."""
    counting = sa.select(sa.func.count())
    return sum(
        connection.execute(counting.where(table.c.generation == generation)).scalar_one()
        for table in (term_counts, cell_counts)
    )


def drop_some(connection: Connection, kept_generation: int) -> bool:
    """Delete a batch of other generations' rows. False once there are none."""
    for table in (cell_counts, term_counts, class_counts):
        key = list(table.primary_key)
        for other in (table.c.generation < kept_generation, table.c.generation > kept_generation):
            some = sa.select(*key).where(other).order_by(*key).limit(_PAGE_ROWS)
            if connection.execute(table.delete().where(sa.tuple_(*key).in_(some))).rowcount:
                return True
    return False


def _add_classes(connection: Connection, generation: int, delta: Counts) -> list[int]:
    """Gives the number of each of the delta's classes."""
    own = class_counts.c.generation == generation
    known = sa.select(class_counts.c.name, class_counts.c.number).where(own)
    numbers = dict(connection.execute(known).all())
    new = [name for name in delta.classes if name not in numbers]
    numbers |= {name: n for n, name in enumerate(new, max(numbers.values(), default=0) + 1)}
    chosen = [numbers[name] for name in delta.classes]
    # A delta may list a class whose size is unchanged; its row takes a sum of zero.
    sizes = (delta.class_documents.tolist(), delta.class_tokens.tolist())
    names = ("generation", "number", "name", "documents", "tokens")
    rows = zip(repeat(generation), chosen, delta.classes, *sizes)
    bulk.add(connection, class_counts, names, rows, ("documents", "tokens"))
    connection.execute(class_counts.delete().where(own, class_counts.c.documents == 0))
    return chosen


def _add(connection: Connection, table: Table, prefix: list[int], columns: list[Any]) -> None:
    """Add rows whose key starts with `prefix`. The columns are the rest, from `term` on."""
    within = _within(table, prefix)
    first = sa.select(table.c.term).where(*within).order_by(table.c.term).limit(1)
    rows = _rows(prefix, columns)
    if connection.scalar(first) is None:
        bulk.insert(connection, table, table.c.keys(), rows)
        return
    bulk.add(connection, table, table.c.keys(), rows, _SUMS)
    documents = columns[table.c.keys().index("documents") - len(prefix)]
    if fallen := columns[0][documents < 0].tolist():
        _delete_zeros(connection, table, within, fallen)


def _delete_zeros(
    connection: Connection, table: Table, within: list[sa.ColumnElement[bool]], terms: list[int]
) -> None:
    zero = sa.and_(*within, table.c.documents == 0)
    if not is_postgres(connection):
        connection.execute(table.delete().where(zero, bulk.among(connection, table.c.term, terms)))
        return
    # Given a list of terms and no statistics yet, PostgreSQL tests every row against the list.
    # A subquery for each term leaves it only the primary key.
    place = sa.literal_column("ctid", sa.Text)
    listed = sa.func.unnest(bulk.array(terms, table.c.term.type)).table_valued("term")
    listed = listed.render_derived("listed")
    found = sa.select(place).where(zero, table.c.term == listed.c.term).correlate_except(table)
    places = sa.select(found.scalar_subquery()).select_from(listed).scalar_subquery()
    connection.execute(table.delete().where(place == sa.any_(sa.func.array(places))))


def _rows(prefix: list[int], columns: list[Any]) -> Iterator[tuple[Any, ...]]:
    return chain.from_iterable(
        zip(*map(repeat, prefix), *(x[start : start + _PAGE_ROWS].tolist() for x in columns))  # noqa: B905
        for start in range(0, len(columns[0]), _PAGE_ROWS)
    )


def _read(connection: Connection, table: Table, prefix: list[int], names: Sequence[str]) -> Ints:
    """One array row per name. The database packs each page, which spares an object per row."""
    pack = sa.func.json_agg if is_postgres(connection) else sa.func.json_group_array
    rows = sa.select(*table.c[tuple(names)]).where(*_within(table, prefix))
    rest = rows = rows.order_by(table.c.term).limit(_PAGE_ROWS)
    pages = []
    while True:
        packed = sa.select(*(sa.cast(pack(column), sa.Text) for column in rest.subquery().c))
        columns = [msgspec.json.decode(text or "[]") for text in connection.execute(packed).one()]
        pages.append(np.array(columns, np.int64))
        if len(columns[0]) < _PAGE_ROWS:
            return np.concatenate(pages, axis=1)
        rest = rows.where(table.c.term > int(pages[-1][0].max()))


def _within(table: Table, prefix: list[int]) -> list[sa.ColumnElement[bool]]:
    return [column == value for column, value in zip(table.primary_key, prefix, strict=False)]
