"""Coverage-guided fuzzing of the decoders. Needs `atheris`.

python -m tests.daemon.formats.fuzz -max_total_time=300
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["lmstreamd.formats", "lmstream.text.html"]):
    from tests.daemon.formats import decoders

from tests.daemon.formats.test_properties import BYTES, RECORDS


def check(data):
    for target in decoders.TARGETS:
        target(data)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate([*BYTES, *(json.dumps(x).encode() for x in RECORDS)]):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, "-timeout=10", corpus], check)
        atheris.Fuzz()
