"""`lmstream evaluate`: train and test in memory."""

import dataclasses
import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from lmstream.options import Decision, Options
from lmstreamd.cli.common import load_settings, model_options, progress
from lmstreamd.cli.file_flags import INPUT, file_flags
from lmstreamd.cli.stores import print_table
from lmstreamd.formats.files import Reader

if TYPE_CHECKING:
    from lmstream.evaluation import Configuration

_DEFAULT_FOLDS = 5


def _configuration_flags(function: Callable[..., Any]) -> Callable[..., Any]:
    """The model's flags, and the choices that exist only here."""
    baseline = click.option(
        "--baseline", type=click.Choice(["rocchio"]), help="Evaluate this in place of the model."
    )
    flagged: Any = baseline(model_options(function))
    decision = next(flag for flag in flagged.__click_params__ if flag.name == "decision")
    decision.type = click.Choice([*get_args(Decision), "pcut"])
    decision.help += " Here also pcut: each class takes its training share of the documents."
    return flagged  # type: ignore[no-any-return]


@click.command(add_help_option=False)
@_configuration_flags
def _second_side(options: dict[str, Any], baseline: str | None) -> Any:
    return options, baseline


def _parse_against(context: click.Context, flag: click.Parameter, flags: str | None) -> Any:
    if flags is None:
        return None
    try:
        return _second_side.main(shlex.split(flags), standalone_mode=False)
    except click.UsageError as error:
        raise click.BadParameter(error.format_message()) from error
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def _check_folder(context: click.Context, flag: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}.")
    return path


@click.command()
@click.option("--train", type=INPUT, multiple=True, required=True, help="Labelled documents.")
@click.option("--test", type=INPUT, multiple=True, help="Labelled documents to test on.")
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    help=f"Without --test: folds of cross-validation. Default: {_DEFAULT_FOLDS}.",
)
@click.option(
    "--against",
    metavar="FLAGS",
    callback=_parse_against,
    help='Also evaluate these model flags, and test the difference. "" is the default model.',
)
@click.option("--json", "as_json", is_flag=True, help="Print every figure as one JSON object.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_check_folder,
    help="Also write an HTML report with plots to this file.",
)
@_configuration_flags
@file_flags
def command(
    train: tuple[str, ...],
    test: tuple[str, ...],
    folds: int | None,
    against: tuple[dict[str, Any], str | None] | None,
    as_json: bool,
    report: Path | None,
    baseline: str | None,
    options: dict[str, Any],
    reader: Reader,
) -> None:
    """Train and test in memory, and report the quality.

    Without --test it cross-validates. Model flags override the [model] settings. The database is
    not touched.

    \b
    lmstream evaluate --train train.csv --test test.csv --report report.html
    lmstream evaluate --train train.csv --against "--no-refine --smoothing laplace"
    """
    if test and folds:
        raise click.UsageError("--folds is for cross-validation, which takes no --test.")
    from lmstream.evaluation import Corpus, compare, cross_validate, evaluate
    from lmstream.evaluation.report import render

    configured = load_settings().model
    sides = [_configuration(configured, *side) for side in [(options, baseline), against] if side]
    with progress() as show:
        show("reading", None)
        training = Corpus(*reader.examples(train))
        if test:
            testing = Corpus(*reader.examples(test))
            first, *others = [evaluate(training, testing, side, show) for side in sides]
        else:
            folds = folds or _DEFAULT_FOLDS
            first, *others = [cross_validate(training, folds, side, show) for side in sides]

    summary = first.summary()
    for other in others:
        summary |= {"against": other.summary(), "significance": compare(first, other)}
    if as_json:
        click.echo(json.dumps(summary))
    else:
        _print(summary)
    if report:
        try:
            report.write_text(render(first, summary), encoding="utf-8")
        except OSError as error:
            raise click.FileError(str(report), error.strerror) from error


def _configuration(
    configured: Options, flags: dict[str, Any], baseline: str | None
) -> "Configuration":
    from lmstream.evaluation import Configuration

    pcut = flags.get("decision") == "pcut"
    if pcut:
        flags = flags | {"decision": "auto"}
    base = Options(unit=configured.unit, order=1) if baseline else configured
    return Configuration(dataclasses.replace(base, **flags), pcut, rocchio=bool(baseline))


def _print(summary: dict[str, Any]) -> None:
    from lmstream.evaluation import wording

    for table in wording.tables(summary):
        print_table(table.header, table.rows)
        click.echo()
    for sentence in wording.sentences(summary):
        click.echo(sentence)
