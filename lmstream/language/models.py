"""The class language models as one sparse table, and scoring with it.

The chain rule's log probability is a sum over a document's n-grams. Each known token costs every
class a baseline; an n-gram adds a correction for the classes that have seen it; and a context adds
its backoff weight for the classes that have seen it. What is the same for all classes is left out.
"""

from typing import NamedTuple

import numpy as np

from lmstream.bags import Bags
from lmstream.compiled import Floats, Ints, kernel
from lmstream.lanes import LANES, add_product, load, prefetch, spread, store
from lmstream.vocabulary import ABSENT

_LOOKAHEAD = 8
_LEAST_DENSITY = 0.25  # so the dense rows take at most twice the memory of their cells


class LanguageModels(NamedTuple):
    """Rows are n-grams, shortest first, and then the same n-grams as contexts."""

    order: int
    interpolated: bool  # if not, only the longest n-gram at each token counts
    unigrams: int
    ngrams: int
    priors: Floats
    baselines: Floats
    dense: Floats  # the commonest tokens' rows, which most classes share, in whole lanes
    starts: Ints  # per row: its first cell. Dense rows have none.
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


def split_dense(
    starts: Ints, classes: Ints, weights: Floats, unigrams: int, width: int
) -> tuple[Floats, Ints, Ints, Floats]:
    """The last four fields, given every row's cells and the number of classes."""
    width += -width % LANES
    filled = starts[1 : unigrams + 1] >= _LEAST_DENSITY * width * np.arange(1, unigrams + 1)
    rows = int(np.flatnonzero(filled).max(initial=-1)) + 1
    dense, cut = np.zeros((rows, width), np.float32), starts[rows]
    dense[np.repeat(np.arange(rows), np.diff(starts[: rows + 1])), classes[:cut]] = weights[:cut]
    return dense, np.maximum(starts - cut, 0), classes[cut:], weights[cut:]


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
    dense, (dense_rows, width) = models.dense, models.dense.shape
    sums, dense_sums = np.empty(len(models.priors)), np.empty(width, np.float32)
    for text in range(len(known)):
        sums[:], dense_sums[:] = 0, 0
        unigrams = 0
        end = bags.starts[text + 1]
        for at in range(bags.starts[text], end):
            row, count = np.uint64(bags.rows[at]), bags.counts[at]
            if row >= len(starts) - 1:
                break  # longer n-grams, which only the margin layer reads, come last
            ahead = min(bags.rows[min(at + _LOOKAHEAD, end - 1)], len(starts) - 1)
            prefetch(dense, min(ahead, dense_rows) * width)
            prefetch(weights, starts[ahead])
            prefetch(classes, starts[ahead])
            unigrams += count * (row < models.unigrams)
            if row < dense_rows:
                for lane in range(0, width, LANES):
                    so_far, each = load(dense_sums, lane), load(dense, np.int64(row) * width + lane)
                    store(dense_sums, lane, add_product(so_far, spread(count), each))
                continue
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + np.uint64(1)])):
                sums[np.uint32(classes[entry])] += count * weights[entry]
        for number in range(len(sums)):
            total = sums[number] + dense_sums[number] + unigrams * models.baselines[number]
            total += models.priors[number]
            scores[text, number] = total / max(known[text], 1)
    return scores
