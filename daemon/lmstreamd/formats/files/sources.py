"""From paths to byte streams: through folders, archives and compression."""

import bz2
import gzip
import io
import lzma
import os
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from lmstreamd.formats.files.options import FileError

# Unlike the zstandard package, this one notices a file that was cut short.
if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STANDARD_INPUT_NAME = "<stdin>"
HEAD_BYTES = 64 << 10

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_COMPRESSED = (".gz", ".xz", ".bz2", ".zst")
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_CLUTTER = ("__MACOSX", "Thumbs.db", "desktop.ini")
_DAMAGE = (
    EOFError,
    OSError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
)


class Source(NamedTuple):
    """One file's bytes, decompressed. They can be read until the next source is asked for."""

    name: str
    """For messages."""
    stream: io.BufferedReader
    head: bytes
    """The stream's first bytes, still unread."""
    path: PurePosixPath
    """Within its folder or archive, if it is `collected`."""
    collected: bool = False
    folder: str | None = None
    """The subfolder that holds it, which names its class."""

    @property
    def suffix(self) -> str:
        """The extension under any that compression added."""
        path = self.path.with_suffix("") if self.path.suffix.lower() in _COMPRESSED else self.path
        return path.suffix.lower()


def sources(given: str | Path) -> Iterator[Source]:
    """Every file that a path stands for, in a repeatable order."""
    path = Path(given)
    with reading(str(given)):
        if str(given) == "-":
            source = _source(STANDARD_INPUT_NAME, sys.stdin.buffer, PurePosixPath("stdin"))
            yield from _unpack(source, None)
        elif path.is_dir():
            yield from _folder(path)
        elif path.suffix.lower() in _SPREADSHEETS:
            raise FileError("it is a spreadsheet; save it as CSV UTF-8")
        else:
            with path.open("rb") as stream:
                yield from _unpack(_source(str(path), stream, PurePosixPath(path)), path)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn any failure to read a file into a FileError that names it."""
    try:
        yield
    except FileError as error:
        place = name if error.line is None else f"{name}:{error.line}"
        raise FileError(f"{place}: {error}") from None
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise FileError(f"{getattr(error, 'filename', None) or name}: {cause}") from None


def _folder(root: Path) -> Iterator[Source]:
    def fail(error: OSError) -> None:
        raise error

    top = PurePosixPath(root.resolve().name)
    seen: set[Path] = set()
    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        here = Path(folder)
        subfolders[:] = sorted(name for name in subfolders if not _is_clutter(name))
        if here.resolve() in seen:  # a link that leads back
            subfolders.clear()
            continue
        seen.add(here.resolve())
        inside, label = top / here.relative_to(root), None if here == root else here.name
        for name in sorted(names):
            if not _is_clutter(name) and (path := here / name).is_file():
                with path.open("rb") as stream:
                    source = _source(str(path), stream, inside / name)
                    yield source._replace(collected=True, folder=label)


def _unpack(source: Source, path: Path | None) -> Iterator[Source]:
    if source.head[257:263] in (b"ustar\0", b"ustar "):
        members = _tar(source.stream)
    elif not source.head.startswith(b"PK\x03\x04"):
        yield source
        return
    elif path is None or not path.is_file():
        raise FileError("a zip archive cannot be read from a pipe; give its path")
    else:
        members = _zip(path)
    for name, stream in members:
        inside = PurePosixPath(name)
        if not any(map(_is_clutter, inside.parts)):
            member = _source(f"{source.name}/{inside}", stream, inside)
            yield member._replace(collected=True, folder=inside.parent.name or None)


def _tar(stream: io.BufferedReader) -> Iterator[tuple[str, Any]]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isfile():
                yield member.name, archive.extractfile(member)


def _zip(path: Path) -> Iterator[tuple[str, Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if not member.filename.endswith("/"):
                    with archive.open(member) as stream:
                        yield member.filename, stream
    except (RuntimeError, ValueError) as error:  # a password, an unknown method, a garbled name
        raise FileError(f"it cannot be unpacked: {error}") from None


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


def _source(name: str, stream: Any, path: PurePosixPath) -> Source:
    head = stream.read(HEAD_BYTES)
    for magic, decompress in _DECOMPRESSORS.items():
        if head.startswith(magic):
            stream = decompress(io.BufferedReader(_Rewound(head, stream)))
            head = stream.read(HEAD_BYTES)
            break
    return Source(name, io.BufferedReader(_Rewound(head, stream), HEAD_BYTES), head, path)


class _Rewound(io.RawIOBase):
    """A stream with its head put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: Any) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto(buffer)
