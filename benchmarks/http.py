"""Latency of one short document, and throughput of batches, through a real `lmstream run`.

    python -m benchmarks.http [--requests N] [--json]

The model is the default one for 20news and the store is SQLite. One client on one connection
sends a request, waits for the whole answer, and sends the next.
"""

import json
import socket
import statistics
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
import httptools
import httpx
import psutil

from benchmarks import corpora
from benchmarks.record import table
from tests.system.rig import Rig, eventually

SHORT_CHARACTERS = 200
BATCH = 500


class Client:
    """Bare, because a general client takes longer than the answer that is being timed."""

    def __init__(self, url: str) -> None:
        self._socket = socket.create_connection(("127.0.0.1", httpx.URL(url).port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._parser = httptools.HttpResponseParser(self)
        self._complete = False

    def on_message_complete(self) -> None:
        self._complete = True

    def post(self, path: str, body: bytes) -> float:
        """Gives the seconds until the answer's last byte."""
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        request = f"{head}Content-Type: application/json\r\n\r\n".encode() + body
        self._complete = False
        started = time.perf_counter()
        self._socket.sendall(request)
        while not self._complete:
            if not (received := self._socket.recv(1 << 20)):
                raise ConnectionError("the daemon closed the connection")
            self._parser.feed_data(received)
        seconds = time.perf_counter() - started
        if (status := self._parser.get_status_code()) != 200:
            raise RuntimeError(f"{path} answered {status}")
        return seconds


def measure(requests: int) -> dict[str, dict[str, float]]:
    texts, _ = corpora.load("20news", "test")
    shorts = [texts[n % len(texts)][-SHORT_CHARACTERS:] for n in range(requests)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Rig(Path(folder), f"sqlite:///{folder}/lmstream.db") as rig,
    ):
        rig.command("learn", corpora.path("20news", "train"))
        replica = rig.start()
        client, daemon = Client(replica.url), psutil.Process(replica.process.pid)
        # At start the learner reads its counts, which would compete with the requests.
        eventually(lambda: daemon.cpu_percent(interval=3) < 3)

        def run(path: str, bodies: Iterable[Any], documents: int) -> dict[str, float]:
            encoded = [json.dumps(body).encode() for body in bodies]
            client.post(path, encoded[0])
            cpu_before = sum(daemon.cpu_times()[:2])
            seconds = [client.post(path, body) for body in encoded]
            cpu = sum(daemon.cpu_times()[:2]) - cpu_before
            return {
                "median_ms": 1000 * statistics.median(seconds),
                "p99_ms": 1000 * statistics.quantiles(seconds, n=100, method="inclusive")[-1],
                "documents_per_second": documents / sum(seconds),
                "documents_per_cpu_second": documents / cpu,
            }

        one = [{"id": f"short-{n}", "text": text} for n, text in enumerate(shorts)]
        some = one[: requests // 5]
        whole = [{"id": f"whole-{n}", "text": text} for n, text in enumerate(texts * 4)]
        batches = [whole[start : start + BATCH] for start in range(0, len(whole), BATCH)]
        return {
            "/v1/classify, one short document": run("/v1/classify", one, len(one)),
            "the same, explained": run("/v1/classify?explain=true", some, len(some)),
            "/v1/documents, one short document": run("/v1/documents", some, len(some)),
            f"/v1/classify, {BATCH} at a time": run("/v1/classify", batches, len(whole)),
            f"/v1/documents, {BATCH} at a time": run("/v1/documents", batches, len(whole)),
        }


@click.command(help=__doc__)
@click.option("--requests", type=click.IntRange(100), default=5000, help="Short documents to send.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
def main(requests: int, as_json: bool) -> None:
    figures = measure(requests)
    header = ["request", "median, ms", "99th percentile, ms", "documents/s", "per CPU second"]
    rows = (
        [name, *map(format, row.values(), (".2f", ".2f", ",.0f", ",.0f"))]
        for name, row in figures.items()
    )
    click.echo(json.dumps(figures) if as_json else table(header, rows))


if __name__ == "__main__":
    main()
