"""Good-Turing smoothing in Zhou et al.'s thresholded form."""

import numpy as np

from lmstream.smoothing.level import Estimate, Estimator, Level


def good_turing(level: Level) -> Estimate:
    """Equation 3: a count r below k gives up r - r*, where r* = (r + 1) n_(r+1) / n_r.

    A count is left whole where r* is 0 or not below r. A history that then gives up nothing is
    treated as if one more, unseen, token had followed it.
    """
    threshold = 10 if level.model_order <= 2 else 5  # section 4
    n = np.array([level.count_of_counts(r) for r in range(threshold + 1)])
    r = np.arange(threshold)[:, None]
    turing = (r + 1) * n[1:] / np.maximum(n[:-1], 1)
    discounts = np.zeros_like(n)
    discounts[:-1] = np.where((turing > 0) & (turing < r), r - turing, 0)

    rows = np.minimum(level.counts, threshold).astype(np.int64)
    given = discounts[rows, level.classes[level.histories]]
    freed = np.bincount(level.histories, given, len(level.totals))
    extra = freed == 0
    totals = level.totals + extra
    return Estimate((level.counts - given) / totals[level.histories], (freed + extra) / totals)


GOOD_TURING = Estimator(good_turing)
