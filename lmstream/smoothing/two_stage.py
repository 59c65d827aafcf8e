"""Bai and Nie's two-stage smoothing, with Jelinek-Mercer and Dirichlet as its special cases."""

from functools import partial

from lmstream.compiled import Floats
from lmstream.smoothing.level import Estimate, Estimator, Level


def shares(totals: Floats, weight: Floats | float, mu: float) -> tuple[Floats, Floats]:
    """Section 3.2: P(w | c) = (1 - l) (c(w, c) + mu P(w | C)) / (|c| + mu) + l P(w | C).

    Returns what multiplies c(w, c), and what multiplies P(w | C).
    """
    per_count = (1 - weight) / (totals + mu)
    return per_count, mu * per_count + weight


def two_stage(
    level: Level, collection_weight: float = 0, mu: float = 0, scaled: bool = False
) -> Estimate:
    """Section 5.3: when scaled, l is lambda times the class-size factor."""
    weight = collection_weight * level.scaling if scaled else collection_weight
    per_count, backoff = shares(level.totals, weight, mu)
    return Estimate(level.counts * per_count[level.histories], backoff)


_scaled = partial(two_stage, scaled=True)
_WEIGHTS = {"collection_weight": (0.5, 0.1, 0.9)}
_MU = {"mu": (100.0, 3500.0, 20000.0)}

JELINEK_MERCER = Estimator(two_stage, {"collection_weight": (0.5, 0.03, 0.1, 0.3, 0.7, 0.9)})
DIRICHLET = Estimator(two_stage, {"mu": (1000.0, 100.0, 3000.0, 10000.0, 30000.0)})
TWO_STAGE = Estimator(two_stage, _WEIGHTS | _MU)
SCALED_JELINEK_MERCER = Estimator(_scaled, JELINEK_MERCER.grid)
SCALED_TWO_STAGE = Estimator(_scaled, TWO_STAGE.grid)
