"""Liveness and readiness. An outage never fails liveness: a restart would not end it."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import structlog

from lmstreamd import metrics

Dependency = Literal["database", "kafka"]
log = structlog.get_logger()


class Health:
    """Thread-safe, and never blocks: probes must answer while everything else hangs."""

    def __init__(self, stuck_seconds: float) -> None:
        self.stopping = threading.Event()
        self._stuck_seconds = stuck_seconds
        self._beats: dict[str, float] = {}
        self._thread = threading.local()
        self._down: dict[Dependency, str] = {}

    def beat(self, loop: str) -> None:
        """A loop calls this each time round. From the first call on, it is watched."""
        self._thread.loop = loop
        self._beats[loop] = time.monotonic()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """However long this takes, the calling thread's loop is not stuck: it waits for SQL."""
        if loop := getattr(self._thread, "loop", None):
            self._beats[loop] = math.inf
        try:
            yield
        finally:
            if loop:
                self.beat(loop)

    def up(self, dependency: Dependency) -> None:
        metrics.dependency_up.labels(dependency).set(1)
        if self._down.pop(dependency, None) is not None:
            log.info("outage over", dependency=dependency)

    def down(self, dependency: Dependency, error: Exception) -> None:
        metrics.dependency_up.labels(dependency).set(0)
        if dependency not in self._down:
            log.warning("outage, will retry", dependency=dependency, cause=str(error))
        self._down[dependency] = str(error)

    def live(self) -> list[str]:
        """What a restart would mend; empty when all is well."""
        limit = time.monotonic() - self._stuck_seconds
        return [f"the {loop} is stuck" for loop, at in self._beats.copy().items() if at < limit]

    def ready(self) -> list[str]:
        """Why requests should go elsewhere. They need neither Kafka nor a model."""
        problems = {
            "stopping": self.stopping.is_set(),
            "the database is unavailable": "database" in self._down,
        }
        return self.live() + [problem for problem, present in problems.items() if present]
