"""`lmstream classes`"""

import time

import click
from msgspec.structs import astuple

from lmstreamd.cli.common import load_settings, progress
from lmstreamd.cli.stores import (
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
from lmstreamd.formats.limits import MAX_NAME_CHARACTERS
from lmstreamd.store import Store
from lmstreamd.store.labels import ClassInfo


def _class_name(context: click.Context, parameter: click.Parameter, name: str) -> str:
    if not 0 < len(name.strip()) <= MAX_NAME_CHARACTERS:
        raise click.BadParameter(f"a class's name takes 1 to {MAX_NAME_CHARACTERS} characters")
    return name


@click.group()
def command() -> None:
    """List, rename, merge and retire classes."""


@command.command("list")
@json_flag
def list_classes(as_json: bool) -> None:
    """List the classes with their sizes."""
    with open_store() as store:
        classes = store.labels.classes()
    if as_json:
        print_json(classes)
    else:
        print_table(ClassInfo.__struct_fields__, map(astuple, classes))


@command.command()
@click.argument("old", type=TEXT)
@click.argument("new", type=TEXT, callback=_class_name)
def rename(old: str, new: str) -> None:
    """Call the class OLD by the name NEW. Feedback that still says OLD counts for NEW."""
    with open_store() as store:
        _follow(store, store.labels.rename(old, new), store.labels.class_of(new))


@command.command()
@click.argument("sources", nargs=-1, required=True, type=TEXT)
@click.argument("target", type=TEXT, callback=_class_name)
def merge(sources: tuple[str, ...], target: str) -> None:
    """Merge the classes SOURCES into TARGET, which may be new. Their old names count for it."""
    with open_store() as store:
        _follow(store, store.labels.merge(sources, target), store.labels.class_of(target))


@command.command()
@click.argument("name", type=TEXT)
def retire(name: str) -> None:
    """Unlearn the class NAME, and ignore it in feedback from now on."""
    with open_store() as store:
        if _follow(store, store.labels.retire(name), None):
            say("`lmstream reclassify` gives those documents new labels.")


@command.command()
@click.argument("label", type=TEXT)
def restore(label: str) -> None:
    """Make a LABEL that was retired, merged or renamed a class of its own again."""
    with open_store() as store:
        store.labels.restore(label)
        catch_up(store)
        say_model(store)


def _follow(store: Store, old_names: list[str], new_name: str | None) -> int:
    """Wait for a model without the old names, then take them out of the stored results."""
    catch_up(store)
    if store.state().holder:
        time.sleep(2 * load_settings().learning.swap_seconds)  # until every worker has swapped
    with progress() as report:
        report("changing stored results", None)
        changed = sum(store.documents.relabel(name, new_name) for name in old_names)
    say_model(store)
    say(f"Changed {counted(changed, 'result')} that a model had given.")
    return changed
