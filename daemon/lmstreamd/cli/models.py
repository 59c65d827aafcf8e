"""`lmstream models`"""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from lmstreamd.cli.stores import NUMBER, json_flag, open_store, print_json, print_table, say
from lmstreamd.store import Store
from lmstreamd.store.errors import NotFoundError
from lmstreamd.store.models import ModelInfo
from lmstreamd.store.state import State

_QUALITY = ("micro_f1", "macro_f1", "calibration_error")
_PER_CLASS = ("documents", "tokens", "scaling_factor", "precision", "recall")


@click.group()
def command() -> None:
    """List, inspect, roll back, export and import models."""


@command.command("list")
@json_flag
def list_models(as_json: bool) -> None:
    """List the stored versions, newest first, with their held-out quality."""
    with open_store() as store:
        state = store.state()
        models = [_summary(info, state) for info in store.models.history()]
    if as_json:
        print_json(models)
        return
    shown = ("version", "created_at", "origin", "examples", "classes", "micro_f1", "macro_f1")
    print_table(
        (*shown, "served"),
        [
            (*map(model.get, shown), "pinned" if model["pinned"] else model["current"] or "")
            for model in models
        ],
    )


@command.command()
@click.argument("version", type=NUMBER, required=False)
@json_flag
def show(version: int | None, as_json: bool) -> None:
    """Show the parameters and the quality per class of VERSION, by default the served one."""
    with open_store() as store:
        info = store.models.info(version or _served(store))
        summary = _summary(info, store.state())
    parameters, classes = info.report["parameters"], info.report["classes"]
    if as_json:
        print_json(summary | {"parameters": parameters, "per_class": classes})
        return
    print_table(None, (summary | parameters).items())
    click.echo()
    rows = [(name, *map(about.get, _PER_CLASS)) for name, about in classes.items()]
    print_table(("class", *_PER_CLASS), rows)


@command.command()
@click.argument("version", type=NUMBER, required=False)
def rollback(version: int | None) -> None:
    """Serve VERSION, by default the one before, until `unpin`. Learning goes on meanwhile."""
    with open_store() as store:
        pinned = store.models.rollback(version)
    say(f"Model {pinned} is served, and pinned until `lmstream models unpin`.")


@command.command()
def unpin() -> None:
    """Serve the newest model again, and each that follows it."""
    with open_store() as store:
        version = store.models.unpin()
    say(f"Model {version} is served, and no longer pinned." if version else "There is no model.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--version", type=NUMBER, help="The version to export. Default: the served one.")
def export(file: str, version: int | None) -> None:
    """Write a model to FILE, for `models import` or Python's `Model.load`."""
    with open_store() as store:
        version = version or _served(store)
        data = store.models.read(version)
    with click.open_file(file, "wb", lazy=True) as output:
        output.write(data)
    click.echo(f"Exported model {version}.", err=True)


@command.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def import_model(file: Path) -> None:
    """Serve the model in FILE as a new version, pinned so that no rebuild replaces it."""
    with open_store() as store:
        version = store.models.add(file.read_bytes())
    say(f"Model {version} is served, and pinned until `lmstream models unpin`.")


def _served(store: Store) -> int:
    if version := store.models.current():
        return version
    raise NotFoundError("no model is served yet: run `lmstream learn FILE`")


def _summary(info: ModelInfo, state: State) -> dict[str, Any]:
    summary = asdict(info)
    del summary["feedback_since"]
    quality = summary.pop("report")["quality"] or {}
    current = info.version == state.current_version
    served = {"current": current, "pinned": current and state.pinned}
    return summary | served | {name: quality.get(name) for name in _QUALITY}
