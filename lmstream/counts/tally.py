"""Counting the n-grams of examples."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from lmstream.compiled import Ints, kernel
from lmstream.counts.table import Cells, Counts, Terms
from lmstream.labels import Example
from lmstream.text.tokenizer import Tokenizer
from lmstream.text.tokens import Tokens, batches, extend, tokenize

_BATCH_CHARACTERS = 4_000_000
# Parts are summed once they hold this many rows more than the sum so far, to bound memory.
_PENDING_ROWS = 6_000_000


def count(examples: Iterable[Example], tokenizer: Tokenizer) -> Counts:
    """N-grams never span two documents."""
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for example in examples:
        groups[example.labels].append(example.text)
    total, parts, pending = Counts.empty(), [], 0
    for labels, texts in sorted(groups.items()):
        for batch in batches(texts, _BATCH_CHARACTERS):
            parts.append(_count_alike(texts[batch], labels, tokenizer))
            pending += len(parts[-1].terms.keys)
            if pending > _PENDING_ROWS + len(total.terms.keys):
                total, parts, pending = Counts.total([total, *parts]), [], 0
    return Counts.total([total, *parts])


def _count_alike(texts: list[str], labels: tuple[str, ...], tokenizer: Tokenizer) -> Counts:
    """Unsorted counts of texts that share their labels."""
    terms = Terms(*_tally(tokenize(texts, tokenizer.unit), tokenizer.order))
    rows = np.arange(len(terms.keys))
    cells = Cells(rows, np.zeros_like(rows), terms.occurrences, terms.documents)
    if len(labels) != 1:
        cells = Cells(*(np.tile(column, len(labels)) for column in cells))
        cells = cells._replace(classes=np.repeat(np.arange(len(labels)), len(rows)))
    return Counts(len(texts), labels, np.full(len(labels), len(texts)), terms, cells)


@kernel
def _tally(tokens: Tokens, order: int) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    most = len(tokens.keys) * order
    mask = 15
    while mask < most + most // 4:
        mask = 2 * mask + 1
    slots = np.full(mask + 1, -1, np.int32)
    # Per n-gram: key, occurrences, documents, last document. They share a cache line.
    seen = np.empty((most, 4), np.int64)
    parents = np.empty((most, 2), np.int64)
    distinct = 0
    shorter = np.zeros(len(tokens.keys) + 1, np.int64)  # the (n-1)-gram at each position
    for length in range(1, order + 1):
        for text in range(len(tokens.starts) - 1):
            for at in range(tokens.starts[text], tokens.starts[text + 1] - length + 1):
                token = tokens.keys[at + length - 1]
                key = token if length == 1 else extend(shorter[at], token)
                slot = (key >> 1) & mask
                while slots[slot] >= 0 and seen[slots[slot], 0] != key:
                    slot = (slot + 1) & mask
                row = slots[slot]
                if row < 0:
                    row = slots[slot] = distinct
                    seen[row, 0], seen[row, 1], seen[row, 2], seen[row, 3] = key, 0, 0, -1
                    parents[row, 0], parents[row, 1] = shorter[at], shorter[at + 1]
                    distinct += 1
                seen[row, 1] += 1
                seen[row, 2] += seen[row, 3] != text
                seen[row, 3] = text
                shorter[at] = key
    return (
        seen[:distinct, 0].copy(),
        parents[:distinct, 0].copy(),
        parents[:distinct, 1].copy(),
        seen[:distinct, 1].copy(),
        seen[:distinct, 2].copy(),
    )
