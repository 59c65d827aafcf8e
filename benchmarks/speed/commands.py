"""Every command from start to exit, on a SQLite store that has learnt 20news."""

import json
import tempfile
from pathlib import Path

from benchmarks import corpora
from benchmarks.record import table
from benchmarks.speed.timing import run_command

# In this order. Those that change nothing are run three times, and the fastest counts.
COMMANDS = {
    "--help": 3,
    "db upgrade": 1,
    "learn train.jsonl.xz": 1,
    "learn one.jsonl": 1,
    "classify one.jsonl": 3,
    "classify --explain one.jsonl": 3,
    "classify test.jsonl.xz": 3,
    "evaluate --train train.jsonl.xz --test test.jsonl.xz": 1,
    "status": 3,
    "doctor": 3,
    "models list": 3,
    "models export model.bin": 1,
    "models import model.bin": 1,
    "models unpin": 1,
    "classes list": 3,
    "classes rename sci.space space": 1,
    "feedback list": 3,
    "feedback export": 3,
    "dead-letters list": 3,
    "review": 3,
    "reclassify": 1,
    "erase one": 1,
    "db verify": 1,
    "demo": 1,
}


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for split in ("train", "test"):
            Path(folder, f"{split}.jsonl.xz").symlink_to(corpora.path("20news", split).resolve())
        example = {"id": "one", "text": "The shuttle reached orbit.", "labels": ["sci.space"]}
        Path(folder, "one.jsonl").write_text(json.dumps(example))
        run_command("demo", folder=folder)  # compiles whatever is not yet cached
        for command, repeats in COMMANDS.items():
            run = min(run_command(*command.split(), folder=folder) for _ in range(repeats))
            rows.append(
                [f"`{command}`", f"{run.wall:.2f}", f"{run.cpu:.2f}", f"{run.megabytes:,.0f}"]
            )
    print(table(["lmstream ...", "wall s", "CPU s", "peak MB"], rows))


if __name__ == "__main__":
    main()
