"""Keeps slow measurements between runs, and writes tables and figures into the docs."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
_CACHE = ROOT / ".cache" / "benchmarks"


def recall(key: str) -> Any:
    """What was last measured under this key, or None."""
    path = _CACHE / f"{key}.json"
    return json.loads(path.read_text()) if path.exists() else None


def remember(key: str, measure: Callable[[], Any], *, again: bool) -> Any:
    """The kept result, measured first if there is none or `again` is set."""
    if again or recall(key) is None:
        started = time.monotonic()
        result = json.dumps(measure())
        path = _CACHE / f"{key}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(result)
        print(f"{key}: {time.monotonic() - started:.0f} s", file=sys.stderr)
    return recall(key)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def share(value: float, digits: int = 3) -> str:
    """A figure between 0 and 1, without its leading zero."""
    return f"{value:.{digits}f}".removeprefix("0")


def publish(page: str, name: str, content: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- end -->` in a page under docs/."""
    path = ROOT / "docs" / page
    block = re.compile(rf"(<!-- {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    text, found = block.subn(lambda match: f"{match[1]}{content}\n{match[2]}", path.read_text())
    if not found:
        raise LookupError(f"{path} has no block named {name}")
    path.write_text(text)


def save_figure(figure: Any, name: str) -> None:
    """Write a matplotlib figure under docs/images/, the same bytes for the same data."""
    import matplotlib

    path = ROOT / "docs" / "images" / f"{name}.svg"
    path.parent.mkdir(exist_ok=True)
    with matplotlib.rc_context({"svg.hashsalt": name, "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
