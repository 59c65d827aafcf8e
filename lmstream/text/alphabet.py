"""What each code point does to a token and its hash.

A token's hash is a polynomial over its letters after compatibility decomposition and case
folding. Each code point is therefore one step `hash * factor + term`, whatever it decomposes to,
and text needs no normalising pass: "É" is the step for "e" followed by the step for an accent.
Accents only add, so their order does not matter, which is what canonical reordering asks.
"""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from lmstream.compiled import Bytes, Ints, inlined, kernel
from lmstream.text.tokenizer import Unit

GAP = 0  # ends a token
LETTER = 1  # joins the letters before it
SINGLE = 2  # starts a token that only marks can extend
MARK = 3  # extends any token

# Planes 0 and 1 are looked up in the Unicode database; planes 2 and 3 hold only ideographs.
_LOOKED_UP = 0x20000
_COMPATIBILITY_IDEOGRAPHS = range(0x2F800, 0x2FA1E)
SIZE = 0x32400

_BASE = 0x2545F4914F6CDD1D
_HAN = [(0x3005, 0x3008), (0x3400, 0xA000), (0xF900, 0xFB00), (_LOOKED_UP, SIZE - 1)]
# Thai and Lao, Myanmar, Khmer, and kana: the other scripts written without spaces.
_UNSPACED = [(0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100)]
_HANGUL_VOWELS_AND_FINALS = slice(0x1160, 0x1200)
# Soft hyphen, grapheme joiner, tatweel, joiners, variation selectors, byte order mark.
_INVISIBLE = [0xAD, 0x34F, 0x640, 0x200C, 0x200D, 0x2060, *range(0xFE00, 0xFE10), 0xFEFF]


class Alphabet(NamedTuple):
    kinds: Bytes
    steps: Ints  # per code point: factor, term


def fold(text: str) -> str:
    """Unicode's compatibility caseless form, decomposed."""
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())


def code_points(text: str) -> np.ndarray[tuple[int], np.dtype[np.uint32]]:
    return np.frombuffer(text.encode("utf-32", "surrogatepass"), np.uint32, offset=4)


@inlined
def scramble(value: int) -> int:
    """Spread every bit of a 64-bit value over all the others."""
    value = (value ^ ((value >> 32) & 0xFFFFFFFF)) * 0x5851F42D4C957F2D
    value = (value ^ ((value >> 29) & 0x7FFFFFFFF)) * 0x14057B7EF767814F
    return value ^ ((value >> 32) & 0xFFFFFFFF)


@cache
def alphabet(unit: Unit) -> Alphabet:
    points = np.concatenate([np.arange(1, _LOOKED_UP), _COMPATIBILITY_IDEOGRAPHS], dtype=np.int64)
    characters = points.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    plain = _plain_kinds(characters[: _LOOKED_UP - 1], unit)
    terms = np.arange(SIZE)
    terms[_INVISIBLE] = 0
    factors = np.where((plain == MARK) | (terms == 0), 1, _BASE)
    factors[_HANGUL_VOWELS_AND_FINALS] = _BASE
    table = Alphabet(plain.copy(), np.empty((SIZE, 2), np.int64))
    _fill_steps(table, plain, factors, terms, points, code_points(fold("\0".join(characters))))
    if unit == "char":
        # A run of gaps becomes one token, so that character models see where words end.
        gaps = table.kinds == GAP
        table.kinds[table.kinds == LETTER] = SINGLE
        table.kinds[gaps] = LETTER
        table.steps[gaps] = (0, 1)
    return table


def _plain_kinds(characters: str, unit: Unit) -> Bytes:
    """The kind of each code point that folds to itself."""
    initials = np.frombuffer("".join(map(unicodedata.category, characters)).encode(), "S1")[::2]
    kinds = np.full(SIZE, GAP, np.uint8)
    looked_up = kinds[1:_LOOKED_UP]
    looked_up[(initials == b"L") | (initials == b"N")] = LETTER
    looked_up[initials == b"M"] = MARK
    kinds[_LOOKED_UP : SIZE - 1] = LETTER
    for start, stop in _UNSPACED if unit == "word" else _UNSPACED + _HAN:
        script = kinds[start:stop]
        script[script == LETTER] = SINGLE
    kinds[_HANGUL_VOWELS_AND_FINALS] = kinds[_INVISIBLE] = MARK
    return kinds


@kernel
def _fill_steps(
    table: Alphabet,
    plain: Bytes,
    factors: Ints,
    terms: Ints,
    points: Ints,
    folded: np.ndarray[tuple[int], np.dtype[np.uint32]],
) -> None:
    """`folded` holds what each of `points` folds to, with a NUL between them."""
    for point in range(SIZE):
        table.steps[point, 0] = factors[point]
        table.steps[point, 1] = scramble(terms[point])
    at = 0
    for point in points:
        kind, factor, term = plain[folded[at]], 1, 0
        while at < len(folded) and folded[at] != 0:
            part = folded[at]
            if plain[part] != GAP and (kind != GAP or plain[part] != MARK):
                # "℃" and "⑴" hold both gaps and letters: each is a token of its own.
                kind = SINGLE if kind == GAP else kind
                factor *= factors[part]
                term = term * factors[part] + scramble(terms[part])
            at += 1
        at += 1
        table.kinds[point] = kind
        table.steps[point, 0] = factor
        table.steps[point, 1] = term
