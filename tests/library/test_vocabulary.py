import numpy as np
import pytest

from lmstream.vocabulary import ABSENT, Vocabulary


@pytest.mark.parametrize("size", [0, 1, 4, 5, 1000])
@pytest.mark.parametrize("crowded", [False, True])
def test_every_key_is_found_and_no_other(size, crowded):
    keys = np.random.default_rng(size).integers(-(2**63), 2**63, 2 * size + 1) | 1
    if crowded:  # all in the last bucket, so they overflow and wrap around
        keys |= 0xFFFF
    vocabulary = Vocabulary.of(keys[:size])
    assert vocabulary.find(keys).tolist() == [*range(size), *[ABSENT] * (size + 1)]


def test_a_repeated_key_gives_one_of_its_rows():
    assert Vocabulary.of(np.array([7, 7])).find(np.array([7])).tolist() in ([0], [1])
