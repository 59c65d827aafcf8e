"""Laplace and Lidstone smoothing."""

from lmstream.smoothing.level import Estimate, Estimator, Level


def additive(level: Level, pseudocount: float = 1) -> Estimate:
    """Bai and Nie, section 2.1: P(w | h) = (c(h w) + k) / (c(h) + k |V|)."""
    added = pseudocount * level.vocabulary_size
    totals = level.totals + added
    return Estimate(level.counts / totals[level.histories], added / totals)


LAPLACE = Estimator(additive, uniform=True)
LIDSTONE = Estimator(additive, {"pseudocount": (0.1, 0.003, 0.01, 0.03, 0.3)}, uniform=True)
