"""An open-addressing table from n-gram keys to rows."""

from typing import NamedTuple

import numpy as np

from lmstream.compiled import Ints, inlined, kernel
from lmstream.lanes import prefetch
from lmstream.text.tokens import Tokens, extend

ABSENT = -1
_LOOKAHEAD = 24


class Vocabulary(NamedTuple):
    slots: Ints  # per slot: key (0 if free), row + 1

    @classmethod
    def of(cls, keys: Ints) -> "Vocabulary":
        """Maps `keys[i]` to `i`. Earlier keys are found sooner."""
        slots = np.zeros((1 << (2 * len(keys)).bit_length(), 2), np.int64)
        _fill(slots, keys)
        return cls(slots)

    def find(self, keys: Ints) -> Ints:
        """The row of each key, or ABSENT."""
        rows = np.empty(len(keys), np.int32)
        _find(self.slots, keys, rows)
        return rows

    def find_ngrams(self, tokens: Tokens, order: int) -> Ints:
        """`[n - 1, i]` is the row of the n-gram that ends at token `i`, or ABSENT."""
        return _find_ngrams(self.slots, tokens, order)


@inlined
def _slot(slots: Ints, key: int) -> np.uint64:
    """Where the key is, or else the free slot where it belongs."""
    mask = np.uint64(len(slots) - 1)
    slot = np.uint64(key >> 1) & mask
    # One branch for both tests: whether a key is known cannot be predicted, but a collision can.
    while min(np.uint64(slots[slot, 0] ^ key), np.uint64(slots[slot, 0])) != 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _fill(slots: Ints, keys: Ints) -> None:
    for row, key in enumerate(keys):
        slot = _slot(slots, key)
        slots[slot, 0], slots[slot, 1] = key, row + 1


@kernel
def _find(slots: Ints, keys: Ints, rows: Ints) -> None:
    mask = len(slots) - 1
    for at in range(len(keys)):
        prefetch(slots, 2 * ((keys[np.uint64(min(at + _LOOKAHEAD, len(keys) - 1))] >> 1) & mask))
        rows[at] = slots[_slot(slots, keys[at]), 1] - 1


@kernel
def _find_ngrams(slots: Ints, tokens: Tokens, order: int) -> Ints:
    rows = np.empty((order, len(tokens.keys)), np.int32)
    keys = tokens.keys
    for length in range(order):
        if length > 0:
            shorter, keys = keys, np.zeros_like(keys)
            for at in range(len(keys) - 1):
                keys[at + 1] = extend(shorter[at], tokens.keys[at + 1])
        _find(slots, keys, rows[length])
        for start in tokens.starts:  # no n-gram reaches back into the text before
            rows[length, start : start + length] = ABSENT
    return rows
