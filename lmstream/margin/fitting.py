"""Fitting the layer to examples, one block of classes at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lmstream.bags import Bags
from lmstream.compiled import Flags, Floats, Ints, kernel, starts_of
from lmstream.lanes import LANES, aligned_zeros
from lmstream.margin.layer import MarginLayer, vector_values
from lmstream.margin.prior import fill_variances
from lmstream.margin.solver import Vectors, solve

# A longer n-gram is a feature once this many examples have it. A token always is.
LEAST_DOCUMENTS = 2
RARITY_POWER = 0.5
# A block is left out if it moves the score of a typical document by less than this.
NEGLIGIBLE = 0.0005


class _Blocks(NamedTuple):
    """The weights of one group of classes."""

    features: Ints
    scales: Floats
    weights: Ints
    biases: Floats


class Problem:
    """The `chosen` examples among `bags`, over `size` rows of which the first are `unigrams`."""

    def __init__(self, bags: Bags, truth: Flags, chosen: Flags, size: int, unigrams: int) -> None:
        self._truth = truth[chosen]
        self._frequencies = bags.frequencies(chosen, size)
        least = np.where(np.arange(size) < unigrams, 1, LEAST_DOCUMENTS)
        inverse = 1 + np.log((1 + len(self._truth)) / (1 + self._frequencies))
        self.rarities = (inverse**RARITY_POWER * (self._frequencies >= least)).astype(np.float32)
        bags = bags.only(chosen, self.rarities > 0)
        self._vectors = Vectors(bags.starts, bags.rows, vector_values(bags, self.rarities))
        self._by_size = np.argsort(-self._truth.sum(axis=0), stable=True)

    def fit(self, costs: Sequence[float], duals: Floats, tolerance: float) -> list[MarginLayer]:
        """A layer for each cost. `duals`, per example and class, is the start and is updated."""
        groups = zip(*self._solve(costs, duals, tolerance), strict=True)
        return [self._layer(blocks) for blocks in groups]

    def _solve(
        self, costs: Sequence[float], duals: Floats, tolerance: float
    ) -> Iterator[list[_Blocks]]:
        examples = len(self._truth)
        table = aligned_zeros(len(self.rarities), 2, LANES)
        typical_norm = np.sqrt(max(len(self._vectors.features), 1) / max(examples, 1))
        for first in range(0, len(self._by_size), LANES):
            classes = self._by_size[first : first + LANES]
            signs = np.zeros((examples, LANES), np.float32)
            signs[:, : len(classes)] = np.where(self._truth[:, classes], 1, -1)
            fill_variances(table, self._vectors, np.maximum(signs, 0), self._frequencies)
            start = np.zeros_like(signs)
            start[:, : len(classes)] = duals[:, classes]
            start *= start * signs > 0  # a changed label starts afresh
            solved = []
            for cost in costs:
                biases = solve(self._vectors, signs, table, start, cost, tolerance)
                solved.append(_Blocks(*_quantise(table, NEGLIGIBLE * typical_norm), biases))
            duals[:, classes] = start[:, : len(classes)]
            yield solved

    def _layer(self, groups: Sequence[_Blocks]) -> MarginLayer:
        features, scales, weights, biases = map(np.concatenate, zip(*groups, strict=True))
        offsets = np.repeat(np.arange(len(groups)) * LANES, [len(each.scales) for each in groups])
        order = np.argsort(features, stable=True)
        columns = np.argsort(self._by_size).astype(np.int32)
        return MarginLayer(
            columns,
            biases[columns],
            self.rarities,
            starts_of(np.bincount(features, minlength=len(self.rarities))).astype(np.int32),
            offsets[order].astype(np.int32),
            scales[order],
            weights.take(order, axis=0),
        )


@kernel
def _quantise(table: Floats, negligible: float) -> tuple[Ints, Floats, Ints]:
    features, scales = np.empty(len(table), np.int32), np.empty(len(table), np.float32)
    weights = np.empty((len(table), LANES), np.int8)
    kept = 0
    for feature in range(len(table)):
        largest = np.float32(0)
        for lane in range(LANES):
            largest = max(largest, abs(table[feature, 0, lane]))
        if largest > negligible:
            features[kept], scales[kept] = feature, largest / 127
            for lane in range(LANES):
                weights[kept, lane] = np.rint(table[feature, 0, lane] * (127 / largest))
            kept += 1
    return features[:kept].copy(), scales[:kept].copy(), weights[:kept].copy()
