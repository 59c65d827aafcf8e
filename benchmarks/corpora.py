"""The corpora that tests and benchmarks read. They are not part of the project."""

import json
import lzma
import os
from pathlib import Path

from lmstream.text import compose

NAMES = ("reuters", "20news", "webkb4", "fudan")
FOLDER = Path(os.environ.get("LMSTREAM_CORPORA", Path(__file__).parents[2] / "shared" / "data"))


def path(name: str, split: str) -> Path:
    return FOLDER / name / f"{split}.jsonl.xz"


def load(name: str, split: str) -> tuple[list[str], list[list[str]]]:
    """The text that a model reads of each document, and its labels."""
    with lzma.open(path(name, split)) as lines:
        records = [json.loads(line) for line in lines]
    return [_text(record) for record in records], [record["labels"] for record in records]


def _text(record: dict[str, str]) -> str:
    if "html" not in record:
        return compose(record["text"], url=record.get("url"))
    from lmstream.text.html import read_html

    page = read_html(record["html"])
    return compose(page.body, page.title, record.get("url"))
