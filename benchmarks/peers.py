"""Other classifiers behind one interface, each set up as a competent user would.

Where the training data has several labels to a document, a peer answers with its best class and
every other that passes its natural threshold. The Bayes peers have no such threshold.
"""

import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, count, pairwise
from pathlib import Path
from typing import Any, Self

import fasttext
import numpy as np
import vowpalwabbit
from river import naive_bayes
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import ComplementNB
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks.peer_tokens import tokens

Labels = Sequence[Sequence[str]]


class Peer:
    """Subclasses see shuffled, ready tokens, and classes as numbers."""

    threshold = np.inf

    def fit(self, texts: Sequence[str], labels: Labels) -> Self:
        return self.fit_tokens([tokens(text) for text in texts], labels)

    def fit_tokens(self, ready: Sequence[str], labels: Labels) -> Self:
        self.classes = sorted({label for some in labels for label in some})
        self.multi_label = any(len(some) > 1 for some in labels)
        number = {label: index for index, label in enumerate(self.classes)}
        order = random.Random(0).sample(range(len(ready)), len(ready))
        self._fit([ready[i] for i in order], [[number[x] for x in labels[i]] for i in order])
        return self

    def predict(self, texts: Sequence[str]) -> list[list[str]]:
        return self.predict_tokens([tokens(text) for text in texts])

    def predict_tokens(self, ready: Sequence[str]) -> list[list[str]]:
        return [[self.classes[index] for index in some] for some in self._predict(ready)]

    def _fit(self, ready: list[str], targets: list[list[int]]) -> None:
        raise NotImplementedError

    def _predict(self, ready: Sequence[str]) -> Iterable[Iterable[int]]:
        raise NotImplementedError

    def _chosen(self, scores: Any) -> list[int]:
        passed = np.flatnonzero(scores > self.threshold).tolist() if self.multi_label else []
        return passed or [int(scores.argmax())]


def best_of(candidates: Sequence[Peer], ready: Sequence[str], labels: Labels) -> Peer:
    """The candidate with the best micro F1 on every fifth example, refitted on all of them."""
    kept = [index for index in range(len(ready)) if index % 5]
    binarizer = MultiLabelBinarizer().fit(labels)

    def held_out_f1(peer: Peer) -> float:
        peer.fit_tokens([ready[i] for i in kept], [labels[i] for i in kept])
        predicted = binarizer.transform(peer.predict_tokens(ready[::5]))
        return float(f1_score(binarizer.transform(labels[::5]), predicted, average="micro"))

    return max(candidates, key=held_out_f1).fit_tokens(ready, labels)


def _one_row_a_label(targets: list[list[int]]) -> tuple[list[int], list[int]]:
    pairs = [(row, target) for row, some in enumerate(targets) for target in some]
    return [row for row, _ in pairs], [target for _, target in pairs]


_columns: dict[object, int] = defaultdict(count().__next__)


@cache
def _bag(line: str, ngram: int) -> np.ndarray:
    """Columns and counts. Kept, as counting is most of the cost of trying several settings."""
    words = line.split()
    counts = Counter(chain(words, pairwise(words) if ngram == 2 else ()))
    return np.array([[_columns[gram] for gram in counts], list(counts.values())], np.int32)


def _counts(ready: Sequence[str], ngram: int) -> csr_array:
    bags = [_bag(line, ngram) for line in ready]
    columns, counts = np.hstack(bags)
    starts = np.cumsum([0, *(bag.shape[1] for bag in bags)], dtype=np.int32)
    return csr_array((counts, columns, starts), shape=(len(ready), len(_columns)))


class _TfidfPeer(Peer):
    """The same vectors as TfidfVectorizer gives."""

    def __init__(self, ngram: int = 2) -> None:
        self.ngram, self.weighting = ngram, TfidfTransformer(sublinear_tf=True)

    def _fit_vectors(self, ready: Sequence[str]) -> Any:
        counts = _counts(ready, self.ngram)
        self.seen = np.flatnonzero(np.bincount(counts.indices))
        return self.weighting.fit_transform(counts[:, self.seen])

    def _vectors(self, ready: Sequence[str]) -> Any:
        return self.weighting.transform(_counts(ready, self.ngram)[:, self.seen])


class LinearSvm(_TfidfPeer):
    """scikit-learn's LinearSVC, one class against the rest, on sublinear tf-idf."""

    threshold = 0.0

    def __init__(self, ngram: int = 2, cost: float = 1.0) -> None:
        super().__init__(ngram)
        self.model = OneVsRestClassifier(LinearSVC(C=cost, random_state=0))

    def _fit(self, ready: list[str], targets: list[list[int]]) -> None:
        indicator = MultiLabelBinarizer().fit_transform(targets)
        self.model.fit(self._fit_vectors(ready), indicator)

    def _predict(self, ready: Sequence[str]) -> Iterable[Iterable[int]]:
        return map(self._chosen, self.model.decision_function(self._vectors(ready)))


class ComplementBayes(_TfidfPeer):
    """scikit-learn's ComplementNB on sublinear tf-idf."""

    def __init__(self, ngram: int = 2, alpha: float = 0.1) -> None:
        super().__init__(ngram)
        self.model = ComplementNB(alpha=alpha)

    def _fit(self, ready: list[str], targets: list[list[int]]) -> None:
        rows, flat = _one_row_a_label(targets)
        self.model.fit(self._fit_vectors(ready)[rows], flat)

    def _predict(self, ready: Sequence[str]) -> Iterable[Iterable[int]]:
        return self.model.predict(self._vectors(ready))[:, None]


