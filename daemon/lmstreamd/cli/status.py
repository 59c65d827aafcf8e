"""`lmstream status`"""

import click
from msgspec.structs import asdict

from lmstreamd.cli.stores import json_flag, open_store, print_json, print_table, say


@click.command()
@json_flag
def command(as_json: bool) -> None:
    """Show the model, the backlog and the learner."""
    with open_store() as store:
        status, database = store.status(), store.database.name
    if as_json:
        print_json({"database": database} | asdict(status))
        return
    pin = " (pinned)" if status.pinned else ""
    rows: list[tuple[str, object]] = [
        ("Database", database),
        ("Model", f"{status.model_version}{pin}" if status.model_version else "none"),
        ("Built", status.model_created_at),
        ("Rebuild due", status.rebuild_due),
        ("Learner", status.learner or "none running"),
        ("Examples", status.examples),
        ("Classes", status.classes),
        ("Feedback pending", status.pending_feedback),
        ("Feedback waiting for its document", status.waiting_feedback),
        ("Last result", status.last_result_at),
        ("Results yet to be published", status.outbox),
        ("Dead letters", status.dead_letters),
    ]
    if status.reclassifying is not None:
        rows.append(("Reclassifying", f"{status.reclassifying:.0%}"))
    if status.build_error:
        rows.append(("Last rebuild failed", status.build_error))
    print_table(None, rows)
    if not (status.model_version or status.examples or status.pending_feedback):
        say("\nNothing has been learnt yet. Start with `lmstream learn FILE`.")
