"""Kafka records and HTTP bodies, decoded into messages."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from lmstreamd.formats import envelopes, native
from lmstreamd.formats.cleaning import clean, quote
from lmstreamd.formats.json_values import as_record, parse
from lmstreamd.formats.limits import (
    MAX_BATCH_RECORDS,
    MAX_ID_CHARACTERS,
    MAX_RECORD_BYTES,
    too_large,
)
from lmstreamd.formats.mapping import FieldMapping
from lmstreamd.messages import Deletion, Document, Feedback, RecordError, content_hash

Headers = Sequence[tuple[str, bytes | None]]
_T = TypeVar("_T")

_LINE = re.compile(rb"\S.*")
_PAGE_TYPES = native.HTML_TYPES + native.TEXT_TYPES
# What clients send when they have not been told what the body is.
_UNTYPED = ("", "application/octet-stream", "application/x-www-form-urlencoded")


class Decoder:
    """Decodes documents and feedback. Thread-safe. It raises nothing but RecordError."""

    def __init__(self, mapping: FieldMapping | None = None) -> None:
        """The mapping applies to documents: feedback always has our own field names."""
        self._mapping = mapping or FieldMapping()
        self._mapped = self._mapping != FieldMapping()

    def document(
        self, value: bytes | None, key: bytes | None = None, headers: Headers = ()
    ) -> Document | Deletion:
        """A record of the documents topic."""
        name = key_text(key)
        if value is not None:
            named = _named(headers) if headers else {}
            if named and native.media_type(named.get("content-type")) in _PAGE_TYPES:
                return _page(value, named["content-type"], name, named.get("url"))
            if (record := _json(value, named)) is not None:
                return self._document(record, name)
        if name is None:
            raise RecordError("it is a tombstone with no key, so it names nothing to delete")
        return Deletion(name)

    def feedback(
        self, value: bytes | None, key: bytes | None = None, headers: Headers = ()
    ) -> Feedback:
        """A record of the feedback topic."""
        record = None if value is None else _json(value, _named(headers))
        if record is None:
            raise RecordError('it is a tombstone; to withdraw labels, send "retract": true')
        return native.feedback(as_record(record), key_text(key))

    def document_batch(
        self, body: bytes, content_type: str | None, id: str | None = None
    ) -> list[Document | RecordError]:
        """An HTTP body: an object, an array, JSON Lines, or one raw page, which `id` names."""
        if native.media_type(content_type) in _PAGE_TYPES:
            return [_page(body, content_type, id, None)]
        return _batch(body, content_type, self._document)

    def feedback_batch(self, body: bytes, content_type: str | None) -> list[Feedback | RecordError]:
        """An HTTP body: an object, an array or JSON Lines."""
        return _batch(body, content_type, lambda value: native.feedback(as_record(value)))

    def _document(self, value: Any, key: str | None = None) -> Document:
        record = as_record(value)
        if self._mapped:
            record = native.mapped(record | self._mapping.pick(record), self._mapping)
        return native.document(record, key)


def key_text(key: bytes | None) -> str | None:
    """A record's key as text that can be stored. Binary keys are spelt in hexadecimal."""
    if not key:
        return None
    if len(key) > MAX_ID_CHARACTERS:
        return content_hash(key.hex())
    if key.startswith(b'{"schema"'):
        with suppress(RecordError):
            if isinstance(inner := envelopes.payload(parse(key)), str | int) and inner != "":
                return clean(str(inner))
    try:
        return "0x" + key.hex() if 0 in key else key.decode()
    except UnicodeDecodeError:
        return "0x" + key.hex()


def _named(headers: Headers) -> dict[str, str]:
    return {name.lower(): value.decode(errors="replace") for name, value in headers if value}


def _page(body: bytes, content_type: str | None, name: str | None, url: str | None) -> Document:
    _check_size(body)
    return native.document(native.served(body, content_type) | {"id": name, "url": url})


def _json(value: bytes, headers: dict[str, str]) -> Any:
    """The record's parsed value. None is Kafka Connect's way to write a tombstone."""
    _check_size(value)
    if not value:
        raise RecordError("its value has no bytes; a tombstone's value is null")
    if headers:
        _check_json_type(headers.get("content-type"))
    parsed = envelopes.unframe(value, schema_in_header="__value_schema_id" in headers)
    return envelopes.payload(as_record(parsed))


def _check_size(value: bytes) -> None:
    if len(value) > MAX_RECORD_BYTES:
        raise too_large("the record", MAX_RECORD_BYTES, "bytes")


def _check_json_type(content_type: str | None) -> None:
    kind = native.media_type(content_type)
    if "json" in kind or kind in _UNTYPED or kind == "text/plain":
        return
    for name in ("Avro", "Protobuf"):
        if name.lower() in kind:
            raise envelopes.binary_format(name)
    raise RecordError(f"its content type is {quote(kind)}, which cannot be read here")


def _batch(
    body: bytes, content_type: str | None, build: Callable[[Any], _T]
) -> list[_T | RecordError]:
    _check_json_type(content_type)
    try:
        whole = parse(body)
    except RecordError:
        lines = [found[0] for found in islice(_LINE.finditer(body), MAX_BATCH_RECORDS + 1)]
        values = [_attempt(parse, line) for line in lines]
        # JSON Lines, unless these are the lines of one broken array or indented object.
        if body.lstrip().startswith(b"[") or not any(isinstance(v, dict) for v in values):
            raise
    else:
        values = whole if isinstance(whole, list) else [whole]
    if len(values) > MAX_BATCH_RECORDS:
        raise too_large("the batch", MAX_BATCH_RECORDS, "records")
    return [
        value if isinstance(value, RecordError) else _attempt(build, envelopes.payload(value))
        for value in values
    ]


def _attempt(step: Callable[[Any], _T], value: Any) -> _T | RecordError:
    try:
        return step(value)
    except RecordError as error:
        return error