class River(Peer):
    """River's MultinomialNB on word counts, one document at a time."""

    def __init__(self, alpha: float = 0.1) -> None:
        self.alpha = alpha

    def _fit(self, ready: list[str], targets: list[list[int]]) -> None:
        self.model = naive_bayes.MultinomialNB(alpha=self.alpha)
        for row, target in zip(*_one_row_a_label(targets), strict=True):
            self.model.learn_one(Counter(ready[row].split()), target)

    def _predict(self, ready: Sequence[str]) -> Iterable[Iterable[int]]:
        return ([self.model.predict_one(Counter(line.split()))] for line in ready)


class FastText(Peer):
    """fastText on one thread, or with `autotune` seconds to find its epochs, rate and n-grams."""

    threshold = 0.5
    _PREFIX = "__label__"

    def __init__(self, ngram: int = 2, dim: int = 50, epochs: int = 50, autotune: int = 0) -> None:
        self.dim, self.autotune = dim, autotune
        self.settings: dict[str, float] = {"wordNgrams": ngram, "epoch": epochs, "lr": 1.0}

    def _fit(self, ready: list[str], targets: list[list[int]]) -> None:
        lines = [
            "".join(f"{self._PREFIX}{target} " for target in some)
            + line.replace(self._PREFIX, "")
            + "\n"
            for line, some in zip(ready, targets, strict=True)
        ]
        with tempfile.TemporaryDirectory() as folder:
            if self.autotune:
                held_out = len(lines) // 5
                tuned = self._train(
                    _write(folder, "kept", lines[held_out:]),
                    autotuneValidationFile=_write(folder, "held-out", lines[:held_out]),
                    autotuneDuration=self.autotune,
                    autotuneMetric="f1",
                )
                found = tuned.f.getArgs()
                self.settings = {name: getattr(found, name) for name in self.settings}
            self.model = self._train(_write(folder, "all", lines), **self.settings)

    def _train(self, path: str, **settings: Any) -> Any:
        # Fixing the sizes keeps autotune's time for the settings that matter most.
        fixed = {"dim": self.dim, "minn": 0, "maxn": 0}
        loss = "ova" if self.multi_label else "softmax"
        # Each thread initialises a tenth of the weights, and autotune's trials fail on the rest.
        threads = 10 if self.autotune else 1
        return fasttext.train_supervised(
            path, loss=loss, thread=threads, verbose=0, **fixed, **settings
        )

    def _predict(self, ready: Sequence[str]) -> Iterable[Iterable[int]]:
        names, scores = self.model.predict(list(ready), k=10 if self.multi_label else 1)
        start = len(self._PREFIX)
        if not self.multi_label:
            return ([int(some[0][start:])] for some in names)
        return (
            [int(some[rank][start:]) for rank in self._chosen(row)]
            for some, row in zip(names, scores, strict=True)
        )


class VowpalWabbit(Peer):
    """Vowpal Wabbit, one against all with logistic loss, in several passes."""

    threshold = 0.5

    def __init__(self, ngram: int = 2, passes: int = 5) -> None:
        self.ngram, self.passes = ngram, passes

    def _fit(self, ready: list[str], targets: list[list[int]]) -> None:
        first = 0 if self.multi_label else 1
        lines = [
            ",".join(str(target + first) for target in some) + f" | {line}\n"
            for line, some in zip(ready, targets, strict=True)
        ]
        task = "--multilabel_oaa" if self.multi_label else "--oaa"
        flags = "--probabilities --loss_function logistic" if self.multi_label else ""
        with tempfile.TemporaryDirectory() as folder:
            vowpalwabbit.Workspace(
                f"{task} {len(self.classes)} --loss_function logistic -b 25 --ngram {self.ngram} "
                f"--passes {self.passes} -c --holdout_off --quiet --predict_only_model "
                f"-d {_write(folder, 'all', lines)} -f {folder}/model"
            ).finish()
            self.model = vowpalwabbit.Workspace(f"-i {folder}/model -t --quiet {flags}")

    def _predict(self, ready: Sequence[str]) -> Iterable[Iterable[int]]:
        answers = (self.model.predict(f"| {line}") for line in ready)
        if self.multi_label:
            # Its pooled examples keep their earlier scores in front of the new ones.
            return (self._chosen(np.array(scores[-len(self.classes) :])) for scores in answers)
        return ([answer - 1] for answer in answers)


def _write(folder: str, name: str, lines: Iterable[str]) -> str:
    path = Path(folder, name)
    path.write_text("".join(lines), encoding="utf-8")
    return str(path)


def count_with_river(texts: Sequence[str], labels: Labels, order: int) -> None:
    """Learning alone, from raw text with one label each: of words, or of bigrams too."""
    from river.naive_bayes import MultinomialNB

    model = MultinomialNB()
    for text, (label,) in zip(texts, labels, strict=True):
        words = tokens(text).split()
        model.learn_one(Counter([*words, *pairwise(words)] if order == 2 else words), label)
