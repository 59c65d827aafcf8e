"""`lmstream review`"""

import click
import msgspec

from lmstreamd.cli.stores import TEXT, open_store, print_json
from lmstreamd.formats.limits import MAX_BATCH_RECORDS
from lmstreamd.formats.tools.label_studio import review_task
from lmstreamd.formats.tools.label_studio_config import review_config


@click.command()
@click.option(
    "--limit",
    type=click.IntRange(1, MAX_BATCH_RECORDS),
    default=100,
    show_default=True,
    help="The most documents to export.",
)
@click.option(
    "--random-share",
    type=click.FloatRange(0, 1),
    default=0.2,
    show_default=True,
    help="The share drawn at random, whose labels measure accuracy without bias.",
)
@click.option("--label", type=TEXT, help="Only documents predicted as this class, none at random.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "label-studio", "label-studio-config"]),
    default="jsonl",
    show_default=True,
    help="JSON Lines, tasks for Label Studio, or the labelling configuration that fits them.",
)
def command(limit: int, random_share: float, label: str | None, form: str) -> None:
    """Export the documents that most need a person's label, least certain first.

    In JSON Lines the model's answer is `predicted`. Fill in a line's `labels`, and
    `lmstream learn` takes it back.
    """
    with open_store() as store:
        if form == "label-studio-config":
            click.echo(review_config([found.name for found in store.labels.classes()]))
            return
        known = label and store.labels.class_of(label)
        if label and not known:
            raise click.BadParameter(f"there is no class {label!r}", param_hint="--label")
        queue = store.review.queue(limit, random_share, known)
    if form == "label-studio":
        print_json([review_task(item) for item in queue])
        return
    for item in queue:
        line = msgspec.structs.asdict(item)
        # Under the name `labels`, the model's guess would be learnt as a person's word.
        print_json(line | {"predicted": item.labels, "labels": None})
