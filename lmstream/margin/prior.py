"""How large each weight is expected to be, according to the class language models.

For n-gram w and class c, r = ln [P(w | c) / P(w | rest)], each side estimated from document counts
under scaled two-stage smoothing. An n-gram that tells the class from the rest may take a large
weight, if it was seen often enough to be believed.
"""

import numpy as np

from lmstream.compiled import Floats, Ints, kernel
from lmstream.counts.table import scaling_factors
from lmstream.lanes import LANES, add_product, load, spread, store
from lmstream.margin.solver import Vectors
from lmstream.smoothing.two_stage import shares

COLLECTION_WEIGHT = 0.5
MU = 100.0
LEAST_VARIANCE = 0.05
DOUBT = 2.0  # an n-gram in this many documents is half believed


def fill_variances(table: Floats, vectors: Vectors, members: Floats, frequencies: Ints) -> None:
    """Write `table[:, 1]`. `members` is 1 per example and lane where it has that class."""
    table[:] = 0
    sizes = _count_documents(table, vectors, members)
    total = float(max(len(vectors.features), 1))
    sides = [
        shares(side, COLLECTION_WEIGHT * scaling_factors(side, total), MU)
        for side in (sizes, total - sizes)
    ]
    factors = np.array([(own, backoff / total) for own, backoff in sides], np.float32)
    ratios = _ratios(table, frequencies, factors)
    _store_variances(table, np.log(ratios, out=ratios), frequencies)


@kernel
def _count_documents(table: Floats, vectors: Vectors, members: Floats) -> Floats:
    sizes = np.zeros(LANES)
    for example in range(len(members)):
        if members[example].any():
            first, end = vectors.starts[example], vectors.starts[example + 1]
            sizes += members[example] * (end - first)
            lanes = load(members, example * LANES)
            for feature in vectors.features[first:end]:
                row = np.int64(feature) * 2 * LANES
                store(table, row, add_product(load(table, row), lanes, spread(1.0)))
    return sizes


@kernel
def _ratios(table: Floats, frequencies: Ints, factors: Floats) -> Floats:
    ratios = np.empty((len(table), LANES), np.float32)
    for feature in range(len(table)):
        everywhere = np.float32(max(frequencies[feature], 1))
        for lane in range(LANES):
            inside = table[feature, 0, lane]
            of_class = factors[0, 0, lane] * inside + factors[0, 1, lane] * everywhere
            of_rest = factors[1, 0, lane] * (everywhere - inside) + factors[1, 1, lane] * everywhere
            ratios[feature, lane] = of_class / of_rest
    return ratios


@kernel
def _store_variances(table: Floats, log_ratios: Floats, frequencies: Ints) -> None:
    for feature in range(len(table)):
        belief = np.float32(frequencies[feature] / (frequencies[feature] + DOUBT))
        for lane in range(LANES):
            table[feature, 1, lane] = abs(log_ratios[feature, lane]) * belief + LEAST_VARIANCE
