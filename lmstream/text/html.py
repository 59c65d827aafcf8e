"""The words of a web page.

The markup is tokenised as in the HTML standard (section 13.2.5), but no tree is built. Tree
construction is quadratic in nesting, in attributes and in unclosed formatting, so that a page of
100 KB can hold a parser for seconds. This scan is linear whatever the page holds.
"""

import re
from functools import lru_cache
from html import unescape
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

MAX_MARKUP = 4 << 20
"""Characters of a page that are read. The rest is left out."""


def _repeat(pattern: str) -> str:
    """`(?:pattern)*`, in runs that the engine need not remember how to backtrack into."""
    return rf"(?>(?:{pattern}){{1,256}})*"


# Whatever follows a repeat is optional, so a match never backtracks, and an unclosed construct
# runs to the end of the page as it does in a browser.
_NAME_ENDS = r"(?=[\s/>])"
_ATTRIBUTES = "[^>=]*" + _repeat(r"""=\s*(?:"[^"]*"?|'[^']*'?|[^\s>]*)[^>=]*""") + ">?"
_COMMENT = "!--(?:-?>|[^-]*" + _repeat("-(?!-!?>)[^-]*") + "(?:--!?>)?)"
# Inside <!-- -->, a script may write a whole script element without ending itself.
_CODE = "[^<-]+|(?!-->|</script)."
_ESCAPED = "<!--" + _repeat(f"<script{_NAME_ENDS}{_repeat(_CODE)}(?:</script)?|{_CODE}")
_SCRIPT = f"script{_NAME_ENDS}[^<]*" + _repeat(f"(?:{_ESCAPED}|<(?!/script{_NAME_ENDS}))[^<]*")
_UNSEEN = "|".join(
    f"{name}{_NAME_ENDS}[^<]*" + _repeat(f"<(?!/{name}{_NAME_ENDS})[^<]*")
    for name in ("style", "noscript", "template", "select")
)
_MARKUP = re.compile(
    rf"<(?:{_SCRIPT}|{_UNSEEN}|(/?[a-z][^\s/>]*){_ATTRIBUTES}|{_COMMENT}|[!?/][^>]*>?)",
    re.ASCII | re.DOTALL | re.IGNORECASE,
)
_REFERENCE = re.compile(r"&(?:#[0-9]{1,10}|#[xX][0-9a-fA-F]{1,10}|[A-Za-z][A-Za-z0-9]{1,31});?")

_BREAK = "\0"
_WITHIN_WORDS = "b big del em font i ins mark s small strike strong sub sup tt u wbr"
_BETWEEN_WORDS = "a abbr button cite code img kbd label q span td th time var"
# What a tag leaves behind. A comment has no name, and any other tag breaks the line.
_GAPS: dict[str | None, str] = {None: ""} | {
    slash + spelling: gap
    for names, gap in ((_WITHIN_WORDS, ""), (_BETWEEN_WORDS, " "))
    for name in names.split()
    for spelling in (name, name.upper())
    for slash in ("", "/")
}
_unescape = lru_cache(maxsize=4096)(unescape)


class Page(NamedTuple):
    """What a reader sees of a page. The body has one block of text a line."""

    title: str | None
    body: str


def read_html(markup: str | bytes, content_type: str | None = None) -> Page:
    """Extract a page's title and text. Bytes are decoded as a browser would.

    >>> read_html("<title>Cup</title><script>var x</script><p>A <b>goal</b>!<p>Fish &amp; chips")
    Page(title='Cup', body='A goal!\\nFish & chips')
    """
    if isinstance(markup, bytes):
        _, markup = html_to_unicode(content_type, markup)
    # Text and tag names alternate.
    parts = _MARKUP.split(markup[:MAX_MARKUP].replace("\0", ""))
    tags = parts[1::2]
    title = _take_title(parts, tags)
    parts[1::2] = [_GAPS.get(tag, _BREAK) for tag in tags]
    lines = map(str.strip, _plain("".join(parts)).split(_BREAK))
    return Page(title, "\n".join(filter(None, lines)))


def _take_title(parts: list[str], tags: list[str]) -> str | None:
    for position, tag in enumerate(tags):
        name = tag and tag.lower()
        if name == "svg":  # from here on, a title is a drawing's tooltip
            break
        if name == "title":
            after = 2 * position + 2
            title, parts[after] = parts[after], ""
            return _plain(title) or None
    return None


def _plain(text: str) -> str:
    return " ".join(_REFERENCE.sub(lambda found: _unescape(found[0]), text).split())
