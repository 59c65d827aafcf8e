"""The class language models as one sparse table, and scoring with it.

The chain rule's log probability is a sum over a document's n-grams. Each known token costs every
class a baseline; an n-gram adds a correction for the classes that have seen it; and a context adds
its backoff weight for the classes that have seen it. What is the same for all classes is left out.
"""

from typing import NamedTuple

import numpy as np

from lmstream.bags import Bags
from lmstream.compiled import Floats, Ints, kernel
from lmstream.lanes import prefetch
from lmstream.vocabulary import ABSENT

_LOOKAHEAD = 8


class LanguageModels(NamedTuple):
    """Rows are n-grams, shortest first, and then the same n-grams as contexts."""

    order: int
    interpolated: bool  # if not, only the longest n-gram at each token counts
    unigrams: int
    ngrams: int
    priors: Floats
    baselines: Floats
    starts: Ints
    classes: Ints
    weights: Floats

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def events(self, ngrams: Ints, starts: Ints) -> Ints:
        """The rows that each token uses, given the n-grams that end at it and where texts start."""
        return ngrams if self.order == 1 else _events(self, ngrams, starts)

    def scores(self, bags: Bags, known: Ints) -> Floats:
        """Per document and class: ln [P(c) P(d | c) / P(d | collection)], per known token."""
        return _scores(self, bags, known)


@kernel
def _events(models: LanguageModels, ngrams: Ints, starts: Ints) -> Ints:
    order = models.order
    events = np.full((2 * order - 1, ngrams.shape[1]), ABSENT, np.int32)
    for text in range(len(starts) - 1):
        reach = 0
        for at in range(starts[text], starts[text + 1]):
            # An unknown token is skipped, and the text starts afresh after it.
            reach = 0 if ngrams[0, at] == ABSENT else min(reach + 1, order)
            for context in range(0 if models.interpolated else max(reach - 1, 0), reach):
                events[context, at] = ngrams[context, at]
                if context > 0 and ngrams[context - 1, at - 1] != ABSENT:
                    events[order + context - 1, at] = models.ngrams + ngrams[context - 1, at - 1]
    return events


@kernel
def _scores(models: LanguageModels, bags: Bags, known: Ints) -> Floats:
    starts, classes, weights = models.starts, models.classes, models.weights
    scores = np.empty((len(known), len(models.priors)), np.float32)
    sums = np.empty(len(models.priors))
    for text in range(len(known)):
        sums[:] = 0
        unigrams = 0
        end = bags.starts[text + 1]
        for at in range(bags.starts[text], end):
            row, count = np.uint64(bags.rows[at]), bags.counts[at]
            if row >= len(starts) - 1:
                break  # longer n-grams, which only the margin layer reads, come last
            ahead = min(bags.rows[min(at + _LOOKAHEAD, end - 1)], len(starts) - 1)
            prefetch(weights, starts[ahead])
            prefetch(classes, starts[ahead])
            unigrams += count * (row < models.unigrams)
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + np.uint64(1)])):
                sums[np.uint32(classes[entry])] += count * weights[entry]
        for number in range(len(sums)):
            total = models.priors[number] + sums[number] + unigrams * models.baselines[number]
            scores[text, number] = total / max(known[text], 1)
    return scores
