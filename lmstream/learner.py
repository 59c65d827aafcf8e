"""Learning in memory: all at once, or a little at a time and reversibly."""

from collections import Counter
from collections.abc import Iterable, Sized
from itertools import count as numbers
from typing import Any

from lmstream.building import Builder
from lmstream.counts import Counts, count
from lmstream.errors import TrainingError
from lmstream.labels import Example, clean, identity
from lmstream.model import Model
from lmstream.options import Options
from lmstream.text import as_texts
from lmstream.tuning.search import Progress

Labels = str | Iterable[str]


def train(
    texts: Iterable[str],
    labels: Iterable[Labels],
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    """A model of the texts, each with a label or a list of labels. For `options`, see Options."""
    learner = Learner(**options)
    learner.learn(texts, labels)
    return learner.build(progress)


class Learner:
    """After any history, its counts are those of the examples that stand. Not thread-safe.

    >>> learner = Learner()
    >>> ids = learner.learn(["goal match", "bank rate", "rocket"], ["sport", "finance", "space"])
    >>> learner.unlearn(ids[2:])
    >>> learner.build().classes
    ('finance', 'sport')
    """

    def __init__(self, **options: Any) -> None:
        self.options = Options(**options)
        self._builder = Builder(self.options)
        self._examples: dict[str, Example] = {}
        self._spellings: dict[str, str] = {}
        self._class_sizes: Counter[str] = Counter()
        self._numbers = numbers()
        # Changes wait here, so that many small ones cost one pass over the counts.
        self._counts = Counts.empty()
        self._uncounted: dict[str, Example] = {}
        self._withdrawn: list[Example] = []

    def __len__(self) -> int:
        return len(self._examples)

    def learn(
        self, texts: Iterable[str], labels: Iterable[Labels], ids: Iterable[str] | None = None
    ) -> list[str]:
        """Returns the ids, made up if none are given. A known id replaces its example."""
        texts = as_texts(texts)
        cleaned = [_cleaned(number, names) for number, names in enumerate(_many(labels, "labels"))]
        ids = [self._new_id() for _ in texts] if ids is None else _many(ids, "ids")
        for name, given in (("labels", cleaned), ("ids", ids)):
            _check_length(name, given, texts)
        for id, text, names in zip(ids, texts, cleaned, strict=True):
            self.unlearn([id])
            spelt = {self._spellings.setdefault(identity(name), name) for name in names}
            self._examples[id] = self._uncounted[id] = Example(id, text, tuple(sorted(spelt)))
            self._class_sizes.update(spelt)
        return ids

    def unlearn(self, ids: Iterable[str]) -> None:
        """Withdraw examples. Unknown ids are passed over."""
        for id in _many(ids, "ids"):
            if (example := self._examples.pop(id, None)) is None:
                continue
            if self._uncounted.pop(id, None) is None:
                self._withdrawn.append(example)
            for name in example.labels:
                self._class_sizes[name] -= 1
                if not self._class_sizes[name]:
                    del self._spellings[identity(name)]

    @property
    def counts(self) -> Counts:
        tokenizer = self.options.tokenizer
        if self._withdrawn:
            self._counts -= count(self._withdrawn, tokenizer)
            self._withdrawn.clear()
        if self._uncounted:
            added = count(self._uncounted.values(), tokenizer)
            self._counts = self._counts + added if self._counts.documents else added
            self._uncounted.clear()
        return self._counts

    def build(self, progress: Progress | None = None) -> Model:
        """A model of the examples that stand. `progress` is told each stage and its fraction."""
        if progress:
            progress("counting", 0.0)
        return self._builder.build(self.counts, list(self._examples.values()), progress=progress)

    def _new_id(self) -> str:
        return next(id for number in self._numbers if (id := f"#{number}") not in self._examples)


def _many(values: Iterable[Any], name: str) -> list[Any]:
    if isinstance(values, str):
        raise TypeError(f"{name} must be a list, not one string")
    return list(values)


def _check_length(name: str, given: Sized, texts: Sized) -> None:
    if len(given) != len(texts):
        raise TrainingError(f"there are {len(texts)} texts but {len(given)} {name}")


def _cleaned(number: int, labels: Labels) -> list[str]:
    names = (
        [labels] if isinstance(labels, str) or not isinstance(labels, Iterable) else list(labels)
    )
    for name in names:
        if not isinstance(name, str) or not clean(name):
            raise TrainingError(
                f"text {number} has the label {name!r}: a label is a string that is not blank"
            )
    return [clean(name) for name in names]
