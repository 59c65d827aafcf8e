from collections import Counter

import pytest

from lmstreamd.messages import Feedback, Result
from lmstreamd.store.batch import Batch, Scored
from tests.daemon.store.rig import SPORT, document


@pytest.fixture
def review(rig):
    """Documents "0" to "99", each as many hundredths certain."""
    pages = [document(str(n * 37 % 100), SPORT) for n in range(100)]
    results = [
        Result(x.id, [label], {label: int(x.id) / 100}, "model", None, 1, x.content_hash)
        for x in pages
        for label in ["odd" if int(x.id) % 2 else "even"]
    ]
    rig.store.write(Batch(list(map(Scored, pages, results))))
    return rig.store.review


def test_the_least_certain_come_first(review):
    assert [item.id for item in review.queue(15, random_share=0)] == list(map(str, range(15)))
    assert [item.id for item in review.queue(3, label="odd")] == ["1", "3", "5"]


def test_what_is_answered_or_gone_is_left_out(review, rig):
    rig.label("0", "a")
    rig.tell(Feedback("1", ("a",)))
    rig.delete("2")
    ids = [item.id for item in review.queue(200)]
    assert sorted(ids, key=int) == list(map(str, range(3, 100)))


def test_a_random_draw_is_offered_until_it_is_labelled(review, rig):
    def drawn():
        return {item.id for item in review.queue(10, random_share=0.3) if item.sampled}

    first = drawn()
    assert len(first) == 3
    assert drawn() == first
    rig.label(first.pop(), "a")
    assert first < drawn()


def test_the_draw_ignores_certainty(review, rig):
    halves = Counter()
    for _ in range(20):
        halves.update(int(item.id) // 50 for item in review.queue(10, random_share=1))
        rig.execute("DELETE FROM samples")
    assert min(halves[0], halves[1]) > 50  # seven standard deviations below the mean


def test_an_empty_store_has_an_empty_queue(store):
    assert store.review.queue() == []
