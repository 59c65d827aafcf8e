"""From counts to class language models, one order at a time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lmstream.compiled import Floats, Ints, kernel, starts_of, sums_by
from lmstream.counts import Counts
from lmstream.language.models import LanguageModels, split_dense
from lmstream.options import ClassPrior, Smoothing
from lmstream.smoothing import ESTIMATORS, Estimate, Level

# A class that holds the whole collection has a factor of 0, which would leave it unsmoothed.
LEAST_SCALING = 0.001


class Method(NamedTuple):
    """An estimator with its parameters."""

    smoothing: Smoothing
    parameters: Mapping[str, float]

    def estimate(self, level: Level) -> Estimate:
        """A history that nothing has followed passes everything to the model below."""
        safe = replace(
            level,
            totals=np.maximum(level.totals, 1),
            scaling=np.maximum(level.scaling, LEAST_SCALING),
        )
        own, backoff = ESTIMATORS[self.smoothing].estimate(safe, **self.parameters)
        return Estimate(own, np.where(level.totals > 0, backoff, 1))


class _Tier(NamedTuple):
    """The cells of one order. The last two say where in the tier below their parts are."""

    classes: Ints
    occurrences: Ints
    contexts: Ints
    suffixes: Ints


class Trellis:
    """Counts linked by context and suffix, ready for any estimator."""

    def __init__(self, counts: Counts, order: int) -> None:
        self._counts, self._order = counts, order
        terms, cells = counts.terms, counts.cells
        contexts, suffixes = counts.parents()
        lengths = counts.lengths(contexts)
        cell_starts = starts_of(np.bincount(cells.terms, minlength=len(terms.keys)))
        self._tiers: list[_Tier] = []
        self._widths: list[Ints] = []
        members = []
        tier_starts = np.zeros(len(terms.keys), np.int32)
        for length in range(1, order + 1):
            tier = np.flatnonzero(lengths == length)
            if length == 1:  # frequent tokens side by side stay in the processor's cache
                tier = tier[np.argsort(-terms.documents[tier], stable=True)]
            widths = cell_starts[tier + 1] - cell_starts[tier]
            tier_starts[tier] = starts_of(widths)[:-1]
            links = _link(tier, contexts, suffixes, cell_starts, tier_starts, cells.classes)
            rows, context_cells, suffix_cells = links
            classes = cells.classes[rows].astype(np.int32)
            self._tiers.append(_Tier(classes, cells.occurrences[rows], context_cells, suffix_cells))
            self._widths.append(widths.astype(np.int32))
            members.append(tier)
        self.keys: Ints = terms.keys[np.concatenate(members)]
        self._unigrams = members[0]
        bigrams = members[1] if order > 1 else members[0][:0]
        self._continuations = _continuations(
            terms.occurrences, suffixes[bigrams], terms.occurrences[bigrams]
        )[self._unigrams]

    def background(self, smoothing: Smoothing) -> Floats:
        """The model below the unigrams, for each of the first `keys`."""
        estimator = ESTIMATORS[smoothing]
        weights = self._counts.terms.occurrences[self._unigrams]
        if estimator.uniform:
            weights = np.ones_like(weights)
        elif estimator.continuation and self._order > 1:
            weights = self._continuations
        shares: Floats = weights / weights.sum()
        return shares

    def models(self, method: Method, class_prior: ClassPrior) -> LanguageModels:
        """Its rows follow `keys`."""
        counts, uniform = self._counts, ESTIMATORS[method.smoothing].uniform
        lower: Floats = np.repeat(self.background(method.smoothing), self._widths[0])
        even = 1 / max(len(self._unigrams), 1)
        corrections, backoffs = [], []
        for depth, tier in enumerate(self._tiers):
            level = self._level(depth, method.smoothing)
            own, backoff = method.estimate(level)
            if depth > 0:
                lower = np.full(len(own), even) if uniform else lower[tier.suffixes]
            lower = lower * backoff[level.histories]
            corrections.append(np.log1p(own / lower).astype(np.float32))
            backoffs.append(np.log(backoff).astype(np.float32))
            lower += own
        rows = [*self._tiers, *self._tiers[:-1]]
        return LanguageModels(
            self._order,
            not uniform,
            len(self._unigrams),
            len(self.keys),
            log_priors(counts.class_documents, counts.documents, class_prior).astype(np.float32),
            backoffs[0],
            *split_dense(
                starts_of(np.concatenate([*self._widths, *self._widths[:-1]])).astype(np.int32),
                np.concatenate([tier.classes for tier in rows]),
                np.concatenate([*corrections, *backoffs[1:]]),
                len(self._unigrams),
                len(counts.classes),
            ),
        )

    def _level(self, depth: int, smoothing: Smoothing) -> Level:
        tier, counts = self._tiers[depth], self._counts
        seen = tier.occurrences
        if ESTIMATORS[smoothing].continuation and depth + 1 < self._order:
            above = self._tiers[depth + 1]
            seen = _continuations(seen, above.suffixes, above.occurrences)
        histories = tier.contexts if depth else tier.classes
        classes = self._tiers[depth - 1].classes if depth else np.arange(len(counts.classes))
        return Level(
            counts=seen.astype(np.float64),
            histories=histories,
            totals=sums_by(histories, seen, len(classes)),
            types=np.bincount(histories, minlength=len(classes)).astype(np.float64),
            classes=classes,
            scaling=counts.scaling_factors[classes],
            vocabulary_size=max(len(self._unigrams), 1),
            model_order=self._order,
        )


def log_priors(class_documents: Ints, documents: int, class_prior: ClassPrior) -> Floats:
    """Bai and Nie, section 2.1: P(c) = N_c / N."""
    if class_prior == "uniform":
        return np.zeros(class_documents.shape)
    return np.log(np.maximum(class_documents, 0.5) / documents)


def _continuations(occurrences: Ints, suffixes: Ints, longer_occurrences: Ints) -> Ints:
    """How many distinct tokens came before each n-gram. The start of a document is one."""
    preceded = np.bincount(suffixes, longer_occurrences, len(occurrences))
    distinct: Ints = np.bincount(suffixes, minlength=len(occurrences)) + (preceded < occurrences)
    return distinct


@kernel
def _link(
    tier: Ints, contexts: Ints, suffixes: Ints, starts: Ints, tier_starts: Ints, classes: Ints
) -> tuple[Ints, Ints, Ints]:
    """The cells of the terms in `tier`, and those of the same class for their parts."""
    size = (starts[tier + 1] - starts[tier]).sum()
    rows = np.empty(size, np.int32)
    links = np.zeros((2, size), np.int32)
    at = 0
    for term in tier:
        for row in range(starts[term], starts[term + 1]):
            rows[at] = row
            for side, part in enumerate((contexts[term], suffixes[term])):
                if part >= 0:
                    seen_by = classes[starts[part] : starts[part + 1]]
                    links[side, at] = tier_starts[part] + np.searchsorted(seen_by, classes[row])
            at += 1
    return rows, links[0], links[1]
