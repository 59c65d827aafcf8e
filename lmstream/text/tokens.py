"""A batch of texts as one array of token keys, with no Python object per token."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lmstream.compiled import Ints, inlined, kernel, starts_of
from lmstream.text.alphabet import (
    GAP,
    LETTER,
    MARK,
    SINGLE,
    SIZE,
    Alphabet,
    alphabet,
    code_points,
    scramble,
)
from lmstream.text.tokenizer import Unit

# Marks a word boundary that segmentation found. It is a gap, and never in real text.
_BOUNDARY = "\uffff"
_HAN_RUN = re.compile("[\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]+")
_STATE, _CLOSES, _CONTINUES = 0b11111, 5, 6


class Tokens(NamedTuple):
    """The tokens of text `i` are `keys[starts[i]:starts[i + 1]]`."""

    keys: Ints
    starts: Ints


@inlined
def extend(context: int, token: int) -> int:
    """The key of the n-gram that `token` makes of `context`. No key is 0, which means none."""
    return scramble(context * 0x369DEA0F31A53F85 + token) | 1


def tokenize(texts: Sequence[str], unit: Unit) -> Tokens:
    texts = _prepared(texts, unit)
    starts = starts_of(list(map(len, texts)))
    return Tokens(_scan(code_points("".join(texts)), starts, alphabet(unit), None), starts)


def locate(texts: Sequence[str], unit: Unit) -> tuple[Tokens, Ints]:
    """The tokens, and the start and end of each in `"".join(texts)`."""
    prepared = _prepared(texts, unit)
    points = code_points("".join(prepared))
    starts = starts_of(list(map(len, prepared)))
    spans = np.empty((len(points) + 1, 2), np.int64)
    keys = _scan(points, starts, alphabet(unit), spans)
    spans = spans[: len(keys)]
    if unit == "word":
        spans -= np.searchsorted(np.flatnonzero(points == ord(_BOUNDARY)), spans)
    return Tokens(keys, starts), spans


def batches(texts: Sequence[str], characters: int, most: int = 1_000_000) -> Iterator[slice]:
    """Runs of at most `most` texts that each hold about so many characters."""
    first = size = 0
    for end, length in enumerate(map(len, texts), 1):
        size += length
        if size >= characters or end - first == most:
            yield slice(first, end)
            first, size = end, 0
    if first < len(texts):
        yield slice(first, len(texts))


def _prepared(texts: Sequence[str], unit: Unit) -> Sequence[str]:
    if unit == "auto":
        return texts
    if unit == "char":  # blank text has no word end to mark: a word joiner gives no token
        return ["\u2060" * len(text) if text.isspace() else text for text in texts]
    import rjieba  # loads its dictionary, which other units need not wait for

    def segment(run: re.Match[str]) -> str:
        return _BOUNDARY.join(["", *rjieba.cut(run[0]), ""])

    return [_HAN_RUN.sub(segment, text.replace(_BOUNDARY, " ")) for text in texts]


def _move(state: int, kind: int) -> int:
    """What a character does. `state` is the kind that opened the token at hand, or GAP."""
    continues = state != GAP and (kind == MARK or kind == state == LETTER)
    closes = state != GAP and not continues
    after = state if kind == MARK else kind
    return 8 * after | closes << _CLOSES | continues << _CONTINUES


# Per kind of character, a byte for each state. Its low bits select the next character's byte.
_MOVES = np.array(
    [
        sum(_move(state, kind) << 8 * state for state in (GAP, LETTER, SINGLE))
        for kind in (GAP, LETTER, SINGLE, MARK)
    ]
)


@kernel
def _scan(
    points: np.ndarray[tuple[int], np.dtype[np.uint32]],
    starts: Ints,
    table: Alphabet,
    spans: Ints | None,
) -> Ints:
    """The keys of all tokens. `starts` counts characters before, and tokens after.

    The loop has no branch that depends on the text, as a wrong guess at each word's end would
    cost more than the word. What it hashes between two tokens, the second overwrites.
    """
    kinds, steps = table
    hashes = np.empty(len(points) + 1, np.int64)
    count, value, begin = 0, 0, 0
    for text in range(len(starts) - 1):
        move, end = 8 * GAP, starts[text + 1]
        for at in range(np.uint64(begin), np.uint64(end)):
            point = np.uint64(min(points[at], SIZE - 1))
            move = _MOVES[kinds[point]] >> (move & _STATE)
            count += (move >> _CLOSES) & 1
            continues = (move << (63 - _CONTINUES)) >> 63  # all ones or all zeros
            value = value * (steps[point, 0] & continues) + steps[point, 1]
            hashes[np.uint64(count)] = value
            if spans is not None:
                spans[count, 0] = spans[count, 0] if continues else at
                spans[count, 1] = at + 1
        count += (move & _STATE) != 8 * GAP
        starts[text + 1], begin = count, end
    keys = hashes[:count]
    for at in range(count):
        keys[at] = extend(0, keys[at])
    return keys
