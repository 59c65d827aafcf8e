"""From class scores to labels and probabilities."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmstream.compiled import Flags, Floats, Ints, inlined, kernel
from lmstream.scorer import Scored

SHOWN = 5
_REASONS = np.array([None, "empty", "unknown_words", "low_confidence"], object)


@dataclass(slots=True)
class Result:
    """`probabilities` holds the five likeliest classes and every chosen one, likeliest first.

    `reason` says why there is no label: `empty`, `unknown_words` or `low_confidence`.
    """

    labels: list[str]
    probabilities: dict[str, float]
    reason: str | None
    unknown_share: float


class Rule(NamedTuple):
    """A class's standing is its score less `rivalry` times the score of its best rival.

    The best class is chosen, the next `top_k - 1`, and any with a standing of `threshold` or with
    a score within its `cuts` of the best. None is chosen with a probability below `floor`.
    """

    rivalry: float
    top_k: int
    threshold: float
    floor: float
    # Above 0 if a document has exactly one class: the others then share what the best one leaves,
    # in proportion to exp(sharpness * score), and together they are its rival.
    sharpness: float
    cuts: Floats
    # Standings, and the probabilities that they map to: for the best class, and for the others.
    best_curve: Floats
    other_curve: Floats


class Shortlists(NamedTuple):
    """For one text after another: its likeliest and its chosen classes, best first."""

    lengths: Ints
    label_counts: Ints
    reasons: Ints
    unknown_shares: Floats
    classes: Ints
    probabilities: Floats
    chosen: Flags

    def results(self, names: NDArray[np.object_]) -> list[Result]:
        listed = names[self.classes]
        pairs = zip(listed.tolist(), self.probabilities.tolist(), strict=True)
        labels = iter(listed[self.chosen].tolist())
        return [
            Result(list(islice(labels, count)), dict(islice(pairs, length)), reason, share)
            for count, length, reason, share in zip(
                self.label_counts.tolist(),
                self.lengths.tolist(),
                _REASONS[self.reasons].tolist(),
                self.unknown_shares.tolist(),
                strict=True,
            )
        ]

    def matrix(self, values: np.ndarray, classes: int) -> np.ndarray:
        """`probabilities` or `chosen`, by text and class."""
        matrix = np.zeros((len(self.lengths), classes), values.dtype)
        matrix[np.repeat(np.arange(len(matrix)), self.lengths), self.classes] = values
        return matrix


@kernel
def decide(scored: Scored, rule: Rule, shown: int) -> Shortlists:
    texts, width = scored.scores.shape
    lengths, label_counts = np.zeros(texts, np.int64), np.zeros(texts, np.int64)
    reasons, unknown_shares = np.zeros(texts, np.int64), np.zeros(texts)
    classes, probabilities = np.empty(texts * width, np.int64), np.empty(texts * width)
    chosen = np.empty(texts * width, np.bool_)
    end = 0
    for text in range(texts):
        tokens, known, scores = scored.tokens[text], scored.known[text], scored.scores[text]
        unknown_shares[text] = (tokens - known) / max(tokens, 1)
        if known == 0:
            reasons[text] = 1 if tokens == 0 else 2
            continue
        ranked = classes[end : end + width]
        length = _rank(scores, ranked, min(max(shown, rule.top_k), width))
        best = scores[ranked[0]]
        rival = _rival(scores, ranked, rule.sharpness)
        least_standing = rule.threshold + rule.rivalry * best
        length = _append_passing(scores, ranked, length, least_standing, best, rule.cuts)

        likeliest = _along(rule.best_curve, best - rule.rivalry * rival)
        if rule.sharpness > 0 and width > 1:
            runner_up = np.exp(rule.sharpness * (scores[ranked[1]] - rival))
            likeliest = max(likeliest, runner_up / (1 + runner_up))
        for place in range(length):
            score = scores[ranked[place]]
            if place == 0:
                probability = likeliest
            elif rule.sharpness > 0:
                probability = (1 - likeliest) * np.exp(rule.sharpness * (score - rival))
            else:
                probability = _along(rule.other_curve, score - rule.rivalry * best)
            probability = min(probability, likeliest)
            passes = _passes(score, least_standing, best, rule.cuts[ranked[place]])
            chosen[end] = (place < rule.top_k or passes) and probability >= rule.floor
            probabilities[end] = np.rint(probability * 1e6) / 1e6
            label_counts[text] += chosen[end]
            end += 1
        lengths[text] = length
        reasons[text] = 0 if label_counts[text] else 3
    return Shortlists(
        lengths,
        label_counts,
        reasons,
        unknown_shares,
        classes[:end],
        probabilities[:end],
        chosen[:end],
    )


@kernel
def standings(scores: Floats, rivalry: float, sharpness: float) -> Floats:
    """By text and class, as `decide` reckons them."""
    standing = np.empty(scores.shape)
    ranked = np.empty(2, np.int64)
    for text, row in enumerate(scores):
        _rank(row, ranked, min(2, len(row)))
        standing[text] = row - rivalry * row[ranked[0]]
        standing[text, ranked[0]] = row[ranked[0]] - rivalry * _rival(row, ranked, sharpness)
    return standing


@inlined
def _rank(scores: Floats, ranked: Ints, length: int) -> int:
    """Put the `length` best classes in `ranked`. Ties go to the earlier class."""
    bar = -np.inf
    for number in range(len(scores)):
        if number < length or scores[number] > bar:
            _insert(scores, ranked, min(number, length - 1), number)
            bar = scores[ranked[min(number, length - 1)]]
    return length


@inlined
def _insert(scores: Floats, ranked: Ints, place: int, number: int) -> None:
    while place > 0 and scores[ranked[place - 1]] < scores[number]:
        ranked[place] = ranked[place - 1]
        place -= 1
    ranked[place] = number


@inlined
def _passes(score: float, least: float, best: float, cut: float) -> bool:
    return (score >= least) | (score - best >= cut)


@inlined
def _append_passing(
    scores: Floats, ranked: Ints, length: int, least: float, best: float, cuts: Floats
) -> int:
    """Add the classes that are chosen though they are not among the best few."""
    listed = length
    for number in range(len(scores)):
        if _passes(scores[number], least, best, cuts[number]) and number not in ranked[:listed]:
            _insert(scores, ranked, length, number)
            length += 1
    return length


@inlined
def _rival(scores: Floats, ranked: Ints, sharpness: float) -> float:
    if len(scores) == 1:
        return 0.0
    second = float(scores[ranked[1]])
    if sharpness == 0:
        return second
    total = 0.0
    for number in range(len(scores)):
        if number != ranked[0]:
            total += np.exp(np.float32(sharpness * (scores[number] - second)))
    return second + float(np.log(total)) / sharpness


@inlined
def _along(curve: Floats, standing: float) -> float:
    """Linear between the curve's points, and level beyond its ends."""
    after = int(np.searchsorted(curve[0], standing))
    if after == 0 or after == curve.shape[1]:
        return float(curve[1, max(after - 1, 0)])
    share = (standing - curve[0, after - 1]) / (curve[0, after] - curve[0, after - 1])
    return float(curve[1, after - 1] + share * (curve[1, after] - curve[1, after - 1]))
