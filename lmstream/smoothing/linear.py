"""Linear discounting."""

import numpy as np

from lmstream.smoothing.level import Estimate, Estimator, Level, within_reason


def linear(level: Level) -> Estimate:
    """P(w | h) = (1 - a) c(h w) / c(h) + a lower(w), with a = n1 / N for each class and order.

    Zhou et al. name the method in section 4; a is Turing's estimate of the unseen mass.
    """
    once = level.count_of_counts(1)
    events = np.bincount(level.classes[level.histories], level.counts, len(once))
    unseen = within_reason(once / np.maximum(events, 1))[level.classes]
    return Estimate(level.counts * ((1 - unseen) / level.totals)[level.histories], unseen)


LINEAR = Estimator(linear)
