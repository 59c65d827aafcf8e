"""One process's life: start its parts, watch them, and stop them in order."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

import structlog

from lmstream.errors import LmstreamError
from lmstreamd import systemd
from lmstreamd.children import Children
from lmstreamd.jobs import Jobs
from lmstreamd.kafka.clients import check_options
from lmstreamd.kafka.writer import Writer
from lmstreamd.service import Service
from lmstreamd.settings import Settings
from lmstreamd.store.errors import UnavailableError
from lmstreamd.worker import Worker

GRACE_SECONDS = 25
"""Under the 30 s after which Kubernetes kills a pod."""
_TICK_SECONDS = 0.5
log = structlog.get_logger()


class Daemon:
    """`child_command` starts a further worker process. It is None in such a process."""

    def __init__(self, settings: Settings, child_command: Sequence[str] | None) -> None:
        check_options(settings.kafka)
        self._settings = settings
        self._is_child = child_command is None
        self._service = Service(settings, on_change=lambda: self._jobs.hasten("rebuild"))
        self._health = self._service.health
        self._writer = Writer(settings.kafka)
        self._worker = Worker(self._service, self._writer) if settings.reads_kafka else None
        self._jobs: Jobs = Jobs(
            self._service, self._writer if settings.kafka.bootstrap_servers else None, self._worker
        )
        self._children = Children(child_command or (), settings.workers - 1)
        self._working: Future[None] | None = None

    def run(self, told_to_stop: Callable[[float], bool]) -> None:
        """Run until `told_to_stop(seconds to wait)` says so, or the worker fails."""
        with ExitStack() as parts:
            parts.callback(self._service.close)
            parts.callback(self._writer.close)
            parts.callback(self._jobs.stop)
            connected = self._connect()
            url = None if self._is_child else self._serve_http(parts)
            parts.callback(self._children.stop)
            threads = parts.enter_context(ThreadPoolExecutor(1, "worker"))
            parts.callback(self._begin_stopping)
            # Before the database answers: a restart would not end its outage.
            systemd.notify("READY=1")
            while not connected:
                if told_to_stop(1):
                    return
                systemd.notify("WATCHDOG=1")
                connected = self._connect()
            tune_interpreter()
            self._jobs.start()
            self._working = threads.submit(self._worker.run) if self._worker else None
            log.info("worker ready" if self._is_child else "ready", url=url, pid=os.getpid())
            while not told_to_stop(_TICK_SECONDS):
                self._tend()
        if self._working:
            self._working.result()
        log.info("stopped")

    def _connect(self) -> bool:
        kafka = self._settings.kafka
        try:
            self._service.connect()
            if kafka.bootstrap_servers:
                self._service.store.outbox.enable(bool(kafka.results_topic))
        except UnavailableError as error:
            self._health.down("database", error)
            return False
        self._health.up("database")
        return True

    def _serve_http(self, parts: ExitStack) -> str:
        from lmstreamd.web.server import HttpServer  # worker processes are lighter without it

        url: str = parts.enter_context(HttpServer(self._service)).url
        log.info("listening", url=url)
        return url

    def _tend(self) -> None:
        if self._working and self._working.done():
            self._working.result()
        self._children.tend()
        problems = self._health.live()
        if not problems:
            systemd.notify("WATCHDOG=1")
        elif self._is_child:  # no probe sees a child, so it leaves, and its parent replaces it
            raise LmstreamError(f"A worker process gave up: {problems[0]}.")

    def _begin_stopping(self) -> None:
        log.info("stopping")
        systemd.notify("STOPPING=1")
        self._health.stopping.set()
        deadline = threading.Timer(GRACE_SECONDS, _abandon)
        deadline.daemon = True
        deadline.start()


def _abandon() -> None:
    log.error("could not stop in time; the unfinished batch will be delivered again")
    os._exit(1)


def tune_interpreter() -> None:
    # A batch makes many short-lived objects, and a full collection would pause every thread.
    gc.freeze()
    gc.set_threshold(100_000)
    # The worker gives up the GIL at every read and write, and must get it back from a rebuild.
    sys.setswitchinterval(0.001)
    # glibc keeps free memory up to twice the largest block freed so far (32 MB at most). With less,
    # it returns a batch's buffers to the kernel, and every page of the next batch faults.
    bytes(31 << 20)
