"""`python -m benchmarks.soak`: the daemon's memory while documents flow and models keep swapping.

Feedback relabels a fixed set of examples, so the model's own size is steady and any growth is a
leak. Exits 1 if the last fifth of the run uses over 5% more than the second.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.chaos.workload import CLASSES, write_text
from benchmarks.record import table
from tests.servers.kafka import Broker
from tests.servers.postgres import Postgres
from tests.system.rig import Rig, eventually

EXAMPLES = 2000
DOCUMENTS_A_SECOND = 200
PERIODS = 5


def example(chance: random.Random, number: int) -> dict:
    label = chance.choice(CLASSES)
    return {"id": f"example{number}", "text": write_text(chance, label), "labels": [label]}


def soak(rig: Rig, seconds: float) -> list[tuple[float, int, int, int]]:
    """Each period's median megabytes, and its last count of threads, open files and versions."""
    chance, sent, periods = random.Random(1), 0, []
    replica = rig.start()
    process = psutil.Process(replica.process.pid)
    rig.send("feedback", *(example(chance, number) for number in range(EXAMPLES)))
    eventually(lambda: replica.metric("model_version"))
    for _ in range(PERIODS):
        end, sizes = time.monotonic() + seconds / PERIODS, []
        while (now := time.monotonic()) < end:
            texts = [write_text(chance, chance.choice(CLASSES)) for _ in range(DOCUMENTS_A_SECOND)]
            rig.send("documents", *({"id": f"d{n}", "text": x} for n, x in enumerate(texts, sent)))
            rig.send("feedback", example(chance, chance.randrange(EXAMPLES)))
            sent += len(texts)
            sizes.append(process.memory_info().rss / 1e6)
            time.sleep(max(0, now + 1 - time.monotonic()))
        version = int(replica.metric("model_version"))
        periods.append(
            (statistics.median(sizes), process.num_threads(), process.num_fds(), version)
        )
    rig.drain()
    assert rig.value("SELECT count(*) FROM results") == sent
    print(f"{sent:,} documents, all stored\n")
    return periods


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    minutes = parser.parse_args().minutes
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder, "kafka")) as broker,
        Postgres() as postgres,
        Rig(Path(folder), postgres.create_database(), broker) as rig,
    ):
        rig.command("db", "upgrade")
        periods = soak(rig, 60 * minutes)
    header = ["until minute", "resident MB, median", "threads", "open files", "models served"]
    rows = [
        (f"{minutes * number / PERIODS:g}", f"{size:.0f}", *counts)
        for number, (size, *counts) in enumerate(periods, 1)
    ]
    print(table(header, rows))
    return periods[-1][0] > 1.05 * periods[1][0]


if __name__ == "__main__":
    sys.exit(main())
