"""What a user can say about their files, and what every file format gives back."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from lmstream.errors import LmstreamError
from lmstreamd.formats.mapping import FieldMapping, Record
from lmstreamd.messages import RecordError

FORMATS = ("jsonl", "json", "csv", "fasttext", "warc", "html", "text", "lines")

Rows = Iterator[tuple[int | None, Record | RecordError]]
"""Each record of a file, or its fault, with the line on which it starts."""


class FileError(LmstreamError):
    """A file cannot be read any further."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class FileOptions:
    """How to read files. None leaves a choice to the file itself."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quotes: bool = True
    columns: tuple[str, ...] | None = None
    label_separator: str | None = None
    fields: FieldMapping = field(default_factory=FieldMapping)
