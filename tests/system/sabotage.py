"""`python -m tests.system.sabotage FAULT run ...` is `lmstream run ...` with one fault put in."""

import os
import signal
import sys
import threading
import time

from lmstream.building import Builder
from lmstreamd.cli import main
from lmstreamd.formats.records import Decoder
from lmstreamd.kafka.reader import Reader
from lmstreamd.kafka.writer import Writer
from lmstreamd.store import Store, models


def program(fault):
    """The options with which a rig launches such a replica."""
    return {"program": (sys.executable, "-m", __name__, fault)}


def _die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def _freeze(*_):
    signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)


def _burn(*_):
    """Hold the GIL as much as Python code can, for 15 seconds."""
    end = time.monotonic() + 15
    while time.monotonic() < end:
        pass


def _commit_early(reader, records):
    if records:
        reader.commit()


FAULTS = {
    "die-before-sql": (Reader, "poll", lambda reader, records: records and _die()),
    "die-after-sql": (Store, "write", _die),
    "die-before-offsets": (Writer, "write", _die),
    "die-while-publishing": (models, "_insert", _die),
    "freeze-after-sql": (Store, "write", _freeze),
    "slow-batch": (Store, "write", lambda *_: time.sleep(3)),
    "slow-rebuild": (Builder, "build", _burn),
    "stuck": (Decoder, "document", lambda *_: threading.Event().wait()),
    "commit-before-sql": (Reader, "poll", _commit_early),
}
"""Each fault happens just after a method returns, and is handed its object and its result."""

if __name__ == "__main__":
    owner, name, fault = FAULTS[sys.argv.pop(1)]
    method = getattr(owner, name)

    def sabotaged(self, *arguments, **options):
        result = method(self, *arguments, **options)
        fault(self, result)
        return result

    setattr(owner, name, sabotaged)
    main()
