"""JSON Lines, and JSON files: an array of objects, or objects one after another."""

import re

from lmstreamd.formats import envelopes
from lmstreamd.formats.cleaning import quote
from lmstreamd.formats.files.options import FileError, Rows
from lmstreamd.formats.files.text import BOM, Text
from lmstreamd.formats.json_values import LENIENT, as_record, parse, refusal
from lmstreamd.formats.limits import MAX_RECORD_BYTES
from lmstreamd.messages import RecordError

_CHUNK = 1 << 20
_CONTENT = re.compile(rf"[^\s{BOM}]")


def json_lines(text: Text) -> Rows:
    """One object a line. A bad line costs only itself."""
    for number, line in enumerate(text.lines(), 1):
        if line and not line.isspace():
            try:
                yield number, as_record(envelopes.payload(parse(text.check(line))))
            except RecordError as error:
                yield number, error


def json_values(text: Text) -> Rows:
    """Objects laid out in any way. Nothing after a fault of syntax can be trusted."""
    window = _Window(text)
    while opening := window.peek():
        if opening != "[":
            yield from _record(window, text)
            continue
        window.advance(1)
        while window.peek() != "]":
            yield from _record(window, text)
            if (after := window.peek()) == ",":
                window.advance(1)
            elif after != "]":
                found = quote(after) if after else "the end of the file"
                raise FileError(f"it is not JSON: expecting ',' or ']' at {found}", window.line)
        window.advance(1)


def _record(window: "_Window", text: Text) -> Rows:
    window.peek()
    line = window.line
    value, spelling = window.value()
    try:
        text.check(spelling)
        yield line, as_record(envelopes.payload(value))
    except RecordError as error:
        yield line, error


class _Window:
    """The part of a file that is being parsed: never much more than one value."""

    def __init__(self, text: Text) -> None:
        self._text, self._buffer, self._position = text, "", 0
        self.line = 1

    def peek(self) -> str:
        """Move to the next character that is not a space, and give it. Empty at the end."""
        while not (found := _CONTENT.search(self._buffer, self._position)):
            self.advance(len(self._buffer) - self._position)
            if not self._extend():
                return ""
        self.advance(found.start() - self._position)
        return found[0]

    def advance(self, characters: int) -> None:
        self.line += self._buffer.count("\n", self._position, self._position + characters)
        self._position += characters

    def value(self) -> tuple[object, str]:
        """The next value, with the text that spelt it."""
        while True:
            try:
                value, end = LENIENT.raw_decode(self._buffer, self._position)
            except (ValueError, RecursionError) as error:
                cause = str(refusal(error))
                if len(self._buffer) - self._position > MAX_RECORD_BYTES:
                    cause += f", or one value is over {MAX_RECORD_BYTES:,} characters"
                elif self._extend():
                    continue
                raise FileError(cause, self.line) from None
            spelling = self._buffer[self._position : end]
            self.advance(len(spelling))
            return value, spelling

    def _extend(self) -> bool:
        rest = self._buffer[self._position :]
        more = self._text.read(max(_CHUNK, len(rest)))
        self._buffer, self._position = rest + more, 0
        return bool(more)
