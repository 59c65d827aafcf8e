"""`lmstream dead-letters`"""

from contextlib import closing

import click
from msgspec.structs import asdict

from lmstreamd.cli.common import load_settings, progress
from lmstreamd.cli.stores import (
    NUMBER,
    counted,
    json_flag,
    open_store,
    print_json,
    print_table,
    say,
)


@click.group()
def command() -> None:
    """List and replay refused records."""


@command.command("list")
@click.option("--after", type=NUMBER, help="Start after the letter with this number.")
@click.option("--limit", type=NUMBER, default=50, show_default=True, help="Show at most this many.")
@json_flag
def list_letters(after: int | None, limit: int, as_json: bool) -> None:
    """List those not yet replayed, oldest first. JSON has their bytes too, in base64."""
    with open_store() as store:
        letters = store.dead_letters.find(limit=limit, after=after or 0)
    if as_json:
        print_json([{"number": number} | asdict(letter) for number, letter in letters])
        return
    print_table(
        ("number", "topic", "partition", "offset", "reason"),
        [
            (n, x.position.topic, x.position.partition, x.position.offset, x.reason)
            for n, x in letters
        ],
    )


@command.command()
@click.argument("numbers", nargs=-1, type=NUMBER)
def replay(numbers: tuple[int, ...]) -> None:
    """Try the letters NUMBERS again with today's settings, or all of them if none is given.

    A record never replaces a newer one. The exit status is 1 if some are refused again.
    """
    from lmstreamd.service import Service

    with closing(Service.open(load_settings())) as service, progress() as report:
        report("replaying", None)
        replayed, refused = service.intake.replay(list(numbers) or None)
    say(f"Replayed {counted(replayed, 'record')}.")
    if refused:
        raise click.ClickException(f"{refused:,} refused again: see `lmstream dead-letters list`")
    if unknown := max(len(set(numbers)) - replayed, 0):
        raise click.ClickException(f"{unknown:,} not found, or replayed before")
