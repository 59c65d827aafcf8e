"""A file's bytes as text."""

import io
from collections.abc import Iterator
from functools import cached_property

from w3lib.encoding import read_bom

from lmstreamd.formats.cleaning import has_surrogate
from lmstreamd.formats.files.options import FileError, FileOptions
from lmstreamd.formats.files.sources import Source
from lmstreamd.formats.limits import MAX_RECORD_BYTES, too_large
from lmstreamd.messages import RecordError

BOM = "\ufeff"


class Text:
    """Decodes in the encoding given, else the one that a byte-order mark names, else UTF-8.

    A byte that does not fit becomes a lone surrogate, so that only its own record is refused.
    """

    def __init__(self, source: Source, options: FileOptions) -> None:
        self.encoding = read_bom(source.head)[0] or options.encoding or "utf-8"
        self.head = source.head.decode(self.encoding, "replace").removeprefix(BOM)
        self._bytes = source.stream

    @cached_property
    def _stream(self) -> io.TextIOWrapper:
        # Made late, because it closes the bytes under it, which another reader may want.
        return io.TextIOWrapper(self._bytes, self.encoding, "surrogateescape")

    def read(self, size: int) -> str:
        """Up to `size` more characters."""
        try:
            return self._stream.read(size)
        except UnicodeError:
            raise FileError(str(self.undecodable())) from None

    def lines(self) -> Iterator[str]:
        """Every line. One past the limit is cut, so that `check` refuses it."""
        try:
            while line := self._stream.readline(MAX_RECORD_BYTES + 1):
                # Files joined end to end have a mark at each joint.
                yield line if len(line) > MAX_RECORD_BYTES else line.removeprefix(BOM)
                while line and not line.endswith("\n"):
                    line = self._stream.readline(MAX_RECORD_BYTES)
        except UnicodeError:
            raise FileError(str(self.undecodable())) from None

    def check(self, text: str) -> str:
        """The text of one record, unless it is too long or was not decoded."""
        if len(text) > MAX_RECORD_BYTES:
            raise too_large("the record", MAX_RECORD_BYTES, "characters")
        if has_surrogate(text):
            raise self.undecodable()
        return text

    def undecodable(self) -> RecordError:
        """The refusal for bytes that do not fit the encoding."""
        return RecordError(
            f"it is not valid {self.encoding}; name the file's encoding with --encoding, "
            "such as cp1252, cp1251, gbk or shift_jis"
        )
