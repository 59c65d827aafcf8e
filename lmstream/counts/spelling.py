"""The readable text of n-grams, which are otherwise known only by their keys."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from lmstream.counts.table import Counts
from lmstream.text.alphabet import LETTER, SINGLE, SIZE, alphabet, fold
from lmstream.text.tokenizer import Tokenizer, Unit
from lmstream.text.tokens import batches, locate
from lmstream.vocabulary import Vocabulary

LONGEST_TOKEN = 64
_BATCH_CHARACTERS = 1_000_000


def spell(counts: Counts, texts: Sequence[str], tokenizer: Tokenizer) -> list[str]:
    """The text of each of `counts.terms`. It is empty where `texts` lack one of its tokens."""
    terms = counts.terms
    vocabulary = Vocabulary.of(terms.keys)
    # The extra entry is where an absent context or suffix, found at -1, points.
    spellings = np.full(len(terms.keys) + 1, "", object)
    done = np.zeros(len(spellings), bool)
    for batch in batches(texts, _BATCH_CHARACTERS):
        tokens, spans = locate(texts[batch], tokenizer.unit)
        rows = vocabulary.find(tokens.keys)
        new = np.flatnonzero(~done[rows] & (rows >= 0))
        rows, firsts = np.unique(rows[new], return_index=True)
        joined = "".join(texts[batch])
        spellings[rows] = [
            spell_token(joined[start:end], tokenizer.unit)
            for start, end in spans[new[firsts]].tolist()
        ]
        done[rows] = True

    contexts, suffixes = vocabulary.find(terms.contexts), vocabulary.find(terms.suffixes)
    lasts = spellings.copy()
    unspaced = np.zeros(len(spellings), bool)
    unspaced[done] = [is_unspaced(token, tokenizer.unit) for token in spellings[done]]
    for _ in range(1, tokenizer.order):
        rows = np.flatnonzero(~done[:-1] & done[contexts] & done[suffixes])
        lasts[rows], unspaced[rows] = lasts[suffixes[rows]], unspaced[suffixes[rows]]
        spaces = np.array([" ", ""], object)[(unspaced[rows] & unspaced[contexts[rows]]) * 1]
        spellings[rows] = spellings[contexts[rows]] + spaces + lasts[rows]
        done[rows] = True
    return spellings[:-1].tolist()  # type: ignore[no-any-return]


def spell_token(written: str, unit: Unit) -> str:
    if unit == "char" and _kind(written, unit) == LETTER:
        return "␣"
    if written.isascii():
        return written[:LONGEST_TOKEN].lower()
    return unicodedata.normalize("NFC", fold(written[:LONGEST_TOKEN]))


def is_unspaced(token: str, unit: Unit) -> bool:
    """Whether the token is written with no space between it and another such."""
    return unit == "char" or (not token.isascii() and _kind(token, unit) == SINGLE)


def _kind(token: str, unit: Unit) -> int:
    return int(alphabet(unit).kinds[min(ord(token[0]), SIZE - 1)])
