"""From a document to tokens and n-grams."""

from collections.abc import Iterable


def compose(body: str, title: str | None = None, url: str | None = None) -> str:
    """The one text that a model reads for a document. Empty if it has no title and no body."""
    if title and not body.startswith(title):
        body = f"{title}\n{body}"
    if not body or body.isspace():
        return ""
    return f"{url}\n{body}" if url else body


def as_texts(texts: Iterable[str]) -> list[str]:
    """What a caller passed as texts, checked."""
    if isinstance(texts, str):
        raise TypeError("texts must be a list of strings, not one string: write [text]")
    listed = list(texts)
    for number, text in enumerate(listed):
        if not isinstance(text, str):
            raise TypeError(f"text {number} is {type(text).__name__}, not a string")
    return listed
