"""Exact leave-one-out scores of the unigram models: each document's own counts are subtracted."""

from collections.abc import Sequence

import numpy as np

from lmstream.bags import Bags
from lmstream.compiled import Flags, Floats, starts_of, sums_by
from lmstream.counts import Counts
from lmstream.counts.table import scaling_factors
from lmstream.language.estimation import Method, log_priors
from lmstream.options import ClassPrior
from lmstream.smoothing import ESTIMATORS, Level
from lmstream.text.tokenizer import Tokenizer, Unit


class LeaveOneOut:
    """`texts` are among those counted in `unigrams`, with the labels that `truth` gives them.

    Each pair of a text and a class is a history of its own, so the usual estimators apply.
    """

    def __init__(self, unigrams: Counts, texts: Sequence[str], truth: Flags, unit: Unit) -> None:
        terms, cells = unigrams.terms, unigrams.cells
        bags = Bags.of_texts(texts, Tokenizer(unit, 1), terms.keys)
        owners = np.repeat(np.arange(len(texts)), np.diff(bags.starts))
        elsewhere = terms.occurrences[bags.rows] - bags.counts

        def per_text(values: np.ndarray) -> Floats:
            return sums_by(owners, values, len(texts))[:, None]

        # One entry per text, token that another document has too, and class that has seen it.
        cell_starts = starts_of(np.bincount(cells.terms, minlength=len(terms.keys)))
        widths = np.diff(cell_starts)[bags.rows] * (elsewhere > 0)
        entries = np.repeat(np.arange(len(widths)), widths)
        cell = np.arange(len(entries)) + (cell_starts[bags.rows] - starts_of(widths)[:-1])[entries]
        histories = owners[entries] * truth.shape[1] + cells.classes[cell]

        lengths = per_text(bags.counts)
        collection = terms.occurrences.sum() - lengths
        totals = unigrams.class_tokens - truth * lengths
        vocabulary_sizes = np.maximum(len(terms.keys) - per_text(elsewhere == 0), 1)
        self._repeats = bags.counts[entries].astype(np.float32)
        self._known = per_text(bags.counts * (elsewhere > 0))
        self._collection = (elsewhere / np.maximum(collection[owners, 0], 1))[entries]
        self._class_documents = unigrams.class_documents - truth
        self._documents = max(unigrams.documents - 1, 1)
        self._level = Level(
            counts=cells.occurrences[cell] - truth.ravel()[histories] * self._repeats,
            histories=histories,
            totals=totals.ravel(),
            types=np.zeros(0),  # no estimator with a parameter to tune reads these two
            classes=np.zeros(0, np.int64),
            scaling=scaling_factors(totals, collection).ravel(),
            vocabulary_size=np.repeat(vocabulary_sizes, truth.shape[1]),
            model_order=1,
        )

    def scores(self, method: Method, class_prior: ClassPrior) -> Floats:
        """As `LanguageModels.scores` would give, had each text never been learnt."""
        level, shape = self._level, self._class_documents.shape
        own, backoff = method.estimate(level)
        lower = self._collection
        if ESTIMATORS[method.smoothing].uniform:
            lower = 1 / np.asarray(level.vocabulary_size)[level.histories]
        gains = np.log1p((own / (backoff[level.histories] * lower)).astype(np.float32))
        sums = sums_by(level.histories, gains * self._repeats, len(backoff)).reshape(shape)
        sums = sums + self._known * np.log(backoff).reshape(shape)
        sums += log_priors(self._class_documents, self._documents, class_prior)
        scores: Floats = sums / np.maximum(self._known, 1)
        return scores
