"""What the commands that look after the store share: opening it, learning, and printing."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click
import msgspec

from lmstream.options import Options
from lmstreamd.cli import printable
from lmstreamd.cli.common import load_settings, progress
from lmstreamd.formats.cleaning import clean

if TYPE_CHECKING:
    from lmstreamd.store import Store

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


class _Number(click.ParamType[int]):
    """A positive integer that SQL can hold."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        return click.IntRange(1, 2**63 - 1).convert(value, param, ctx)


class _Text(click.ParamType[str]):
    """An argument that is cleaned as the same text in a record would be."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return clean(value)


class _Instant(click.ParamType[datetime]):
    name = "time"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> datetime:
        try:
            instant = datetime.fromisoformat(value)
            return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            self.fail(f"{value!r} is not a time like 2026-05-01 or 2026-05-01T10:00:00+02:00")


NUMBER = _Number()
TEXT = _Text()
INSTANT = _Instant()


@contextmanager
def open_store() -> Iterator["Store"]:
    from lmstreamd.store import Store

    with Store.open(load_settings().database_url.get_secret_value()) as store:
        yield store


def catch_up(store: "Store", options: Options | None = None) -> int | None:
    """Bring the model up to date, here or through a running daemon. Gives the served version."""
    from lmstreamd.learning.learner import Learner
    from lmstreamd.learning.served import Served

    served = Served(store)
    served.swap()
    with progress() as report:
        return Learner(store, served, options, wait_hours=None).catch_up(report)


def say(line: str) -> None:
    click.echo(printable(line))


def say_model(store: "Store") -> None:
    state = store.state()
    if state.current_version is None:
        say("No model is served, since no example has a label.")
    elif state.pinned:
        say(f"Model {state.current_version} stays pinned until `lmstream models unpin`.")
    else:
        say(f"Model {state.current_version} is served.")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(value))


def print_table(headings: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    """Plain columns that are never cut short, so that they can be piped."""
    from rich.cells import cell_len

    cells = [[_cell(value) for value in row] for row in ([headings, *rows] if headings else rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (x + " " * (width - cell_len(x)) for x, width in zip(row, widths, strict=True))
        click.echo("  ".join(padded).rstrip())


def _cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}Z"
    return printable(str(value)).replace("\n", r"\n")
