"""Feature selection by information gain."""

import numpy as np
from scipy.special import xlogy

from lmstream.compiled import Floats
from lmstream.counts import Counts


def information_gain(unigrams: Counts) -> Floats:
    """Bai and Nie, section 5.1. A document counts once for each of its labels."""
    cells, size = unigrams.cells, len(unigrams.terms.keys)
    sizes = unigrams.class_documents

    def n_log_n(n: object) -> Floats:
        return np.asarray(xlogy(n, n))  # type: ignore[call-overload]

    of_class = sizes[cells.classes]
    change = n_log_n(cells.documents) + n_log_n(of_class - cells.documents) - n_log_n(of_class)
    having = np.bincount(cells.terms, cells.documents, size)
    split = n_log_n(having) + n_log_n(sizes.sum() - having) - n_log_n(sizes.sum())
    gains: Floats = (np.bincount(cells.terms, change, size) - split) / sizes.sum()
    return gains


def select(counts: Counts, max_features: int | None) -> Counts:
    """The best tokens, and the n-grams made only of them. The rest become unknown words."""
    if max_features is None:
        return counts
    best = np.argsort(-information_gain(counts.unigrams), stable=True)[:max_features]
    contexts, suffixes = counts.parents()
    lengths = counts.lengths(contexts)
    kept = np.zeros(len(lengths), bool)
    kept[np.flatnonzero(lengths == 1)[best]] = True
    for length in range(2, lengths.max(initial=0) + 1):
        kept |= (lengths == length) & kept[contexts] & kept[suffixes]
    return counts.only(kept)
