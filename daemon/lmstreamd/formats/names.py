"""The names that people give to columns and keys."""

import re
from functools import lru_cache

from lmstreamd.formats import native
from lmstreamd.formats.cleaning import listing
from lmstreamd.formats.mapping import FieldMapping, Record, find, fold
from lmstreamd.messages import RecordError

_OTHER_NAMES = {
    "id": ("doc_id", "document_id"),
    "text": ("content", "body"),
    "labels": ("label", "class", "category", "classes", "categories"),
}
_OURS = (
    *("id", "text", "html", "url", "title", "metadata", "status_code", "status"),
    *("labels", "retract", "annotator", "at", "content_hash"),
)
_WORD_BREAK = re.compile(r"[\s_-]+")
_PAGE = re.compile(
    r"\s*(?><\?xml[^>]*>\s*|<!--.*?-->\s*){0,20}<(?:!doctype html|html|head|body|title)[\s>]",
    re.IGNORECASE | re.DOTALL,
)


@lru_cache(maxsize=64)
def recognise(names: tuple[str, ...]) -> dict[str, str]:
    """For each of our fields that is among these names, its name there."""
    theirs = {_plain(name): name for name in reversed(names)}
    found = {}
    for ours in _OURS:
        for candidate in (ours, *_OTHER_NAMES.get(ours, ())):
            if _plain(candidate) in theirs:
                found[ours] = ours if ours in names else theirs[_plain(candidate)]
                break
    if "html" in found and fold(found.get("text", "text")) != "text":
        del found["text"]
    return found


def looks_like_page(text: str) -> bool:
    """Whether the text opens as an HTML document does."""
    return _PAGE.match(text) is not None


def rename(record: Record, mapping: FieldMapping, *, labelled: bool) -> Record:
    """The record under our names: as the user mapped them, else as they are recognised."""
    renamed = dict(record)
    for ours, theirs in recognise(tuple(record)).items():
        renamed[ours] = record[theirs]
    text = renamed.get("text")
    if isinstance(text, str) and "text" not in record and looks_like_page(text):
        renamed |= {"text": None, "html": text}
    if not mapping.paths and not mapping.base64:
        return renamed
    for name in ("id", "text", "html", "labels") if labelled else ("id", "text", "html"):
        if (path := getattr(mapping, name)) and find(record, path) is None:
            raise RecordError(f"it has no value at {path!r}; its fields are {listing(record)}")
    return native.mapped(renamed | mapping.pick(record), mapping)


def _plain(name: str) -> str:
    return _WORD_BREAK.sub("", fold(name))
