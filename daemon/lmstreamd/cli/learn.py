"""`lmstream learn`"""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import click
from msgspec.structs import asdict

from lmstreamd.cli.common import Report, load_settings, model_options, progress
from lmstreamd.cli.file_flags import INPUT, file_flags
from lmstreamd.cli.stores import (
    catch_up,
    counted,
    json_flag,
    open_store,
    print_json,
    say,
    say_model,
)
from lmstreamd.formats.files import Reader
from lmstreamd.messages import Feedback
from lmstreamd.store.labels import Selection

_UNLEARNT = {
    "waiting": "no text, and no stored document with that id yet",
    "stale": "the stored document's text is not the one that was labelled",
    "refused": "too many classes",
    "erased": "the id has been erased",
}


@click.command()
@click.argument("files", nargs=-1, required=True, type=INPUT)
@json_flag
@file_flags
@model_options
def command(files: tuple[str, ...], as_json: bool, reader: Reader, options: dict[str, Any]) -> None:
    """Import labelled documents from FILES, then publish a model.

    Importing a file again changes nothing, and undoes no later correction. If a daemon is running
    it does the learning, with its own model options, and this command waits for it.
    """
    chosen = dataclasses.replace(load_settings().model, **options)
    with open_store() as store:
        with progress() as report:
            lines = _reporting(reader.feedback(files), report)
            imported = store.import_feedback(lines, lambda done: report("importing", done))
        version = catch_up(store, chosen)
        outcomes = store.labels.outcomes(Selection(import_name=imported.name))
        status = store.status()
        if options and store.state().options != dataclasses.asdict(chosen):
            click.echo("The running daemon kept its own model options.", err=True)
        if as_json:
            totals = {"examples": status.examples, "classes": status.classes}
            print_json(asdict(imported) | totals | {"outcomes": outcomes, "model_version": version})
            return
        named = f" as import {imported.name}" if imported.added else ""
        say(f"Added {counted(imported.added, 'labelled document')}{named}.")
        if imported.unchanged:
            say(f"Skipped {imported.unchanged:,} that had been imported before.")
        if imported.overridden:
            say(f"Skipped {imported.overridden:,} that a later line replaces.")
        for outcome, cause in _UNLEARNT.items():
            if outcome in outcomes:
                say(f"Did not learn {outcomes[outcome]:,} ({outcome}): {cause}.")
        holdings = counted(status.examples, "example"), counted(status.classes, "class")
        say("The store holds {} of {}.".format(*holdings))
        say_model(store)


def _reporting(lines: Iterable[Feedback], report: Report) -> Iterator[Feedback]:
    for number, line in enumerate(lines):
        if number % 1000 == 0:
            report(f"reading: {number:,}", None)
        yield line
