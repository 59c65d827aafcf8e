"""The Rocchio classifier, the baseline of Zhou et al.

Joachims, "A probabilistic analysis of the Rocchio algorithm with TFIDF for text categorization",
ICML 1997: a class's prototype is ALPHA times the mean of its unit tf-idf vectors less BETA times
the mean of the others, without negative weights. A score is the cosine with a prototype.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.linalg import norm

from lmstream.bags import Bags
from lmstream.compiled import Floats
from lmstream.counts import count
from lmstream.errors import TrainingError
from lmstream.labels import Example
from lmstream.quality import indicator
from lmstream.text.tokenizer import Tokenizer

ALPHA, BETA = 16, 4


class Rocchio:
    def __init__(
        self, texts: Sequence[str], labels: Sequence[Sequence[str]], tokenizer: Tokenizer
    ) -> None:
        self.classes = tuple(sorted({label for some in labels for label in some}))
        if not self.classes:
            raise TrainingError("there is nothing to learn: no example has a label")
        self._tokenizer = tokenizer
        terms = count((Example("", text, ()) for text in texts), tokenizer).terms
        self._keys = terms.keys
        self._idf: Floats = np.log(len(texts) / terms.documents)

        vectors = self._vectors(texts)
        members = indicator(labels, self.classes)
        sizes = members.sum(axis=0)
        # Only a term that the class has seen can end with a positive weight.
        inside = coo_array(csr_array(members.T, dtype=np.float64) @ vectors)
        outside = vectors.sum(axis=0)[inside.col] - inside.data
        others = np.maximum(len(texts) - sizes, 1)
        weights = ALPHA * inside.data / sizes[inside.row] - BETA * outside / others[inside.row]
        inside.data = np.maximum(weights, 0)
        self._prototypes = _unit_rows(inside.tocsr())

    def scores(self, texts: Sequence[str]) -> Floats:
        """Documents by classes."""
        return (self._vectors(texts) @ self._prototypes.T).toarray()

    def _vectors(self, texts: Sequence[str]) -> "csr_array[np.float64]":
        bags = Bags.of_texts(texts, self._tokenizer, self._keys)
        parts = self._idf[bags.rows] * bags.counts, bags.rows, bags.starts
        return _unit_rows(csr_array(parts, shape=(len(texts), len(self._keys)), dtype=np.float64))


def _unit_rows(matrix: "csr_array[np.float64]") -> "csr_array[np.float64]":
    lengths = np.asarray(norm(matrix, axis=1))
    matrix.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(matrix.indptr))
    return matrix
