"""Telling a file's format from its name and its first bytes."""

import re

from lmstreamd.formats.files import json_files, plain, tables
from lmstreamd.formats.files.options import FileOptions, Rows
from lmstreamd.formats.files.sources import STANDARD_INPUT_NAME, Source
from lmstreamd.formats.files.text import Text
from lmstreamd.formats.names import looks_like_page
from lmstreamd.messages import RecordError

_SUFFIXES = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "csv",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
}
_JSON = re.compile(r'\s*(?:\[\s*(?:\{|\]\s*$)|\{\s*["}])')
_OBJECT_A_LINE = re.compile(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]")
_SPREAD_OUT = re.compile(r"\s*(?:\[\s*\{|\{[ \t]*[\r\n])")


def rows(source: Source, options: FileOptions, *, labelled: bool) -> tuple[bool, Rows]:
    """A file's records, and whether the user chose the names of their fields."""
    text = Text(source, options)
    kind = options.format or _detect(source, text, options)
    if kind == "warc":
        from lmstreamd.formats.files.warc import warc

        return False, warc(source)
    if text.head.count("\0") > len(text.head) / 8:
        cause = "it is not text; if it is UTF-16 with no byte-order mark, pass --encoding utf-16-le"
        return False, iter([(None, RecordError(cause))])
    match kind:
        case "jsonl":
            return True, json_files.json_lines(text)
        case "json":
            return True, json_files.json_values(text)
        case "csv":
            return True, tables.table(text, options, labelled=labelled)
        case "html":
            return False, plain.page(source, options.encoding)
        case "text":
            return False, plain.whole(source, text)
        case _:
            return False, plain.lines(text)


def _detect(source: Source, text: Text, options: FileOptions) -> str:
    kind, head = _SUFFIXES.get(source.suffix), text.head
    if source.head.startswith((b"WARC/0.", b"WARC/1.")):
        return "warc"
    if kind == "jsonl":
        return "json" if _SPREAD_OUT.match(head) else "jsonl"
    if kind == "json" or (kind is None and not source.collected and _JSON.match(head)):
        return "jsonl" if _OBJECT_A_LINE.match(head) else "json"
    if kind:
        return kind
    if looks_like_page(head):
        return "html"
    if source.collected:
        return "text"
    if plain.FASTTEXT_PREFIX in head.lstrip().partition("\n")[0]:
        return "fasttext"
    header = tables.find_header(head, options)
    if options.delimiter or options.columns or (header and _is_convincing(header)):
        return "csv"
    return "lines" if source.name == STANDARD_INPUT_NAME else "text"


def _is_convincing(header: tables.Header) -> bool:
    """Prose can hold "text" between two commas, but not among short names alone."""
    return len(header.names) > 1 and all(len(name.split()) <= 2 for name in header.names)
