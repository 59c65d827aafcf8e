"""Proportional cut (Yang, SIGIR 2001). It ranks a whole test set, so no stream can use it."""

import numpy as np

from lmstream.compiled import Flags, Floats


def pcut(scores: Floats, shares: Floats) -> Flags:
    """Give each class to its best documents: the same share of them as it had in training.

    Documents are ranked by the class's lead over its best rival, since the scores of two
    documents are not on one scale.
    """
    if scores.shape[1] > 1:
        second, best = np.hsplit(np.partition(scores, -2, axis=1)[:, -2:], 2)
        scores = scores - np.where(scores == best, second, best)
    places = np.argsort(np.argsort(-scores, axis=0, stable=True), axis=0)
    return places < np.rint(shares * len(scores))
