"""Splitting examples for held-out prediction."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from lmstream.compiled import Ints

RUN = 10


def assign(texts: Sequence[str], labels: Sequence[Sequence[str]], folds: int) -> Ints:
    """The fold of each example. Every class is spread over the folds; equal texts share one.

    A fold takes runs of consecutive examples of a class. Neighbours in a stream are often near
    copies, and predicting one from the next would promise more than the future keeps.
    """
    sizes = Counter(label for names in labels for label in names)
    firsts: dict[str, int] = {}
    originals = [firsts.setdefault(text, number) for number, text in enumerate(texts)]
    strata: dict[str | None, list[int]] = defaultdict(list)
    for number in firsts.values():
        rarest = min(labels[number], key=lambda name: (sizes[name], name), default=None)
        strata[rarest].append(number)
    assigned = np.zeros(len(texts), np.int64)
    for turn, members in enumerate(strata.values()):
        # The turn keeps small classes from all starting in the same fold.
        runs = folds * max(len(members) // (folds * RUN), 1)
        assigned[members] = (np.arange(len(members)) * runs // len(members) + turn) % folds
    return assigned[originals]
