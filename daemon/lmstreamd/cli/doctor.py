"""`lmstream doctor`."""

import click

from lmstreamd.cli.common import load_settings

_COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


@click.command("doctor")
def command() -> None:
    """Check the settings, database, schema, model, broker and topics, and say how to mend them.

    Exits with status 1 if anything would keep the daemon from working.
    """
    from lmstreamd.checkup import check_up

    failed = False
    for finding in check_up(load_settings()):
        verdict = click.style(f"{finding.verdict:4}", fg=_COLOURS[finding.verdict])
        click.echo(f"{verdict}  {finding.subject}: {finding.fact}")
        if finding.remedy:
            click.echo(f"      {finding.remedy}")
        failed |= finding.verdict == "FAIL"
    if failed:
        raise SystemExit(1)
