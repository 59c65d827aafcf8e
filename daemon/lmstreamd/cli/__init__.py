"""The `lmstream` command. Each subcommand is a module here, imported only when it runs."""

import importlib
from pathlib import Path
from typing import Any

import click

from lmstream.errors import LmstreamError

COMMANDS = {
    "demo": "Show the whole loop on a small sample.",
    "run": "Run the daemon.",
    "learn": "Import labelled documents, then publish a model.",
    "classify": "Classify documents with the current model.",
    "evaluate": "Train and test in memory, and report the quality.",
    "status": "Show the model, the backlog and the learner.",
    "models": "List, inspect, roll back, export and import models.",
    "classes": "List, rename, merge and retire classes.",
    "feedback": "List, export and undo feedback.",
    "review": "Export the documents that most need a person's label.",
    "reclassify": "Score stored documents again with the current model.",
    "dead-letters": "List and replay refused records.",
    "erase": "Remove every trace of a document.",
    "db": "Upgrade and verify the database.",
    "topics": "Create the Kafka topics.",
    "doctor": "Check the database, the broker and the topics.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LmstreamError as error:
            raise click.ClickException(printable(str(error))) from error


def printable(message: str) -> str:
    """A message may quote a user's text, whose control characters must not reach the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in message)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lmstream", prog_name="lmstream")
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="LMSTREAM_CONFIG",
    show_envvar=True,
    help="The settings file. Default: lmstream.toml, if there is one.",
)
def main(config: Path | None) -> None:
    """Sort a stream of web documents into classes, and keep learning while it runs."""
