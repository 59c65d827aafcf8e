"""Smoothing parameters, chosen by exact leave-one-out."""

from functools import cache
from itertools import product

import numpy as np

from lmstream.language.estimation import Method
from lmstream.language.leave_one_out import LeaveOneOut
from lmstream.options import Options, Smoothing
from lmstream.smoothing import ESTIMATORS
from lmstream.training import Training
from lmstream.tuning.rules import best_only, merit

# Bounds the time and memory of leave-one-out, in characters of text times classes.
_BUDGET = 40_000_000


def candidates(smoothing: Smoothing, options: Options) -> list[Method]:
    """The estimator's grid, with what the user set left alone. The default comes first."""
    given = {name: (value,) for name, value in options.smoothing_parameters.items()}
    grid = {**ESTIMATORS[smoothing].grid, **given}
    return [
        Method(smoothing, dict(zip(grid, values, strict=True)))
        for values in product(*grid.values())
    ]


def tuned_methods(training: Training) -> list[Method]:
    """Each estimator that may be used, with its best parameters."""
    options = training.options
    work = sum(map(len, training.texts)) * min(training.truth.shape[1], 100)
    sample = slice(None, None, 1 + work // _BUDGET)
    truth = training.truth[sample]

    @cache
    def left_out() -> LeaveOneOut:
        return LeaveOneOut(training.selected.unigrams, training.texts[sample], truth, options.unit)

    def best(methods: list[Method]) -> Method:
        if len(methods) == 1:
            return methods[0]
        scores = (left_out().scores(method, options.class_prior) for method in methods)
        return methods[int(np.argmax([merit(truth, best_only(each)) for each in scores]))]

    return [best(candidates(smoothing, options)) for smoothing in options.smoothing_candidates]
