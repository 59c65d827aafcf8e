"""python -m benchmarks.papers: measures, then rewrites docs/papers.md and its figures."""

import click

from benchmarks.papers import bai_nie, trigrams, zhou

PARTS = {"bai-nie": bai_nie.run, "zhou": zhou.run, "trigrams": trigrams.run}


@click.command(help=__doc__)
@click.argument("parts", type=click.Choice(list(PARTS)), nargs=-1)
@click.option("--reuse", is_flag=True, help="Measure only what no earlier run has kept.")
def main(parts: tuple[str, ...], reuse: bool) -> None:
    for part in parts or PARTS:
        PARTS[part](again=not reuse)


main()
