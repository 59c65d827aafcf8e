"""Witten-Bell smoothing."""

from lmstream.smoothing.level import Estimate, Estimator, Level


def witten_bell(level: Level) -> Estimate:
    """P(w | h) = (c(h w) + T(h) lower(w)) / (c(h) + T(h)), where T(h) tokens have followed h.

    Zhou et al., section 4, in the interpolated form.
    """
    totals = level.totals + level.types
    return Estimate(level.counts / totals[level.histories], level.types / totals)


WITTEN_BELL = Estimator(witten_bell)
