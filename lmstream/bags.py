"""Documents as bags: which rows of a model each one uses, and how often."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmstream.compiled import Flags, Ints, kernel, starts_of
from lmstream.text.tokenizer import Tokenizer
from lmstream.text.tokens import batches, tokenize
from lmstream.vocabulary import Vocabulary

# How many times a token counts, by its position. The last entry holds from there on.
EVENLY = np.ones(1, np.int32)
# Titles and opening lines say most about a document: the first token counts 8 times, the 71st once.
LEAD_FIRST = np.rint(128 / (16 + np.arange(71))).astype(np.int32)

_scratch = threading.local()


class Bags(NamedTuple):
    """Document `i` is `rows[starts[i]:starts[i + 1]]`, each row once, with its count."""

    starts: Ints
    rows: Ints
    counts: Ints

    @classmethod
    def of(cls, rows: Ints, starts: Ints, size: int, emphasis: Ints) -> "Bags":
        """Tally the columns `starts[i]:starts[i + 1]` of `rows`, which are below `size` or -1."""
        if len(getattr(_scratch, "zeros", ())) <= size:
            # Kept between calls: clearing it would cost more than scoring one document.
            _scratch.zeros = np.zeros(size + 1, np.int32)
        return cls(*_tally(rows, starts, emphasis, _scratch.zeros))

    @classmethod
    def of_texts(
        cls, texts: Sequence[str], tokenizer: Tokenizer, keys: Ints, emphasis: Ints = EVENLY
    ) -> "Bags":
        """The n-grams of each text that are among `keys`."""
        vocabulary = Vocabulary.of(keys)
        none = np.zeros(0, np.int32)
        lengths, rows, counts = [none], [none], [none]
        for batch in batches(texts, 1_000_000):
            tokens = tokenize(texts[batch], tokenizer.unit)
            ngrams = vocabulary.find_ngrams(tokens, tokenizer.order)
            part = cls.of(ngrams, tokens.starts, len(keys), emphasis)
            lengths.append(np.diff(part.starts))
            rows.append(part.rows.copy())  # a view would keep its whole buffer
            counts.append(part.counts.copy())
        return cls(starts_of(np.concatenate(lengths)), np.concatenate(rows), np.concatenate(counts))

    def frequencies(self, documents: Flags, size: int) -> Ints:
        """How many of the flagged documents have each row."""
        return _frequencies(self, documents, size)

    def only(self, documents: Flags, rows: Flags) -> "Bags":
        """The flagged documents, with only the flagged rows."""
        return _only(self, documents, rows)


@kernel
def _frequencies(bags: Bags, documents: Flags, size: int) -> Ints:
    frequencies = np.zeros(size, np.int32)
    for document in np.flatnonzero(documents):
        for row in bags.rows[bags.starts[document] : bags.starts[document + 1]]:
            frequencies[row] += 1
    return frequencies


@kernel
def _only(bags: Bags, documents: Flags, kept: Flags) -> Bags:
    chosen = np.flatnonzero(documents)
    most = (bags.starts[chosen + 1] - bags.starts[chosen]).sum()
    starts = np.zeros(len(chosen) + 1, np.int64)
    rows, counts = np.empty(most + 1, np.int32), np.empty(most + 1, np.int32)
    end = 0
    for number, document in enumerate(chosen):
        for at in range(bags.starts[document], bags.starts[document + 1]):
            rows[end], counts[end] = bags.rows[at], bags.counts[at]
            end += kept[bags.rows[at]]
        starts[number + 1] = end
    return Bags(starts, rows[:end], counts[:end])


@kernel
def _tally(rows: Ints, starts: Ints, emphasis: Ints, seen: Ints) -> tuple[Ints, Ints, Ints]:
    """`seen` is all zeros before and after. Its first entry takes the absent rows."""
    bag_starts = np.zeros(len(starts), np.int64)
    distinct = np.empty(rows.size + 1, np.int32)
    counts = np.empty(rows.size + 1, np.int32)
    end = np.uint64(0)
    for text in range(len(starts) - 1):
        first = end
        seen[0] = 1
        for line in range(len(rows)):
            used = rows[line, starts[text] : starts[text + 1]]
            for at in range(len(used)):
                row = used[at]
                distinct[end] = row
                before = seen[np.uint64(row + 1)]
                end += np.uint64(before == 0)
                seen[np.uint64(row + 1)] = before + emphasis[np.uint64(min(at, len(emphasis) - 1))]
        for at in range(first, end):
            counts[at] = seen[np.uint64(distinct[at] + 1)]
            seen[np.uint64(distinct[at] + 1)] = 0
        bag_starts[text + 1] = end
    seen[0] = 0
    return bag_starts, distinct[: bag_starts[-1]], counts[: bag_starts[-1]]
