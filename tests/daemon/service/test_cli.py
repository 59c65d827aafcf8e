import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from lmstreamd.cli import COMMANDS, main
from lmstreamd.cli.common import model_options


def test_help_lists_every_command_without_importing_one():
    script = (
        "import sys; from lmstreamd.cli import main; main(['--help'], standalone_mode=False); "
        "assert not {'numpy', 'pydantic', 'sqlalchemy', 'rich'} & set(sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout
    assert all(f"  {name} ".encode() in output for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help(name):
    top = main.get_command(click.Context(main), name)
    for command in (top, *getattr(top, "commands", {}).values()):
        assert command.help
        options = [x for x in command.params if isinstance(x, click.Option) and not x.hidden]
        assert [option.name for option in options if not option.help] == []


def test_an_error_is_one_message_that_cannot_drive_the_terminal():
    result = CliRunner().invoke(main, ["--config", "a\x1b[2Jb.toml", "doctor"])
    assert (result.exit_code, result.stderr) == (
        1,
        "Error: There is no settings file at a\\x1b[2Jb.toml.\n",
    )


def test_model_flags_give_only_what_was_set():
    @click.command()
    @model_options
    def command(options):
        return options

    flags = ["--no-refine", "--order", "1", "--collection-weight", "0.9", "--unit", "char"]
    expected = {"refine": False, "order": 1, "collection_weight": 0.9, "unit": "char"}
    assert command(flags, standalone_mode=False) == expected
    assert command([], standalone_mode=False) == {}
