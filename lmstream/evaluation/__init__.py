"""How good a configuration is on labelled documents that it has not seen.

>>> train = Corpus(["goal match", "bank rate"], [["sport"], ["finance"]])
>>> evaluate(train, Corpus(["a goal"], [["sport"]])).confusion.micro_f1
1.0
"""

from lmstream.evaluation.outcome import Answer, Evaluation
from lmstream.evaluation.significance import compare
from lmstream.evaluation.trial import Configuration, Corpus, cross_validate, evaluate

__all__ = [
    "Answer",
    "Configuration",
    "Corpus",
    "Evaluation",
    "compare",
    "cross_validate",
    "evaluate",
]
