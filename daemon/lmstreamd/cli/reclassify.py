"""`lmstream reclassify`"""

import time

import click

from lmstreamd.cli.common import progress
from lmstreamd.cli.stores import open_store, say
from lmstreamd.learning.rescoring import rescore
from lmstreamd.learning.served import Served
from lmstreamd.store import Store
from lmstreamd.store.errors import NotFoundError

_POLL_SECONDS = 0.2


@click.command()
@click.option("--wait", is_flag=True, help="Stay until a running daemon has finished the work.")
@click.option("--restart", is_flag=True, help="Start over instead of resuming.")
@click.option("--cancel", is_flag=True, help="Stop a reclassification under way.")
def command(wait: bool, restart: bool, cancel: bool) -> None:
    """Score the stored documents again with the current model. A person's label still wins.

    A running daemon does this in the background; without one it is done here. After an
    interruption it resumes where it stopped. Documents whose text has expired keep their result.
    """
    with open_store() as store:
        if cancel:
            store.documents.cancel_rescoring()
            say("Cancelled.")
            return
        state = store.state()
        if state.current_version is None:
            raise NotFoundError("no model is served yet: run `lmstream learn FILE`")
        if restart or state.reclassifying is None:
            store.documents.request_rescoring()
        if state.holder and not wait:
            say("The daemon is reclassifying in the background: see `lmstream status`.")
            return
        _finish(store)
        say("Reclassified the stored documents.")


def _finish(store: Store) -> None:
    served = Served(store)
    with progress() as report:
        while (done := (state := store.state()).reclassifying) is not None:
            report("reclassifying", done)
            if state.holder:
                time.sleep(_POLL_SECONDS)
                continue
            served.swap()
            if served.current is None:
                raise NotFoundError("no stored model can be loaded")
            rescore(store, served)
