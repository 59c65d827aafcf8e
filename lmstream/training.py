"""The labelled data of one build, and the scorers that can be fitted to it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lmstream.bags import Bags
from lmstream.compiled import Flags, Floats, Ints
from lmstream.counts import Counts, count
from lmstream.labels import Example
from lmstream.language.estimation import Method, Trellis
from lmstream.language.selection import select
from lmstream.margin.fitting import LEAST_DOCUMENTS, Problem
from lmstream.margin.layer import MarginLayer
from lmstream.options import Options
from lmstream.quality import indicator
from lmstream.scorer import Refinement, Scorer
from lmstream.text.tokenizer import Tokenizer

# A class of n examples gains RARE_CLASS_OFFSET / sqrt(n): few examples understate its scores.
RARE_CLASS_OFFSET = 0.5


class Training:
    """`counts` covers all standing examples, of which `examples` may be a sample."""

    def __init__(self, counts: Counts, examples: Sequence[Example], options: Options) -> None:
        self.counts, self.examples, self.options = counts, examples, options
        self.texts = [example.text for example in examples]
        self.truth = indicator([example.labels for example in examples], counts.classes)
        # Beside the margin layer, which reads the longer n-grams, unigram models do as well.
        self.language_tokenizer = Tokenizer(options.unit, 1 if options.refine else options.order)

    @cached_property
    def selected(self) -> Counts:
        return select(self.counts, self.options.max_features)

    @cached_property
    def trellis(self) -> Trellis:
        counts = self.selected.unigrams if self.options.refine else self.selected
        return Trellis(counts, self.language_tokenizer.order)

    def without(self, held_out: Flags) -> Counts:
        """The counts of the language models, had the flagged examples never been learnt."""
        counts = self.counts.unigrams if self.options.refine else self.counts
        gone = (self.examples[number] for number in np.flatnonzero(held_out))
        return select(counts - count(gone, self.language_tokenizer), self.options.max_features)

    def language_scorer(self, trellis: Trellis, method: Method) -> Scorer:
        models = trellis.models(method, self.options.class_prior)
        return Scorer(self.language_tokenizer, trellis.keys, models)

    @cached_property
    def feature_keys(self) -> Ints:
        """The tokens, in the language models' order, then the longer n-grams, commonest first."""
        terms = self.selected.terms
        longer = np.flatnonzero((terms.contexts != 0) & (terms.documents >= LEAST_DOCUMENTS))
        longer = longer[np.argsort(-terms.documents[longer], stable=True)]
        return np.concatenate([self.trellis.keys, terms.keys[longer]])

    @cached_property
    def bags(self) -> Bags:
        return Bags.of_texts(self.texts, self.options.tokenizer, self.feature_keys)

    def layers(
        self, chosen: Flags, costs: Sequence[float], duals: Floats, tolerance: float
    ) -> list[MarginLayer]:
        """A margin layer for each cost, fitted to the flagged examples."""
        sizes = len(self.feature_keys), len(self.trellis.keys)
        layers = Problem(self.bags, self.truth, chosen, *sizes).fit(costs, duals, tolerance)
        class_sizes = self.truth[chosen].sum(axis=0)
        offsets = (RARE_CLASS_OFFSET / np.sqrt(np.maximum(class_sizes, 1))).astype(np.float32)
        return [layer._replace(biases=layer.biases + offsets) for layer in layers]

    def refined_scorer(self, method: Method, layer: MarginLayer, blend: float) -> Scorer:
        models = self.trellis.models(method, self.options.class_prior)
        return Scorer(self.options.tokenizer, self.feature_keys, models, Refinement(layer, blend))
