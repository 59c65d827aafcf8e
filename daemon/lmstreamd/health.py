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


class Pulse:
    """Shows that one loop is going round."""

    def __init__(self) -> None:
        self.beat()

    def beat(self) -> None:
        self.latest = time.monotonic()

    @contextmanager
    def excused(self) -> Iterator[None]:
        """However long this takes, the loop is not stuck: it waits for a server."""
        self.latest = math.inf
        try:
            yield
        finally:
            self.beat()


class Health:
    """Thread-safe, and never blocks: probes must answer while everything else hangs."""

    def __init__(self, stuck_seconds: float) -> None:
        self.stopping = threading.Event()
        self._stuck_seconds = stuck_seconds
        self._pulses: dict[str, Pulse] = {}
        self._down: dict[Dependency, str] = {}

    def watch(self, loop: str) -> Pulse:
        return self._pulses.setdefault(loop, Pulse())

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
        pulses = self._pulses.copy()
        return [f"the {loop} is stuck" for loop, pulse in pulses.items() if pulse.latest < limit]

    def ready(self) -> list[str]:
        """Why requests should go elsewhere. They need neither Kafka nor a model."""
        problems = {
            "stopping": self.stopping.is_set(),
            "the database is unavailable": "database" in self._down,
        }
        return self.live() + [problem for problem, present in problems.items() if present]
