import numpy as np
import pytest
from sklearn import metrics

from lmstream.quality import Confusion, calibration_error


def test_measures_agree_with_scikit_learn():
    truth, predicted = np.random.default_rng(0).random((2, 200, 7)) < 0.2
    confusion = Confusion.of(truth, predicted)
    assert [
        confusion.micro_precision,
        confusion.micro_recall,
        confusion.micro_f1,
        confusion.macro_f1,
        confusion.error_rate,
    ] == pytest.approx(
        [
            *metrics.precision_recall_fscore_support(truth, predicted, average="micro")[:3],
            metrics.f1_score(truth, predicted, average="macro"),
            metrics.hamming_loss(truth, predicted),
        ]
    )


def test_calibration_error_weighs_each_bin_by_its_size():
    # Three at 0.9 with two right, and one at 0.2 that is right: 3/4 * 7/30 + 1/4 * 4/5.
    confidence, correct = np.array([0.9, 0.9, 0.9, 0.2]), np.array([1, 1, 0, 1], bool)
    assert calibration_error(confidence, correct) == pytest.approx(3 / 8)
