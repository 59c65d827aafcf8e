"""`python -m benchmarks.speed [PART...]` measures, and rewrites the tables of docs/performance.md.

Each part runs in a process of its own, with its peers beside it. Run it on an idle machine.
"""

import subprocess
import sys

import click

from benchmarks.record import ROOT, publish

PARTS = {
    "classify": "benchmarks.speed.library classify",
    "learn": "benchmarks.speed.library learn",
    "methods": "benchmarks.speed.library methods",
    "stream": "benchmarks.stream",
    "bulk": "benchmarks.store bulk",
    "fold": "benchmarks.store fold",
    "insert": "benchmarks.store insert",
    "correction": "benchmarks.correction latency",
    "http": "benchmarks.http",
    "commands": "benchmarks.speed.commands",
    "formats": "benchmarks.formats",
    "growth": "benchmarks.speed.growth",
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    for part in parts or PARTS:
        command = [sys.executable, "-m", *PARTS[part].split()]
        tables = subprocess.check_output(command, cwd=ROOT, text=True).strip()
        click.echo(f"\n## {part}\n\n{tables}")
        publish("performance.md", part, tables)


if __name__ == "__main__":
    main()
