"""The further worker processes of `--workers N`."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence

import structlog

from lmstreamd import metrics

log = structlog.get_logger()


class Children:
    """Keeps `count` copies of a command running. Each stops when its standard input closes."""

    def __init__(self, command: Sequence[str], count: int) -> None:
        self._command = command
        self._count = count
        self._running: list[subprocess.Popen[bytes]] = []

    def tend(self) -> None:
        """Start those that are missing."""
        for child in [child for child in self._running if child.poll() is not None]:
            log.warning("worker process ended", pid=child.pid, status=child.returncode)
            child.communicate()
            metrics.forget_process(child.pid)
            self._running.remove(child)
        environment = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
        while len(self._running) < self._count:
            child = subprocess.Popen(self._command, stdin=subprocess.PIPE, env=environment)
            self._running.append(child)

    def stop(self) -> None:
        for child in self._running:
            child.terminate()
        for child in self._running:
            child.communicate()


def when_orphaned(action: Callable[[], None]) -> None:
    """In a child: call `action` once the parent is gone, even if it was killed outright."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        action()

    threading.Thread(target=wait, name="parent", daemon=True).start()
