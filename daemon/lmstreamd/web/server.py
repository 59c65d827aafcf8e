"""Runs the web application on a thread of its own."""

import socket
import threading
import time
from typing import Self

import uvicorn

from lmstream.errors import LmstreamError
from lmstreamd.service import Service
from lmstreamd.web.app import create_app
from lmstreamd.web.guard import is_loopback

_GRACE_SECONDS = 5


class HttpError(LmstreamError):
    """The HTTP server could not start."""


class HttpServer:
    """Installs no signal handlers: its owner calls `stop`."""

    def __init__(self, service: Service) -> None:
        self._settings = service.settings.http
        self._server = uvicorn.Server(
            uvicorn.Config(
                create_app(service),
                http="httptools",
                ws="none",
                lifespan="off",
                log_config=None,
                log_level="warning",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                # Longer than a load balancer's usual minute, so that it closes first.
                timeout_keep_alive=75,
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
        )
        self._thread: threading.Thread | None = None
        self.port = self._settings.port

    @property
    def url(self) -> str:
        host = self._settings.host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    @property
    def alive(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self) -> None:
        """Return once requests are being answered."""
        listener = self._listen()
        self.port = listener.getsockname()[1]
        self._thread = threading.Thread(
            target=self._server.run, args=([listener],), name="http", daemon=True
        )
        self._thread.start()
        while not self._server.started:
            if not self.alive:
                listener.close()
                raise HttpError(f"The HTTP server on {self.url} stopped while starting.")
            time.sleep(0.005)

    def stop(self) -> None:
        """Finish the requests in flight, then close the port."""
        self._server.should_exit = True
        if self._thread is not None:
            self._thread.join(_GRACE_SECONDS + 1)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _listen(self) -> socket.socket:
        host = self._settings.host
        if self._settings.token is None and not is_loopback(host):
            raise HttpError(
                f"http.host is {host}, which other machines can reach, so http.token must be set "
                "(LMSTREAM_HTTP__TOKEN or LMSTREAM_HTTP__TOKEN_FILE)."
            )
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, self.port), family=family)
        except OSError as error:
            raise HttpError(
                f"Cannot listen on {self.url}: {error.strerror}. "
                "Choose another http.port or http.host, or stop the program that uses it."
            ) from error
        # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
