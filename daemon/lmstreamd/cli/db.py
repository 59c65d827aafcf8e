"""`lmstream db`"""

import click

from lmstreamd.cli.common import load_settings, progress
from lmstreamd.cli.stores import catch_up, counted, json_flag, open_store, print_json, say
from lmstreamd.store import Store


@click.group()
def command() -> None:
    """Upgrade and verify the database."""


@command.command()
def upgrade() -> None:
    """Create the tables and views, or bring them up to this release. Safe to repeat."""
    with Store(load_settings().database_url.get_secret_value()) as store:
        before = store.revision()
        store.upgrade()
        after = store.revision()
        say(
            f"{store.database.name} is {'already' if before == after else 'now'} at schema {after}."
        )


@command.command()
@json_flag
@click.option("--repair", is_flag=True, help="On a difference, have the learner count afresh.")
def verify(as_json: bool, repair: bool) -> None:
    """Count the standing examples afresh, and compare with the stored counts.

    It reads one snapshot, so a daemon may be running. The exit status is 1 on a difference.
    """
    from lmstreamd.learning.verification import verify

    with open_store() as store:
        with progress() as report:
            found = verify(store, report)
        if found.differences and repair:
            store.generations.request_recount()
            catch_up(store)
    if as_json:
        print_json(found)
    elif found.differences:
        say("The stored counts differ from a fresh count:")
        for difference in found.differences:
            say(f"  {difference}")
        say("They have been counted afresh." if repair else "Mend them with --repair.")
    else:
        say(f"The stored counts equal a fresh count of {counted(found.examples, 'example')}.")
    if found.differences:
        raise SystemExit(1)
