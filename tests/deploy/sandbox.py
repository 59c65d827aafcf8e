"""Runs a manifest's command as an unprivileged user, who can write only where it says.

The manifest's absolute paths move under a folder. HTTP moves to a free port on loopback.
"""

import os
import re
import subprocess
import time
from contextlib import contextmanager

import httpx

from tests.servers import free_port

USER = 10001
_PATH = re.compile(r"/(etc|var|run|opt)/[\w/]*lmstream")
_CACHE = "/var/cache/lmstream"


class Sandbox:
    def __init__(self, root, install):
        self.root, self.port = root, free_port()
        self._install = install
        self.path("/opt").mkdir(parents=True)
        self.path("/opt/lmstream").symlink_to(install)

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def moved(self, text):
        return _PATH.sub(lambda match: str(self.path(match[0])), text)

    def write(self, inside, text):
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(self.moved(text))

    def allow_writing(self, inside):
        folder = self.path(inside)
        if inside == _CACHE:  # shared by all sandboxes, so that only the first one compiles
            folder.parent.mkdir(parents=True, exist_ok=True)
            folder.symlink_to(self._install.with_name("compiled"))
        folder.resolve().mkdir(parents=True, exist_ok=True)
        os.chown(folder, USER, USER)

    def start(self, command, environment, directory):
        self.path(directory).mkdir(parents=True, exist_ok=True)
        fixed = {
            "HOME": str(self.root),
            "TMPDIR": str(self.path("/tmp")),
            "LMSTREAM_HTTP__HOST": "127.0.0.1",
            "LMSTREAM_HTTP__PORT": str(self.port),
        }
        return subprocess.Popen(
            [self.moved(word) for word in command],
            env={name: self.moved(value) for name, value in environment.items()} | fixed,
            cwd=self.path(directory),
            user=USER,
            group=USER,
            extra_groups=[],
        )

    def finish(self, *launch):
        assert self.start(*launch).wait(120) == 0

    @contextmanager
    def serving(self, *launch, token=None):
        """Yields a client once the daemon is ready. It must then stop cleanly on SIGTERM."""
        headers = {"authorization": f"Bearer {token}"} if token else {}
        url = f"http://127.0.0.1:{self.port}"
        with (
            self.start(*launch) as process,
            httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client,
        ):
            try:
                eventually(lambda: process.poll() is not None or _ready(client))
                assert process.poll() is None
                yield client
            finally:
                process.terminate()
        assert process.returncode == 0


def _ready(client):
    try:
        return client.get("/readyz").is_success
    except httpx.TransportError:
        return False


def eventually(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the daemon did not get there in time"
        time.sleep(0.2)
