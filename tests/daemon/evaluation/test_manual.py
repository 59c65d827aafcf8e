import re
from pathlib import Path

import click

from lmstreamd.cli import main

DOCS = Path(__file__).parents[3] / "docs"


def commands(group=main, prefix="lmstream"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_the_commands_page_lists_every_command_and_only_flags_that_exist():
    page = (DOCS / "commands.md").read_text()
    rows = dict(re.findall(r"^\| `(lmstream(?: [a-z][a-z-]*)+)(.*)$", page, re.MULTILINE))
    known = dict(commands())
    assert rows.keys() == known.keys()
    for name, row in rows.items():
        flags = {flag for parameter in known[name].params for flag in parameter.opts}
        assert set(re.findall(r"--[a-z][a-z-]*", row)) <= flags, name


def test_every_command_and_flag_has_help():
    for name, command in commands():
        flags = [each for each in command.params if isinstance(each, click.Option)]
        assert command.help, name
        assert [each.name for each in flags if not (each.help or each.hidden)] == [], name


def test_the_evaluation_pages_example_runs(capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (DOCS / "evaluation.md").read_text(), re.DOTALL)
    exec(example)
    assert capsys.readouterr().out == "1.0 {'wins': 0, 'losses': 0, 'p_value': 1.0}\n"
