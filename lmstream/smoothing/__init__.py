"""The estimators. To add one, write a file like these and name it here and in `Options`."""

from lmstream.options import Smoothing
from lmstream.smoothing import absolute, additive, good_turing, linear, two_stage, witten_bell
from lmstream.smoothing.level import Estimate, Estimator, Level

__all__ = ["ESTIMATORS", "Estimate", "Estimator", "Level"]

ESTIMATORS: dict[Smoothing, Estimator] = {
    "laplace": additive.LAPLACE,
    "lidstone": additive.LIDSTONE,
    "jelinek-mercer": two_stage.JELINEK_MERCER,
    "dirichlet": two_stage.DIRICHLET,
    "absolute": absolute.ABSOLUTE,
    "two-stage": two_stage.TWO_STAGE,
    "scaled-jelinek-mercer": two_stage.SCALED_JELINEK_MERCER,
    "scaled-two-stage": two_stage.SCALED_TWO_STAGE,
    "linear": linear.LINEAR,
    "witten-bell": witten_bell.WITTEN_BELL,
    "good-turing": good_turing.GOOD_TURING,
    "kneser-ney": absolute.KNESER_NEY,
}
