"""A hash table from n-gram keys to rows. A bucket is one cache line, and overflows to the next."""

from typing import NamedTuple

import numpy as np

from lmstream.compiled import Ints, kernel
from lmstream.lanes import SLOTS, aligned_zeros, look_up, prefetch
from lmstream.text.tokens import Tokens, extend

ABSENT = -1
_LOOKAHEAD = 128


class Vocabulary(NamedTuple):
    buckets: Ints  # per bucket: its slots' keys (0 if free), and their rows + 1

    @classmethod
    def of(cls, keys: Ints) -> "Vocabulary":
        """Maps `keys[i]` to `i`. Earlier keys are found sooner."""
        size = 1 << (2 * len(keys) // SLOTS).bit_length()
        buckets = aligned_zeros((size, 2, SLOTS), np.int64)
        _fill(buckets, keys)
        return cls(buckets)

    def find(self, keys: Ints) -> Ints:
        """The row of each key, or ABSENT."""
        rows = np.empty(len(keys), np.int32)
        _find(self.buckets, keys, rows)
        return rows

    def find_ngrams(self, tokens: Tokens, order: int) -> Ints:
        """`[n - 1, i]` is the row of the n-gram that ends at token `i`, or ABSENT."""
        return _find_ngrams(self.buckets, tokens, order)


@kernel
def _fill(buckets: Ints, keys: Ints) -> None:
    mask = len(buckets) - 1
    for row, key in enumerate(keys):
        bucket = (key >> 1) & mask
        while buckets[bucket, 0, -1]:
            bucket = (bucket + 1) & mask
        slot = np.count_nonzero(buckets[bucket, 0])
        buckets[bucket, 0, slot], buckets[bucket, 1, slot] = key, row + 1


@kernel
def _find(buckets: Ints, keys: Ints, rows: Ints) -> None:
    """Whether a key is known cannot be predicted, so only a full bucket makes this branch."""
    words, mask = buckets.reshape(-1), len(buckets) - 1
    for at in range(len(keys)):
        ahead = keys[np.uint64(min(at + _LOOKAHEAD, len(keys) - 1))]
        prefetch(words, 2 * SLOTS * ((ahead >> 1) & mask))
        key = keys[at]
        bucket = key >> 1
        while True:
            first = 2 * SLOTS * (bucket & mask)
            found = look_up(words, first, key)
            if found | (words[np.uint64(first + SLOTS - 1)] == 0):
                break
            bucket += 1
        rows[at] = found - 1


@kernel
def _find_ngrams(buckets: Ints, tokens: Tokens, order: int) -> Ints:
    rows = np.empty((order, len(tokens.keys)), np.int32)
    keys = tokens.keys
    for length in range(order):
        if length > 0:
            shorter, keys = keys, np.zeros_like(keys)
            for at in range(len(keys) - 1):
                keys[at + 1] = extend(shorter[at], tokens.keys[at + 1])
        _find(buckets, keys, rows[length])
        for start in tokens.starts:  # no n-gram reaches back into the text before
            rows[length, start : start + length] = ABSENT
    return rows
