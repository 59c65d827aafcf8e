"""Crashes and outages lose nothing, and are never taken for bad input."""

import signal

import psutil
import pytest
import sqlalchemy

from tests.system import sabotage
from tests.system.rig import eventually
from tests.system.samples import SPORT, count, documents, train

EXPECTED = {f"d{n}": ("sport", "finance")[n % 2] for n in range(50)}


def assert_all_arrived(rig):
    rig.drain()
    assert dict(rig.rows("SELECT id, label FROM results")) == EXPECTED
    assert {id: result["labels"][0] for id, result in rig.published()} == EXPECTED
    assert count(rig, "dead_letters") == 0


def test_a_worker_killed_at_any_step_leaves_the_same_rows(rig):
    train(rig)
    rig.send("documents", *documents(50), partition=0)
    rig.settings["kafka__consumer__group_instance_id"] = "one"  # rejoins without a timeout
    steps = [("die-before-sql", 0, 0), ("die-after-sql", 50, 0), ("die-before-offsets", 50, 50)]
    for fault, rows, published in steps:
        victim = rig.launch("--role", "worker", **sabotage.program(fault))
        assert victim.process.wait(90) == -signal.SIGKILL
        assert (count(rig), len(rig.published()), rig.lag()) == (rows, published, 50)
    before = rig.rows("SELECT * FROM results ORDER BY id")
    rig.start()
    assert_all_arrived(rig)
    assert rig.rows("SELECT * FROM results ORDER BY id") == before


def test_sigterm_finishes_the_batch_and_exits_0(sqlite_rig):
    rig = sqlite_rig
    train(rig)
    rig.send("documents", *documents(50), partition=0)
    replica = rig.start(**sabotage.program("slow-batch"))
    eventually(lambda: count(rig) == 50)
    assert replica.stop() == 0
    assert rig.lag() == 0
    assert_all_arrived(rig)


def test_a_database_outage_commits_nothing_and_fails_only_readiness(postgres_rig, postgres):
    rig = postgres_rig
    train(rig)
    replica = rig.start(stuck_seconds=10)
    postgres.stop()
    try:
        late = rig.launch()
        rig.send("documents", *documents(50))
        eventually(lambda: replica.metric("consumer_lag_records") == 50)
        for each in (replica, late):
            assert (each.get("/healthz").status_code, each.get("/readyz").status_code) == (200, 503)
        assert replica.metric("dependency_up", dependency="database") == 0
        assert (rig.lag(), rig.published()) == (50, [])
    finally:
        postgres.start()
    assert_all_arrived(rig)
    for each in (replica, late):
        eventually(lambda each=each: each.get("/readyz").status_code == 200)


def test_a_broker_outage_stops_neither_http_nor_its_results(sqlite_rig, broker):
    rig = sqlite_rig
    train(rig)
    replica = rig.start()
    rig.send("documents", *documents(50)[:20])
    rig.drain()
    broker.kill()
    try:
        late = rig.start()
        replica.post("/v1/documents", documents(50)[20:30])
        for each in (replica, late):
            assert each.wait_for("outage, will retry")["dependency"] == "kafka"
            assert (each.get("/healthz").status_code, each.get("/readyz").status_code) == (200, 200)
    finally:
        broker.start()
    rig.send("documents", *documents(50)[30:])
    eventually(lambda: len(dict(rig.published())) == 50)
    assert_all_arrived(rig)
    eventually(lambda: late.metric("dependency_up", dependency="kafka") == 1)


def test_offsets_wait_for_a_results_topic_that_refuses(sqlite_rig, broker):
    rig = sqlite_rig
    train(rig)
    replica = rig.start(kafka__producer__max_block_ms=500)
    replica.wait_for("partitions assigned")
    topic, admin = rig.topics["results"], broker.admin()
    admin.delete_topics([topic])[topic].result()
    rig.send("documents", *documents(50))
    replica.wait_for("outage, will retry")
    assert rig.lag() == 50
    broker.create_topics(topic)
    assert_all_arrived(rig)


def test_a_blocked_database_fills_no_queue_and_fails_no_probe(postgres_rig):
    rig = postgres_rig
    train(rig)
    replica = rig.start("--role", "worker", stuck_seconds=3)
    rig.send("documents", *documents(50))
    rig.drain()
    memory = psutil.Process(replica.process.pid).memory_info
    before = memory().rss
    with rig.connect() as connection:
        connection.execute(sqlalchemy.text("LOCK TABLE results"))
        for number in range(30):
            rig.send("documents", *[{"id": f"big{number}", "text": f"{SPORT} " * 2**16}] * 10)
        with pytest.raises(TimeoutError):
            eventually(lambda: replica.get("/healthz").status_code != 200, seconds=4)
        assert rig.lag() == 300
        assert memory().rss - before < 150 * 2**20  # half of what waits
    rig.drain()
    assert count(rig) == 80


def test_liveness_fails_when_the_loop_is_stuck(sqlite_rig):
    replica = sqlite_rig.start(stuck_seconds=3, **sabotage.program("stuck"))
    eventually(lambda: replica.get("/healthz").status_code == 200)
    sqlite_rig.send("documents", *documents(1))
    eventually(lambda: "worker is stuck" in replica.get("/healthz").text)
    assert replica.get("/healthz").status_code == 503
