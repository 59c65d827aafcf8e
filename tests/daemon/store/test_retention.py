from datetime import timedelta

import pytest

from lmstreamd.store import retention
from lmstreamd.store.activity import Traffic
from lmstreamd.store.batch import Batch, DeadLetter
from lmstreamd.store.columns import now
from lmstreamd.store.labels import Selection
from tests.daemon.store.rig import FINANCE, SPACE, SPORT, fresh_count, position


@pytest.fixture
def expire(store, monkeypatch):
    """Applies retention as it would be applied after so many days, in tiny batches."""
    monkeypatch.setattr(retention, "BATCH_ROWS", 2)

    def run(days, **limits):
        monkeypatch.setattr(retention, "now", lambda: now() + timedelta(days=days))
        return store.expire(**limits)

    return run


def test_by_default_text_goes_after_thirty_days_and_results_stay(rig, expire):
    for number in range(5):
        rig.send(f"d{number}", SPORT)
    rig.store.write(Batch(dead_letters=[DeadLetter("document", position(0), "bad")]))
    assert expire(29) == {"results": 0, "texts": 0, "dead_letters": 0, "models": 0}
    assert expire(31) == {"results": 0, "texts": 5, "dead_letters": 1, "models": 0}
    assert not any(expire(9999).values())
    assert rig.sql("SELECT count(source), count(text) FROM documents") == [(5, 0)]


def test_an_expired_result_leaves_its_marker(rig, expire):
    rig.send("d1", SPORT, position(5))
    expire(8, results_days=7)
    rig.send("d1", SPORT, position(4))
    assert rig.result("d1") is None


def test_a_standing_vote_keeps_its_text_and_a_replaced_one_loses_it(rig, expire):
    rig.label("d1", "space", text=SPACE, annotator="ann")
    rig.label("d1", "sport", text=SPORT, annotator="ann")
    rig.label("d1", "finance", text=FINANCE, annotator="bob")
    expire(31, results_days=1)
    assert rig.sql("SELECT text FROM ledger ORDER BY seq") == [(None,), (SPORT,), (FINANCE,)]
    rig.label("d1", retract=True, annotator="bob")
    assert rig.counts() == fresh_count((SPORT, "sport"))
    rig.store.labels.undo(Selection(events=[2]))
    rig.fold()
    assert rig.counts() == fresh_count()


def test_the_served_model_never_expires(trained, expire):
    for number in range(3):
        trained.label(f"s{number}", "space", text=SPACE)
        trained.publish()
    trained.store.models.rollback(1)
    assert expire(0, models=1)["models"] == 2
    assert trained.sql("SELECT version FROM model_parts ORDER BY 1") == [(1,), (4,)]


def test_old_traffic_is_merged_into_hours(rig, expire):
    traffic = Traffic()
    for minute in (60, 61, 119, 121):
        traffic.add(minute, "a", 2, 1.5)
    rig.store.database.write(traffic.write)
    rig.store.activity.record_lag("worker", 3)
    expire(31)
    assert sorted(rig.sql("SELECT * FROM traffic_rollup")) == [
        (60, "a", 6, 4.5),
        (120, "a", 2, 1.5),
    ]
    assert rig.sql("SELECT * FROM lag_samples") == []


def test_retention_stops_when_told(rig, expire):
    rig.send("d1", SPORT)
    assert not any(expire(31, stop=lambda: True).values())


def test_erasure_drops_a_model_that_learnt_a_text_which_has_since_expired(trained, expire):
    trained.label("s1", "space", text=SPACE)
    trained.store.models.rollback(trained.publish())
    trained.label("s1", retract=True)
    trained.publish()
    expire(31)
    trained.store.labels.erase("s1")
    trained.publish()
    assert trained.sql("SELECT version, is_current FROM models") == [(4, True)]
