"""Cross-validation over the smoothing method, the cost and the blend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from lmstream import folds
from lmstream.compiled import Flags, Floats, Ints
from lmstream.decision import Rule
from lmstream.language.estimation import Method, Trellis
from lmstream.options import DEFAULT_SMOOTHING
from lmstream.scorer import add_standardised
from lmstream.training import Training
from lmstream.tuning.methods import candidates, tuned_methods
from lmstream.tuning.rules import (
    LEAST_HELD_OUT,
    HeldOut,
    Task,
    default_rule,
    fit_rule,
    newcomer_handicaps,
    search_threshold,
)

Progress = Callable[[str, float], None]

COSTS = (0.5, 4.0)
BLENDS = (0.1, 0.0, 0.05, 0.2)
_TOLERANCE = 0.1
# Folds are held out until there are this many scores, or this many counts have been re-estimated.
_ENOUGH_SCORES = 5_000_000
_ENOUGH_CELLS = 30_000_000


class Choice(NamedTuple):
    method: Method
    cost: float
    blend: float
    handicaps: Floats  # per class: what is taken off its score


@dataclass(frozen=True)
class Tuning:
    """`held_out` and its `examples` are absent where there was too little to tune on."""

    choice: Choice
    rule: Rule
    held_out: HeldOut | None = None
    examples: Ints | None = None


def tune(training: Training, progress: Progress) -> Tuning:
    options, truth = training.options, training.truth
    task = Task.of(truth, options)
    costs = COSTS if options.cost is None else (options.cost,)
    blends = BLENDS if options.blend is None else (options.blend,)
    labels = [example.labels for example in training.examples]
    assigned = folds.assign(training.texts, labels, 10 if options.decision == "scut" else 5)
    trials = _trials(assigned, truth)
    handicaps: Floats = np.zeros(truth.shape[1], np.float32)
    if len({training.texts[each] for _, scored in trials for each in scored}) < LEAST_HELD_OUT:
        allowed = options.smoothing_candidates
        smoothing = DEFAULT_SMOOTHING if DEFAULT_SMOOTHING in allowed else allowed[0]
        choice = Choice(candidates(smoothing, options)[0], costs[-1], blends[0], handicaps)
        return Tuning(choice, default_rule(truth.shape[1], task, options))

    methods = tuned_methods(training)
    language, margins, cells = [], [], 0
    for done, (fold, scored) in enumerate(trials):
        progress("tuning", done / len(trials))
        language.append(_language_scores(training, fold, scored, methods))
        if options.refine:
            margins.append(_margin_scores(training, fold, scored, costs))
        else:
            cells += len(training.counts.cells.terms) * len(methods)
        enough = sum(each[0].size for each in language) > _ENOUGH_SCORES or cells > _ENOUGH_CELLS
        if enough and options.decision != "scut":
            break
    examples = np.concatenate([scored for _, scored in trials[: len(language)]])

    def held_out(method: int, cost: int, blend: float) -> HeldOut:
        scores = np.concatenate([each[method] for each in language])
        if options.refine:
            scores, blended = np.concatenate([each[cost] for each in margins]), scores
            add_standardised(scores, blended, blend)
        return HeldOut(scores, truth[examples], assigned[examples])

    grid = product(range(len(methods)), range(len(costs))[::-1], blends)
    if not options.refine:
        grid = product(range(len(methods)), [0], [0.0])
    method, cost, blend = max(grid, key=lambda each: search_threshold(held_out(*each), task)[0])
    held = held_out(method, cost, blend)
    if options.refine:
        handicaps = newcomer_handicaps(held, task, training.counts.class_documents)
        held = held._replace(scores=held.scores - handicaps)
    choice = Choice(methods[method], costs[cost], blend, handicaps)
    return Tuning(choice, fit_rule(held, task, options), held, examples)


def _trials(assigned: Ints, truth: Flags) -> list[tuple[Flags, Ints]]:
    """Per fold: its examples, and those of them that a model of the other folds could get right."""
    trials = []
    for number in np.unique(assigned):
        fold = assigned == number
        learnt = truth[~fold].any(axis=0)
        fair = truth[:, learnt].any(axis=1) | ~truth.any(axis=1)
        if learnt.any() and (fold & fair).any():
            trials.append((fold, np.flatnonzero(fold & fair)))
    return trials


def _language_scores(
    training: Training, fold: Flags, scored: Ints, methods: Sequence[Method]
) -> list[Floats]:
    counts = training.without(fold)
    columns = np.searchsorted(np.array(training.counts.classes, object), counts.classes)
    trellis = Trellis(counts, training.language_tokenizer.order)
    del counts
    texts = [training.texts[number] for number in scored]
    results = []
    for method in methods:
        scores = training.language_scorer(trellis, method).scores(texts)
        # A class that only this fold has comes last.
        widened = np.repeat(scores.min(axis=1, keepdims=True) - 1e-3, training.truth.shape[1], 1)
        widened[:, columns] = scores
        results.append(widened)
    return results


def _margin_scores(
    training: Training, fold: Flags, scored: Ints, costs: Sequence[float]
) -> list[Floats]:
    duals = np.zeros((np.count_nonzero(~fold), training.truth.shape[1]), np.float32)
    problem = training.problem(~fold)
    layers = problem.fit(costs, duals, _TOLERANCE)
    bags = training.features.bags.only(np.isin(np.arange(len(fold)), scored), problem.features)
    return [layer.scores(bags) for layer in layers]
