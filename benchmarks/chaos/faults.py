"""The faults. Each is a context: records keep arriving inside it, and leaving it mends it."""

import contextlib
import random
import signal
import time

from lmstreamd.store import Store
from tests.system.rig import eventually

TIMEOUT_SECONDS = 3
"""Both the learner's lease and the consumer group's session."""
SETTINGS = {
    "learning__lease_seconds": TIMEOUT_SECONDS,
    "kafka__consumer__session_timeout_ms": 1000 * TIMEOUT_SECONDS,
}


class Cluster:
    def __init__(self, rig, postgres, replicas: int, chance: random.Random, **launch):
        self._rig, self._postgres, self._chance, self._launch = rig, postgres, chance, launch
        self.replicas = [rig.launch(**launch) for _ in range(replicas)]

    def wait_until_whole(self):
        for replica in self.replicas:
            replica.wait_for("partitions assigned")

    def learner(self):
        def holder():
            with Store(self._rig.database_url) as store:
                name = store.status().learner or ""
            return [x for x in self.replicas if str(x.process.pid) in name.split(":")]

        return eventually(holder)[0]

    def worker(self):
        learner = self.learner()
        return self._chance.choice([x for x in self.replicas if x is not learner])

    @contextlib.contextmanager
    def killed(self, replica):
        replica.kill()
        yield
        self._replace(replica)

    @contextlib.contextmanager
    def retired(self, replica):
        if status := replica.stop():
            raise RuntimeError(f"SIGTERM gave status {status}: see {replica.log}")
        yield
        self._replace(replica)

    @contextlib.contextmanager
    def frozen(self, replica):
        replica.process.send_signal(signal.SIGSTOP)
        yield
        time.sleep(2 * TIMEOUT_SECONDS)
        replica.process.send_signal(signal.SIGCONT)

    @contextlib.contextmanager
    def broker_down(self):
        broker = self._rig.broker
        self._chance.choice((broker.kill, broker.stop))()
        yield
        broker.start()

    @contextlib.contextmanager
    def database_down(self):
        if self._chance.random() < 0.5:
            self._postgres.process.send_signal(signal.SIGQUIT)  # as a crash: no checkpoint
            self._postgres.process.wait()
        self._postgres.stop()
        yield
        time.sleep(2)
        self._postgres.start()

    def _replace(self, replica):
        self.replicas[self.replicas.index(replica)] = self._rig.launch(**self._launch)


FAULTS = {
    "SIGKILL of a worker": (Cluster.killed, Cluster.worker),
    "SIGKILL of the learner": (Cluster.killed, Cluster.learner),
    "SIGSTOP of a worker": (Cluster.frozen, Cluster.worker),
    "SIGSTOP of the learner": (Cluster.frozen, Cluster.learner),
    "rebalance by SIGTERM": (Cluster.retired, Cluster.worker),
    "broker restart": (Cluster.broker_down,),
    "database restart": (Cluster.database_down,),
}
"""The fault, and how its victim is chosen."""


def schedule(chance: random.Random, count: int) -> list[str]:
    """Every kind in turn, shuffled."""
    return chance.sample([list(FAULTS)[n % len(FAULTS)] for n in range(count)], count)
