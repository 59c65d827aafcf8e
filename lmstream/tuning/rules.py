"""Fitting the decision rule to held-out scores."""

from typing import NamedTuple

import numpy as np

from lmstream.compiled import Flags, Floats, Ints
from lmstream.decision import Rule, decide, standings
from lmstream.options import Options
from lmstream.quality import Confusion
from lmstream.scorer import Scored
from lmstream.tuning.calibration import DEFAULT_SHARPNESS, default_curve, fit_curve, fit_sharpness

# Fewer held-out predictions than this say more about chance than about the model.
LEAST_HELD_OUT = 50
# Labels beyond the first are taken as the rule, not a slip, from this share of examples up.
_MULTI_LABEL_SHARE = 0.01
_RIVALRY = 0.25
_THRESHOLDS = 24
# A class under this share of the average class's size may take only so much of other traffic.
_NEWCOMER_SIZE = 0.1
_NEWCOMER_TAKE = 0.002
# Yang's SCutFBR (2001): a class that no cut serves this well is chosen only when it is the best.
_LEAST_F1 = 0.3


class HeldOut(NamedTuple):
    """Scores of examples, each from a model that was built without the example's fold."""

    scores: Floats
    truth: Flags
    folds: Ints

    def decide(self, rule: Rule) -> tuple[Flags, Floats]:
        """The chosen classes, and the probabilities of those and of the best."""
        ones = np.ones(len(self.scores), np.int64)
        lists = decide(Scored(self.scores, ones, ones), rule, 2)
        width = self.scores.shape[1]
        return lists.matrix(lists.chosen, width), lists.matrix(lists.probabilities, width)


class Task(NamedTuple):
    """What the labels say about the job."""

    several: bool  # a document may have several classes
    optional: bool  # a document may have none

    @classmethod
    def of(cls, truth: Flags, options: Options) -> "Task":
        labels = truth.sum(axis=1)
        several = options.multi_label
        if several is None:
            several = bool((labels > 1).mean() >= _MULTI_LABEL_SHARE)
        return cls(several, bool((labels == 0).any()))

    @property
    def exclusive(self) -> bool:
        return not (self.several or self.optional)


def merit(truth: Flags, chosen: Flags) -> float:
    """What tuning maximises: large and small classes both count."""
    confusion = Confusion.of(truth, chosen)
    return confusion.micro_f1 + confusion.macro_f1


def best_only(scores: Floats) -> Flags:
    flags: Flags = np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
    return flags


def search_threshold(held: HeldOut, task: Task) -> tuple[float, float]:
    """The best merit that these scores allow, and the standing at which it takes further labels."""
    best = best_only(held.scores)
    plain = merit(held.truth, best), np.inf
    if not task.several:
        return plain
    others = np.where(best, -np.inf, standings(held.scores, _RIVALRY, 0.0))
    missed = others[held.truth & ~best]
    if not len(missed):
        return plain
    candidates = np.quantile(missed, np.linspace(0.05, 0.95, _THRESHOLDS))
    merits = np.array([merit(held.truth, best | (others >= each)) for each in candidates])
    # Averaged with its neighbours, as one rare class can make a peak.
    merits = np.convolve(np.pad(merits, 2, "edge"), np.ones(5) / 5, "valid")
    return max(plain, (float(merits.max()), float(candidates[merits.argmax()])))


def newcomers(class_sizes: Ints) -> Flags:
    return class_sizes < _NEWCOMER_SIZE * float(class_sizes.mean())


def newcomer_handicaps(held: HeldOut, task: Task, class_sizes: Ints) -> Floats:
    """Per class, what to take off its scores so that a few examples cannot disturb the rest."""
    best = held.scores.max(axis=1)
    needed = np.minimum(best, search_threshold(held, task)[1] + _RIVALRY * best)
    handicaps = np.zeros(len(class_sizes), np.float32)
    for number in np.flatnonzero(newcomers(class_sizes)):
        others = ~held.truth[:, number]
        scores, bar = held.scores[others, number], needed[others]
        leading = np.flatnonzero(scores >= best[others])
        runners_up = np.sort(held.scores[np.flatnonzero(others)[leading]], axis=1)[:, -2]
        bar[leading] = np.minimum(bar[leading], runners_up)
        if len(scores):
            handicaps[number] = max(np.quantile(scores - bar, 1 - _NEWCOMER_TAKE), 0)
    return handicaps


