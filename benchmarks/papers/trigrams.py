"""What Zhou et al.'s best model costs: its memory on Fudan, and its speed beside NLTK's."""

import json
import os
import random
import subprocess
import sys
import time
from collections import defaultdict
from typing import Any

from nltk.lm import WittenBellInterpolated
from nltk.util import everygrams

import lmstream
from benchmarks import corpora, record
from benchmarks.papers.zhou import PAGE, fudan

FLAGS = "--no-refine --unit char --order 3 --smoothing witten-bell --class-prior uniform"
TRAIN_SAMPLE, TEST_SAMPLE, CHARACTERS = 400, 30, 1000


def run(again: bool) -> None:
    whole = record.remember("papers/fudan/trigrams", _whole_corpus, again=again)
    race = record.remember("papers/fudan/nltk", _beside_nltk, again=again)
    rows = [
        ["Whole corpus: micro F1", record.share(whole["micro_f1"])],
        ["Whole corpus: peak memory of the command", f"{whole['bytes'] / 1e9:.1f} GB"],
        ["Sample: documents a CPU second, lmstream", f"{race['lmstream']:,.0f}"],
        ["Sample: documents a CPU second, NLTK", f"{race['nltk']:.1f}"],
        ["Sample: documents on which the two agree", f"{race['agreed']} of {TEST_SAMPLE}"],
    ]
    record.publish(PAGE, "trigrams", record.table(["measure", "result"], rows))


def _whole_corpus() -> dict[str, float]:
    files = [f"--{split}={corpora.path('fudan', split)}" for split in ("train", "test")]
    command = [sys.executable, "-m", "lmstreamd", "evaluate", "--json", *files, *FLAGS.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        summary = json.load(process.stdout)
        *_, usage = os.wait4(process.pid, 0)
    return {"micro_f1": summary["micro_f1"], "bytes": usage.ru_maxrss * 1024}


def _sample(split: str, size: int) -> tuple[list[str], list[str]]:
    """Only letters and digits, so that both systems see the same characters."""
    chosen = random.Random(0).sample(list(zip(*fudan(split), strict=True)), size)
    texts = ["".join(filter(str.isalnum, text.lower()))[:CHARACTERS] for text, _ in chosen]
    return texts, [labels[0] for _, labels in chosen]


def _beside_nltk() -> dict[str, Any]:
    texts, labels = _sample("train", TRAIN_SAMPLE)
    test, _ = _sample("test", TEST_SAMPLE)
    ours = lmstream.train(
        texts,
        labels,
        refine=False,
        unit="char",
        order=3,
        smoothing="witten-bell",
        class_prior="uniform",
    )
    vocabulary = set("".join(texts))
    theirs: dict[str, Any] = defaultdict(lambda: WittenBellInterpolated(3))
    for text, label in zip(texts, labels, strict=True):
        theirs[label].fit([everygrams(text, max_len=3)], [*vocabulary])

    def nltk_label(text: str) -> str:
        steps = [(unit, tuple(text[max(at - 2, 0) : at])) for at, unit in enumerate(text)]
        # NLTK does not smooth unigrams, so a floor stands in for what a class has not seen.
        return max(theirs, key=lambda c: sum(max(theirs[c].logscore(*s), -24) for s in steps))

    ours.classify(test)  # loads the compiled code
    started = time.process_time()
    results = ours.classify(test)
    between = time.process_time()
    answers = [[nltk_label(text)] for text in test]
    ended = time.process_time()
    return {
        "lmstream": len(test) / (between - started),
        "nltk": len(test) / (ended - between),
        "agreed": sum(r.labels == answer for r, answer in zip(results, answers, strict=True)),
    }
