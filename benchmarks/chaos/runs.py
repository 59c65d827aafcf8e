"""The three runs: one with no faults, one with them, and one that the checks must catch."""

import contextlib
import random
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks.chaos import checks
from benchmarks.chaos.faults import FAULTS, SETTINGS, Cluster, schedule
from benchmarks.chaos.workload import Record, Workload, generate
from lmstreamd.store import Store
from tests.system import sabotage
from tests.system.rig import Rig, eventually

PATIENCE_SECONDS = 300


@dataclass
class Outcome:
    workload: Workload
    faults: Counter
    violations: dict[str, int]
    figures: dict[str, int]


def chaos(folder: Path, broker, postgres, seed: int, documents: int, feedback: int, faults: int):
    workload, chance = generate(seed, documents, feedback), random.Random(seed)
    with _rig(folder / "calm", broker, postgres) as rig:
        rig.start()
        _produce(rig, workload.records)
        _settle(rig)
        calm_counts = checks.read_counts(rig)
    plan = schedule(chance, faults)
    with _rig(folder / "faults", broker, postgres) as rig:
        _disturb(rig, Cluster(rig, postgres, 3, chance), workload, plan, chance)
        figures = {
            "processes started": len(rig.replicas),
            "partition assignments": sum(
                len(x.events("partitions assigned")) for x in rig.replicas
            ),
            "models published": rig.value("SELECT max(version) FROM models"),
            "messages on the results topic": len(rig.published()),
            "rows of counts compared": calm_counts.total(),
        }
        found = checks.violations(rig, workload, calm_counts)
        found["jobs that failed unexpectedly"] = sum(
            len(x.events("job failed")) for x in rig.replicas
        )
        return Outcome(workload, Counter(plan), found, figures)


def control(folder: Path, broker, postgres, seed: int) -> dict[str, int]:
    """The violations of a daemon that commits offsets before SQL."""
    workload, chance = generate(seed, 2000, 200), random.Random(seed)
    with _rig(folder / "control", broker, postgres) as rig:
        cluster = Cluster(rig, postgres, 1, chance, **sabotage.program("commit-before-sql"))
        _disturb(rig, cluster, workload, ["database restart"], chance)
        return checks.violations(rig, workload, None)


@contextlib.contextmanager
def _rig(folder: Path, broker, postgres):
    url = postgres.create_database()
    with Store(url) as store:
        store.upgrade()
    with Rig(folder, url, broker, partitions=6, **SETTINGS) as rig:
        yield rig
    postgres.drop_database(url)


def _disturb(rig, cluster: Cluster, workload: Workload, plan: list[str], chance) -> None:
    """Each fault strikes a working cluster in the middle of a burst of records."""
    records, parts = workload.records, 3 * len(plan)
    bursts = (
        records[len(records) * n // parts : len(records) * (n + 1) // parts] for n in range(parts)
    )
    for number, name in enumerate(plan, 1):
        cluster.wait_until_whole()
        rig.drain(PATIENCE_SECONDS)
        print(f"fault {number} of {len(plan)}: {name}", file=sys.stderr)
        fault, *choices = FAULTS[name]
        victims = [choose(cluster) for choose in choices]
        _produce(rig, next(bursts))
        time.sleep(chance.uniform(0, 0.08))
        with fault(cluster, *victims):
            _produce(rig, next(bursts))
        _produce(rig, next(bursts))
    cluster.wait_until_whole()
    _settle(rig)


def _produce(rig, records: list[Record]) -> None:
    """Does not wait for the broker, which may be down."""
    for kind, key, value in records:
        if len(rig.producer) > 50_000:
            rig.producer.flush(PATIENCE_SECONDS)
        rig.producer.produce(rig.topics[kind], value, key)
    rig.producer.flush(0.02)


def _settle(rig) -> None:
    def idle():
        with Store(rig.database_url) as store:
            status = store.status()
        unscored = rig.value("SELECT count(*) FROM results WHERE reason = 'no_model'")
        return not (status.pending_feedback or status.outbox or status.rebuild_due or unscored)

    rig.drain(PATIENCE_SECONDS)
    eventually(idle, PATIENCE_SECONDS)
