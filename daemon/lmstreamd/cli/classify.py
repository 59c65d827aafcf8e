"""`lmstream classify`"""

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

import click
import msgspec

import lmstream
from lmstream.errors import LmstreamError
from lmstreamd import messages
from lmstreamd.cli.common import progress
from lmstreamd.cli.file_flags import INPUT, file_flags
from lmstreamd.cli.stores import open_store
from lmstreamd.formats.files import FileError, Reader

_BATCH_DOCUMENTS = 2000
_BATCH_CHARACTERS = 2_000_000


@click.command()
@click.argument("files", nargs=-1, type=INPUT)
@click.option(
    "--model",
    "model_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A model file to use. Default: the store's current model.",
)
@click.option("--explain", is_flag=True, help="Add the n-grams that decided each result.")
@file_flags
def command(files: tuple[str, ...], model_file: Path | None, explain: bool, reader: Reader) -> None:
    """Classify the documents in FILES, or on standard input, and store nothing.

    Prints one JSON result a line, in the order of the input.
    """
    if not files and sys.stdin.isatty():
        raise click.UsageError("Name some files, or pipe documents in.")
    # Loading makes only objects that last. Searching them for garbage is a fifth of a short run.
    gc.disable()
    try:
        model, version = (lmstream.Model.load(model_file), None) if model_file else _current_model()
    finally:
        gc.freeze()
        gc.enable()
    encoder, done = msgspec.json.Encoder(), 0
    # On a terminal the results themselves show progress, and a bar would draw over them.
    with nullcontext(None) if sys.stdout.isatty() else progress() as report:
        for batch in _batches(reader.documents(files or ["-"])):
            results = messages.classify(batch, model, version, explain=explain)
            click.echo(encoder.encode_lines(results), nl=False)
            done += len(batch)
            if report:
                report(f"classified: {done:,}", None)


def _current_model() -> tuple["lmstream.Model", int]:
    with open_store() as store:
        version = store.models.current()
        if version is None:
            raise LmstreamError("there is no model yet; run `lmstream learn FILE`, or pass --model")
        return store.models.load(version), version


def _batches(documents: Iterable[messages.Document]) -> Iterator[list[messages.Document]]:
    batch, characters = [], 0
    try:
        for document in documents:
            batch.append(document)
            characters += len(document.text)
            if len(batch) >= _BATCH_DOCUMENTS or characters >= _BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
    except FileError:
        yield batch  # what was read before the fault is still answered
        raise
    yield batch
