"""Counts as an immutable value that can be added and subtracted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lmstream.compiled import Flags, Floats, Ints, kernel, starts_of
from lmstream.text.tokenizer import MAX_ORDER
from lmstream.vocabulary import Vocabulary


class Terms(NamedTuple):
    """The collection's n-grams, in which a document with several labels counts once."""

    keys: Ints
    contexts: Ints  # key of the n-gram without its last token; 0 for a unigram
    suffixes: Ints  # key of the n-gram without its first token; 0 for a unigram
    occurrences: Ints
    documents: Ints


class Cells(NamedTuple):
    """One row per n-gram and class that has seen it."""

    terms: Ints
    classes: Ints
    occurrences: Ints
    documents: Ints


@dataclass(frozen=True, eq=False)
class Counts:
    """Classes are sorted by name, terms by key, and cells by term and then class.

    A difference of counts may be negative. Rows that are all zeros are dropped, but a term stays
    while one of its cells does.
    """

    documents: int
    classes: tuple[str, ...]
    class_documents: Ints
    terms: Terms
    cells: Cells

    @classmethod
    def empty(cls) -> "Counts":
        none = np.zeros(0, np.int64)
        return cls(0, (), none, Terms(none, none, none, none, none), Cells(none, none, none, none))

    @classmethod
    def from_rows(
        cls,
        documents: int,
        classes: Sequence[str],
        class_documents: Ints | Sequence[int],
        terms: Terms,
        cells: Cells,
    ) -> "Counts":
        """Counts from rows in any order. Here `cells.terms` holds keys, which `terms` must list."""
        rows = cells._replace(terms=Vocabulary.of(terms.keys).find(cells.terms))
        if (rows.terms < 0).any():
            raise ValueError("a class has counts for an n-gram that the collection lacks")
        sizes = np.asarray(class_documents, np.int64)
        return cls.total([cls(documents, tuple(classes), sizes, terms, rows)])

    @classmethod
    def total(cls, parts: Sequence["Counts"]) -> "Counts":
        """The sum of the parts, which themselves need not be sorted."""
        parts = [cls.empty(), *parts]
        names = sorted({name for part in parts for name in part.classes})
        numbers = {name: number for number, name in enumerate(names)}
        renumbering = [np.array([numbers[n] for n in part.classes], np.int64) for part in parts]
        sizes = np.zeros(len(names), np.int64)
        for part, new in zip(parts, renumbering, strict=True):
            sizes[new] += part.class_documents

        keys = np.concatenate([part.terms.keys for part in parts])
        # A stable sort merges sorted runs in linear time, but is slow on anything else.
        in_runs = np.count_nonzero(keys[1:] < keys[:-1]) < len(parts)
        places, distinct = _places(keys, np.argsort(keys, stable=bool(in_runs)))
        del keys
        terms = Terms(*(np.zeros(distinct, np.int64) for _ in Terms._fields))
        offsets = starts_of([len(part.terms.keys) for part in parts])
        part_places = np.split(places, offsets[1:-1])
        starts = np.zeros(distinct + 2, np.int64)
        for part, place in zip(parts, part_places, strict=True):
            _add_terms(terms, starts[2:], part.terms, part.cells.terms, place)
        np.cumsum(starts, out=starts)
        cells = Cells(*(np.empty(starts[-1], np.int64) for _ in Cells._fields))
        for part, place, new in zip(parts, part_places, renumbering, strict=True):
            _deal_cells(cells, starts[1:], part.cells, place, new)

        used = sizes != 0
        term_count, cell_count = _compact(terms, cells, starts, used)
        cells = Cells(*(column[:cell_count] for column in cells))
        if not used.all():
            cells = cells._replace(classes=(np.cumsum(used) - 1)[cells.classes])
        return cls(
            sum(part.documents for part in parts),
            tuple(name for name, kept in zip(names, used, strict=True) if kept),
            sizes[used],
            Terms(*(column[:term_count] for column in terms)),
            cells,
        )

    def __add__(self, other: "Counts") -> "Counts":
        return Counts.total([self, other])

    def __neg__(self) -> "Counts":
        terms, cells = self.terms, self.cells
        return Counts(
            -self.documents,
            self.classes,
            -self.class_documents,
            terms._replace(occurrences=-terms.occurrences, documents=-terms.documents),
            cells._replace(occurrences=-cells.occurrences, documents=-cells.documents),
        )

    def __sub__(self, other: "Counts") -> "Counts":
        return self + -other

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Counts)
            and (self.documents, self.classes) == (other.documents, other.classes)
            and all(map(np.array_equal, self._columns, other._columns))
        )

    @property
    def _columns(self) -> tuple[Ints, ...]:
        return (self.class_documents, *self.terms, *self.cells)

    def only(self, kept: Flags) -> "Counts":
        """The counts of some terms, which must include their own contexts and suffixes."""
        rows = np.flatnonzero(kept[self.cells.terms])
        cells = Cells(*(column[rows] for column in self.cells))
        return Counts(
            self.documents,
            self.classes,
            self.class_documents,
            Terms(*(column[kept] for column in self.terms)),
            cells._replace(terms=(np.cumsum(kept) - 1)[cells.terms]),
        )

    def parents(self) -> tuple[Ints, Ints]:
        """The rows of each term's context and suffix, or -1."""
        vocabulary = Vocabulary.of(self.terms.keys)
        return vocabulary.find(self.terms.contexts), vocabulary.find(self.terms.suffixes)

    @staticmethod
    def lengths(contexts: Ints) -> Ints:
        """The number of tokens in each term, given the rows of their contexts."""
        lengths = np.ones(len(contexts), np.int8)
        for _ in range(1, MAX_ORDER):
            lengths = np.where(contexts < 0, np.int8(1), lengths[contexts] + 1)
        return lengths

    @cached_property
    def unigrams(self) -> "Counts":
        return self.only(self.terms.contexts == 0)

    @cached_property
    def class_tokens(self) -> Ints:
        cells = self.unigrams.cells
        return np.bincount(cells.classes, cells.occurrences, len(self.classes)).astype(np.int64)

    @property
    def scaling_factors(self) -> Floats:
        return scaling_factors(self.class_tokens, self.unigrams.terms.occurrences.sum())


