"""The fitted layer, and scoring with it."""

from typing import NamedTuple

import numpy as np

from lmstream.bags import Bags
from lmstream.compiled import Floats, Ints, inlined, kernel
from lmstream.lanes import LANES, add_product, load, prefetch, spread, store

_DAMPED = (1 + np.log(np.maximum(np.arange(256), 1))).astype(np.float32)
_LOOKAHEAD = 24


class MarginLayer(NamedTuple):
    """An n-gram's weights come in blocks of LANES classes. Blocks of next to nothing are left out.

    Classes are arranged by size, so that the rare ones share the blocks that are most often empty.
    """

    columns: Ints  # per class: its place among the lanes
    biases: Floats  # per class
    starts: Ints  # per n-gram: its first block
    offsets: Ints  # per block: its first lane
    scales: Floats  # per block: what one unit of its weights is worth
    weights: Ints  # per block and lane, in one byte

    def scores(self, bags: Bags) -> Floats:
        return _scores(self, bags)


@inlined
def damped(count: int) -> np.float32:
    """1 + ln(count)."""
    return _DAMPED[np.uint64(count)] if count < len(_DAMPED) else np.float32(1 + np.log(count))


@kernel
def vector_values(bags: Bags) -> Floats:
    """The value of each of `bags.rows`, such that every document has unit length."""
    values = np.empty(len(bags.rows), np.float32)
    for text in range(len(bags.starts) - 1):
        first, end = bags.starts[text], bags.starts[text + 1]
        squares = 0.0
        for at in range(first, end):
            values[at] = damped(bags.counts[at])
            squares += values[at] * values[at]
        if squares > 0:
            values[first:end] *= np.float32(1 / np.sqrt(squares))
    return values


@kernel
def _scores(layer: MarginLayer, bags: Bags) -> Floats:
    starts, offsets, scales, weights = layer.starts, layer.offsets, layer.scales, layer.weights
    scores = np.empty((len(bags.starts) - 1, len(layer.columns)), np.float32)
    sums = np.empty(len(layer.columns) + LANES, np.float32)
    last = len(bags.rows) - 1
    for text in range(len(scores)):
        sums[:] = 0
        squares = np.float32(0)
        for at in range(np.uint64(bags.starts[text]), np.uint64(bags.starts[text + 1])):
            far = bags.rows[np.uint64(min(int(np.int64(at)) + 2 * _LOOKAHEAD, last))]
            prefetch(starts, far)
            near = starts[
                np.uint64(bags.rows[np.uint64(min(int(np.int64(at)) + _LOOKAHEAD, last))])
            ]
            prefetch(weights, np.int64(near) * LANES)
            prefetch(scales, near)
            prefetch(offsets, near)
            row = np.uint64(bags.rows[at])
            value = damped(bags.counts[at])
            squares += value * value
            for block in range(np.uint64(starts[row]), np.uint64(starts[row + np.uint64(1)])):
                total = load(sums, offsets[block])
                units = load(weights, np.int64(block) * LANES)
                store(
                    sums, offsets[block], add_product(total, spread(value * scales[block]), units)
                )
        scale = 1 / np.sqrt(squares) if squares > 0 else np.float32(0)
        for number, column in enumerate(layer.columns):
            scores[text, number] = sums[column] * scale + layer.biases[number]
    return scores
