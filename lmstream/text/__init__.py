"""From a document to tokens and n-grams."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

_PATH = re.compile(r"(?:[^/?#]*//)?[^/?#]*([^?#]*)")
_EXTENSION = re.compile(r"\.[A-Za-z]{1,5}$")


def compose(body: str, title: str | None = None, url: str | None = None) -> str:
    """The one text that a model reads for a document. Empty if it has no title and no body.

    Of the URL it takes only the path. Scheme, host and extension are shared by a whole crawl, and
    would be learnt as signs of whichever class is corrected first.
    """
    if title and not body.startswith(title):
        body = f"{title}\n{body}"
    if not body or body.isspace():
        return ""
    if url and (found := _PATH.match(url)):
        path = unquote(_EXTENSION.sub("", found[1])).replace("\0", "")
        if path.strip("/") and not body.endswith(path):
            return f"{body}\n{path}"
    return body


def as_texts(texts: Iterable[str]) -> list[str]:
    """What a caller passed as texts, checked."""
    if isinstance(texts, str):
        raise TypeError("texts must be a list of strings, not one string: write [text]")
    listed = list(texts)
    for number, text in enumerate(listed):
        if not isinstance(text, str):
            raise TypeError(f"text {number} is {type(text).__name__}, not a string")
    return listed
