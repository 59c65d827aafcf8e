"""`python -m benchmarks.chaos`: exits 0 if nothing was lost and the control run was caught."""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.chaos.runs import chaos, control
from benchmarks.record import table
from tests.servers.kafka import Broker
from tests.servers.postgres import Postgres


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"seed": 1, "documents": 100_000, "feedback": 10_000, "faults": 56}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    arguments = parser.parse_args()
    folder, started = Path(tempfile.mkdtemp(prefix="lmstream-chaos-")), time.monotonic()
    print(f"Logs are in {folder}, and stay there if the run fails.", file=sys.stderr)
    with Broker(folder / "kafka") as broker, Postgres() as postgres:
        outcome = chaos(folder, broker, postgres, **vars(arguments))
        careless = control(folder, broker, postgres, arguments.seed)

    workload = outcome.workload
    figures = {
        "records": len(workload.records),
        "documents": len(workload.newest),
        "feedback events": workload.feedback,
        "bad records": workload.bad,
        **dict(sorted(outcome.faults.items())),
        **outcome.figures,
        "seconds": round(time.monotonic() - started),
    }
    print(table(["the run", "count"], [(name, f"{n:,}") for name, n in figures.items()]), "\n")
    rows = [(name, count, careless.get(name, "")) for name, count in outcome.violations.items()]
    print(table(["violations", "lmstream", "control: offsets before SQL"], rows))
    if any(outcome.violations.values()) or not any(careless.values()):
        return 1
    shutil.rmtree(folder)
    return 0


sys.exit(main())
