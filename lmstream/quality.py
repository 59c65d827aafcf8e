"""Measures of how good predicted labels and their probabilities are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lmstream.compiled import Flags, Floats, Ints


def indicator(labels: Sequence[Iterable[str]], classes: Sequence[str]) -> Flags:
    """Documents by classes: which has which. Labels outside `classes` are left out."""
    columns = {name: column for column, name in enumerate(classes)}
    matrix = np.zeros((len(labels), len(classes)), bool)
    for row, names in enumerate(labels):
        for name in names:
            if name in columns:
                matrix[row, columns[name]] = True
    return matrix


@dataclass(frozen=True)
class Confusion:
    """Per class: how many documents have it, were given it, and both. 0/0 counts as 0."""

    support: Ints
    predicted: Ints
    correct: Ints
    documents: int

    @classmethod
    def of(cls, truth: Flags, predicted: Flags) -> "Confusion":
        def per_class(flags: Flags) -> Ints:
            return np.bincount(np.flatnonzero(flags) % flags.shape[1], minlength=flags.shape[1])

        return cls(per_class(truth), per_class(predicted), per_class(truth & predicted), len(truth))

    @property
    def precision(self) -> Floats:
        return self.correct / np.maximum(self.predicted, 1)

    @property
    def recall(self) -> Floats:
        return self.correct / np.maximum(self.support, 1)

    @property
    def f1(self) -> Floats:
        f1: Floats = 2 * self.correct / np.maximum(self.support + self.predicted, 1)
        return f1

    @property
    def micro_precision(self) -> float:
        return float(self.correct.sum() / max(self.predicted.sum(), 1))

    @property
    def micro_recall(self) -> float:
        return float(self.correct.sum() / max(self.support.sum(), 1))

    @property
    def micro_f1(self) -> float:
        return float(2 * self.correct.sum() / max(self.support.sum() + self.predicted.sum(), 1))

    @property
    def macro_f1(self) -> float:
        """The mean over the classes that some document has or was given."""
        return float(self.f1.sum() / max(np.count_nonzero(self.support + self.predicted), 1))

    @property
    def error_rate(self) -> float:
        """The share of wrong decisions, with one decision per document and class."""
        wrong = (self.support + self.predicted - 2 * self.correct).sum()
        return float(wrong / max(self.documents * len(self.support), 1))


def calibration_error(confidence: Floats, correct: Flags, bins: int = 15) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    which = np.minimum((confidence * bins).astype(np.int64), bins - 1)
    return float(np.abs(np.bincount(which, confidence - correct)).sum() / max(len(confidence), 1))
