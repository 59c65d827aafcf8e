"""`python -m lmstreamd` is the `lmstream` command."""

from lmstreamd.cli import main

main(prog_name="lmstream")
