"""Which n-grams decided a result."""

from dataclasses import dataclass

import numpy as np

from lmstream.bags import Bags
from lmstream.compiled import Floats, Ints
from lmstream.counts.spelling import is_unspaced, spell_token
from lmstream.margin.layer import vector_values
from lmstream.scorer import Scorer
from lmstream.text.tokenizer import Unit
from lmstream.text.tokens import locate

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, slots=True)
class Evidence:
    """`contribution` is what the n-gram adds to the class's lead over its best rival.

    `spans` says where in the text it stands, as (start, end).
    """

    ngram: str
    contribution: float
    spans: list[tuple[int, int]]


def explain(
    scorer: Scorer, text: str, number: int | None, chosen: Ints, limit: int
) -> list[Evidence]:
    """The `limit` largest contributions, for or against, with the most favourable first.

    The rival is the best other class. Classes that were `chosen` together are not rivals.
    """
    unit, order = scorer.tokenizer.unit, scorer.tokenizer.order
    tokens, spans = locate([text], unit)
    bags, known = scorer.bags(tokens)
    if not known[0]:
        return []
    ranking = np.argsort(-scorer.score_bags(bags, known)[0], stable=True)
    number = int(ranking[0]) if number is None else number
    contrast = np.zeros(len(ranking))
    contrast[ranking[~np.isin(ranking, chosen if number in chosen else number)][:1]] = -1
    contrast[number] = 1

    # A context's backoff weight is put down to the n-gram that it spells.
    ngrams, which = np.unique(bags.rows % len(scorer.keys), return_inverse=True)
    contributions = np.bincount(which, _contributions(scorer, bags, known, contrast))
    largest = np.argsort(-np.abs(contributions), stable=True)[:limit]
    found = scorer.vocabulary.find_ngrams(tokens, order)
    evidence = []
    for at in sorted(largest[contributions[largest] != 0], key=lambda at: -contributions[at]):
        extra, lasts = np.nonzero(found == ngrams[at])
        firsts = lasts - extra
        ngram = _spell(text, spans[firsts[0] : lasts[0] + 1], unit)
        places = zip(spans[firsts, 0].tolist(), spans[lasts, 1].tolist(), strict=True)
        evidence.append(Evidence(ngram, float(contributions[at]), list(places)))
    return evidence


def _contributions(scorer: Scorer, bags: Bags, known: Ints, contrast: Floats) -> Floats:
    """Per row of the one bag: each is scored as a document of its own, without the constants."""
    language = scorer.language._replace(priors=np.zeros_like(scorer.language.priors))
    weight = 1.0
    if scorer.refinement:
        layer, blend = scorer.refinement
        layer = layer._replace(biases=np.zeros_like(layer.biases))
        deviation = float(scorer.language.scores(bags, known).std())
        weight = blend / deviation if deviation > 1e-6 else 0
        values = vector_values(bags)
    contributions = np.empty(len(bags.rows))
    for first in range(0, len(bags.rows), _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE)
        size = len(bags.rows[part])
        singles = Bags(np.arange(size + 1), bags.rows[part], bags.counts[part])
        scores = weight * language.scores(singles, np.repeat(known, size))
        if scorer.refinement:
            scores += layer.scores(singles) * values[part, None]
        contributions[part] = scores @ contrast
    return contributions


def _spell(text: str, spans: Ints, unit: Unit) -> str:
    ngram, after_unspaced = "", False
    for start, end in spans.tolist():
        token = spell_token(text[start:end], unit)
        unspaced = is_unspaced(token, unit)
        ngram += token if not ngram or (unspaced and after_unspaced) else f" {token}"
        after_unspaced = unspaced
    return ngram