def scaling_factors(class_sizes: Ints | Floats, collection_size: Floats | float) -> Floats:
    """Bai and Nie, section 5.3: I = 1 - |c| / |C|. The smaller a class, the more it is smoothed."""
    factors: Floats = 1 - class_sizes / np.maximum(collection_size, 1)
    return factors


@kernel
def _places(keys: Ints, order: Ints) -> tuple[Ints, int]:
    """Each key's rank among the distinct keys, and how many those are."""
    places = np.empty(len(keys), np.int64)
    distinct, last = 0, 0
    for row in order:
        distinct += keys[row] != last
        last = keys[row]
        places[row] = distinct - 1
    return places, distinct


@kernel
def _add_terms(total: Terms, cell_counts: Ints, part: Terms, cells: Ints, places: Ints) -> None:
    # One column at a time: scattered writes stay in the cache for longer.
    for row, place in enumerate(places):
        total.keys[place] = part.keys[row]
    for row, place in enumerate(places):
        total.contexts[place] = part.contexts[row]
    for row, place in enumerate(places):
        total.suffixes[place] = part.suffixes[row]
    for row, place in enumerate(places):
        total.occurrences[place] += part.occurrences[row]
    for row, place in enumerate(places):
        total.documents[place] += part.documents[row]
    for row in cells:
        cell_counts[places[row]] += 1


@kernel
def _deal_cells(total: Cells, free: Ints, part: Cells, places: Ints, renumbering: Ints) -> None:
    """Put each cell at the next free row of its term."""
    for row, term in enumerate(part.terms):
        to = free[places[term]]
        free[places[term]] += 1
        total.classes[to] = renumbering[part.classes[row]]
        total.occurrences[to] = part.occurrences[row]
        total.documents[to] = part.documents[row]


@kernel
def _compact(terms: Terms, cells: Cells, starts: Ints, used: Flags) -> tuple[int, int]:
    """Merge each term's cells by class and drop zero rows, in place. Flags the classes in use."""
    occurrences = np.zeros(len(used), np.int64)
    documents = np.zeros(len(used), np.int64)
    term_count = cell_count = 0
    for term in range(len(terms.keys)):
        first, end, kept_before = starts[term], starts[term + 1], cell_count
        ordered = True
        for row in range(first, end):
            occurrences[cells.classes[row]] += cells.occurrences[row]
            documents[cells.classes[row]] += cells.documents[row]
            ordered &= row == first or cells.classes[row - 1] <= cells.classes[row]
        if not ordered:
            cells.classes[first:end].sort()
        for row in range(first, end):
            number = cells.classes[row]
            if occurrences[number] != 0 or documents[number] != 0:
                cells.terms[cell_count] = term_count
                cells.classes[cell_count] = number
                cells.occurrences[cell_count] = occurrences[number]
                cells.documents[cell_count] = documents[number]
                occurrences[number] = documents[number] = 0
                used[number] = True
                cell_count += 1
        if cell_count > kept_before or terms.occurrences[term] != 0 or terms.documents[term] != 0:
            terms.keys[term_count] = terms.keys[term]
            terms.contexts[term_count] = terms.contexts[term]
            terms.suffixes[term_count] = terms.suffixes[term]
            terms.occurrences[term_count] = terms.occurrences[term]
            terms.documents[term_count] = terms.documents[term]
            term_count += 1
    return term_count, cell_count
