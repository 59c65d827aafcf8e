"""Absolute discounting, and Kneser-Ney, which applies it to continuation counts."""

import numpy as np

from lmstream.smoothing.level import Estimate, Estimator, Level, within_reason


def absolute(level: Level, delta: float | None = None) -> Estimate:
    """Bai and Nie, section 3.2: P(w | h) = (max(c(h w) - d, 0) + d |h|_u lower(w)) / c(h).

    With no `delta`, each class and order has d = n1 / (n1 + 2 n2): Zhou et al., section 4.
    """
    if delta is None:
        once, twice = level.count_of_counts(1), level.count_of_counts(2)
        discounts = within_reason(once / np.maximum(once + 2 * twice, 1))[level.classes]
    else:
        discounts = np.full(len(level.totals), delta)
    kept = np.maximum(level.counts - discounts[level.histories], 0)
    return Estimate(kept / level.totals[level.histories], discounts * level.types / level.totals)


ABSOLUTE = Estimator(absolute)
KNESER_NEY = Estimator(absolute, continuation=True)
