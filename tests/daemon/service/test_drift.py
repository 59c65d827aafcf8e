import random

import pytest

from lmstreamd.drift import Drift


def settled(classes, chance):
    drift = Drift(now=0)
    for minute in range(1, 121):
        drift.add(chance.choices(range(classes), k=500), 60 * minute)
    return drift


@pytest.mark.parametrize("classes", [2, 90, 1000])
def test_sampling_noise_is_not_drift(classes):
    assert settled(classes, random.Random(0)).distance < 0.1


def test_a_shift_shows_as_the_share_that_moved_and_outlasts_an_alerts_delay():
    chance = random.Random(0)
    drift = settled(4, chance)
    distances = []
    for minute in range(121, 151):
        drift.add(chance.choices(range(2), k=500), 60 * minute)
        distances.append(drift.distance)
    assert distances[0] == pytest.approx(0.5, abs=0.05)
    assert min(distances) > 0.3


def test_a_few_documents_say_nothing():
    drift = settled(4, random.Random(0))
    before = drift.distance
    drift.add(["new"] * 20, 10**6)
    assert drift.distance == before
