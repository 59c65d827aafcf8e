"""Text classification with one n-gram language model per class.

>>> model = train(["goal match team", "bank stock rate"], ["sport", "finance"])
>>> model.classify(["a late goal"])[0].labels
['sport']
"""

from importlib import import_module
from typing import TYPE_CHECKING

from lmstream.errors import LmstreamError
from lmstream.labels import Example
from lmstream.options import Options

if TYPE_CHECKING:
    from lmstream.decision import Result
    from lmstream.explanation import Evidence
    from lmstream.learner import Learner, train
    from lmstream.model import Model

__all__ = ["Evidence", "Example", "Learner", "LmstreamError", "Model", "Options", "Result", "train"]

# Imported on first use: numba takes longer to load than `lmstream --help` may.
_MODULES = {
    "Evidence": "explanation",
    "Learner": "learner",
    "Model": "model",
    "Result": "decision",
    "train": "learner",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'lmstream' has no attribute {name!r}")
        return getattr(import_module(f"lmstream.{_MODULES[name]}"), name)
