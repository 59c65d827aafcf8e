"""A text as a model reads it: its answer, and the words that decided."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING

from lmstreamd.learning.served import Version

if TYPE_CHECKING:
    from lmstream.explanation import Evidence

SHOWN_CHARACTERS = 20_000
_EVIDENCE = 12


@dataclass(frozen=True)
class Reading:
    pieces: list[tuple[str, str]]
    """The start of the text, each piece with its kind of mark; empty for none."""
    unshown: int
    version: int | None = None
    multi_label: bool = False
    labels: list[str] = field(default_factory=list)
    probabilities: dict[str, float] = field(default_factory=dict)
    reason: str | None = "no_model"
    explained: str | None = None
    evidence: Sequence[Evidence] = ()


def read(text: str, served: Version | None, label: str | None = None) -> Reading:
    """Explain `label`, or else the likeliest class."""
    shown = text[:SHOWN_CHARACTERS].rstrip()
    unshown = max(len(text) - SHOWN_CHARACTERS, 0)
    if served is None:
        return Reading(mark(shown, []), unshown)
    model = served.model
    [answer] = model.classify([text])
    explained = label if label in model.classes else next(iter(answer.probabilities), None)
    evidence = [] if explained is None else model.explain(text, explained, limit=_EVIDENCE)
    return Reading(
        mark(shown, evidence),
        unshown,
        served.number,
        bool(model.report["parameters"].get("multi_label")),
        answer.labels,
        answer.probabilities,
        answer.reason,
        explained,
        evidence,
    )


def mark(text: str, evidence: Sequence[Evidence]) -> list[tuple[str, str]]:
    """Cut the text into pieces. Where n-grams overlap, the weightier one shows."""
    marks = [""] * len(text)
    largest = max((found.contribution for found in evidence), default=0)
    for found in sorted(evidence, key=lambda found: abs(found.contribution)):
        kind = "strong" if found.contribution >= largest / 2 else "weak"
        for start, end in found.spans:
            if start >= len(text):
                continue
            length = len(marks[start:end])
            marks[start:end] = ["against" if found.contribution < 0 else kind] * length
    runs = groupby(zip(text, marks, strict=True), key=lambda pair: pair[1])
    return [("".join(character for character, _ in run), kind) for kind, run in runs]
