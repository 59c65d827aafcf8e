"""Curves from standings to probabilities, by isotonic regression."""

import numpy as np
from scipy.optimize import isotonic_regression, minimize_scalar
from scipy.special import expit, log_softmax

from lmstream.compiled import Flags, Floats

DEFAULT_SHARPNESS = 3.0


def default_curve() -> Floats:
    """For too few examples to measure one. A standing of 0 is on the margin layer's boundary."""
    standings = np.linspace(-3, 3, 25)
    return np.array([standings, expit(DEFAULT_SHARPNESS * standings)])


def fit_curve(standings: Floats, correct: Flags) -> Floats:
    """Rising points (standing, probability), none of them certain."""
    order = np.argsort(standings, stable=True)
    standings, outcomes = standings[order], correct[order].astype(np.float64)
    # Half an outcome against the trend at each end keeps the curve away from 0 and 1.
    standings = np.concatenate([standings[:1], standings, standings[-1:]])
    fit = isotonic_regression(np.concatenate([[0.5], outcomes, [0.5]]))
    firsts = fit.blocks[:-1]
    centres = np.add.reduceat(standings, firsts) / np.diff(fit.blocks)
    centres, distinct = np.unique(centres, return_index=True)
    return np.array([centres, fit.x[firsts][distinct]])


def fit_sharpness(scores: Floats, truth: Flags) -> float:
    """The factor on the scores under which their softmax best predicts the one true class."""
    spread = max(float(scores.std(axis=1).mean()), 1e-6)

    def loss(log_factor: float) -> float:
        return -float(log_softmax(scores * (np.exp(log_factor) / spread), axis=1)[truth].mean())

    best = minimize_scalar(loss, bounds=(-2, 3), method="bounded", options={"xatol": 0.05})
    return float(np.exp(best.x) / spread)
