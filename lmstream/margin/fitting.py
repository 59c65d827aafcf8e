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
from lmstream.margin.stems import NONE, with_stems

# A longer n-gram is a feature once this many examples have it. A token always is.
LEAST_DOCUMENTS = 2
# A block is left out if it moves the score of a typical document by less than this.
NEGLIGIBLE = 0.001
# Few examples understate a class's scores, so their distance from NO_EVIDENCE, just beyond the
# negative margin, is stretched by 1 + RARE_CLASS_GAIN / sqrt(examples), relative to the largest.
RARE_CLASS_GAIN = 3.0
NO_EVIDENCE = -1.1

Cost = float | Floats  # one for all examples, or one each


class _Blocks(NamedTuple):
    """The weights of one group of classes."""

    features: Ints
    scales: Floats
    weights: Ints
    biases: Floats


class Problem:
    """The `chosen` examples among `bags`, over `size` rows. The first are tokens, with `stems`."""

    def __init__(self, bags: Bags, truth: Flags, chosen: Flags, size: int, stems: Ints) -> None:
        self._truth = truth[chosen]
        least = np.where(np.arange(size) < len(stems), 1, LEAST_DOCUMENTS)
        self.features: Flags = bags.frequencies(chosen, size) >= least
        bags = bags.only(chosen, self.features)
        self._typical_length = np.sqrt(max(len(bags.rows), 1) / len(self._truth))
        vectors = Vectors(bags.starts, bags.rows, vector_values(bags))
        self._vectors = with_stems(vectors, stems, size)
        self._stemmed = np.flatnonzero(stems != NONE)
        self._stem_rows = size + stems[self._stemmed]
        rows = size + stems.max(initial=NONE) + 1
        self._frequencies = np.bincount(self._vectors.features, minlength=rows).astype(np.int32)
        class_sizes = self._truth.sum(axis=0)
        self._by_size = np.argsort(-class_sizes, stable=True)
        gains = 1 + RARE_CLASS_GAIN / np.sqrt(np.maximum(class_sizes, 1))
        self._gains = gains / gains.min()

    def fit(self, costs: Sequence[Cost], duals: Floats, tolerance: float) -> list[MarginLayer]:
        """A layer for each cost. `duals`, per example and class, is the start and is updated."""
        groups = zip(*self._solve(costs, duals, tolerance), strict=True)
        return [self._layer(blocks) for blocks in groups]

    def _solve(
        self, costs: Sequence[Cost], duals: Floats, tolerance: float
    ) -> Iterator[list[_Blocks]]:
        examples = len(self._truth)
        table = aligned_zeros((len(self._frequencies), 2, LANES), np.float32)
        for first in range(0, len(self._by_size), LANES):
            classes = self._by_size[first : first + LANES]
            signs = np.zeros((examples, LANES), np.float32)
            signs[:, : len(classes)] = np.where(self._truth[:, classes], 1, -1)
            fill_variances(table, self._vectors, np.maximum(signs, 0), self._frequencies)
            start = np.zeros_like(signs)
            start[:, : len(classes)] = duals[:, classes]
            start *= start * signs > 0  # a changed label starts afresh
            gains = np.ones(LANES, np.float32)
            gains[: len(classes)] = self._gains[classes]
            solved = []
            for cost in costs:
                each = np.full(examples, cost, np.float64)
                biases = solve(self._vectors, signs, table, start, each, tolerance)
                table[self._stemmed, 0] += table[self._stem_rows, 0]
                negligible = NEGLIGIBLE * self._typical_length
                blocks = _quantise(table[: len(self.features)], gains, negligible)
                solved.append(_Blocks(*blocks, gains * (biases - NO_EVIDENCE) + NO_EVIDENCE))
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
            starts_of(np.bincount(features, minlength=len(self.features))).astype(np.int32),
            offsets[order].astype(np.int32),
            scales[order],
            weights.take(order, axis=0),
        )


@kernel
def _quantise(table: Floats, gains: Floats, negligible: float) -> tuple[Ints, Floats, Ints]:
    features, scales = np.empty(len(table), np.int32), np.empty(len(table), np.float32)
    weights = np.empty((len(table), LANES), np.int8)
    kept = 0
    for feature in range(len(table)):
        largest = np.float32(0)
        for lane in range(LANES):
            largest = max(largest, abs(table[feature, 0, lane] * gains[lane]))
        if largest > negligible:
            features[kept], scales[kept] = feature, largest / 127
            for lane in range(LANES):
                weights[kept, lane] = np.rint(
                    table[feature, 0, lane] * gains[lane] * (127 / largest)
                )
            kept += 1
    return features[:kept].copy(), scales[:kept].copy(), weights[:kept].copy()
