"""A real daemon in a process of its own, on a SQLite file, used as any client would use it."""

import json
import os
import sqlite3
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from lmstream.errors import LmstreamError

# The first run compiles, perhaps on a busy machine.
_PATIENCE_SECONDS = 300
_STOP_SECONDS = 5
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_Found = TypeVar("_Found")


@dataclass
class Daemon:
    process: subprocess.Popen[bytes]
    log: Path
    database: Path
    url: str = ""

    def request(self, path: str, records: object = None) -> Any:
        """POST the records, or GET when there are none."""
        body = None if records is None else json.dumps(records).encode()
        headers = {"content-type": "application/json"}
        request = urllib.request.Request(self.url + path, body, headers)
        try:
            with _direct.open(request, timeout=_PATIENCE_SECONDS) as response:
                return json.load(response)
        except OSError as error:
            raise self.failure(f"failed at {path}: {error}") from error

    def query(self, sql: str) -> tuple[list[str], list[Any]]:
        """The columns' names, and the rows."""
        with closing(sqlite3.connect(self.database)) as connection:
            cursor = connection.execute(sql)
            return [column[0] for column in cursor.description], cursor.fetchall()

    def wait_for(self, look: Callable[[], _Found | None]) -> _Found:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (found := look()):
            if self.process.poll() is not None:
                raise self.failure("stopped")
            if time.monotonic() > deadline:
                raise self.failure(f"kept the demo waiting for {_PATIENCE_SECONDS} s")
            time.sleep(0.1)
        return found

    def failure(self, what: str) -> LmstreamError:
        ending = self.log.read_text(errors="replace").splitlines()[-10:]
        return LmstreamError("\n".join([f"The daemon {what}. Its log ends:", *ending]))

    def announced_url(self) -> str | None:
        whole_lines = self.log.read_bytes().split(b"\n")[:-1]
        events = (json.loads(line) for line in whole_lines if line.startswith(b"{"))
        return next((event["url"] for event in events if event["event"] == "ready"), None)


@contextmanager
def start(folder: Path, port: int) -> Iterator[Daemon]:
    """It sees none of the user's settings, so it cannot touch a real store."""
    environment = {k: v for k, v in os.environ.items() if not k.upper().startswith("LMSTREAM_")}
    log = folder / "daemon.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "lmstreamd", "run"],
            cwd=folder,
            env=environment | {"LMSTREAM_HTTP__PORT": str(port)},
            stdout=output,
            stderr=output,
        )
    try:
        daemon = Daemon(process, log, folder / "lmstream.db")
        daemon.url = daemon.wait_for(daemon.announced_url)
        yield daemon
    finally:
        process.terminate()
        try:
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:  # still compiling; its store is thrown away anyway
            process.kill()
            process.wait()
