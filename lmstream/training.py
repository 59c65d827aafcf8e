"""The labelled data of one build, and the scorers that can be fitted to it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from lmstream.bags import EVENLY, LEAD_FIRST, Bags
from lmstream.compiled import Flags, Ints
from lmstream.counts import Counts, count, spell
from lmstream.labels import Example
from lmstream.language.estimation import Method, Trellis
from lmstream.language.selection import select
from lmstream.margin.fitting import LEAST_DOCUMENTS, Problem
from lmstream.margin.layer import MarginLayer
from lmstream.margin.stems import number_stems
from lmstream.options import Options
from lmstream.quality import indicator
from lmstream.scorer import Refinement, Scorer
from lmstream.text.tokenizer import Tokenizer
from lmstream.vocabulary import Vocabulary


class Features(NamedTuple):
    keys: Ints  # the tokens, in the language models' order, then longer n-grams, commonest first
    stems: Ints  # per token
    bags: Bags  # per example


class Training:
    """`counts` covers all standing examples, of which `examples` may be a sample."""

    def __init__(self, counts: Counts, examples: Sequence[Example], options: Options) -> None:
        self.counts, self.examples, self.options = counts, examples, options
        self.texts = [example.text for example in examples]
        self.truth = indicator([example.labels for example in examples], counts.classes)
        # Beside the margin layer, which reads the longer n-grams, unigram models do as well.
        self.language_tokenizer = Tokenizer(options.unit, 1 if options.refine else options.order)
        self._emphasis = LEAD_FIRST if options.refine else EVENLY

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
        gone = compress(self.examples, held_out)
        return select(counts - count(gone, self.language_tokenizer), self.options.max_features)

    def language_scorer(self, trellis: Trellis, method: Method) -> Scorer:
        models = trellis.models(method, self.options.class_prior)
        return Scorer(self.language_tokenizer, trellis.keys, models, self._emphasis)

    @cached_property
    def features(self) -> Features:
        terms, tokenizer = self.selected.terms, self.options.tokenizer
        if len(self.examples) < self.counts.documents:
            sampled = count(self.examples, tokenizer)
            terms = sampled.only(np.isin(sampled.terms.keys, terms.keys)).terms
        longer = np.flatnonzero((terms.contexts != 0) & (terms.documents >= LEAST_DOCUMENTS))
        longer = longer[np.argsort(-terms.documents[longer], stable=True)]
        keys = np.concatenate([self.trellis.keys, terms.keys[longer]])
        unigrams = self.selected.unigrams
        stems = number_stems(spell(unigrams, self.texts, self.language_tokenizer))
        stems = stems[Vocabulary.of(unigrams.terms.keys).find(self.trellis.keys)]
        return Features(keys, stems, Bags.of_texts(self.texts, tokenizer, keys, self._emphasis))

    def problem(self, chosen: Flags) -> Problem:
        """What the margin layer is fitted to, given only the flagged examples."""
        keys, stems, bags = self.features
        return Problem(bags, self.truth, chosen, len(keys), stems)

    def refined_scorer(self, method: Method, layer: MarginLayer, blend: float) -> Scorer:
        models = self.trellis.models(method, self.options.class_prior)
        keys, refinement = self.features.keys, Refinement(layer, blend)
        return Scorer(self.options.tokenizer, keys, models, self._emphasis, refinement)
