"""The peers' tokenising, apart from them so that a peer's process loads no other peer."""

import re

_HAN = "\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_HAN}]|[^\W{_HAN}]+")
_WORD = re.compile(r"\w+")


def tokens(text: str) -> str:
    """Lower-cased words joined by spaces. Each Chinese character is a token of its own."""
    return " ".join((_WORD if text.isascii() else _TOKEN).findall(text.lower()))
