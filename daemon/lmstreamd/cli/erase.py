"""`lmstream erase`"""

import click

from lmstreamd.cli.stores import TEXT, catch_up, counted, open_store, say, say_model


@click.command()
@click.argument("ids", nargs=-1, required=True, type=TEXT)
def command(ids: tuple[str, ...]) -> None:
    """Remove every trace of the documents IDS, and refuse those ids from now on.

    Their labels are unlearnt, and every model that may have learnt them is deleted, even a pinned
    one. This cannot be undone.
    """
    with open_store() as store:
        erasures = [store.labels.erase(id) for id in ids]
        for id, found in zip(ids, erasures, strict=True):
            parts = (
                counted(found.document, "document"),
                counted(found.events, "feedback event"),
                counted(found.dead_letters, "dead letter"),
            )
            say(f"Erased {id}: {', '.join(parts)}.")
        if any(found.events for found in erasures):
            catch_up(store)
            say_model(store)
        store.database.checkpoint()
