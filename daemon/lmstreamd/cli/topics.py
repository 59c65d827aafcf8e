"""`lmstream topics`."""

import click

from lmstreamd.cli.common import load_settings


@click.group("topics")
def command() -> None:
    """Look after the Kafka topics."""


@command.command()
@click.option(
    "--partitions",
    type=click.IntRange(1),
    default=12,
    show_default=True,
    help="Partitions of each topic: the most worker processes that can share it.",
)
@click.option(
    "--replication-factor",
    type=click.IntRange(1),
    help="Copies of each partition. Default: the broker's own default.",
)
def create(partitions: int, replication_factor: int | None) -> None:
    """Create the topics for documents, feedback and results. Those that exist are left alone."""
    from lmstreamd.kafka.clients import check_options
    from lmstreamd.kafka.topics import create_topics

    kafka = load_settings().kafka
    if not kafka.bootstrap_servers:
        raise click.ClickException(
            "No broker is configured. Set LMSTREAM_KAFKA__BOOTSTRAP_SERVERS."
        )
    check_options(kafka)
    for name, created in create_topics(kafka, partitions, replication_factor).items():
        click.echo(f"{name}: {'created' if created else 'already exists'}")
