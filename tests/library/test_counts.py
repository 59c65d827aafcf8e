from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lmstream import Example
from lmstream.counts import Cells, Counts, count, spell
from lmstream.text.tokenizer import Tokenizer

TRIGRAMS = Tokenizer("auto", 3)
examples = st.builds(
    Example,
    st.just("id"),
    st.lists(st.sampled_from(["a", "b", "c", "dd"]), max_size=6).map(" ".join),
    st.sets(st.sampled_from("xyz")).map(sorted).map(tuple),
)


def readable(counts, texts, tokenizer=TRIGRAMS):
    """{(n-gram, class): (occurrences, documents)}, with None for the collection."""
    names = spell(counts, texts, tokenizer)
    table = {
        (names[t], counts.classes[c]): (o, d) for t, c, o, d in zip(*counts.cells, strict=True)
    }
    for name, *numbers in zip(names, *counts.terms[3:], strict=True):
        table[name, None] = tuple(numbers)
    return table


@settings(derandomize=True, deadline=None)
@given(st.lists(examples))
def test_counts_equal_a_plain_count(given_examples):
    occurrences, documents = Counter(), Counter()
    for _, text, labels in given_examples:
        words = text.split()
        ngrams = [" ".join(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words) - n + 1)]
        pairs = [(ngram, label) for ngram in ngrams for label in (*labels, None)]
        occurrences.update(pairs)
        documents.update(set(pairs))

    counts = count(given_examples, TRIGRAMS)

    texts = [example.text for example in given_examples]
    assert readable(counts, texts) == {key: (n, documents[key]) for key, n in occurrences.items()}
    assert counts.documents == len(given_examples)


@settings(derandomize=True, deadline=None)
@given(st.lists(examples), st.lists(examples), st.lists(examples))
def test_a_delta_gives_what_a_fresh_count_gives(kept, removed, added):
    delta = count(added, TRIGRAMS) - count(removed, TRIGRAMS)
    assert count(kept + removed, TRIGRAMS) + delta == count(kept + added, TRIGRAMS)


def test_rows_in_any_order_make_the_same_counts():
    counts = count([Example("1", "a b a", ("y",)), Example("2", "b c", ("x", "y"))], TRIGRAMS)
    terms, cells = counts.terms, counts.cells
    rows = Cells(terms.keys[cells.terms], 1 - cells.classes, cells.occurrences, cells.documents)

    def backwards(table):
        return type(table)(*(column[::-1].copy() for column in table))

    assert Counts.from_rows(2, ["y", "x"], [2, 1], backwards(terms), backwards(rows)) == counts


def test_the_scaling_factor_falls_with_the_share_of_tokens():
    counts = count([Example("1", "a b a", ("big",)), Example("2", "c", ("small",))], TRIGRAMS)
    np.testing.assert_allclose(counts.scaling_factors, [1 / 4, 3 / 4])


def test_ngrams_are_spelt_as_people_write_them():
    text, tokenizer = "CAFÉ 中文", Tokenizer()
    counts = count([Example("1", text, ())], tokenizer)
    assert sorted(spell(counts, [text], tokenizer)) == ["café", "café 中", "中", "中文", "文"]
