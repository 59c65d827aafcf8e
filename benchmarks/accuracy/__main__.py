"""python -m benchmarks.accuracy: measures, then rewrites docs/accuracy.md and its figure."""

import click

from benchmarks import corpora
from benchmarks.accuracy.measure import OURS, SYSTEMS, measure


@click.command(help=__doc__)
@click.option("--corpus", "names", type=click.Choice(corpora.NAMES), multiple=True)
@click.option("--system", "systems", type=click.Choice(SYSTEMS), multiple=True)
@click.option("--again", is_flag=True, help="Measure the peers again too. lmstream always is.")
@click.option("--measure/--no-measure", "measuring", default=True)
@click.option("--publish/--no-publish", "publishing", default=True)
def main(
    names: tuple[str, ...], systems: tuple[str, ...], again: bool, measuring: bool, publishing: bool
) -> None:
    if measuring:
        for name in names or corpora.NAMES:
            for system in systems or SYSTEMS:
                measure(name, system, again=again or system == OURS)
    if publishing:
        from benchmarks.accuracy.publish import publish

        publish()


main()
