"""Learning through a real `lmstream run`, over HTTP.

    python -m benchmarks.correction agreement    its test-set figures beside the library's
    python -m benchmarks.correction latency      from a correction to a served model, on Reuters

Each correction follows a quiet spell, and is of a test document that the model gets wrong.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks import corpora
from benchmarks.record import share, table
from benchmarks.store import DATABASES, empty_database
from lmstream.evaluation import Answer, Corpus, evaluate
from tests.system.rig import Replica, Rig, eventually

BATCH = 250
QUIET_SECONDS = 15
FIGURES = ("micro_f1", "macro_f1", "calibration_error")


@contextmanager
def taught_daemon(database: str, corpus: str) -> Iterator[Replica]:
    """A daemon that serves a model of all the training documents, sent to it as feedback."""
    pairs = enumerate(zip(*corpora.load(corpus, "train"), strict=True))
    events = [{"id": f"train-{n}", "text": text, "labels": labels} for n, (text, labels) in pairs]
    with (
        empty_database(database) as url,
        tempfile.TemporaryDirectory() as folder,
        Rig(Path(folder), url) as rig,
    ):
        daemon = rig.start()
        for start in range(0, len(events), BATCH):
            daemon.post("/v1/feedback", events[start : start + BATCH])
        served = "SELECT version FROM models WHERE is_current AND examples = :all"
        version = eventually(lambda: rig.value(served, all=len(events)), 3600)
        eventually(lambda: classify(daemon, ["text"])[0]["model_version"] == version)
        yield daemon


def classify(daemon: Replica, texts: list[str]) -> list[dict[str, Any]]:
    batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
    return [
        result
        for batch in batches
        for result in daemon.post("/v1/classify", [{"text": text} for text in batch])
    ]


def agreement(database: str, names: list[str]) -> str:
    rows = []
    for name in names:
        texts, labels = corpora.load(name, "test")
        with taught_daemon(database, name) as daemon:
            results = classify(daemon, texts)
        answers = [
            Answer(x["labels"], next(iter(x["probabilities"].items()), None)) for x in results
        ]
        library = evaluate(Corpus(*corpora.load(name, "train")), Corpus(texts, labels))
        served = replace(library, answers=answers)
        pairs = [(served.summary()[key], library.summary()[key]) for key in FIGURES]
        rows.append((name, *(f"{share(ours, 4)} / {share(theirs, 4)}" for ours, theirs in pairs)))
    return table(("corpus", *(f"{key}: daemon / library" for key in FIGURES)), rows)


def latency(database: str, corrections: int) -> str:
    cases = list(zip(*corpora.load("reuters", "test"), strict=True))
    random.Random(0).shuffle(cases)
    delays: list[float] = []
    exact = first = 0
    with taught_daemon(database, "reuters") as daemon:
        time.sleep(3 * QUIET_SECONDS)  # until the first builds have been paid for
        for number, (text, labels) in enumerate(cases):
            (before,) = classify(daemon, [text])
            if set(before["labels"]) == set(labels):
                continue
            daemon.post("/v1/documents", {"id": f"test-{number}", "text": text})
            time.sleep(QUIET_SECONDS)
            started = time.monotonic()
            daemon.post("/v1/feedback", {"id": f"test-{number}", "labels": labels})
            while (after := classify(daemon, [text])[0]) == before:
                time.sleep(0.1)
            delays.append(time.monotonic() - started)
            exact += set(after["labels"]) == set(labels)
            first += bool(set(after["labels"][:1]) & set(labels))
            if len(delays) == corrections:
                break
    header = ("database", "corrections", "median s", "longest s", "all labels right", "first right")
    seconds = (f"{statistics.median(delays):.1f}", f"{max(delays):.1f}")
    return table(header, [(database, len(delays), *seconds, exact, first)])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", choices=("agreement", "latency"))
    parser.add_argument("--database", choices=DATABASES, default="postgresql")
    parser.add_argument("--corpora", nargs="+", choices=corpora.NAMES, default=corpora.NAMES)
    parser.add_argument("--corrections", type=int, default=20)
    arguments = parser.parse_args()
    if arguments.work == "agreement":
        print(agreement(arguments.database, arguments.corpora))
    else:
        print(latency(arguments.database, arguments.corrections))


if __name__ == "__main__":
    main()
