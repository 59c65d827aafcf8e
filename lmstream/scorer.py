"""The one path from texts to class scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lmstream.bags import Bags
from lmstream.compiled import Floats, Ints, kernel
from lmstream.language.models import LanguageModels
from lmstream.margin.layer import MarginLayer
from lmstream.text.tokenizer import Tokenizer
from lmstream.text.tokens import Tokens, batches, tokenize
from lmstream.vocabulary import ABSENT, Vocabulary

# Enough that threads seldom meet at the GIL, and little enough to stay in the processor's cache.
_BATCH_CHARACTERS = 500_000
_BATCH_TEXTS = 2048


class Scored(NamedTuple):
    scores: Floats  # per text and class
    tokens: Ints  # per text
    known: Ints  # per text: its tokens that the model has seen


class Refinement(NamedTuple):
    layer: MarginLayer
    blend: float


@dataclass(frozen=True, eq=False)
class Scorer:
    """`keys` names the rows of both the language models and the margin layer."""

    tokenizer: Tokenizer
    keys: Ints
    language: LanguageModels
    emphasis: Ints
    refinement: Refinement | None = None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.keys)

    @property
    def size(self) -> int:
        return max(len(self.keys), self.language.size)

    def score(self, texts: Sequence[str]) -> Iterator[Scored]:
        """The scores of one batch of the texts after another."""
        for batch in batches(texts, _BATCH_CHARACTERS, _BATCH_TEXTS):
            tokens = tokenize(texts[batch], self.tokenizer.unit)
            bags, known = self.bags(tokens)
            yield Scored(
                self.score_bags(bags, known), tokens.starts[1:] - tokens.starts[:-1], known
            )

    def scores(self, texts: Sequence[str]) -> Floats:
        none = np.zeros((0, len(self.language.priors)), np.float32)
        return np.concatenate([none, *(batch.scores for batch in self.score(texts))])

    def bags(self, tokens: Tokens) -> tuple[Bags, Ints]:
        """The rows that each text uses, and its number of known tokens."""
        ngrams = self.vocabulary.find_ngrams(tokens, self.tokenizer.order)
        rows = self.language.events(ngrams, tokens.starts)
        bags = Bags.of(rows, tokens.starts, self.size, self.emphasis)
        return bags, _count_known(ngrams, tokens.starts)

    def score_bags(self, bags: Bags, known: Ints) -> Floats:
        if self.refinement is None:
            return self.language.scores(bags, known)
        layer, blend = self.refinement
        scores = layer.scores(bags)
        if blend:
            add_standardised(scores, self.language.scores(bags, known), blend)
        return scores


@kernel
def add_standardised(scores: Floats, language: Floats, blend: float) -> None:
    """Add each row of `language`, brought to mean 0 and standard deviation `blend`."""
    for text in range(len(scores)):
        mean, deviation = language[text].mean(), language[text].std()
        if deviation > 1e-6:
            for number in range(scores.shape[1]):
                scores[text, number] += (language[text, number] - mean) * (blend / deviation)


@kernel
def _count_known(ngrams: Ints, starts: Ints) -> Ints:
    known = np.zeros(len(starts) - 1, np.int64)
    for text in range(len(known)):
        for row in ngrams[0, starts[text] : starts[text + 1]]:
            known[text] += row != ABSENT
    return known
