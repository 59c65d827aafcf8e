"""The periodic jobs. Each has a thread of its own, runs once at start and survives any failure."""

import os
import socket
from collections.abc import Callable
from datetime import UTC, datetime

import structlog
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from lmstreamd import metrics, monitor
from lmstreamd.kafka.clients import KafkaUnavailableError
from lmstreamd.kafka.writer import Writer
from lmstreamd.learning.rescoring import rescore
from lmstreamd.service import Service
from lmstreamd.store.errors import UnavailableError
from lmstreamd.worker import Worker

_EXPIRE_SECONDS = 3600
log = structlog.get_logger()


class Jobs:
    def __init__(self, service: Service, writer: Writer | None, worker: Worker | None) -> None:
        self._service = service
        self._writer = writer
        self._worker = worker
        self._stopping = service.health.stopping
        self._scheduler = BackgroundScheduler(
            timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None}
        )

    def start(self) -> None:
        service, pace = self._service, self._service.settings.learning
        self._every(1, "pulse", lambda: service.health.beat("scheduler"))
        self._every(pace.swap_seconds, "swap", self._swap)
        self._every(5, "observe", self._observe)
        if service.settings.role != "worker":
            self._every(pace.lease_seconds / 5, "lease", self._hold_lease)
            self._every(pace.learn_seconds, "learn", service.learner.learn)
            self._every(pace.learn_seconds, "rebuild", service.learner.rebuild)
            self._every(1, "rescore", self._rescore)
            self._every(0.5, "outbox", self._drain_outbox)
            self._every(_EXPIRE_SECONDS, "expire", self._expire)
        self._scheduler.start()

    def hasten(self, *names: str) -> None:
        """Run these jobs now instead of at their next turn."""
        for name in names:
            if not self._stopping.is_set():
                self._scheduler.modify_job(name, next_run_time=datetime.now(UTC))

    def stop(self) -> None:
        """Abandon a running build, wait for the other jobs, and hand over the lease."""
        if self._scheduler.running:
            self._run("lease", self._service.learner.release)
            self._scheduler.shutdown()
            self._run("lease", self._service.learner.release)  # its job may have retaken it

    def _every(self, seconds: float, name: str, job: Callable[[], object]) -> None:
        metrics.job_failures.labels(name)
        self._scheduler.add_executor(ThreadPoolExecutor(1), name)
        self._scheduler.add_job(
            self._run,
            "interval",
            (name, job),
            id=name,
            executor=name,
            seconds=seconds,
            next_run_time=datetime.now(UTC),
        )

    def _run(self, name: str, job: Callable[[], object]) -> None:
        try:
            with (
                metrics.job_seconds.labels(name).time(),
                metrics.job_failures.labels(name).count_exceptions(),
            ):
                job()
        except UnavailableError as error:
            self._service.health.down("database", error)
        except KafkaUnavailableError as error:
            self._service.health.down("kafka", error)
        except Exception:
            log.exception("job failed", job=name)

    @property
    def _leading(self) -> bool:
        return self._service.learner.leading and not self._stopping.is_set()

    def _swap(self) -> None:
        self._service.served.swap()
        self._service.health.up("database")

    def _hold_lease(self) -> None:
        was_leading = self._leading
        if not self._stopping.is_set() and self._service.learner.hold() and not was_leading:
            self.hasten("learn", "rebuild", "expire", "observe")

    def _rescore(self) -> None:
        while self._leading and rescore(self._service.store, self._service.served):
            pass

    def _drain_outbox(self) -> None:
        """Only the learner drains, which keeps each document's changes in order."""
        outbox = self._service.store.outbox
        while self._writer and self._leading and outbox.drain(self._writer.write):
            self._service.health.up("kafka")

    def _expire(self) -> None:
        if self._leading:
            limits = self._service.settings.retention.model_dump()
            removed = self._service.store.expire(**limits, stop=self._stopping.is_set)
            if any(removed.values()):
                log.info("expired", **removed)

    def _observe(self) -> None:
        service = self._service
        version = service.served.current
        metrics.model_age.set(monitor.seconds_since(version.created_at) if version else 0)
        metrics.learner.set(service.learner.leading)
        status = service.store.status()
        metrics.pending_feedback.set(status.pending_feedback)
        metrics.outbox_records.set(status.outbox)
        metrics.dead_letters.set(status.dead_letters)
        if self._worker and self._worker.lag:
            waiting = self._worker.lag[service.settings.kafka.documents_topic]
            service.store.activity.record_lag(f"{socket.gethostname()}:{os.getpid()}", waiting)
