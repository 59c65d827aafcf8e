"""JSON as programs really write it."""

import json
from typing import Any

import msgspec

from lmstreamd.formats.cleaning import quote
from lmstreamd.formats.mapping import Record
from lmstreamd.messages import RecordError, TooLargeError

_STRICT = msgspec.json.Decoder()
_KINDS = {list: "an array", str: "a string", bool: "true or false", type(None): "null"}

LENIENT = json.JSONDecoder(parse_constant=lambda _: None)
"""Also takes Python's NaN, as null, and the half pair that JavaScript leaves in a cut string."""


def parse(data: bytes | str) -> Any:
    """One JSON value. Raises RecordError."""
    try:
        return _STRICT.decode(data)
    except (ValueError, RecursionError):
        pass
    try:
        return LENIENT.decode(data if isinstance(data, str) else data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise refusal(error) from None


def refusal(error: ValueError | RecursionError) -> RecordError:
    """Say why the lenient parser gave up."""
    if isinstance(error, UnicodeDecodeError):
        byte = error.object[error.start]
        return RecordError(f"it is not UTF-8: byte 0x{byte:02X} at offset {error.start}")
    if isinstance(error, json.JSONDecodeError):
        rest = error.doc[error.pos : error.pos + 61].rstrip()
        place = quote(rest) if rest else "the end"
        return RecordError(f"it is not JSON: {error.msg.removesuffix(' at').lower()} at {place}")
    if isinstance(error, RecursionError):
        return TooLargeError("its JSON is nested too deeply")
    return TooLargeError("its JSON holds a number that is too long")


def as_record(value: Any) -> Record:
    """The value, which must be an object."""
    if not isinstance(value, dict):
        raise RecordError(f"it is {_KINDS.get(type(value), 'a number')}, not a JSON object")
    return value