def default_rule(classes: int, task: Task, options: Options) -> Rule:
    exclusive = task.exclusive and classes > 1
    return Rule(
        rivalry=1.0 if exclusive else 0.0 if options.refine else _RIVALRY,
        top_k=options.top_k or 1,
        threshold=0.0 if task.several and options.decision == "auto" else np.inf,
        floor=options.target_precision or (0.4 if task.optional else 0.0),
        sharpness=DEFAULT_SHARPNESS if exclusive else 0.0,
        cuts=np.full(classes, np.inf),
        best_curve=default_curve(),
        other_curve=default_curve(),
    )


def fit_rule(held: HeldOut, task: Task, options: Options) -> Rule:
    scores, truth = held.scores, held.truth
    rule = default_rule(scores.shape[1], task, options)._replace(floor=0.0)
    if rule.sharpness:
        single = truth.sum(axis=1) == 1
        rule = rule._replace(sharpness=fit_sharpness(scores[single], truth[single]))
    else:
        rule = rule._replace(rivalry=_RIVALRY)
    best, standing = best_only(scores), standings(scores, rule.rivalry, rule.sharpness)
    rule = rule._replace(best_curve=fit_curve(standing[best], truth[best]))
    if not rule.sharpness and scores.shape[1] > 1:
        rule = rule._replace(other_curve=fit_curve(standing[~best], truth[~best]))
    if options.decision == "scut":
        rule = rule._replace(cuts=_class_cuts(held))
    elif options.decision == "auto":
        rule = rule._replace(threshold=search_threshold(held, task)[1])
    return rule._replace(floor=_floor(held, rule, task, options))


def _class_cuts(held: HeldOut) -> Floats:
    """Bai and Nie's Scut: per class, the cut with the best F1 in each hold-out, averaged."""
    behind = held.scores - held.scores.max(axis=1, keepdims=True)
    sums, trials = np.zeros(behind.shape[1]), np.zeros(behind.shape[1])
    for fold in np.unique(held.folds):
        rows = held.folds == fold
        for number in np.flatnonzero(held.truth[rows].any(axis=0)):
            cut = _best_cut(behind[rows, number], held.truth[rows, number])
            sums[number] += np.exp(cut)  # the score divided by the best score
            trials[number] += 1
    return np.where(trials > 0, np.log(np.maximum(sums, 1e-300) / np.maximum(trials, 1)), np.inf)


def _best_cut(behind: Floats, correct: Flags) -> float:
    cuts, said, right = _sweep(behind, correct)
    f1 = 2 * right / (said + correct.sum())
    return float(cuts[f1.argmax()]) if f1.max() >= _LEAST_F1 else 0.0


def _sweep(values: Floats, correct: Flags) -> tuple[Floats, Ints, Floats]:
    """Each distinct value, falling, with how many are at least that and how many of them right."""
    cuts, which = np.unique(-values, return_inverse=True)
    return -cuts, np.cumsum(np.bincount(which)), np.cumsum(np.bincount(which, correct))


def _floor(held: HeldOut, rule: Rule, task: Task, options: Options) -> float:
    """The least probability of a label."""
    if not (options.target_precision or (task.optional and options.decision == "auto")):
        return 0.0
    chosen, probabilities = held.decide(rule)
    values, correct = probabilities[chosen], held.truth[chosen]
    cuts, said, right = _sweep(values, correct)
    if options.target_precision is None:
        last = int((right / (said + held.truth.sum())).argmax())
    else:
        # A standard error to spare: a cut that just reaches the target would miss half the time.
        target = options.target_precision
        reached = np.flatnonzero(right / said >= target + np.sqrt(target * (1 - target) / said))
        if not len(reached):
            return max(target, float(cuts[0]) + 1e-6)
        last = int(reached[-1])
    return float(cuts[last] + cuts[last + 1]) / 2 if last + 1 < len(cuts) else 0.0
