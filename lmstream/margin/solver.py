"""Dual coordinate descent for the squared hinge loss, on LANES classes at once.

Each class minimises  sum_j w_j^2 / (2 v_j) + sum_i C_i max(0, 1 - y_i w.x_i)^2,  where v_j is
the prior variance of weight j. The weights are always  w_j = v_j sum_i a_i x_ij  for the signed
dual variables a, so they depend on nothing but the examples at hand.
"""

from typing import NamedTuple

import numpy as np

from lmstream.compiled import Floats, Ints, inlined, kernel
from lmstream.lanes import LANES, add_product, load, multiply, spread, store

BIAS_VARIANCE = 1.0
_MOST_PASSES = 60
# An example this far beyond every margin is set aside until the last pass.
_CLEARANCE = 0.1
_OUTLIER = 10
_STRIDE = 2 * LANES


class Vectors(NamedTuple):
    """The examples as sparse rows of unit length."""

    starts: Ints
    features: Ints
    values: Floats


@kernel
def solve(
    vectors: Vectors, signs: Floats, table: Floats, duals: Floats, costs: Floats, tolerance: float
) -> Floats:
    """Improve `duals` in place, leave the weights in `table[:, 0]`, and return the biases.

    `table[:, 1]` holds the variances. `signs` is 1 or -1 per example and lane; 0 in unused lanes.
    """
    table[:, 0] = 0
    biases = np.zeros(LANES, np.float32)
    curvatures = np.empty_like(duals)
    for example in range(len(duals)):
        store(curvatures, example * LANES, _spread_of(vectors, example, table))
        if duals[example].any():
            _move(vectors, example, table, biases, duals[example])

    everyone = np.arange(len(duals))
    active, seed = everyone.copy(), 1
    outputs, steps = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    for _ in range(_MOST_PASSES):
        seed = _shuffle(active, seed)
        squares, worst, kept = 0.0, 0.0, 0
        for turn in range(len(active)):
            example = int(active[turn])
            store(outputs, 0, _output(vectors, example, table, biases))
            ridge, nearest, largest = 1 / (2 * costs[example]), np.inf, 0.0
            for lane in range(LANES):
                sign = signs[example, lane]
                dual = duals[example, lane] * sign
                gradient = outputs[lane] * sign - 1 + dual * ridge
                curvature = curvatures[example, lane] + BIAS_VARIANCE + ridge
                step = max(-gradient / curvature, -dual) * sign
                steps[lane] = step
                largest = max(largest, abs(step) * curvature)
                nearest = min(nearest, gradient if sign != 0 else np.inf)
            squares, worst = squares + largest * largest, max(worst, largest)
            if largest > tolerance / 4:
                _move(vectors, example, table, biases, steps)
                duals[example] += steps
            if nearest < _CLEARANCE or largest > 0:
                active[kept] = example
                kept += 1
        # One new example hardly shows in the mean, and its neighbours undo its first step.
        settled = squares < tolerance**2 * max(kept, 1) and worst < _OUTLIER * tolerance
        if settled and len(active) == len(everyone):
            break
        active = everyone.copy() if settled else active[:kept]
    return biases


@inlined
def _spread_of(vectors: Vectors, example: int, table: Floats) -> Floats:
    """sum_j v_j x_j^2: how far one unit of the example's dual moves its own output."""
    total = spread(0.0)
    for at in range(np.uint64(vectors.starts[example]), np.uint64(vectors.starts[example + 1])):
        variances = load(table, np.int64(vectors.features[at]) * _STRIDE + LANES)
        total = add_product(total, spread(vectors.values[at] ** 2), variances)
    return total  # type: ignore[no-any-return]


@inlined
def _output(vectors: Vectors, example: int, table: Floats, biases: Floats) -> Floats:
    total = load(biases, 0)
    for at in range(np.uint64(vectors.starts[example]), np.uint64(vectors.starts[example + 1])):
        weights = load(table, np.int64(vectors.features[at]) * _STRIDE)
        total = add_product(total, spread(vectors.values[at]), weights)
    return total  # type: ignore[no-any-return]


@inlined
def _move(vectors: Vectors, example: int, table: Floats, biases: Floats, steps: Floats) -> None:
    step = load(steps, 0)
    store(biases, 0, add_product(load(biases, 0), step, spread(BIAS_VARIANCE)))
    for at in range(np.uint64(vectors.starts[example]), np.uint64(vectors.starts[example + 1])):
        row = np.int64(vectors.features[at]) * _STRIDE
        scaled = multiply(step, spread(vectors.values[at]))
        store(table, row, add_product(load(table, row), scaled, load(table, row + LANES)))


@inlined
def _shuffle(items: Ints, seed: int) -> int:
    """With a generator of its own, so that a fit is repeatable on any thread."""
    for last in range(len(items) - 1, 0, -1):
        seed = seed * 6364136223846793005 + 1442695040888963407
        other = ((seed >> 33) & 0x7FFFFFFF) % (last + 1)
        items[last], items[other] = items[other], items[last]
    return seed
