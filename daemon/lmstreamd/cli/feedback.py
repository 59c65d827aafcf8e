"""`lmstream feedback`"""

import functools
from collections.abc import Callable
from typing import Any

import click
import msgspec

from lmstreamd.cli.stores import (
    INSTANT,
    NUMBER,
    TEXT,
    catch_up,
    counted,
    json_flag,
    open_store,
    print_json,
    print_table,
    say,
    say_model,
)
from lmstreamd.store.labels import EventInfo, Selection
from lmstreamd.store.ledger import OUTCOMES


def _selecting(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags that choose events. They arrive as `selection`."""

    @click.option("--event", "events", type=NUMBER, multiple=True, help="An event's number.")
    @click.option("--id", type=TEXT, help="A document's id.")
    @click.option("--annotator", type=TEXT, help="Who gave the feedback.")
    @click.option("--import", "import_name", type=TEXT, help="The name that `learn` printed.")
    @click.option("--outcome", type=click.Choice(OUTCOMES), help="What became of the event.")
    @click.option("--since", type=INSTANT, help="Received at or after this time; UTC if no zone.")
    @click.option("--until", type=INSTANT, help="Received before this time.")
    @functools.wraps(command)
    def gather(events: tuple[int, ...], **given: Any) -> None:
        conditions = {name: given.pop(name) for name in Selection.__struct_fields__[1:]}
        command(selection=Selection(events=events or None, **conditions), **given)

    return gather


@click.group()
def command() -> None:
    """List, export and undo feedback."""


@command.command("list")
@_selecting
@click.option("--limit", type=NUMBER, default=50, show_default=True, help="Show at most this many.")
@json_flag
def list_events(selection: Selection, limit: int, as_json: bool) -> None:
    """List events, newest first, with their outcomes."""
    with open_store() as store:
        events = store.labels.events(selection, limit)
    if as_json:
        print_json(events)
        return
    print_table(
        ("event", "received", "annotator", "outcome", "import", "labels", "id"),
        [
            (x.event, x.received_at, x.annotator, x.outcome, x.import_name, _vote(x), x.id)
            for x in events
        ],
    )


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@_selecting
def export(file: str, selection: Selection) -> None:
    """Write the labels that stand, with their texts, as JSON Lines that `learn` reads.

    FILE is standard output by default.
    """
    with open_store() as store, click.open_file(file, "wb", lazy=True) as output:
        output.write(b"")
        for example in store.labels.standing(selection):
            output.write(msgspec.json.encode(example) + b"\n")


@command.command()
@_selecting
@click.option("--dry-run", is_flag=True, help="Only say how many events would be undone.")
def undo(selection: Selection, dry_run: bool) -> None:
    """Void the chosen events as if they had never come, so that earlier labels stand again."""
    if selection == Selection():
        raise click.UsageError("Say which events: by --annotator, --import, --since or the like.")
    with open_store() as store:
        if dry_run:
            outcomes = store.labels.outcomes(selection)
            number = sum(n for name, n in outcomes.items() if name not in ("undone", "erased"))
            say(f"Would undo {counted(number, 'event')}.")
            return
        say(f"Undid {counted(store.labels.undo(selection), 'event')}.")
        catch_up(store)
        say_model(store)


def _vote(event: EventInfo) -> str:
    return "(retracted)" if event.retract else ", ".join(event.labels) or "(none)"
