"""What several commands share: settings, model option flags and progress bars."""

import dataclasses
import functools
import sys
import types
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import click

from lmstream.options import Options

if TYPE_CHECKING:
    from lmstreamd.settings import Settings

Report = Callable[[str, float | None], None]


def load_settings(**overrides: Any) -> "Settings":
    """Load the settings that `--config` points to, and send warnings to standard error."""
    from lmstreamd import logs
    from lmstreamd.settings import Settings

    path = click.get_current_context().find_root().params.get("config")
    settings = Settings.load(path, **overrides)
    logs.configure(sys.stderr, "debug" if settings.log.level == "debug" else "warning", "text")
    return settings


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add a flag for each model option. Those that the user set arrive as the dict `options`."""
    hints = typing.get_type_hints(Options)
    fields = dataclasses.fields(Options)

    @functools.wraps(command)
    def gather(*args: Any, **given: Any) -> Any:
        values = {field.name: given.pop(field.name) for field in fields}
        options = {name: value for name, value in values.items() if value is not None}
        return command(*args, options=options, **given)

    for field in reversed(fields):
        flag = field.name.replace("_", "-")
        kind = _flag_type(hints[field.name])
        spelling = f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}"
        click.option(spelling, type=kind, default=None, help=field.metadata["help"])(gather)
    return gather


def _flag_type(hint: Any) -> Any:
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        hint = typing.get_args(hint)[0]
    return click.Choice(typing.get_args(hint)) if typing.get_origin(hint) is Literal else hint


@contextmanager
def progress() -> Iterator[Report]:
    """Yield `report(stage, fraction)`, which draws a bar when standard error is a terminal.

    A fraction of None means that the end is not known.
    """
    if not sys.stderr.isatty():
        yield lambda stage, fraction: None
        return

    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as display:
        task = display.add_task("", total=None)
        known = False

        def report(stage: str, fraction: float | None) -> None:
            nonlocal task, known
            if known != (fraction is not None):  # rich cannot take a task's total away
                known = not known
                display.remove_task(task)
                task = display.add_task(stage, total=1 if known else None)
            display.update(task, description=stage, completed=fraction)

        yield report
