"""Web archives (WARC), and the text that Common Crawl extracts from them (WET)."""

import io

from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

from lmstreamd.formats import native
from lmstreamd.formats.files.options import FileError, Rows
from lmstreamd.formats.files.sources import Source
from lmstreamd.formats.limits import MAX_RECORD_BYTES, too_large
from lmstreamd.formats.mapping import Record
from lmstreamd.messages import RecordError

_CONTENT = (WarcRecordType.response, WarcRecordType.resource, WarcRecordType.conversion)


def warc(source: Source) -> Rows:
    """The pages of an archive. A record's number stands in for a line."""
    records = ArchiveIterator(_Forward(source.stream), parse_http=False, stream_detect=False)
    for number, record in enumerate(records, 1):
        uri = (record.headers.get("WARC-Target-URI") or "").strip("<>")
        # Crawlers also keep their logs and DNS answers as records.
        if record.record_type in _CONTENT and not uri.startswith(("dns:", "metadata:", "urn:")):
            try:
                yield number, _page(record) | {"url": uri}
            except RecordError as error:
                yield number, error
        elif record.consume() < record.content_length:
            raise FileError("the archive is cut short", number)


class _Forward:
    """A stream that can say where it is, as FastWARC asks, though it cannot go back."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream, self._position = stream, 0

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if offset != (0 if whence == io.SEEK_CUR else self._position):
            raise io.UnsupportedOperation("an archive is read once, from start to end")
        return self._position

    def close(self) -> None:
        """The stream belongs to whoever opened it."""


def _page(record: WarcRecord) -> Record:
    if record.content_length > MAX_RECORD_BYTES:
        raise too_large("the record", MAX_RECORD_BYTES, "bytes")
    block = record.reader.read()
    if len(block) < record.content_length:
        raise RecordError("the archive is cut short")
    if not record.is_http:
        return native.served(block, record.headers.get("Content-Type"))
    record.set_bytes_content(block)
    try:
        record.parse_http(auto_decode="all")
        native.check_status(record.http_headers.status_code)
        body = record.reader.read(MAX_RECORD_BYTES + 1)
    except OSError as error:
        raise RecordError(f"the response cannot be unpacked: {error}") from None
    if len(body) > MAX_RECORD_BYTES:
        raise too_large("the page", MAX_RECORD_BYTES, "bytes")
    return native.served(body, record.http_headers.get("Content-Type"))
