"""How long one document takes, and what rebuilds and swaps do to that."""

import contextlib
import itertools
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy

from benchmarks.stream import throughput
from benchmarks.stream.stage import Message, Stage
from lmstreamd.daemon import tune_interpreter
from lmstreamd.learning.pacing import BURST_SECONDS
from lmstreamd.learning.served import Served
from lmstreamd.messages import Document
from lmstreamd.store import Store
from tests.system.rig import eventually

SHORT = "The shuttle's launch was put off again, and the satellite will reach orbit next week."


def _spread(seconds: list[float]) -> dict:
    return {
        "median_ms": 1000 * statistics.median(seconds),
        "p99_ms": 1000 * statistics.quantiles(seconds, n=100, method="inclusive")[-1],
        "longest_ms": 1000 * max(seconds),
    }


def _produce_to_row(rig, seconds: float, prefix: str) -> dict:
    """About ten documents a second, each timed until another connection sees its row."""
    producer, times = rig.new_producer(**{"linger.ms": 0}), []
    query = sqlalchemy.text("SELECT 1 FROM results WHERE id = :id")
    end = time.monotonic() + seconds
    with rig.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        producer.list_topics(rig.topics["documents"])
        while time.monotonic() < end:
            id, started = f"{prefix}{len(times)}", time.perf_counter()
            producer.produce(rig.topics["documents"], f'{{"text": "{SHORT}"}}', id)
            while not connection.scalar(query, {"id": id}):
                time.sleep(0.001)
            times.append(time.perf_counter() - started)
            time.sleep(0.09)
    return _spread(times)


@contextlib.contextmanager
def _corrections(rig):
    """One a second, so that the learner rebuilds as often as it may. Counts the models."""
    label, done, seen = rig.value("SELECT min(class) FROM classes"), threading.Event(), {}
    newest = "SELECT max(version) FROM models"

    def correct():
        while not done.wait(1):
            id = f"correction-{time.time()}"
            rig.send("feedback", {"id": id, "text": f"{SHORT} {id}", "labels": [label]})

    before = rig.value(newest)
    with ThreadPoolExecutor() as pool:
        correcting = pool.submit(correct)
        try:
            yield seen
        finally:
            done.set()
        correcting.result()
    seen["models"] = rig.value(newest) - before


def while_learning(stage: Stage, messages: list[Message], seconds: float) -> dict:
    """One process that does everything, as `lmstream run` does by default."""
    with stage.rig() as rig:
        replica = rig.start()
        replica.wait_for("partitions assigned")
        _produce_to_row(rig, 1, "warm")
        figures = {"quiet": _produce_to_row(rig, seconds / 2, "quiet")}
        with _corrections(rig):  # the first rebuild is a cold one
            eventually(lambda: rig.value("SELECT max(version) FROM models") > 1, 600)
        with _corrections(rig) as seen:
            figures["rebuilding"] = _produce_to_row(rig, seconds, "busy")
        figures["rebuilding"] |= seen
        time.sleep(2 * BURST_SECONDS)  # or the pace that those rebuilds used up would allow none
        with _corrections(rig) as seen:
            figures["throughput"] = throughput.measure(stage, rig, replica, messages)
        figures["throughput"] |= seen
        replica.stop()
        figures["swap"] = swap_pause(rig.database_url)
    return figures


def swap_pause(database_url: str, swaps: int = 20) -> dict:
    """The time between answers of a thread that scores without rest, while another swaps."""
    tune_interpreter()
    with Store.open(database_url) as store, ThreadPoolExecutor() as pool:
        served, document = Served(store), Document("d", SHORT, "")
        served.swap()
        versions = itertools.cycle([info.version for info in store.models.history()][1::-1])
        gaps = []
        for version in itertools.islice(versions, swaps):
            store.models.rollback(version)
            moments, swapping = [time.perf_counter()], pool.submit(served.swap)
            while not swapping.done():
                served.classify([document])
                moments.append(time.perf_counter())
            assert swapping.result()
            gaps.append(max(later - earlier for earlier, later in itertools.pairwise(moments)))
    return _spread(gaps) | {"models": swaps}
