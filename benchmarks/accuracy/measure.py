"""Trains each system on growing shares of a corpus, and keeps its answers to the test set."""

import random
from functools import cache, partial
from typing import Any

import lmstream
from benchmarks import corpora, record
from benchmarks.accuracy.systems import PEERS

OURS = "lmstream"
SYSTEMS = (OURS, *PEERS)
SHARES = (1.0, 0.3, 0.1, 0.03)

load = cache(corpora.load)


def key(corpus: str, system: str, share: float) -> str:
    return f"accuracy/{corpus}/{system}-{share}"


def measure(corpus: str, system: str, *, again: bool) -> None:
    for share in SHARES:
        record.remember(
            key(corpus, system, share), partial(_answers, corpus, system, share), again=again
        )


def _answers(corpus: str, system: str, share: float) -> dict[str, Any]:
    texts, labels = load(corpus, "train")
    shuffled = random.Random(0).sample(range(len(texts)), len(texts))
    chosen = sorted(shuffled[: round(share * len(texts))])
    texts, labels = [texts[i] for i in chosen], [labels[i] for i in chosen]
    test, _ = load(corpus, "test")
    if system != OURS:
        return {"examples": len(texts), "labels": PEERS[system](texts, labels, test)}
    results = lmstream.train(texts, labels).classify(test)
    return {
        "examples": len(texts),
        "labels": [result.labels for result in results],
        "top": [next(iter(result.probabilities.items()), None) for result in results],
    }
