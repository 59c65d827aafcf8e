"""The flags of every command that reads files."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import click

from lmstreamd.cli import printable
from lmstreamd.formats.files import FileError, FileOptions, Reader
from lmstreamd.formats.files.options import FORMATS
from lmstreamd.formats.mapping import PRESETS, FieldMapping

INPUT = click.Path(exists=True, allow_dash=True)
"""A file, a folder, an archive, or "-" for standard input."""

_PATHS = [field for field in dataclasses.fields(FieldMapping) if "path" in field.metadata]


def _encoding(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        b"text".decode(name or "utf-8", "replace")
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"{name!r} is not an encoding of text") from None
    return name


def _delimiter(_: click.Context, __: click.Parameter, given: str | None) -> str | None:
    if given in ("tab", r"\t"):
        return "\t"
    if given is not None and (len(given) != 1 or given in '" \r\n'):
        raise click.BadParameter("give one character other than a quote or a space, or 'tab'")
    return given


_FLAGS = [
    click.option(
        "--format",
        type=click.Choice(FORMATS),
        help="The files' format. Default: told from each file's name and first bytes.",
    ),
    click.option(
        "--encoding",
        callback=_encoding,
        help="Of files with no byte-order mark, such as cp1252 or gbk. Default: UTF-8.",
    ),
    click.option(
        "--delimiter",
        callback=_delimiter,
        help="Between a table's cells. Default: the header's comma, semicolon, tab or bar.",
    ),
    click.option(
        "--no-quotes", "quotes", flag_value=False, default=True, help="A table's quotes are text."
    ),
    click.option(
        "--columns",
        metavar="NAMES",
        callback=lambda _, __, names: tuple(names.split(",")) if names else None,
        help="For a table with no header, such as label,text.",
    ),
    click.option("--label-separator", help="Between the labels in one cell, such as '|'."),
    click.option("--preset", type=click.Choice(list(PRESETS)), help="A crawler's field names."),
    *(
        click.option(
            f"--{field.name.replace('_', '-')}-field", metavar="PATH", help=field.metadata["help"]
        )
        for field in _PATHS
    ),
    click.option("--base64", is_flag=True, help="The HTML field holds bytes in base64."),
]


def file_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags, and pass a `reader`. The command fails at its end if a record was refused."""

    @functools.wraps(command)
    def run(*args: Any, **given: Any) -> Any:
        paths = {field.name: given.pop(f"{field.name}_field") for field in _PATHS}
        given["fields"] = FieldMapping(given.pop("preset"), base64=given.pop("base64"), **paths)
        options = {field.name: given.pop(field.name) for field in dataclasses.fields(FileOptions)}
        reader = Reader(FileOptions(**options), lambda line: click.echo(printable(line), err=True))
        try:
            result = command(*args, reader=reader, **given)
        finally:
            for reason, count in reader.skipped.items():
                reader.report(f"Skipped {reason}: {count:,}")
        if reader.refused:
            records = "1 record was" if reader.refused == 1 else f"{reader.refused:,} records were"
            raise FileError(f"{records} refused, as listed above; the rest were read")
        return result

    for flag in reversed(_FLAGS):
        flag(run)
    return run
