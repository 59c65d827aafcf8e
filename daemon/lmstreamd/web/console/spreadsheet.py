"""Results as CSV in which no text can become a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from lmstreamd.store.reports.results import Row

COLUMNS = (
    *("id", "url", "title", "label", "labels", "probability", "source"),
    *("predicted_label", "reason", "model_version", "classified_at"),
)
# Where a comma is the decimal mark, a spreadsheet also starts a cell after a semicolon, a tab or
# a line break, whatever the quotes say.
_FORMULA = re.compile(r'(^|[;\t\r\n])(?=[ "]*[=+\-@＝＋－＠])')


def lines(batches: Iterable[list[Row]]) -> Iterator[str]:
    # The byte order mark tells Excel that this is UTF-8.
    yield "\ufeff" + _written([COLUMNS])
    for rows in batches:
        yield _written(map(_cells, rows))


def as_text(value: str | None) -> str:
    return _FORMULA.sub(r"\1'", value) if value else ""


def _cells(row: Row) -> tuple[object, ...]:
    return (
        *map(as_text, (row.id, row.url, row.title, next(iter(row.labels), None))),
        as_text("|".join(row.labels)),
        row.probability,
        row.source,
        as_text(row.predicted_label),
        row.reason,
        row.model_version,
        row.classified_at.isoformat(timespec="seconds"),
    )


def _written(rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue()
