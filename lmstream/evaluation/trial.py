"""Training a configuration on some documents and putting it to others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from lmstream.compiled import Flags
from lmstream.errors import OptionsError, TrainingError
from lmstream.evaluation.outcome import Answer, Evaluation
from lmstream.evaluation.pcut import pcut
from lmstream.evaluation.rocchio import Rocchio
from lmstream.folds import assign
from lmstream.labels import clean, identity
from lmstream.learner import train as train_model
from lmstream.model import Model
from lmstream.options import Options
from lmstream.tuning.search import Progress


class Corpus(NamedTuple):
    """Texts, and for each a label or a list of labels."""

    texts: Sequence[str]
    labels: Sequence[Sequence[str]]

    def where(self, chosen: Flags) -> "Corpus":
        return Corpus(list(compress(self.texts, chosen)), list(compress(self.labels, chosen)))


@dataclass(frozen=True)
class Configuration:
    """Model options, and the two choices that exist only in evaluation."""

    options: Options = field(default_factory=Options)
    pcut: bool = False
    rocchio: bool = False

    def __post_init__(self) -> None:
        chosen = self._chosen_options()
        if self.rocchio and (unused := sorted(chosen.keys() - {"unit", "order"})):
            raise OptionsError(f"the Rocchio baseline takes no {' or '.join(unused)}")
        for name in ("decision", "multi_label", "target_precision"):
            if self.pcut and name in chosen:
                raise OptionsError(f"decision pcut cannot go with {name} {chosen[name]}")

    def describe(self) -> dict[str, Any]:
        """What differs from the defaults."""
        baseline = {"baseline": "rocchio"} if self.rocchio else {}
        return baseline | self._chosen_options() | ({"decision": "pcut"} if self.pcut else {})

    def _chosen_options(self) -> dict[str, Any]:
        defaults = asdict(Options())
        return {k: value for k, value in asdict(self.options).items() if value != defaults[k]}


_DEFAULT = Configuration()


def _quiet(stage: str, fraction: float) -> None:
    pass


def evaluate(
    train: Corpus,
    test: Corpus,
    configuration: Configuration = _DEFAULT,
    progress: Progress = _quiet,
) -> Evaluation:
    """Train on one corpus and answer the other."""
    train, test = _spelt_alike(train, test)
    if not test.texts:
        raise TrainingError("There are no labelled test documents.")
    trained = Counter(chain(*train.labels))
    seen = set(train.texts)
    details = {
        "examples": len(train.texts),
        "seen_in_training": sum(text in seen for text in test.texts),
        "configuration": configuration.describe(),
    }
    system: Model | Rocchio
    if configuration.rocchio:
        system = Rocchio(*train, configuration.options.tokenizer)
    else:
        system = train_model(*train, progress=progress, **asdict(configuration.options))
        details["parameters"] = system.report["parameters"]

    progress("classifying", 1)
    if configuration.pcut:
        shares = np.array([trained[name] for name in system.classes]) / len(train.texts)
        chosen = pcut(system.scores(test.texts), shares)
        answers = [Answer(list(compress(system.classes, row))) for row in chosen]
    elif isinstance(system, Rocchio):
        scores = system.scores(test.texts)
        answers = [Answer([system.classes[row.argmax()]] if row.any() else []) for row in scores]
    else:
        answers = [Answer.of(result) for result in system.classify(test.texts)]
    return Evaluation(test.labels, answers, trained, details)


def cross_validate(
    corpus: Corpus,
    folds: int = 5,
    configuration: Configuration = _DEFAULT,
    progress: Progress = _quiet,
) -> Evaluation:
    """Answer each fold by a model trained on the others. Equal texts share a fold."""
    (corpus,) = _spelt_alike(corpus)
    distinct = len(set(corpus.texts))
    if not 2 <= folds <= distinct:
        raise TrainingError(
            f"Cross-validation needs 2 or more folds, and a different text for each: "
            f"these are {folds} folds of {distinct} texts."
        )
    fold_of = assign(corpus.texts, corpus.labels, folds)
    answers = [Answer([])] * len(corpus.texts)
    per_fold = []
    for fold in np.unique(fold_of).tolist():

        def report(stage: str, fraction: float, fold: int = fold) -> None:
            progress(f"fold {fold + 1} of {folds}: {stage}", fraction)

        held = fold_of == fold
        part = evaluate(corpus.where(~held), corpus.where(held), configuration, report)
        for row, answer in zip(np.flatnonzero(held), part.answers, strict=True):
            answers[row] = answer
        summary = part.summary()
        per_fold.append({key: summary[key] for key in ("documents", "micro_f1", "macro_f1")})
    details = {"configuration": configuration.describe(), "folds": per_fold}
    return Evaluation(corpus.labels, answers, Counter(chain(*corpus.labels)), details)


def _spelt_alike(*corpora: Corpus) -> list[Corpus]:
    """Every class under its first spelling, as a model will name it."""
    spellings: dict[str, str] = {}

    def spelt(labels: Sequence[str]) -> tuple[str, ...]:
        names = [labels] if isinstance(labels, str) else labels
        return tuple({spellings.setdefault(identity(name), clean(name)): 0 for name in names})

    for texts, labels in corpora:
        if len(texts) != len(labels):
            raise TrainingError(f"There are {len(texts)} texts, but labels for {len(labels)}.")
    return [Corpus(list(texts), list(map(spelt, labels))) for texts, labels in corpora]
