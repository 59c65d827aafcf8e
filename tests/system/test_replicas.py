"""Several processes on one database."""

import signal
import time

import psutil

from tests.system import sabotage
from tests.system.rig import Rig, eventually
from tests.system.samples import (
    FINANCE,
    SPACE,
    SPORT,
    count,
    documents,
    label,
    train,
    wait_until_served,
)


def share_out(replicas, partitions=6):
    def settled():
        latest = [replica.wait_for("partitions assigned")["partitions"] for replica in replicas]
        return all(latest) and sum(map(len, latest)) == partitions

    eventually(settled)


def test_another_replica_learns_when_the_learner_freezes_or_dies(postgres_rig):
    rig = postgres_rig
    rig.settings["learning__lease_seconds"] = 3
    train(rig)
    first = rig.start()
    eventually(lambda: first.metric("learner") == 1)
    second = rig.start()
    share_out([first, second])

    first.process.send_signal(signal.SIGSTOP)
    rig.send("feedback", {"id": "s", "text": SPACE, "labels": ["space"]})
    rig.send("documents", *documents(100))
    wait_until_served(second, SPACE, "space")
    rig.drain()
    first.process.send_signal(signal.SIGCONT)
    wait_until_served(first, SPACE, "space")
    eventually(lambda: (first.metric("learner"), second.metric("learner")) == (0, 1))

    second.kill()
    rig.send("feedback", {"id": "m", "text": "violin sonata", "labels": ["music"]})
    rig.send("documents", *documents(100, "e"))
    wait_until_served(first, "violin sonata", "music")
    rig.drain()
    assert count(rig) == 200
    rig.command("db", "verify")


def test_a_learner_killed_while_publishing_leaves_one_whole_version(tmp_path, postgres_url):
    with Rig(tmp_path, postgres_url, learning__lease_seconds=2) as rig:
        train(rig)
        doomed = rig.start(**sabotage.program("die-while-publishing"))
        doomed.wait_for("lease taken")
        survivor = rig.start()
        survivor.post("/v1/feedback", {"id": "s", "text": SPACE, "labels": ["space"]})
        assert doomed.process.wait(90) == -signal.SIGKILL
        wait_until_served(survivor, SPACE, "space")
        assert rig.rows("SELECT examples FROM models ORDER BY version") == [(200,), (201,)]
        assert survivor.metric("model_load_failures_total") == 0


def test_a_worker_that_wakes_does_not_leave_its_old_result_on_the_topic(postgres_rig):
    rig = postgres_rig
    rig.settings["kafka__consumer__session_timeout_ms"] = 3000
    train(rig)
    zombie = rig.start("--role", "worker", **sabotage.program("freeze-after-sql"))
    rig.send("documents", {"id": "d", "text": SPORT})
    eventually(lambda: psutil.Process(zombie.process.pid).status() == psutil.STATUS_STOPPED)
    rig.launch("--role", "worker")
    rig.send("documents", {"id": "d", "text": FINANCE})
    rig.drain()
    before = len(rig.published())
    zombie.process.send_signal(signal.SIGCONT)
    eventually(lambda: len(rig.published()) >= before + 2)
    assert [result["labels"] for _, result in rig.published()[before:]] == [["sport"], ["finance"]]
    assert label(rig, "d") == "finance"


def test_a_long_rebuild_causes_no_rebalance(postgres_rig):
    rig = postgres_rig
    rig.settings["kafka__consumer__max_poll_interval_ms"] = 6000
    train(rig)
    replicas = [rig.launch(**sabotage.program("slow-rebuild")) for _ in range(2)]
    share_out(replicas)
    rebalances = [replica.events("partitions assigned") for replica in replicas]
    rig.send("feedback", {"id": "s", "text": SPACE, "labels": ["space"]})
    rounds = 0
    while count(rig, "models") == 1:
        rig.send("documents", *documents(20, f"{rounds}-"))
        rig.drain()
        rounds += 1
        time.sleep(0.5)
    assert rounds > 3, "documents did not flow during the rebuild"
    assert [replica.events("partitions assigned") for replica in replicas] == rebalances
    assert count(rig) == len(rig.published()) == 20 * rounds


def test_roles_split_reading_from_learning(sqlite_rig):
    rig = sqlite_rig
    train(rig)
    worker = rig.start("--role", "worker")
    rig.send("feedback", {"id": "s", "text": SPACE, "labels": ["space"]})
    rig.drain()
    eventually(lambda: worker.metric("pending_feedback") == 1)
    learner = rig.start("--role", "learner")
    wait_until_served(worker, SPACE, "space")
    assert learner.events("partitions assigned") == []
    assert worker.metric("learner") == 0


def test_workers_share_the_load_are_replaced_and_never_outlive_their_parent(postgres_rig):
    rig = postgres_rig
    train(rig)
    replica = rig.start("--workers", "2", environment={"TMPDIR": str(rig.folder)})
    child = psutil.Process(replica.wait_for("worker ready")["pid"])
    eventually(lambda: len(replica.wait_for("partitions assigned")["partitions"]) < 6)
    rig.send("documents", *documents(300))
    rig.drain()
    assert replica.metric("records_total", kind="document") >= count(rig) == 300

    child.terminate()
    eventually(lambda: len(replica.events("worker ready")) == 2)
    replica.kill()
    eventually(lambda: len(replica.events("stopped")) == 2)
