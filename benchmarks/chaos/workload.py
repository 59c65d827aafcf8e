"""Seeded records, and what they must leave behind whatever happens on the way."""

import itertools
import json
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from lmstream.text import compose
from lmstreamd.messages import content_hash

CLASSES = ("arts", "finance", "health", "politics", "science", "sport", "travel", "weather")
BAD_VALUES = (b"json failed to parse", b"[]", b"\xff", b"", b'{"id": "cut", "text": "sh')
_SYLLABLES = [consonant + vowel for consonant in "bdgklmnprst" for vowel in "aeiou"]
_WORDS = ["".join(parts) for parts in itertools.product(_SYLLABLES, repeat=2)]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, 1001)))


class Record(NamedTuple):
    kind: str
    key: str
    value: bytes | None


def write_text(chance: random.Random, label: str) -> str:
    """Common words, mixed with words from the class's own stretch of the vocabulary."""
    start = 250 * (CLASSES.index(label) + 1)
    words = chance.choices(_WORDS[:1000], cum_weights=_ZIPF, k=25)
    words += chance.choices(_WORDS[start : start + 1000], cum_weights=_ZIPF, k=10)
    return " ".join(chance.sample(words, len(words)))


@dataclass
class Workload:
    records: list[Record] = field(default_factory=list)
    newest: dict[str, str | None] = field(default_factory=dict)
    """The hash of each document's last version; None if it ends deleted."""
    versions: set[tuple[str, str | None]] = field(default_factory=set)
    feedback: int = 0
    bad: int = 0

    def add_document(self, id: str, text: str | None) -> None:
        value = text and json.dumps({"id": id, "text": text}).encode()
        self.records.append(Record("documents", id, value))
        self.newest[id] = text and content_hash(compose(text))
        self.versions.add((id, self.newest[id]))


def generate(seed: int, documents: int, feedback: int) -> Workload:
    """Documents with recrawls and deletions, votes that are out of order, and bad records."""
    chance, workload = random.Random(seed), Workload()
    for number in range(documents):
        workload.add_document(f"d{number}", write_text(chance, _class_of(number)))
        # Only odd documents change, so that a vote on an even one always lands on the same text.
        recent = number - chance.randrange(500) | 1
        if 0 < recent <= number and chance.random() < 0.1:
            recrawl = write_text(chance, chance.choice(CLASSES))
            workload.add_document(f"d{recent}", recrawl if chance.random() < 0.9 else None)
        while workload.feedback < feedback * (number + 1) // documents:
            vote = _vote(chance, workload.feedback, number, documents)
            workload.records.append(Record("feedback", vote["id"], json.dumps(vote).encode()))
            workload.feedback += 1
        if chance.random() < 0.005:
            kind = chance.choice(("documents", "feedback"))
            workload.records.append(Record(kind, f"bad{number}", chance.choice(BAD_VALUES)))
            workload.bad += 1
    return workload


def _class_of(number: int) -> str:
    return CLASSES[number // 20 % len(CLASSES)]


def _vote(chance: random.Random, event: int, progress: int, documents: int) -> dict:
    """On a document that has come or is yet to come, or on an example that brings its text."""
    number = min(max(0, progress + chance.randrange(-2000, 500)), documents - 1) // 20 * 20
    label = _class_of(number) if chance.random() < 0.9 else chance.choice(CLASSES)
    at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(0, chance.randrange(10**6), event)
    brings_text = chance.random() < 0.3
    vote = {
        "id": f"{'example' if brings_text else 'd'}{number}",
        "annotator": chance.choice("abc"),
        "at": at.isoformat(),
    }
    if chance.random() < 0.1:
        return vote | {"retract": True}
    return vote | {"labels": [label]} | ({"text": write_text(chance, label)} if brings_text else {})
