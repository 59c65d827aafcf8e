"""CSV and TSV, as spreadsheets save them."""

import ast
import csv
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from lmstreamd.formats.cleaning import listing, quote
from lmstreamd.formats.files.options import FileError, FileOptions, Rows
from lmstreamd.formats.files.text import Text
from lmstreamd.formats.json_values import parse
from lmstreamd.formats.limits import MAX_METADATA_BYTES, MAX_RECORD_BYTES
from lmstreamd.formats.mapping import Record, fold
from lmstreamd.formats.names import recognise
from lmstreamd.formats.tools import doccano
from lmstreamd.messages import RecordError

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")


class Header(NamedTuple):
    """A table's column names, and the lines up to and including them."""

    names: list[str]
    delimiter: str
    lines: int


def find_header(head: str, options: FileOptions) -> Header | None:
    """The first line that names the columns we need. Titles and notes may stand above it."""
    lines = re.split(r"\r\n?|\n", head, maxsplit=_LINES_ABOVE_HEADER)[:_LINES_ABOVE_HEADER]
    delimiters = options.delimiter or _DELIMITERS
    if options.columns:
        first = next(filter(str.strip, lines), "")
        fitting = (d for d in delimiters if len(_cells(first, d)) == len(options.columns))
        return Header(list(options.columns), next(fitting, delimiters[0]), 0)
    candidates = [
        Header(names, delimiter, number)
        for number, line in enumerate(lines, 1)
        for delimiter in delimiters
        if _is_enough(_columns(names := _cells(line, delimiter), options))
    ]
    # A line with one name alone may be a title, so it counts only if nothing better follows.
    fuller = (found for found in candidates if sum(map(bool, found.names)) > 1)
    return next(fuller, candidates[0] if candidates else None)


def table(text: Text, options: FileOptions, *, labelled: bool) -> Rows:
    """One record a row, keyed by the header's names."""
    if not text.head.strip():
        return
    try:
        header = _checked_header(text, options, labelled)
    except FileError as error:
        if "\ufffd" in text.head[:-1]:  # the names may be there, but garbled
            raise FileError(f"{error}. Also, {text.undecodable()}", error.line) from None
        raise
    layout = _Layout(header, options, labelled)
    csv.field_size_limit(MAX_RECORD_BYTES - 1)
    rows = csv.reader(
        islice(text.lines(), header.lines, None),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_MINIMAL if options.quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    while True:
        line = header.lines + rows.line_num + 1
        try:
            cells = next(rows, None)
            if cells is None:
                return
            content = text.check("".join(cells))
            if content.strip() and not layout.repeats_header(cells):
                yield line, layout.record(cells)
        except csv.Error as error:
            last = header.lines + rows.line_num
            cause = f"the row, which runs to line {last}, is badly quoted or too long ({error})"
            yield line, RecordError(f"{cause}; if the file does not quote cells, pass --no-quotes")
        except RecordError as error:
            yield line, error


def _checked_header(text: Text, options: FileOptions, labelled: bool) -> Header:
    header = find_header(text.head, options)
    if header is None:
        raise FileError(
            f"no header names a text or html column; the file begins {quote(text.head)}. Name the "
            "column with --text-field, or name them all with --columns if there is no header"
        )
    line, columns = header.lines or None, _columns(header.names, options)
    needed = [name for name in options.fields.paths if getattr(options.fields, name)]
    if labelled and "retract" not in columns:
        needed.append("labels")
    if "html" not in columns and not (labelled and columns.keys() & {"id", "url"}):
        needed.append("text")
    for name in needed:
        if name not in columns:
            flag = f"--{name.replace('_', '-')}-field"
            found = listing(header.names)
            raise FileError(f"no column holds the {name}; name one of {found} with {flag}", line)
    folded = [fold(name) for name in header.names]
    for name in columns.values():
        if folded.count(fold(name)) > 1:
            raise FileError(f"more than one column is named {quote(name)}", line)
    return header


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _columns(names: Sequence[str], options: FileOptions) -> dict[str, str]:
    """The column of each of our fields."""
    theirs = {fold(name): name for name in names}
    paths = options.fields.paths
    recognised = {ours: name for ours, name in recognise(tuple(names)).items() if ours not in paths}
    return recognised | {ours: theirs[fold(p)] for ours, p in paths.items() if fold(p) in theirs}


def _is_enough(columns: Iterable[str]) -> bool:
    ours = set(columns)
    return bool(ours & {"text", "html"} or (ours & {"id", "url"} and ours & {"labels", "retract"}))


class _Layout:
    """Gives each cell the type that its field has in JSON."""

    def __init__(self, header: Header, options: FileOptions, labelled: bool) -> None:
        self._names = header.names
        self._folded = [fold(name) for name in header.names]
        self._width = max((n for n, name in enumerate(header.names, 1) if name), default=0)
        self._separator = options.label_separator
        if self._separator is None and doccano.is_table(header.names):
            self._separator = doccano.LABEL_SEPARATOR
        readers: dict[str, Callable[[str], Any]] = {"id": _id, "text": str.strip, "html": str}
        readers |= {"labels": self._labels, "retract": _truth} if labelled else {"metadata": _notes}
        columns = _columns(header.names, options)
        self._plural = fold(columns.get("labels", "")) in ("labels", "classes", "categories")
        self._readers = {name: readers.get(ours, _optional) for ours, name in columns.items()}

    def repeats_header(self, cells: list[str]) -> bool:
        """Tables that were joined end to end have their header again."""
        if len(cells) != len(self._folded) or len(cells) == 1:
            return False
        return all(fold(cell) == name for cell, name in zip(cells, self._folded, strict=True))

    def record(self, cells: list[str]) -> Record:
        if len(cells) < self._width or "".join(cells[self._width :]).strip():
            raise RecordError(
                f"the row has {len(cells)} cells and the header {self._width}; "
                "a cell that holds the delimiter or a line break needs quotes"
            )
        record: Record = dict(zip(self._names, cells, strict=False))
        for name, read in self._readers.items():
            record[name] = read(record[name])
        return record

    def _labels(self, cell: str) -> Any:
        cell = cell.strip()
        if re.fullmatch(r"""\[\s*(?:['"\d].*)?\]""", cell) and len(cell) < MAX_METADATA_BYTES:
            try:
                return parse(cell) if "'" not in cell else ast.literal_eval(cell)
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                raise RecordError(f"the list of labels {quote(cell)} cannot be read") from None
        if self._separator:
            return [label for label in cell.split(self._separator) if label.strip()] or None
        suspect = re.search("[|;,\n]" if self._plural else "[|;\n]", cell)
        if suspect and self._separator is None:
            raise RecordError(
                f"{quote(cell)} may be one label or several; "
                f"pass --label-separator {suspect[0]!r} to split it, or '' to keep it whole"
            )
        return cell or None


def _optional(cell: str) -> str | None:
    return cell.strip() or None


def _id(cell: str) -> str | None:
    if _ROUNDED_ID.fullmatch(cell.strip()):
        raise RecordError(f"a spreadsheet has rounded the id to {cell}; format the column as text")
    return _optional(cell)


def _truth(cell: str) -> bool:
    if fold(cell or "no") not in _TRUTH:
        raise RecordError(f"retract is {quote(cell)}, not true or false")
    return _TRUTH[fold(cell or "no")]


def _notes(cell: str) -> Any:
    if cell.lstrip().startswith("{"):
        return parse(cell)
    return {"metadata": cell} if cell.strip() else None
