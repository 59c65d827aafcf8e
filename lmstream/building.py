"""Building one model after another as the counts and examples change."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lmstream.compiled import Floats
from lmstream.counts import Counts
from lmstream.errors import TrainingError
from lmstream.labels import Example
from lmstream.language.estimation import Method
from lmstream.model import Model
from lmstream.options import PARAMETERS, Options
from lmstream.report import Doubt, describe, find_doubts
from lmstream.scorer import Scorer
from lmstream.training import Training
from lmstream.tuning.rules import Task, newcomers
from lmstream.tuning.search import Choice, Progress, Tuning, tune

__all__ = ["MOST_EXAMPLES", "Builder", "Doubt", "sample"]

# Refinement and tuning read at most this many examples. The counts always cover all of them.
MOST_EXAMPLES = 50_000
_NEWEST_SHARE = 0.2
_RETUNE_SHARE = 0.1
_TOLERANCE = 0.03
# A mistake on one of the very newest examples costs more, so that a correction takes hold at once.
_URGENT_SHARE = 0.01
_URGENT_COST = 16


def sample(ids: Sequence[str], labels: Sequence[Sequence[str]]) -> list[int]:
    """Which of the examples, given oldest first, a build reads.

    Past MOST_EXAMPLES it takes the newest, and then the same number from each class, newest first.
    """
    if len(ids) <= MOST_EXAMPLES:
        return list(range(len(ids)))
    turns = np.zeros(len(ids))
    taken: dict[str | None, int] = defaultdict(int)
    for number in reversed(range(len(ids))):
        names: Sequence[str | None] = labels[number] or [None]
        turns[number] = min(taken[name] for name in names)
        for name in names:
            taken[name] += 1
    turns[-int(MOST_EXAMPLES * _NEWEST_SHARE) :] = -1
    return sorted(np.argsort(turns, stable=True)[:MOST_EXAMPLES].tolist())


class Builder:
    """Keeps its tuning, and the margin layer's dual variables, from one build to the next.

    `previous` lends its tuning if it has the same options. One thread at a time may build.
    """

    def __init__(self, options: Options, previous: Model | None = None) -> None:
        self.options = options
        self.doubts: list[Doubt] = []
        self._last = previous if previous and previous.options == options else None
        self._tuned_on: set[int] | None = None
        self._dual_ids: dict[str, int] = {}
        self._duals = csr_array((0, 0), dtype=np.float32)

    def build(
        self,
        counts: Counts,
        examples: Sequence[Example],
        retune: bool = False,
        progress: Progress | None = None,
    ) -> Model:
        """`examples` come oldest first, and `counts` includes them all."""
        if not counts.classes or not examples:
            raise TrainingError("there is nothing to learn: no example has a label")
        progress = progress or (lambda stage, fraction: None)
        chosen = sample([each.id for each in examples], [each.labels for each in examples])
        training = Training(counts, [examples[number] for number in chosen], self.options)
        marks = {hash((example.id, example.labels)) for example in training.examples}
        if self._last is None or retune or self._outgrown(self._last, training, marks):
            tuning = tune(training, progress)
            report = describe(training, tuning)
            self.doubts, self._tuned_on = find_doubts(training, tuning), marks
        else:
            tuning = Tuning(_choice(self._last.report, counts), self._last.rule)
            report = describe(training, tuning, self._last.report)
            self._tuned_on = self._tuned_on or marks
            standing = {(example.id, example.labels) for example in training.examples}
            self.doubts = [each for each in self.doubts if (each.id, each.labels) in standing]
        progress("fitting", 0.0)
        scorer = self._fit(training, tuning.choice)
        progress("fitting", 1.0)
        self._last = Model(counts.classes, self.options, report, scorer, tuning.rule)
        return self._last

    def _outgrown(self, last: Model, training: Training, marks: set[int]) -> bool:
        tuned_on = last.report["tuned_on"]
        changed = abs(training.counts.documents - tuned_on)
        if self._tuned_on is not None:
            changed = max(changed, len(marks - self._tuned_on), len(self._tuned_on - marks))
        parameters = last.report["parameters"]
        return bool(
            changed >= _RETUNE_SHARE * tuned_on
            or last.classes != training.counts.classes
            or Task.of(training.truth, self.options)
            != (parameters["multi_label"], parameters["none_of_these"])
        )

    def _fit(self, training: Training, choice: Choice) -> Scorer:
        if not self.options.refine:
            return training.language_scorer(training.trellis, choice.method)
        duals = self._warm_start(training)
        everyone = np.ones(len(duals), bool)
        costs = np.full(len(duals), choice.cost, np.float64)
        costs[-math.ceil(_URGENT_SHARE * len(costs)) :] *= _URGENT_COST
        (layer,) = training.problem(everyone).fit([costs], duals, _TOLERANCE)
        layer = layer._replace(biases=layer.biases - choice.handicaps)
        self._dual_ids = {example.id: row for row, example in enumerate(training.examples)}
        self._duals = csr_array(duals)
        return training.refined_scorer(choice.method, layer, choice.blend)

    def _warm_start(self, training: Training) -> Floats:
        duals = np.zeros(training.truth.shape, np.float32)
        if self._dual_ids and self._last and self._last.classes == training.counts.classes:
            rows = np.array([self._dual_ids.get(example.id, -1) for example in training.examples])
            duals[rows >= 0] = self._duals[rows[rows >= 0]].toarray()
        return duals


def _choice(report: dict[str, Any], counts: Counts) -> Choice:
    parameters = report["parameters"]
    handicaps = np.array([each["handicap"] for each in report["classes"].values()], np.float32)
    handicaps *= newcomers(counts.class_documents)
    smoothing = parameters["smoothing"]
    names = [name for name in PARAMETERS.get(smoothing, ()) if name in parameters]
    method = Method(smoothing, {name: parameters[name] for name in names})
    return Choice(method, parameters.get("cost", 0.0), parameters.get("blend", 0.0), handicaps)
