"""The words of a web page."""

from typing import NamedTuple

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree
from w3lib.encoding import html_to_unicode


class Page(NamedTuple):
    """What a reader sees of a page."""

    title: str | None
    body: str


def read_html(markup: str | bytes, content_type: str | None = None) -> Page:
    """Extract the title and the visible text. Bytes are decoded as a browser would."""
    if isinstance(markup, bytes):
        _, markup = html_to_unicode(content_type, markup)
    tree = HTMLTree.parse(markup)
    return Page(tree.title or None, extract_plain_text(tree, list_bullets=False))
