"""Labels and labelled examples."""

import unicodedata
from typing import NamedTuple


class Example(NamedTuple):
    """A text with its distinct labels. No labels means "none of the classes"."""

    id: str
    text: str
    labels: tuple[str, ...]


def clean(label: str) -> str:
    """The label as it is shown."""
    return unicodedata.normalize("NFC", label.strip())


def identity(label: str) -> str:
    """A key shared by spellings that differ only in case or surrounding space."""
    return clean(clean(label).casefold())
