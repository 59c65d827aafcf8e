"""Tokens that begin alike share a weight, which stands in for stemming in any language.

While fitting, a stem is one more feature, worth the sum of its tokens' values. Its weight is then
added to each of theirs, so scoring knows nothing of stems.
"""

from collections.abc import Sequence

import numpy as np

from lmstream.compiled import Ints, kernel
from lmstream.margin.solver import Vectors

LETTERS = 4
NONE = -1


def number_stems(tokens: Sequence[str]) -> Ints:
    """Per token: the number of its stem, or NONE if it is too short for one."""
    numbers: dict[str, int] = {}
    return np.array(
        [
            numbers.setdefault(token[:LETTERS], len(numbers)) if len(token) >= LETTERS else NONE
            for token in tokens
        ],
        np.int32,
    )


@kernel
def with_stems(vectors: Vectors, stems: Ints, size: int) -> Vectors:
    """Tokens are the first features of `size`. Stem `i` becomes feature `size + i`."""
    most = 2 * len(vectors.features)
    starts = np.zeros_like(vectors.starts)
    features, values = np.empty(most, np.int32), np.empty(most, np.float32)
    places = np.full(len(stems), -1)
    end = 0
    for example in range(len(starts) - 1):
        for at in range(vectors.starts[example], vectors.starts[example + 1]):
            feature, value = vectors.features[at], vectors.values[at]
            features[end], values[end] = feature, value
            end += 1
            if feature < len(stems) and stems[feature] != NONE:
                stem = stems[feature]
                if places[stem] < starts[example]:
                    places[stem], features[end], values[end] = end, size + stem, 0
                    end += 1
                values[places[stem]] += value
        starts[example + 1] = end
    return Vectors(starts, features[:end], values[:end])
