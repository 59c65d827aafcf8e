"""`lmstream demo`: the whole loop, told step by step. Every answer shown is the daemon's."""

import contextlib
import json
import signal
import tempfile
import time
from importlib import resources
from pathlib import Path
from typing import Any

import click

from lmstreamd.cli.common import progress
from lmstreamd.cli.stores import print_table
from lmstreamd.demo.process import Daemon, start

_SHOWN = ("derby", "rates", "chip", "tofu", "club", "launch")
_QUERY = """\
SELECT label, source, count(*) AS documents
FROM results GROUP BY label, source ORDER BY label, source"""

Records = list[dict[str, Any]]


@click.command()
@click.option("--serve", is_flag=True, help="Then leave the console open, until Ctrl-C.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
def command(serve: bool, port: int) -> None:
    """Show the whole loop on a small sample, in English and Chinese.

    It runs the real daemon on a temporary SQLite file, and ignores your settings.
    """
    # A shell starts a background job with SIGINT ignored, but the daemon would still stop on it.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory(prefix="lmstream-demo-") as folder,
        start(Path(folder), port) as daemon,
    ):
        click.echo(f"The daemon runs at {daemon.url}, on {daemon.database}.")
        _tell(daemon)
        if not serve:
            click.echo("\nTo look around in the console: lmstream demo --serve")
            return
        with contextlib.suppress(KeyboardInterrupt):
            click.secho(f"\nThe console is open at {daemon.url}/ until Ctrl-C.", bold=True)
            daemon.process.wait()
            raise daemon.failure("stopped")


def _tell(daemon: Daemon) -> None:
    labelled, pages = _sample("labelled"), _sample("pages")
    _step(f"1. Learn from {len(labelled)} labelled pages: POST /v1/feedback")
    click.echo("The very first run compiles lmstream's inner loops, which takes a while.")
    _teach(daemon, labelled, len(labelled))

    _step(f"2. Classify {len(pages)} new pages: POST /v1/documents")
    daemon.request("/v1/documents", pages)
    shown = [page for page in pages if page["id"] in _SHOWN]
    before = [_answer(result) for result in daemon.request("/v1/classify", shown)]
    titles = dict(daemon.query("SELECT id, title FROM results")[1])
    names = [(page["id"], titles[page["id"]]) for page in shown]
    print_table(["id", "title", "answer"], [(*a, b) for a, b in zip(names, before, strict=True)])

    _step("3. Review the answers: POST /v1/feedback")
    confirmations, (correction, *newcomers) = _sample("confirmations"), _sample("corrections")
    click.echo(f"Confirm {len(confirmations)} answers, and correct one: {json.dumps(correction)}")
    click.echo(f"Teach a new class, {newcomers[0]['labels'][0]}, with {len(newcomers)} pages.")
    feedback = [*confirmations, correction, *newcomers]
    _teach(daemon, feedback, len(labelled) + len(feedback))

    _step("4. Ask the same daemon again: POST /v1/classify")
    after = [_answer(result) for result in daemon.request("/v1/classify", shown)]
    rows = [(*name, old, new) for name, old, new in zip(names, before, after, strict=True)]
    print_table(["id", "title", "before", "now"], rows)

    _step("5. Store the new answers, and read them with SQL")
    daemon.request("/v1/documents", pages)
    click.echo(_QUERY + "\n")
    print_table(*daemon.query(_QUERY))


def _sample(name: str) -> Records:
    lines = resources.files("lmstreamd.demo").joinpath(f"{name}.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def _step(title: str) -> None:
    click.secho(f"\n{title}", bold=True)


def _teach(daemon: Daemon, feedback: Records, examples: int) -> None:
    """Send the feedback, and wait until a model of so many examples answers."""

    def served() -> int | None:
        version: int | None = daemon.request("/v1/classify", {"text": "news"})["model_version"]
        _, complete = daemon.query(f"SELECT version FROM models WHERE examples = {examples}")
        return version if (version,) in complete else None

    started = time.monotonic()
    daemon.request("/v1/feedback", feedback)
    with progress() as report:
        report("learning", None)
        version = daemon.wait_for(served)
    click.echo(
        f"Model {version} was built and swapped in after {time.monotonic() - started:.1f} s."
    )


def _answer(result: dict[str, Any]) -> str:
    chosen = [f"{label} {result['probabilities'][label]:.2f}" for label in result["labels"]]
    return ", ".join(chosen) or f"none ({result['reason']})"
