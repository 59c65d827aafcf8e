"""`lmstream run`."""

import contextlib
import os
import queue
import signal
import sys
import tempfile

import click

from lmstreamd.cli.common import load_settings


class _StopRequests:
    """SIGTERM and Ctrl-C. Unlike an Event, a SimpleQueue is safe to touch in a signal handler."""

    def __init__(self) -> None:
        self._requests: queue.SimpleQueue[None] = queue.SimpleQueue()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self.add)

    def add(self, *_: object) -> None:
        self._requests.put(None)

    def wait(self, seconds: float) -> bool:
        try:
            self._requests.get(timeout=seconds)
        except queue.Empty:
            return False
        return True


@click.command("run")
@click.option(
    "--role",
    type=click.Choice(["all", "worker", "learner"]),
    help="A worker never learns, a learner never reads Kafka. Default: all, which does both.",
)
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Read Kafka with N processes.")
@click.option("--child", is_flag=True, hidden=True)
@click.pass_context
def command(context: click.Context, /, child: bool, **flags: object) -> None:
    """Run the daemon: classify documents, learn from feedback, serve the API and the console.

    With no Kafka configured, input comes over HTTP alone. SIGTERM or Ctrl-C finishes the batch in
    hand, then exits.
    """
    stop = _StopRequests()
    settings = load_settings(**{name: value for name, value in flags.items() if value is not None})
    with contextlib.ExitStack() as cleanup:
        if settings.workers > 1:
            # prometheus_client reads this when it is first imported.
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lmstream-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder

        from lmstreamd import logs
        from lmstreamd.children import when_orphaned
        from lmstreamd.daemon import Daemon

        logs.configure(sys.stdout, settings.log.level, settings.log.format)
        if child:
            when_orphaned(stop.add)
        Daemon(settings, None if child else _child_command(context)).run(stop.wait)


def _child_command(context: click.Context) -> list[str]:
    config = context.find_root().params["config"]
    # -P keeps the working directory off the child's import path.
    program = [
        sys.executable,
        "-P",
        "-m",
        "lmstreamd",
        *(["--config", str(config)] if config else []),
    ]
    return [*program, "run", "--role", "worker", "--workers", "1", "--child"]
