"""A system's answers beside the true labels, and the figures that follow from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from lmstream.compiled import Flags, Floats
from lmstream.decision import Result
from lmstream.quality import Confusion, calibration_error, indicator

CONFUSED_PAIRS = 10


class Answer(NamedTuple):
    """The labels given to a document, and the likeliest class with its probability, if known."""

    labels: Sequence[str]
    top: tuple[str, float] | None = None

    @classmethod
    def of(cls, result: Result) -> "Answer":
        return cls(result.labels, next(iter(result.probabilities.items()), None))


@dataclass(frozen=True)
class Evaluation:
    """`trained` counts each class's training examples. `details` goes into the summary as is."""

    truth: Sequence[Sequence[str]]
    answers: Sequence[Answer]
    trained: Counter[str] = field(default_factory=Counter)
    details: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def predicted(self) -> list[Sequence[str]]:
        return [answer.labels for answer in self.answers]

    @cached_property
    def classes(self) -> list[str]:
        return sorted({*self.trained, *chain(*self.truth), *chain(*self.predicted)})

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion.of(*self.indicators(self.classes))

    def indicators(self, classes: Sequence[str]) -> tuple[Flags, Flags]:
        """Documents by classes: the true labels, and the predicted ones."""
        return indicator(self.truth, classes), indicator(self.predicted, classes)

    @cached_property
    def confidence(self) -> tuple[Floats, Flags]:
        """For each document with a likeliest class: its probability, and whether it is true."""
        pairs = zip(self.answers, self.truth, strict=True)
        tops = [(top[1], top[0] in truth) for (_, top), truth in pairs if top]
        return np.array([p for p, _ in tops], float), np.array([hit for _, hit in tops], bool)

    @cached_property
    def confused(self) -> Counter[tuple[str, str]]:
        """How often the first class was missed while the second was wrongly given."""
        return Counter(
            pair
            for truth, given in zip(self.truth, self.predicted, strict=True)
            for pair in product(sorted({*truth} - {*given}), sorted({*given} - {*truth}))
        )

    def summary(self) -> dict[str, Any]:
        """Every figure, ready for JSON."""
        confusion = self.confusion
        confidence, correct = self.confidence
        return {
            "documents": len(self.truth),
            "micro_f1": confusion.micro_f1,
            "macro_f1": confusion.macro_f1,
            "micro_precision": confusion.micro_precision,
            "micro_recall": confusion.micro_recall,
            "error_rate": confusion.error_rate,
            "calibration_error": calibration_error(confidence, correct) if len(correct) else None,
            "coverage": sum(map(bool, self.predicted)) / len(self.predicted),
            **self.details,
            "classes": self._per_class(),
            "confused": [
                {"label": label, "taken_for": taken_for, "documents": documents}
                for (label, taken_for), documents in self.confused.most_common(CONFUSED_PAIRS)
            ],
        }

    def _per_class(self) -> dict[str, dict[str, float]]:
        """The classes with most test documents come first."""
        confusion = self.confusion
        columns = {
            name: getattr(confusion, name).tolist()
            for name in ("support", "predicted", "precision", "recall", "f1")
        }
        return {
            self.classes[row]: {
                "examples": self.trained[self.classes[row]],
                **{name: column[row] for name, column in columns.items()},
            }
            for row in np.argsort(-confusion.support, stable=True)
        }
