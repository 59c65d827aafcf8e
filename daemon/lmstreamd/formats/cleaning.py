"""Making outside values safe to store and to show."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from lmstreamd.formats.limits import MAX_METADATA_BYTES, MAX_METADATA_DEPTH, too_large

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def has_surrogate(text: str) -> bool:
    """Whether the text holds half of a UTF-16 pair, which UTF-8 cannot spell."""
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError:
        return True
    return False


def clean(text: str) -> str:
    """Put U+FFFD in place of NUL and lone surrogates, which databases refuse."""
    if "\0" in text or has_surrogate(text):
        return _UNSTORABLE.sub("\ufffd", text)
    return text


def metadata_text(metadata: dict[str, Any]) -> str:
    """Serialise a document's metadata, cleaned and within its limits."""
    encoded = msgspec.json.encode(_clean_nested(metadata, MAX_METADATA_DEPTH))
    if len(encoded) > MAX_METADATA_BYTES:
        raise too_large("the metadata", MAX_METADATA_BYTES, "bytes")
    return encoded.decode()


def _clean_nested(value: Any, levels: int) -> Any:
    if isinstance(value, str):
        return clean(value)
    if not isinstance(value, dict | list):
        return value
    if levels == 0:
        raise too_large("the metadata", MAX_METADATA_DEPTH, "levels of nesting")
    if len(value) > MAX_METADATA_BYTES:
        raise too_large("the metadata", MAX_METADATA_BYTES, "bytes")
    if isinstance(value, list):
        return [_clean_nested(item, levels - 1) for item in value]
    return {clean(key): _clean_nested(item, levels - 1) for key, item in value.items()}


def quote(value: object) -> str:
    """A short excerpt for a message, with control characters escaped."""
    text = str(value)
    return repr(text[:60]) + ("..." if len(text) > 60 else "")


def listing(names: Iterable[object]) -> str:
    """A few names, for a message."""
    names = list(names)
    return ", ".join(map(quote, names[:12])) + (", ..." if len(names) > 12 else "") or "none"
