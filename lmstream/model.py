"""A trained model: an immutable value that any number of threads may use at once."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmstream import model_file
from lmstream.compiled import Floats
from lmstream.decision import SHOWN, Result, Rule, decide
from lmstream.errors import LmstreamError
from lmstream.explanation import Evidence, explain
from lmstream.labels import identity
from lmstream.options import Options
from lmstream.scorer import Scorer
from lmstream.text import as_texts


@dataclass(frozen=True, eq=False)
class Model:
    """`report` holds the parameters that were chosen and the held-out quality, per class too."""

    classes: tuple[str, ...]
    options: Options
    report: dict[str, Any] = field(repr=False)
    scorer: Scorer = field(repr=False)
    rule: Rule = field(repr=False)

    def classify(self, texts: Iterable[str]) -> list[Result]:
        results: list[Result] = []
        for scored in self.scorer.score(as_texts(texts)):
            results += decide(scored, self.rule, SHOWN).results(self._names)
        return results

    def scores(self, texts: Iterable[str]) -> Floats:
        """By text and class. Higher is likelier, but only `probabilities` are calibrated."""
        return self.scorer.scores(as_texts(texts))

    def probabilities(self, texts: Iterable[str]) -> Floats:
        """By text and class. All are 0 for a text with no known word."""
        width = len(self.classes)
        lists = (decide(scored, self.rule, width) for scored in self.scorer.score(as_texts(texts)))
        rows = (each.matrix(each.probabilities, width) for each in lists)
        return np.concatenate([np.zeros((0, width)), *rows])

    def explain(self, text: str, label: str | None = None, limit: int = 10) -> list[Evidence]:
        """The n-grams that most move `label`, or the likeliest class, against its best rival."""
        numbers = {identity(name): number for number, name in enumerate(self.classes)}
        if label is not None and identity(label) not in numbers:
            raise LmstreamError(f"the model has no class {label!r}")
        number = None if label is None else numbers[identity(label)]
        chosen = [numbers[identity(name)] for name in self.classify([text])[0].labels]
        return explain(self.scorer, text, number, np.array(chosen, np.int64), limit)

    def to_bytes(self) -> bytes:
        return model_file.encode(self.classes, self.options, self.report, self.scorer, self.rule)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        """Raises ModelFileError. No code in the data is ever run."""
        return cls(*model_file.decode(data))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write by renaming, so that a reader never sees half a file."""
        partial = Path(f"{os.fspath(path)}.{os.getpid()}.partial")
        try:
            partial.write_bytes(self.to_bytes())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        return cls.from_bytes(Path(path).read_bytes())

    @cached_property
    def _names(self) -> NDArray[np.object_]:
        return np.array(self.classes, object)
