"""Files with no structure of their own: a document a file, a document a line, fastText's lines."""

import re

from lmstreamd.formats import native
from lmstreamd.formats.files.options import Rows
from lmstreamd.formats.files.sources import Source
from lmstreamd.formats.files.text import BOM, Text
from lmstreamd.formats.limits import MAX_RECORD_BYTES, too_large
from lmstreamd.formats.mapping import Record
from lmstreamd.messages import RecordError

FASTTEXT_PREFIX = "__label__"

# The prefix comes first, so that the search can skip ahead to it.
_FASTTEXT_LABEL = re.compile(rf"{FASTTEXT_PREFIX}(?<!\S{FASTTEXT_PREFIX})(\S*)")


def page(source: Source, encoding: str | None) -> Rows:
    """An HTML file, decoded as a browser would."""
    markup = source.stream.read(MAX_RECORD_BYTES + 1)
    if len(markup) > MAX_RECORD_BYTES:
        yield None, too_large("the page", MAX_RECORD_BYTES, "bytes")
    elif encoding:
        yield None, _named(source) | {"html": markup.decode(encoding, "replace")}
    else:
        yield None, _named(source) | native.served(markup, "text/html")


def whole(source: Source, text: Text) -> Rows:
    """A text file that is one document."""
    try:
        body = text.check(text.read(MAX_RECORD_BYTES + 1)).removeprefix(BOM)
        yield None, _named(source) | {"text": body}
    except RecordError as error:
        yield None, error


def lines(text: Text) -> Rows:
    """A document a line. Words that start with `__label__` are its labels, wherever they are."""
    for number, line in enumerate(text.lines(), 1):
        if line.strip():
            try:
                parts = _FASTTEXT_LABEL.split(text.check(line))
                body = " ".join(filter(None, map(str.strip, parts[::2])))
                yield number, {"text": body} | ({"labels": parts[1::2]} if parts[1:] else {})
            except RecordError as error:
                yield number, error


def _named(source: Source) -> Record:
    return {"id": str(source.path)}
