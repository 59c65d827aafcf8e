"""Files of documents and labels, streamed. `Reader` is the way in."""

from lmstreamd.formats.files.options import FileError, FileOptions
from lmstreamd.formats.files.reader import Reader

__all__ = ["FileError", "FileOptions", "Reader"]
